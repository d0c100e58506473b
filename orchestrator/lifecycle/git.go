package lifecycle

import (
	"context"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Survey looks at the repository for tasks that are about to be created. It runs git, so it is called outside a transaction.
func (l *Rules) Survey(ctx context.Context, origin *Origin, specs ...tasks.Spec) (err error) {
	origin.surveys = map[string]checkout.Survey{}
	for _, spec := range specs {
		_, done := origin.surveys[spec.Base]
		ordinary := spec.Command == "" && spec.Runtime != agents.External && spec.Workspace != "shared"
		if done || origin.ParentID != "" || !ordinary && !wantsWorktree(spec) {
			continue
		}
		if origin.surveys[spec.Base], err = l.repo.Survey(ctx, origin.Tree, spec.Base, l.settings.Get().Orchestrator.Remote); err != nil {
			return err
		}
	}
	return nil
}

func wantsWorktree(spec tasks.Spec) bool {
	return spec.Workspace == "worktree" || spec.Base != "" || spec.Merge != nil && *spec.Merge
}

// planGit settles where a new task may work: from which base, and whether in a worktree. parent is nil unless it is a child.
func (l *Rules) planGit(task, parent *taskdb.Row, spec tasks.Spec, origin Origin) (warnings []string, err error) {
	survey := origin.surveys[spec.Base]
	git := taskdb.Git{Base: survey.Base, IsBranch: survey.IsBranch, Required: wantsWorktree(spec), Merge: spec.Merge != nil && *spec.Merge}
	if git.IsBranch {
		git.Remote = l.settings.Get().Orchestrator.Remote
	}
	if parent != nil {
		if spec.Base != "" || spec.Workspace != "" {
			return nil, fault.New(fault.Invalid, "a child task works where its parent's work is, so leave out base and workspace")
		}
		on := parent.Git.Branch != ""
		git = taskdb.Git{Base: parent.Git.Branch, IsBranch: on, Required: on, Merge: on && (spec.Merge == nil || *spec.Merge)}
	}
	switch {
	case spec.Workspace == "shared" && git.Required:
		return nil, fault.New(fault.Invalid, "base and merge need a worktree, so they cannot go with the workspace shared")
	case spec.Workspace == "shared":
		git = taskdb.Git{Shared: true}
	case git.Required && git.Base == "":
		return nil, fault.New(fault.Invalid, "a worktree, base and merge need the project to be in a git repository, with its files committed")
	case git.Merge && !git.IsBranch:
		return nil, fault.New(fault.Invalid, "merge needs a branch to land on; check one out, or name one as base")
	case !git.Required && spec.Command != "":
		git = taskdb.Git{}
	}
	if origin.Tree != "" && !git.Required && (spec.Command != "" || git.Shared) {
		warnings = append(warnings, "what has no worktree runs in the main work tree, "+l.repo.Root()+", and not in the one that you call from; for your branch, give it the workspace worktree")
	}
	if task.Git = git; git.Base != "" && git.Remote == "" && len(survey.Uncommitted) > 0 {
		warnings = append(warnings, fmt.Sprintf("its worktree starts from the last commit, so it will not see your uncommitted changes to %s",
			text.Head(strings.Join(survey.Uncommitted, ", "), 500)))
	}
	return warnings, nil
}

// branch gives a task its branch as it starts, if it is to work in a worktree.
func (l *Rules) branch(tx *store.Tx, task *taskdb.Row, agent *roster.Row) error {
	if task.Git.Branch != "" || task.Git.Shared || agent != nil && !startable(agent) {
		return nil
	}
	wanted := task.Git.Required || agent != nil && l.repo.Subdir(agent.WorkingDirectory) != ""
	earlier, err := taskdb.WithWork(tx, task.ID)
	if err != nil {
		return err
	}
	for _, dependency := range earlier {
		wanted = true
		task.Git.Follow(dependency.Git)
		if err := subsume(tx, dependency); err != nil {
			return err
		}
	}
	if wanted && task.Git.Base != "" {
		task.Git.Branch, task.Lane.Worktree = checkout.BranchPrefix+task.ID, true
	}
	return nil
}

// subsume is for a task whose work another builds on, and so is now reviewed as part of that one's. The same goes for work that it only hands on.
func subsume(tx *store.Tx, task *taskdb.Row) error {
	for left, seen := []*taskdb.Row{task}, map[string]bool{}; len(left) > 0; left = left[1:] {
		switch t := left[0]; {
		case seen[t.ID]:
		case t.Need() == taskdb.NeedsReview:
			t.Dismissed = true
			if err := taskdb.Save(tx, t, ""); err != nil {
				return err
			}
		case len(t.Git.Carried) > 0:
			earlier, err := taskdb.WithWork(tx, t.ID)
			if err != nil {
				return err
			}
			left = append(left, earlier...)
		}
		seen[left[0].ID] = true
	}
	return nil
}
