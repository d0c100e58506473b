package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// folderName names the private folder of the work under a lease, which also identifies its processes.
func folderName(lease *taskdb.Lease) string {
	name := fmt.Sprintf("%s.%d", lease.TaskID, lease.Attempt)
	if lease.Holder == taskdb.MergeQueue {
		name += ".merge"
	}
	return name
}

// owner identifies the processes that work under a lease on this machine.
func (d *Dispatcher) owner(lease *taskdb.Lease) proc.Owner {
	return proc.NewOwner(d.Runner.Folder(folderName(lease)))
}

// LeaseByMark returns the unrevoked lease whose sandboxed processes have a mark, or nil.
func (d *Dispatcher) LeaseByMark(tx *store.Tx, mark uint64) (*taskdb.Lease, error) {
	leases, err := taskdb.Leases(tx)
	for _, lease := range leases {
		if lease.Revoked == "" && d.owner(lease).Mark() == mark {
			return lease, nil
		}
	}
	return nil, err
}

// taskBranch returns nil for a task that has no branch.
func (d *Dispatcher) taskBranch(task *taskdb.Row) *checkout.TaskBranch {
	if task.Git.Branch == "" {
		return nil
	}
	settings := d.Settings.Get()
	b := &checkout.TaskBranch{Repo: d.Runner.Repo, Start: task.Git.Start, SharedRemote: d.Topology.SharedRemote(settings), Plan: checkout.Plan{
		// Each attempt has the same path, since a CLI finds its conversations by their folder. So has the merge, for the sake of build caches.
		Name: task.ID, Branch: task.Git.Branch, Base: checkout.Base{Name: task.Git.Base, Remote: task.Git.Remote}, Refresh: task.Git.Refresh,
		Limits: checkout.Limits{FileBytes: int64(settings.Orchestrator.MaxFileMB) << 20, NewFiles: settings.Orchestrator.MaxNewFiles},
	}}
	if task.Changes != nil && task.Changes.Branch != "" {
		b.Accepted = task.Changes.Commit
	}
	if b.SharedRemote != "" && task.ParentID != "" {
		b.Base.Live = true
		b.Start = "" // the parent's commits may have been lost with a machine, and the child may bring them back
	}
	return b
}

// newRequest gathers all that the work under a lease needs, except the notes from the memory.
func (d *Dispatcher) newRequest(tx *store.Tx, task *taskdb.Row, lease *taskdb.Lease, token string) (r attempt.Request, err error) {
	settings := d.Settings.Get()
	r = attempt.Request{
		Phase: attempt.Work, Folder: folderName(lease), Number: lease.Attempt, Token: token, Distributed: d.Topology.Distributed(),
		Task: task.Task, Timeout: task.Timeout, Feedback: strings.TrimSpace(task.Feedback + "\n\n" + task.Git.Pull.Feedback), TaskEnv: task.Env, Answer: lease.Answer,
		WantedFields: task.Step.Wanted, RequiredFields: task.Step.Required,
		Branch: d.taskBranch(task), Setup: settings.Orchestrator.WorktreeSetup, Passed: task.Git.Passed, Message: task.Git.Message, Revert: task.Git.Revert,
		AllowedCommands: settings.Terminal.AllowedCommands, DefaultVerify: task.DefaultVerify, Judged: task.Judging.Judged, Fork: task.Judging.Fork, Failed: task.Judging.Failed,
	}
	r.Fingerprints = task.Secrets.Fingerprints
	if task.Secrets.Input != nil {
		r.Task.Input = task.Secrets.Input
	}
	if r.Branch != nil {
		if r.Branch.Secrets.Allowed, err = taskdb.Allowed(tx); err != nil {
			return r, err
		}
		if r.Rules, err = d.gateRules(tx, task, lease); err != nil {
			return r, err
		}
		earlier, err := taskdb.UnlandedAtStart(tx, task)
		if err != nil {
			return r, err
		}
		r.Branch.Squashes, r.Unlanded = task.Squashes(earlier), taskdb.Unlanded(earlier)
		if r.Boxes, err = taskdb.Boxes(tx, task); err != nil {
			return r, err
		}
		if r.Branch.Checklist, err = taskdb.Checklist(tx, task); err != nil {
			return r, err
		}
	}
	var agent *roster.Row
	if task.AssignedAgent != "" {
		if agent, err = roster.Get(tx, task.AssignedAgent); err != nil {
			return r, err
		}
		r.WorkDir, r.AgentEnv = agent.WorkingDirectory, agent.Environment
	}
	if task.RunID != "" {
		run, err := runs.Get(tx, task.RunID)
		if err != nil {
			return r, err
		}
		r.Variables = run.Environment(task)
		for name := range task.Env { // the step's own value outranks the workflow's
			delete(r.Variables, name)
		}
	}
	if r.Distributed {
		if r.LogStart, err = logs.End(tx, task.ID, lease.Attempt); err != nil {
			return r, err
		}
	}
	switch {
	case lease.Holder == taskdb.MergeQueue:
		err = d.addDelivery(tx, &r, task, lease)
	case lease.Answer == nil:
		r.Task.Attempts, r.Task.Checks = task.Attempts[:lease.Attempt-1], task.LastChecks
		if r.Recheck = task.Judging.Recheck; agent != nil && !r.Recheck {
			r.Agent, r.Heard, r.Recap = d.agentOn(lease.Runtime, task, lease), task.Dialogue.Heard, task.Dialogue.Recap
			r.Agent.SystemPrompt, r.Agent.Conversation = agent.SystemPrompt, task.Conversation
			r.Agent.NeedsApproval = r.Agent.NeedsApproval || d.Runtimes.NeedsApproval(agent.Runtime)
			if lease.Runtime == agent.Runtime { // a fallback has other models
				r.Agent.Model = cmp.Or(task.Model, agent.Model)
			}
		}
		if task.Review != "" {
			r.Reviewer = d.agentOn(task.Review, task, lease)
		}
		err = addEarlierWork(tx, &r, task)
	}
	return r, err
}

