package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// InspectRepo looks at the repository for tasks that are about to be created. It runs git, so it is called outside a transaction.
func (l *Rules) InspectRepo(ctx context.Context, origin *Origin, specs ...tasks.Spec) (err error) {
	origin.repoStates = map[string]checkout.State{}
	for _, spec := range specs {
		_, inspected := origin.repoStates[spec.Base]
		worktreeByDefault := spec.Command == "" && spec.Runtime != agents.External && spec.Workspace != "shared"
		if inspected || origin.ParentID != "" || !worktreeByDefault && !wantsWorktree(spec) {
			continue
		}
		if origin.repoStates[spec.Base], err = l.repo.Inspect(ctx, origin.Tree, spec.Base, l.settings.Get().Orchestrator.Remote); err != nil {
			return err
		}
	}
	if origin.ParentID == "" && slices.ContainsFunc(specs, func(spec tasks.Spec) bool {
		return l.wantsPullRequest(spec, *origin) && origin.repoStates[spec.Base].IsBranch
	}) {
		return l.CheckForge(ctx)
	}
	return nil
}

func wantsWorktree(spec tasks.Spec) bool {
	return spec.Workspace == "worktree" || spec.Base != "" || spec.Review != "" || len(spec.Tries) > 0 || spec.Merge != nil && *spec.Merge || spec.PR != nil && *spec.PR
}

// planGit decides where a new task may work: from which base, and whether in a worktree. parent is nil unless it is a child.
func (l *Rules) planGit(task, parent *taskdb.Row, spec tasks.Spec, origin Origin) (warnings []string, err error) {
	survey := origin.repoStates[spec.Base]
	git := taskdb.Git{Base: survey.Base, IsBranch: survey.IsBranch, Required: wantsWorktree(spec), Merge: spec.Merge != nil && *spec.Merge}
	if git.IsBranch {
		git.Remote = l.settings.Get().Orchestrator.Remote
	}
	pr := l.wantsPullRequest(spec, origin)
	switch {
	case pr && parent != nil:
		return nil, errChildPullRequest
	case pr:
		git.PR, git.Merge, git.Required, git.Remote = true, true, true, deliver.ForgeRemote(l.settings.Get())
	case parent != nil:
		if spec.Base != "" || spec.Workspace != "" {
			return nil, fault.New(fault.Invalid, "a child task works where its parent's work is, so leave out base and workspace")
		}
		onBranch := parent.Git.Branch != ""
		git = taskdb.Git{Base: parent.Git.Branch, IsBranch: onBranch, Required: onBranch, Merge: onBranch && (spec.Merge == nil || *spec.Merge)}
	}
	switch {
	case spec.Workspace == "shared" && git.Required:
		return nil, fault.New(fault.Invalid, "base, merge, pr, review and tries need a worktree, so they cannot go with the workspace shared")
	case spec.Workspace == "shared":
		git = taskdb.Git{Shared: true}
	case git.Required && git.Base == "":
		return nil, fault.New(fault.Invalid, "a worktree, base, merge, pr, review and tries need the project to be in a git repository, with its files committed")
	case git.Merge && !git.IsBranch:
		return nil, fault.New(fault.Invalid, "merge and pr need a branch to land on; check one out, or name one as base")
	case !git.Required && spec.Command != "":
		git = taskdb.Git{}
	}
	if origin.Tree != "" && !git.Required && (spec.Command != "" || git.Shared) {
		warnings = append(warnings, "what has no worktree runs in the main work tree, "+l.repo.Root()+", and not in the one that you call from; for your branch, give it the workspace worktree")
	}
	task.Git = git
	if git.Base != "" && git.Remote == "" && len(survey.Uncommitted) > 0 {
		warnings = append(warnings, fmt.Sprintf("its worktree starts from the last commit, so it will not see your uncommitted changes to %s",
			text.Head(strings.Join(survey.Uncommitted, ", "), 500)))
	}
	return warnings, nil
}

// assignBranch gives a task its branch as it starts, if it is to work in a worktree.
func (l *Rules) assignBranch(tx *store.Tx, task *taskdb.Row, agent *roster.Row) error {
	if task.Git.Branch != "" || task.Git.Shared || agent != nil && !runByDaemon(agent) {
		return nil
	}
	wanted := task.Git.Required || agent != nil && l.repo.Subdir(agent.WorkingDirectory) != ""
	earlier, err := taskdb.DependenciesWithWork(tx, task.ID)
	if err != nil {
		return err
	}
	for _, dependency := range earlier {
		wanted = true
		task.Git.InheritBase(dependency.Git)
	}
	if err := dismissReview(tx, earlier); err != nil {
		return err
	}
	if wanted && task.Git.Base != "" {
		task.Git.Branch, task.Lane.Worktree = checkout.BranchPrefix+task.ID, true
	}
	return nil
}

// dismissReview takes tasks off the list of work to review, since a dependent builds on them and is reviewed in their place.
// It does the same for earlier work that they only pass on.
func dismissReview(tx *store.Tx, queue []*taskdb.Row) error {
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		task := queue[0]
		switch {
		case seen[task.ID]:
		case task.Attention() == taskdb.NeedsReview:
			task.Dismissed = true
			if err := taskdb.Save(tx, task, ""); err != nil {
				return err
			}
		case len(task.Git.Carried) > 0:
			earlier, err := taskdb.DependenciesWithWork(tx, task.ID)
			if err != nil {
				return err
			}
			queue = append(queue, earlier...)
		}
		seen[task.ID] = true
	}
	return nil
}

// adoptSharedRemote makes a task that is older than the shared remote land there too, since no single clone has the real base any more.
func (l *Rules) adoptSharedRemote(task *taskdb.Row) (changed bool) {
	remote := l.topology.SharedRemote(l.settings.Get())
	if remote == "" || !task.Git.IsBranch || task.Git.Remote != "" || task.ParentID != "" {
		return false
	}
	task.Git.Remote = remote
	return true
}
