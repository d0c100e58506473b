package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxLaterTasks bounds how many tasks BuiltOn returns.
const maxLaterTasks = 100

// Revert creates a task that undoes another's landed work, and lands as that did. With checks nil, it gets the project's,
// or else those of the task's own that passed without its work.
func (l *Rules) Revert(tx *store.Tx, original *taskdb.Row, checks []string, message string, origin Origin) (task *taskdb.Row, warnings []string, err error) {
	if err := checkRevertible(original); err != nil {
		return nil, nil, err
	}
	for n := 1; ; n++ { // an earlier revert that has ended is left as it is
		key := fmt.Sprintf("revert\n%s\n%d", original.ID, n)
		if task, err = taskdb.ByKey(tx, key); err != nil {
			return nil, nil, err
		} else if task == nil {
			task = l.newRevert(original, message, origin)
			task.Git.Revert = changeToUndo(original.Changes)
			if warnings, err = l.setRevertChecks(task, original, checks); err != nil {
				return nil, nil, err
			}
			return task, warnings, taskdb.Insert(tx, task, key, true)
		} else if !task.Status.Ended() {
			return task, []string{"it is being reverted already, so nothing was created"}, nil
		}
	}
}

// changeToUndo returns the merge queue's own commit if there is one. The task's branch may also have changes that the base had from another.
func changeToUndo(changes *tasks.Changes) *deliver.Revert {
	landed := changes.Landed
	if !landed.ByHand && landed.With == "" && !landed.At.IsZero() { // an earlier release's may be the last of several commits
		return &deliver.Revert{From: landed.Commit + "^", To: landed.Commit, Landed: landed.Commit}
	}
	return &deliver.Revert{From: changes.From, To: changes.Commit, Landed: landed.Commit}
}

func checkRevertible(task *taskdb.Row) error {
	switch c := task.Changes; {
	case task.ParentID != "":
		return fault.New(fault.Conflict, "%s is a child, whose work lands with its parent's; revert %s", task.Named(), task.ParentID)
	case c == nil || !c.Merged:
		return fault.New(fault.Conflict, "the work of %s has not landed, so there is nothing to revert; to drop it, run: claude-flow tasks cancel %s", task.Named(), store.ShortID(task.ID))
	case c.Landed == nil:
		return fault.New(fault.Conflict, "it is not known which commit landed %s; use `git revert`", task.Named())
	case c.Landed.RevertedBy != "":
		return fault.New(fault.Conflict, "%s has been reverted already, by the commit %.12s", task.Named(), c.Landed.RevertedBy)
	case c.Landed.AlreadyThere && c.Landed.With != "":
		return fault.New(fault.Conflict, "%s landed no commit, since %s; to undo the work of both, run: claude-flow tasks revert %s", task.Named(), task.AlreadyLanded(), store.ShortID(c.Landed.With))
	case c.Landed.AlreadyThere:
		return fault.New(fault.Conflict, "%s landed no commit, since %s; if that commit made the change, undo it with: git revert %.12s", task.Named(), task.AlreadyLanded(), c.Landed.Commit)
	}
	return nil
}

func (l *Rules) newRevert(original *taskdb.Row, message string, origin Origin) *taskdb.Row {
	settings, name := l.settings.Get(), deliver.RevertSubject(l.commitMessage(original))
	description := fmt.Sprintf("This reverts commit %s, of the task %s.", original.Changes.Landed.Commit, original.ID)
	task := &taskdb.Row{
		Task: tasks.Task{
			Name: name, Type: "revert", Description: description, Priority: original.Priority, MaxAttempts: 1, Dependencies: []string{},
			AllowTestChanges: true, Reverts: original.ID, CreatedBy: origin.Caller,
		},
		Lane: taskdb.Lane{Command: true}, Timeout: cmp.Or(original.Timeout, settings.Orchestrator.TaskTimeout.Std()), NeedsExec: origin.Exec,
		Git: taskdb.Git{Base: original.Git.Base, IsBranch: true, Remote: original.Git.Remote, Required: true, Merge: true, Message: cmp.Or(strings.TrimSpace(message), name) + "\n\n" + description},
	}
	l.landBy(task, original.Git.PR || settings.Orchestrator.PR)
	return task
}

func (l *Rules) setRevertChecks(task, original *taskdb.Row, checks []string) (warnings []string, err error) {
	settings := l.settings.Get()
	switch {
	case settings.Held != nil:
		return nil, settings.Held.Err()
	case checks != nil:
		task.Verify = checks
		return nil, checkSpec(tasks.Spec{Options: tasks.Options{Verify: checks}}, settings.Terminal.AllowedCommands)
	case len(settings.Orchestrator.Verify) > 0:
		task.Verify, task.DefaultVerify = settings.Orchestrator.Verify, true
		return nil, nil
	}
	task.Directory, task.Env, task.Secrets.Fingerprints = original.Directory, original.Env, original.Secrets.Fingerprints
	for _, check := range original.Verify {
		if slices.Contains(original.Judging.FailOnBase, check) {
			warnings = append(warnings, "the check `"+check+"` is not run, since it failed without the task's work")
		} else {
			task.Verify = append(task.Verify, check)
		}
	}
	return warnings, nil
}

// markReverted records, for a revert that has just landed, what it has undone: a task, and those whose work landed with it.
func markReverted(tx *store.Tx, revert *taskdb.Row) error {
	if revert.Reverts == "" {
		return nil
	}
	original, err := taskdb.Get(tx, revert.Reverts)
	if err != nil {
		return err
	}
	earlier, err := taskdb.UnlandedAtStart(tx, original)
	if err != nil {
		return err
	}
	for _, task := range append(earlier, original) {
		if landed := task.Changes.Landed; task == original || landed != nil && landed.With == original.ID {
			if err := RecordRevert(tx, task, revert.Changes.Landed.Commit); err != nil {
				return err
			}
		}
	}
	if original.Reverts == "" {
		return nil
	}
	restored, err := taskdb.Get(tx, original.Reverts)
	if err != nil {
		return err
	}
	return RecordRevert(tx, restored, "")
}

// BuiltOn returns the tasks that depend on one, directly or not, and then those with the ids in also. It leaves out those that were cancelled or reverted.
func BuiltOn(tx *store.Tx, task *taskdb.Row, also []string) (later []*taskdb.Row, err error) {
	seen := map[string]bool{task.ID: true}
	add := func(other *taskdb.Row) bool {
		if seen[other.ID] {
			return false
		}
		seen[other.ID] = true
		if other.Status != tasks.Cancelled && !other.IsReverted() && other.Reverts == "" {
			later = append(later, other)
		}
		return true
	}
	for queue := []*taskdb.Row{task}; len(queue) > 0 && len(later) < maxLaterTasks; queue = queue[1:] {
		dependents, err := taskdb.DependentsOnWork(tx, queue[0].ID)
		if err != nil {
			return nil, err
		}
		for _, dependent := range dependents {
			if add(dependent) {
				queue = append(queue, dependent)
			}
		}
	}
	for _, id := range also {
		if other, err := taskdb.Get(tx, id); err == nil {
			add(other)
		} else if !fault.Is(err, fault.NotFound) && !fault.Is(err, fault.Invalid) { // or it is another project's
			return nil, err
		}
	}
	return later[:min(len(later), maxLaterTasks)], nil
}
