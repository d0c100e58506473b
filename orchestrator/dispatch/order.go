package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// folder names a lease's own, and so the owner of its processes.
func folder(lease *taskdb.Lease) string {
	name := fmt.Sprintf("%s.%d", lease.TaskID, lease.Attempt)
	if lease.Holder == taskdb.MergeQueue {
		name += ".merge"
	}
	return name
}

// worktree returns nil for a task that has no branch.
func (d *Dispatcher) worktree(task *taskdb.Row, lease *taskdb.Lease) *attempt.Worktree {
	if task.Git.Branch == "" {
		return nil
	}
	w := &attempt.Worktree{Repo: d.Repo, Setup: d.Settings.Get().Orchestrator.WorktreeSetup, Start: task.Git.Start, Share: d.Topology.SharedRemote(d.Settings.Get()), Plan: checkout.Plan{
		// Each attempt has the same path, since a CLI finds its conversations by their folder.
		Name: task.ID, Branch: task.Git.Branch, Base: checkout.Base{Name: task.Git.Base, Remote: task.Git.Remote}, Refresh: task.Git.Refresh,
	}}
	if lease.Holder == taskdb.MergeQueue {
		w.Name += ".merge"
	}
	if task.Changes != nil && task.Changes.Branch != "" {
		w.Accepted = task.Changes.Commit
	}
	if w.Base.Live = w.Share != "" && task.ParentID != ""; w.Base.Live {
		w.Start = "" // what its parent had then may have been lost with a machine, and is welcome back
	}
	return w
}

// order gathers all that the work under a lease needs, but for the notes.
func (d *Dispatcher) order(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, token string) (o attempt.Order, err error) {
	o = attempt.Order{
		Phase: attempt.Work, Folder: folder(lease), Task: task.Task, Number: lease.Attempt, Timeout: task.Timeout, Feedback: task.Feedback, Answer: lease.Answer,
		Wanted: task.AsStep.Wanted, Required: task.AsStep.Required, Worktree: d.worktree(task, lease), Passed: task.Git.Passed,
		Allowed: d.Settings.Get().Terminal.AllowedCommands, DefaultVerify: task.DefaultVerify, TaskEnv: task.Env, Token: token, Roams: d.Topology.Distributed(),
	}
	var agent *roster.Row
	if task.AssignedAgent != "" {
		if agent, err = roster.Get(tx, task.AssignedAgent); err != nil {
			return o, err
		}
		o.WorkDir, o.AgentEnv = agent.WorkingDirectory, agent.Environment
	}
	if task.RunID != "" {
		run, err := runs.Get(tx, task.RunID)
		if err != nil {
			return o, err
		}
		o.Variables = run.Environment(task)
		for name := range task.Env { // the step's own value is the more particular
			delete(o.Variables, name)
		}
	}
	if o.Roams {
		if o.LogStart, err = logs.End(tx, task.ID, lease.Attempt); err != nil {
			return o, err
		}
	}
	switch {
	case lease.Holder == taskdb.MergeQueue && task.Git.Merge:
		o.Phase = attempt.Merge
	case lease.Holder == taskdb.MergeQueue:
		o.Phase = attempt.Push
	case lease.Answer == nil:
		o.Task.Attempts, o.Task.Checks = task.Attempts[:lease.Attempt-1], task.LastChecks
		err = d.brief(tx, &o, task, agent, lease)
	}
	return o, err
}

// brief adds the agent, and the earlier work that an attempt starts from.
func (d *Dispatcher) brief(tx *store.Tx, o *attempt.Order, task *taskdb.Row, agent *roster.Row, lease *taskdb.Lease) error {
	if agent == nil && o.Worktree == nil {
		return nil
	}
	for _, id := range task.Dependencies {
		dependency, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		if agent != nil {
			o.Results = append(o.Results, dependency.Task)
		}
		if o.Worktree != nil {
			o.Worktree.Bring = append(o.Worktree.Bring, dependency.Work()...)
		}
	}
	if agent != nil {
		o.Agent = &attempt.Agent{
			Runtime: agent.Runtime, Role: agent.SystemPrompt, Model: cmp.Or(task.Model, agent.Model), Conversation: task.Conversation,
			Stall: d.Settings.Get().Orchestrator.StallTimeout.Std(), Cap: lease.Cap, Prices: d.Runtimes.Prices(agent.Runtime),
			Asks: task.Asks || d.Runtimes.Asks(agent.Runtime),
		}
	}
	if !task.Delegated {
		return nil
	}
	children, err := taskdb.Children(tx, task.ID)
	for _, child := range children {
		o.Children = append(o.Children, fmt.Sprintf("%s (%s): %s", child.ID, child.Status, child.Label()))
		// The branch that it was merged into may have been lost with a machine.
		if w := o.Worktree; w != nil && w.Share != "" && child.Changes != nil && child.Changes.Merged {
			w.Bring = append(w.Bring, child.Changes.Commit)
		}
	}
	return err
}

// addNotes searches the memory for an agent. It is apart from order, so that no writer waits for the search.
func (d *Dispatcher) addNotes(ctx context.Context, o *attempt.Order) {
	if o.Agent == nil {
		return
	}
	var err error
	o.Notes, err = store.View(ctx, d.DB, func(tx *store.Tx) ([]*memory.Entry, error) {
		return memorydb.Notes(tx, o.Task.Name+" "+o.Task.Description, append([]string{o.Task.ID}, o.Task.Dependencies...))
	})
	if err != nil && ctx.Err() == nil {
		d.Log.Warn("cannot search the memory for an attempt", zap.String("task", o.Task.ID), zap.Error(err))
	}
}
