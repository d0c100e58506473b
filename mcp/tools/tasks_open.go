package tools

import (
	"context"
	"errors"
	"maps"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// OpenResult is the result of tasks/open.
type OpenResult struct {
	taskResult
	// Branch and Start are empty for a task that worked in the project's own folder.
	Branch  string            `json:"branch,omitempty" jsonschema:"Its branch"`
	Start   string            `json:"start,omitempty" jsonschema:"Where to make the branch, if it has been deleted"`
	Dir     string            `json:"dir" jsonschema:"Its agent's working directory"`
	Setup   []string          `json:"setup,omitempty" jsonschema:"The commands that prepare a worktree"`
	Command []string          `json:"command,omitempty" jsonschema:"What resumes its agent's conversation, if anything can"`
	Env     map[string]string `json:"env,omitempty" jsonschema:"The variables that its runtime, its agent and it add"`
	// DelegatedEnv is kept apart, since a variable such as BASH_ENV would run an agent's code in a person's shell.
	DelegatedEnv map[string]string `json:"delegatedEnv,omitempty" jsonschema:"The variables of a child task, which an agent chose. They are for processes in the sandbox only"`
	// Runtime and Conversation are what Command resumes.
	Runtime      string           `json:"runtime,omitempty" jsonschema:"The runtime of its last attempt"`
	Conversation string           `json:"conversation,omitempty" jsonschema:"That runtime's name for its conversation"`
	Sandbox      sandbox.Settings `json:"sandbox" jsonschema:"The daemon's settings for the sandbox, in which the set-up and the command are to run"`
}

func (ts *TaskTools) tasksOpen() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/open", Title: "Open a task's work", Permission: "admin.system", Effect: pipeline.Adds, Unlisted: true, Exempt: true,
		Description: "Bring an ended task's changes up to date with its branch, and say how to resume its agent. `claude-flow tasks open` calls it before and after.",
		Returns:     "the task, its branch and the command.",
		Errors:      "conflict if the task has not ended or is merged; not_found.",
		Example:     `{"taskId":"7QK2MD"}`,
	}, func(ctx context.Context, in TaskRef) (OpenResult, error) {
		seen, err := store.View(ctx, ts.DB, func(tx *store.Tx) (*taskdb.Row, error) { return openableTask(tx, in.TaskID) })
		if err != nil {
			return OpenResult{}, err
		}
		w := checkout.TaskBranch{Repo: ts.Repo, Plan: checkout.Plan{Branch: seen.Git.Branch, Base: checkout.Base{Name: seen.Git.Base, Remote: seen.Git.Remote}}}
		w.SharedRemote = ts.Topology.SharedRemote(ts.Settings.Get())
		if w.Secrets, err = ts.Rules.BranchSecrets(ctx, ts.DB, seen); err != nil {
			return OpenResult{}, err
		}
		changes, err := w.SyncForPerson(ctx, seen.Changes)
		if leaks, found := errors.AsType[checkout.Leaks](err); found {
			return OpenResult{}, ts.refuseToShare(ctx, seen.ID, leaks)
		}
		if err != nil {
			return OpenResult{}, fault.New(fault.Conflict, "cannot compare %s with %s: %v", w.Branch, w.Base.Name, err)
		}
		return store.Update(ctx, ts.DB, func(tx *store.Tx) (OpenResult, error) {
			task, err := openableTask(tx, seen.ID)
			if err != nil {
				return OpenResult{}, err
			}
			if changes != nil && (task.Changes == nil || task.Changes.Commit != changes.Commit) { // the checks have not run on the new commit
				task.Changes, task.Verified, task.Evidence = changes, false, nil
				if err := taskdb.Save(tx, task, "task:changed"); err != nil {
					return OpenResult{}, err
				}
			}
			return ts.openResult(tx, task, w.Base.Ref())
		})
	})
}

// refuseToShare returns the error for a person's commits that have a secret, and records which that is for tasks/allow.
func (ts *TaskTools) refuseToShare(ctx context.Context, taskID string, leaks checkout.Leaks) error {
	err := ts.DB.Write(ctx, func(tx *store.Tx) error {
		task, err := taskdb.Get(tx, taskID)
		if err != nil {
			return err
		}
		task.Secrets.Suspects = leaks.Digests()
		return taskdb.Save(tx, task, "")
	})
	if err != nil {
		return err
	}
	return fault.New(fault.Conflict, "%v, so it was not pushed. Take it out on the branch %s, and open the task again; if it is no secret, first run: claude-flow tasks allow %s",
		leaks, checkout.BranchPrefix+taskID, store.ShortID(taskID))
}

func openableTask(tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := taskdb.Get(tx, ref)
	switch {
	case err != nil:
		return nil, err
	case !task.Status.Ended():
		return nil, fault.New(fault.Conflict, "%s is %s; wait for it to end, or cancel it", task.Named(), task.Status)
	case task.Changes != nil && task.Changes.Merged:
		return nil, fault.New(fault.Conflict, "the work of %s has been merged into %s", task.Named(), task.Git.Base)
	}
	return task, nil
}

func (ts *TaskTools) openResult(tx *store.Tx, task *taskdb.Row, base string) (OpenResult, error) {
	settings := ts.Settings.Get()
	if err := settings.Held.Err(); err != nil { // its set-up or its runtime would be missing
		return OpenResult{}, err
	}
	resume := driver.Resume{Conversation: task.Conversation, Sandboxed: !settings.Sandbox.Off(), Moved: task.Git.Branch != ""}
	out := OpenResult{
		taskResult: taskResult{task.Task}, Branch: task.Git.Branch, Dir: ".", Setup: settings.Orchestrator.WorktreeSetup,
		Command: ts.Runtimes.Interactive(task.Runtime, resume), Env: map[string]string{},
		Runtime: task.Runtime, Conversation: task.Conversation, Sandbox: settings.Sandbox,
	}
	if out.Branch != "" {
		out.Start = base
	}
	maps.Copy(out.Env, settings.Runtimes[task.Runtime].Env)
	if n := len(task.Attempts); n > 0 && task.Attempts[n-1].AgentID != "" {
		agent, err := roster.Get(tx, task.Attempts[n-1].AgentID)
		if err != nil {
			return out, err
		}
		out.Dir = agent.WorkingDirectory
		maps.Copy(out.Env, agent.Environment)
	}
	if task.ParentID != "" && !settings.Sandbox.Off() {
		out.DelegatedEnv = task.Env
	} else {
		maps.Copy(out.Env, task.Env)
	}
	return out, nil
}
