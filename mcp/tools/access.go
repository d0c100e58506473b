package tools

import (
	"context"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// These rules say which tasks a running attempt may reach, and when a call's arguments choose what the daemon runs and so need exec.

// choosesWhatRuns counts an empty verify too, since that turns off the checks in the settings, and allowTestChanges, which lets the work redefine them.
func choosesWhatRuns(o tasks.Options) bool {
	return o.Command != "" || o.Verify != nil || len(o.Env) > 0 || o.AllowTestChanges
}

// lands reports whether a caller asks for work to land, directly or by a pull request.
func lands(o tasks.Options) bool { return o.Merge != nil && *o.Merge || o.PR != nil && *o.PR }

// authorizeMerge demands tasks.merge for a task that will land on a branch of the user's. A child lands only on its parent's branch.
func authorizeMerge(ctx context.Context, merge *bool) error {
	if caller := auth.From(ctx); merge != nil && *merge && caller.TaskID == "" {
		return caller.Require("tasks.merge", "a task with merge or pr")
	}
	return nil
}

// readableTask returns a task. A running attempt may read only its own task and that task's children.
func readableTask(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := taskdb.Get(tx, ref)
	if err == nil {
		err = checkReach(ctx, task.ID, task.ParentID)
	}
	if err != nil {
		return nil, err
	}
	return task, nil
}

func checkReach(ctx context.Context, taskID, parentID string) error {
	if own := auth.From(ctx).TaskID; own != "" && own != taskID && own != parentID {
		return fault.New(fault.Forbidden, "a running task's token reaches only the task and its children, and %s is neither", taskID)
	}
	return nil
}

// titleFor returns a task's title, or "" if the caller may not read tasks.
func titleFor(ctx context.Context, task *taskdb.Row) string {
	if !auth.From(ctx).Can("tasks.status") {
		return ""
	}
	return task.MaskedLabel()
}

// changeableTask returns a task that the caller may change. A running attempt may change only its task's children.
func changeableTask(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := readableTask(ctx, tx, ref)
	if err == nil && task.ID == auth.From(ctx).TaskID {
		return nil, fault.New(fault.Forbidden, "a running task's token can change only the task's children")
	}
	return task, err
}

// restartableTask returns a task that the caller may change, if the caller also has the permissions that creating it needed.
func restartableTask(ctx context.Context, tx *store.Tx, ref string) (*taskdb.Row, error) {
	task, err := changeableTask(ctx, tx, ref)
	if err != nil {
		return nil, err
	}
	if task.TryOf == "" {
		return task, authorizeRestart(ctx, task)
	}
	whole, err := taskdb.Get(tx, task.TryOf) // which may go on with the try's work
	if err == nil && whole.NeedsApproval {
		err = auth.From(ctx).Require("approvals.decide", "changing a try of a task with approval")
	}
	if err != nil {
		return nil, err
	}
	return task, authorizeRestart(ctx, whole)
}

func authorizeRestart(ctx context.Context, task *taskdb.Row) error {
	return authorizeTask(ctx, task.NeedsExec, &task.Git.Merge)
}

func authorizeTask(ctx context.Context, needsExec bool, merge *bool) error {
	if err := needExec(ctx, needsExec, "a task with command, verify, env or allowTestChanges"); err != nil {
		return err
	}
	return authorizeMerge(ctx, merge)
}

func needExec(ctx context.Context, needed bool, what string) error {
	if !needed {
		return nil
	}
	return auth.From(ctx).Require(auth.Exec, what)
}

// AttemptCaller returns the running attempt whose lease find returns, or nil.
// Its Agents are those of the task and of each ancestor, so that delegating does not escape a policy rule.
func AttemptCaller(ctx context.Context, db *store.DB, find func(*store.Tx) (*taskdb.Lease, error)) (*auth.Caller, error) {
	return store.View(ctx, db, func(tx *store.Tx) (*auth.Caller, error) {
		lease, err := find(tx)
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
				caller.SessionID, caller.Confined = agent.SessionID, !task.IsCommandInRoot()
			}
			caller.Agents = append(caller.Agents, policy.Agent{ID: agent.ID, Name: agent.Name})
			id = task.ParentID
		}
		return caller, nil
	})
}

// Paths resolves the paths in a call's arguments, and demands exec for those outside the project or private to it.
type Paths struct {
	Project  project.Project
	Settings *config.Live
}

// resolve returns a caller's path with symlinks followed.
// The permission is checked first, so that a refusal reveals nothing about the path.
func (p Paths) resolve(ctx context.Context, field, path string) (string, error) {
	if auth.From(ctx).Confined && !p.Settings.Get().Sandbox.Off() { // the daemon would open it outside the attempt's sandbox
		return "", fault.New(fault.Forbidden, "a task in a sandbox cannot have the daemon open a file, so leave out %s and send the file's text", field)
	}
	resolved, err := p.Project.Resolve(path)
	if err := needExec(ctx, err != nil || !p.isOpen(resolved), field+" outside the project root, or in its state, .git, .env or settings,"); err != nil {
		return "", err
	}
	if err != nil {
		return "", fault.New(fault.Invalid, "%s: %v", field, err)
	}
	return resolved, nil
}

// isOpen reports whether any caller may name a resolved path.
func (p Paths) isOpen(path string) bool {
	return p.Project.IsAccessible(path) && !p.Settings.Get().IsPrivate(p.Project.Root, path)
}

func (p Paths) folder(ctx context.Context, field, path string) (string, error) {
	resolved, err := p.resolve(ctx, field, path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", fault.New(fault.Invalid, "%s %q is not a folder", field, path)
	}
	return resolved, nil
}

// relative returns a path relative to the project root if it is inside the root, and otherwise unchanged.
func (p Paths) relative(path string) string {
	if rel, err := filepath.Rel(p.Project.Root, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// authorizeAgent checks an agent's options, and keeps its folder relative where it can, so that the project may be moved.
func (p Paths) authorizeAgent(ctx context.Context, o *agents.Options) error {
	if err := needExec(ctx, len(o.Environment) > 0, "an agent's environment"); err != nil || o.WorkingDirectory == "" {
		return err
	}
	dir, err := p.folder(ctx, "workingDirectory", o.WorkingDirectory)
	o.WorkingDirectory = p.relative(dir)
	return err
}
