package lifecycle

import (
	"context"
	"errors"
	"slices"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// issuesList is the list of every issue, so that one with two labels has one task.
const issuesList = "issues"

// ReadIssues asks the forge for the issues with a label, so it is called outside a transaction. hasNew says that some item has no task yet.
func (l *Rules) ReadIssues(ctx context.Context, db *store.DB, label string) (items []*backlog.Item, skipped []backlog.Skipped, hasNew bool, err error) {
	earlier, err := store.View(ctx, db, func(tx *store.Tx) ([]*taskdb.Row, error) { return taskdb.Imported(tx, issuesList) })
	if err != nil {
		return nil, nil, false, err
	}
	known := map[int]bool{}
	for _, task := range earlier {
		if task.Source != nil {
			known[task.Source.Issue] = true
		}
	}
	var issues []forge.Issue
	opened, err := l.Forges.Get(ctx, "")
	if err == nil {
		issues, err = opened.Issues(ctx, label, func(number int) bool { return known[number] })
	}
	if errors.Is(err, forge.ErrRefused) {
		l.Forges.Forget()
		return nil, nil, false, fault.New(fault.Invalid, "cannot read the forge's issues: %s", explainRefusal(err))
	} else if err != nil {
		return nil, nil, false, fault.New(fault.Unavailable, "cannot read the forge's issues: %v", err)
	}
	items, skipped = backlog.FromIssues(issues)
	return items, skipped, slices.ContainsFunc(items, func(item *backlog.Item) bool { return !known[item.Source.Issue] }), nil
}

// StartWatch has the daemon go on with an import of issues. Its tasks start from the branch that is checked out now, whichever is later.
func StartWatch(tx *store.Tx, in Import, skipped []backlog.Skipped, origin Origin, grant auth.Grant) error {
	if state := origin.repoStates[in.Spec.Base]; state.IsBranch {
		in.Spec.Base = state.Base
	}
	watch := taskdb.Watch{Label: in.Label, CreatedBy: origin.Caller, CreatedAt: tx.Now, Skipped: skipped}
	return taskdb.SaveWatch(tx, &taskdb.WatchRow{Watch: watch, Spec: in.Spec, NeedsExec: origin.Exec, Grant: grant})
}
