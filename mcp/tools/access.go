package tools

import (
	"context"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// These rules say when a call's arguments choose what the daemon runs, or where, and so need exec.

// choosesWhatRuns counts an empty verify too, since that turns off the checks in the settings.
func choosesWhatRuns(o tasks.Options) bool {
	return o.Command != "" || o.Verify != nil || len(o.Env) > 0
}

// admitMerge applies to a task that will land on a branch of the user's. A child lands only on its parent's.
func admitMerge(ctx context.Context, merge *bool) error {
	if caller := auth.From(ctx); merge != nil && *merge && caller.TaskID == "" {
		return caller.Need("tasks.merge", "a task with merge")
	}
	return nil
}

// visible returns a task, but to a running attempt only its own or a child of that.
func visible(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := taskdb.Get(tx, ref)
	if own := auth.From(ctx).TaskID; err == nil && own != "" && own != task.ID && own != task.ParentID {
		return nil, fault.New(fault.Forbidden, "a running task's token reaches only the task and its children, and %s is neither", task.ID)
	}
	return task, err
}

// governable is visible for a change, which an attempt cannot make to its own task.
func governable(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := visible(ctx, tx, ref)
	if err == nil && task.ID == auth.From(ctx).TaskID {
		return nil, fault.New(fault.Forbidden, "a running task's token can change only the task's children")
	}
	return task, err
}

func needExec(ctx context.Context, needed bool, what string) error {
	if !needed {
		return nil
	}
	return auth.From(ctx).Need(auth.Exec, what)
}

// path returns where a caller's path leads. The permission is checked first, so that a refusal says nothing of what is there.
func (k *Kit) path(ctx context.Context, field, path string) (string, error) {
	resolved, err := k.Project.Resolve(path)
	if err := needExec(ctx, err != nil || !k.isOpen(resolved), field+" outside the project root, or in its state, .git, .env or settings,"); err != nil {
		return "", err
	}
	if err != nil {
		return "", fault.New(fault.Invalid, "%s: %v", field, err)
	}
	return resolved, nil
}

// isOpen reports whether any caller may name a resolved path.
func (k *Kit) isOpen(path string) bool {
	return k.Project.IsOpen(path) && !k.Settings.Get().IsPrivate(k.Project.Root, path)
}

func (k *Kit) folder(ctx context.Context, field, path string) (string, error) {
	resolved, err := k.path(ctx, field, path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", fault.New(fault.Invalid, "%s %q is not a folder", field, path)
	}
	return resolved, nil
}

// relative returns a path from the root, if it is inside that.
func (k *Kit) relative(path string) string {
	if rel, err := filepath.Rel(k.Project.Root, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// admitAgent checks an agent's options, and keeps its folder relative where it can, so that the project may be moved.
func (k *Kit) admitAgent(ctx context.Context, o *agents.Options) error {
	if err := needExec(ctx, len(o.Environment) > 0, "an agent's environment"); err != nil || o.WorkingDirectory == "" {
		return err
	}
	dir, err := k.folder(ctx, "workingDirectory", o.WorkingDirectory)
	o.WorkingDirectory = k.relative(dir)
	return err
}

// AttemptCaller returns the running attempt that holds a token, or nil.
func (k *Kit) AttemptCaller(ctx context.Context, token string) (*auth.Caller, error) {
	return store.View(ctx, k.DB, func(tx *store.Tx) (*auth.Caller, error) {
		lease, err := taskdb.LeaseByToken(tx, token)
		if lease == nil {
			return nil, err
		}
		caller := auth.Attempt(lease.TaskID, lease.AgentID, "")
		for id := lease.TaskID; id != ""; {
			task, err := taskdb.Get(tx, id)
			if err != nil {
				return nil, err
			}
			agent := &roster.Row{}
			if agentID := task.Attempts[len(task.Attempts)-1].AgentID; agentID != "" {
				if agent, err = roster.Get(tx, agentID); err != nil {
					return nil, err
				}
			}
			if id == lease.TaskID {
				caller.SessionID = agent.SessionID
			}
			caller.Agents, id = append(caller.Agents, policy.Agent{ID: agent.ID, Name: agent.Name}), task.ParentID
		}
		return caller, nil
	})
}
