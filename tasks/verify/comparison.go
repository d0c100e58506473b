package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// Rules are what the daemon says about judging one task's work. They travel to a worker as JSON.
type Rules struct {
	// Merges says that the work is to land, so that it is not verified if it changes nothing. With NeedsChange, it is then held.
	Merges, NeedsChange bool
	// TellFindings and TellBaseFailure say that the agent has yet to get its one chance to deal with each.
	TellFindings, TellBaseFailure bool
	// Standings has, by id, the findings of the work that the task builds on.
	Standings map[string]tasks.Standing
	// AcceptedFailures are the ids of the base's failures that a person has accepted.
	AcceptedFailures []string
	Protection       definition.Protection
	// Batch is nil for the work of one task.
	Batch *Batch `json:"-"`
}

// Comparison is what gates need to compare work with its base.
type Comparison struct {
	Rules
	Repo *checkout.Repo
	// BaseName is what a person calls the base.
	BaseName string
	// Commit has the files that are judged, and Base those to compare them with. Work is the task's own commit, which a merge has as a parent.
	Commit, Base, Work string
	// Checks says how to find what defines the checks.
	Checks definition.Checks
	// Checklists count as unchanged if only their boxes are. They are paths from the repository's top.
	Checklists []string
	// AlreadyChecked says that the task's checks and evidence are of the very same files and base.
	AlreadyChecked bool
	// PassedRun, unless it is nil, is a run in which every check passed on the very same files. They are not run again.
	PassedRun *Run

	// FailedBefore is the Verdict.Failed of an earlier attempt that left the very same files.
	FailedBefore []results.Test

	// BaseRun returns how the checks go on Base, from a cache unless it must be fresh. RunOn runs them on any commit.
	BaseRun func(ctx context.Context, fresh bool) (*Run, error)
	RunOn   func(ctx context.Context, commit string) (*Run, error)
	// Review has a second agent read the work. An error ends the attempt.
	Review func(ctx context.Context, evidence tasks.Evidence) (*tasks.Review, error)
	// Mask hides secrets.
	Mask func(string) string

	baseTree, workTree definition.Tree
}

// trees returns the files of Base and of Commit.
func (c *Comparison) trees(ctx context.Context) (base, work definition.Tree, err error) {
	if c.workTree.Files != nil {
		return c.baseTree, c.workTree, nil
	}
	entries, err := c.Repo.Entries(ctx, c.Base)
	if err != nil {
		return base, work, fmt.Errorf("cannot list the files of %.12s: %w", c.Base, err)
	}
	changed, err := c.changedEntries(ctx)
	if err != nil {
		return base, work, err
	}
	c.baseTree, c.workTree = c.newTree(ctx, c.Base, entries), c.newTree(ctx, c.Commit, maps.Clone(entries))
	names := slices.Sorted(maps.Keys(changed))
	c.baseTree.Changed, c.workTree.Changed = names, names
	for name, entry := range changed {
		if c.workTree.Files[name] = entry; entry.ID == "" {
			delete(c.workTree.Files, name)
		}
	}
	return c.baseTree, c.workTree, nil
}

// changedEntries returns the files in which Commit differs from Base, less the checklists in which only boxes do.
func (c *Comparison) changedEntries(ctx context.Context) (map[string]checkout.Entry, error) {
	changes, err := c.Repo.ChangedFiles(ctx, c.Base, c.Commit)
	entries := make(map[string]checkout.Entry, len(changes))
	for _, change := range changes {
		switch {
		case !change.New.Exists():
			entries[change.Name] = checkout.Entry{}
		case !slices.Contains(c.Checklists, change.Name) || change.Old.Mode != change.New.Mode || !c.Repo.OnlyTicks(ctx, c.Base, c.Commit, change.Name):
			entries[change.Name] = change.New
		}
	}
	return entries, err
}

func (c *Comparison) newTree(ctx context.Context, commit string, files map[string]definition.File) definition.Tree {
	return definition.Tree{Files: files, Read: func(name string) ([]byte, error) {
		if files[name].ID == "" {
			return nil, fmt.Errorf("%.12s has no file %s", commit, name)
		}
		return c.Repo.ReadBlob(ctx, files[name].ID)
	}}
}

func (c *Comparison) changesNothing(ctx context.Context) (bool, error) {
	changed, err := c.changedEntries(ctx)
	return len(changed) == 0, err
}

// runRestored runs the checks on a commit, which has the files in onto, after some restores from another tree.
func (c *Comparison) runRestored(ctx context.Context, commit string, onto, from definition.Tree, restores []definition.Restore) (*Run, error) {
	var edits []checkout.Edit
	for _, restore := range restores {
		edit := checkout.Edit{Name: restore.Name, Entry: from.Files[restore.Name], Content: restore.Content}
		if edit.Mode == "" && edit.Content != nil {
			edit.Mode = onto.Files[restore.Name].Mode
		}
		edits = append(edits, edit)
	}
	combined, err := c.Repo.CommitEdits(ctx, commit, edits)
	if err != nil {
		return nil, fmt.Errorf("cannot combine the work with %s: %w", c.BaseName, err)
	}
	return c.RunOn(ctx, combined)
}
