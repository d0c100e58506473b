package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/approvals"
	"github.com/claudeflow/claude-flow/internal/attempt"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/workspace"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// launch is work that has its lease. It begins only once that is on disk, so no process runs that a restart would not know of.
type launch struct {
	lease *tasks.Lease
	spec  attempt.Spec
	git   tasks.Git
}

// folder is a lease's own, and names the owner of its processes.
func (d *Dispatcher) folder(lease *tasks.Lease) string {
	name := fmt.Sprintf("%s.%d", lease.TaskID, lease.Attempt)
	if lease.Holder == tasks.MergeQueue {
		name += ".merge"
	}
	return filepath.Join(d.Project.Work(), name)
}

// worktree returns nil for a task that has no branch.
func (d *Dispatcher) worktree(task *tasks.Row, lease *tasks.Lease) *attempt.Worktree {
	if task.Git.Branch == "" {
		return nil
	}
	w := &attempt.Worktree{Repo: d.Rules.Repo, Setup: d.Rules.Settings.Get().Orchestrator.WorktreeSetup, Start: task.Git.Start, Plan: workspace.Plan{
		// Each attempt has the same path, since a CLI finds its conversations by their folder.
		Name: task.ID, Branch: task.Git.Branch, Base: workspace.Base{Name: task.Git.Base, Remote: task.Git.Remote}, Refresh: task.Git.Refresh,
	}}
	if lease.Holder == tasks.MergeQueue {
		w.Name += ".merge"
	}
	return w
}

// start begins an attempt at a queued task. agent is nil for a task with a command.
func (d *Dispatcher) start(tx *store.Tx, taskID string, agent *agents.Row, load *lifecycle.Load) (*launch, error) {
	task, err := tasks.Get(tx, taskID)
	if err != nil {
		return nil, err
	}
	token := auth.NewToken(auth.AttemptPrefix)
	lease, err := d.Rules.Start(tx, task, agent, token, load)
	if err != nil {
		return nil, err
	}
	l, err := d.prepare(tx, task, lease, agent, token)
	if err != nil {
		return nil, err
	}
	l.spec.Task.Attempts, l.spec.Task.Checks = task.Attempts[:lease.Attempt-1], task.LastChecks
	return l, d.brief(tx, l, task, agent)
}

// takeOver prepares to check or merge what an attempt has done.
func (d *Dispatcher) takeOver(tx *store.Tx, lease *tasks.Lease, token string) (*launch, error) {
	task, err := tasks.Get(tx, lease.TaskID)
	var agent *agents.Row
	if err == nil && task.AssignedAgent != "" {
		agent, err = agents.Get(tx, task.AssignedAgent)
	}
	if err != nil {
		return nil, err
	}
	return d.prepare(tx, task, lease, agent, token)
}

// prepare gathers what the work and its checks both need.
func (d *Dispatcher) prepare(tx *store.Tx, task *tasks.Row, lease *tasks.Lease, agent *agents.Row, token string) (*launch, error) {
	settings := d.Rules.Settings.Get()
	spec := attempt.Spec{
		Task: task.Task, Number: lease.Attempt, Timeout: task.Timeout, Feedback: task.Feedback, Answer: lease.Answer,
		Wanted: task.AsStep.Wanted, Required: task.AsStep.Required,
		Dir: d.Project.Root, TempDir: d.folder(lease), Worktree: d.worktree(task, lease), Ledger: ledger{d, lease},
		Env:     settings.Inherited(d.Environ),
		Allowed: settings.Terminal.AllowedCommands, DefaultVerify: task.DefaultVerify,
		URL: d.URL, Token: token, Secrets: append(settings.Hidden(), secret.In(d.Environ)...),
	}
	if agent != nil {
		spec.Env = proc.With(spec.Env, agent.Environment)
		if spec.Dir = agent.WorkingDirectory; !filepath.IsAbs(spec.Dir) {
			spec.Dir = filepath.Join(d.Project.Root, spec.Dir)
		}
		if spec.Worktree != nil {
			spec.Worktree.Subdir = d.Rules.Repo.Subdir(spec.Dir)
		}
	}
	spec.Env = proc.With(spec.Env, task.Env)
	if task.RunID != "" {
		run, err := workflows.Get(tx, task.RunID)
		if err != nil {
			return nil, err
		}
		spec.Variables = run.Environment(task)
		for name := range task.Env { // the step's own value is the more particular
			delete(spec.Variables, name)
		}
	}
	return &launch{lease, spec, task.Git}, nil
}

// brief adds the agent, and the earlier work that an attempt starts from.
func (d *Dispatcher) brief(tx *store.Tx, l *launch, task *tasks.Row, agent *agents.Row) error {
	spec := &l.spec
	if agent == nil && spec.Worktree == nil {
		return nil
	}
	for _, id := range task.Dependencies {
		dependency, err := tasks.Get(tx, id)
		if err != nil {
			return err
		}
		spec.Results = append(spec.Results, dependency.Task)
		if spec.Worktree != nil {
			spec.Worktree.Bring = append(spec.Worktree.Bring, dependency.Work()...)
		}
	}
	if agent == nil {
		return nil
	}
	spec.Agent = &attempt.Agent{
		Runtime: d.Rules.Runtimes.Driver(agent.Runtime, agent.Environment, task.Env),
		Role:    agent.SystemPrompt, Model: cmp.Or(task.Model, agent.Model), Conversation: task.Conversation,
		Stall: d.Rules.Settings.Get().Orchestrator.StallTimeout.Std(), MaxUSD: l.lease.Cap.USD, Prices: d.Rules.Runtimes.Prices(agent.Runtime),
	}
	if task.Asks || d.Rules.Runtimes.Asks(agent.Runtime) {
		spec.Agent.Ask = func(ctx context.Context, tool string, input json.RawMessage) error {
			return d.ask(ctx, lifecycle.Question{
				Kind: approvals.Permission, Asker: task.ID, About: tool, By: agent.Name, Subject: text.Line(tool, 200), Arguments: input, TaskID: task.ID,
			})
		}
	}
	if !task.Delegated {
		return nil
	}
	children, err := tasks.Children(tx, task.ID)
	for _, child := range children {
		spec.Children = append(spec.Children, fmt.Sprintf("%s (%s): %s", child.ID, child.Status, child.Label()))
	}
	return err
}