func (d *Dispatcher) agentOn(runtime string, task *taskdb.Row, lease *taskdb.Lease) *attempt.Agent {
	return &attempt.Agent{
		Runtime: runtime, NeedsApproval: task.AsksPermission || d.Runtimes.NeedsApproval(runtime), StallTimeout: d.Settings.Get().Orchestrator.StallTimeout.Std(),
		InProcess: d.Runtimes.InProcess(runtime), Budget: lease.Cap, Prices: d.Runtimes.Prices(runtime),
	}
}

// addEarlierWork adds the results and commits of the task's dependencies and tries, and of the children that earlier attempts delegated.
func addEarlierWork(tx *store.Tx, r *attempt.Request, task *taskdb.Row) error {
	if r.Agent == nil && r.Branch == nil {
		return nil
	}
	for _, id := range task.Dependencies {
		dependency, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		r.DependencyFingerprints = append(r.DependencyFingerprints, dependency.Secrets.Fingerprints...)
		if r.Agent != nil {
			earlier := dependency.Task
			earlier.Title = dependency.MaskedLabel()
			r.Dependencies = append(r.Dependencies, earlier)
		}
		if r.Branch != nil {
			r.Branch.Bring = append(r.Branch.Bring, dependency.Work()...)
		}
	}
	if head := task.Git.Pull.Head; head != "" {
		r.Branch.Bring = append(r.Branch.Bring, head)
	}
	if commit := task.Choice.Commit; commit != "" && (task.Changes == nil || task.Changes.Branch == "") {
		r.Branch.Bring = append(r.Branch.Bring, commit)
	}
	for _, id := range task.Choice.Rivals {
		rival, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		r.Rivals, r.DependencyFingerprints = append(r.Rivals, rival.Task), append(r.DependencyFingerprints, rival.Secrets.Fingerprints...)
	}
	if !task.Delegated {
		return nil
	}
	children, err := taskdb.Children(tx, task.ID)
	for _, child := range children {
		r.Children = append(r.Children, describeChild(child))
		// The copy of the parent's branch that the child was merged into may have been lost with a machine.
		if b := r.Branch; b != nil && b.SharedRemote != "" && child.Changes != nil && child.Changes.Merged {
			b.Bring = append(b.Bring, child.Changes.Commit)
		}
	}
	return err
}

func describeChild(child *taskdb.Row) string {
	return fmt.Sprintf("%s (%s): %s", child.ID, child.Status, child.MaskedLabel())
}

// addNotes searches the memory for an agent's prompt. It is apart from newRequest, so that no writer waits for the search.
func (d *Dispatcher) addNotes(ctx context.Context, r *attempt.Request) {
	if r.Agent == nil {
		return
	}
	var err error
	r.Notes, err = store.View(ctx, d.DB, func(tx *store.Tx) ([]*memory.Entry, error) {
		return memorydb.Relevant(tx, r.NotesSearch(), append([]string{r.Task.ID}, r.Task.Dependencies...))
	})
	if err != nil && ctx.Err() == nil {
		d.Log.Warn("cannot search the memory for an attempt", zap.String("task", r.Task.ID), zap.Error(err))
	}
}
