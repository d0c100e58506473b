package attempt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// judgeAlone runs the gates on the member's candidate, with all that a person has accepted for its work.
func (m *member) judgeAlone(ctx context.Context, tree *checkout.Tree) error {
	candidate := m.change.Candidate
	if e := m.Task.Evidence; m.Task.Review != "" && (e == nil || e.Commit != candidate.Work) {
		m.outcome.Kind = Unjudged
		return errors.New("its branch has commits that its reviewer has not read")
	}
	outcome := m.inStages(ctx, func(ctx context.Context, a *Attempt) error { return a.judgeCandidate(ctx, tree, candidate) })
	outcome.Warnings = m.outcome.Warnings
	m.outcome = outcome
	if outcome.Error != nil {
		return outcome.Error
	}
	return nil
}

// judgeCandidate makes a checkout of the candidate, unless tree is one, or the checks have been judged on its very files.
func (a *Attempt) judgeCandidate(ctx context.Context, tree *checkout.Tree, candidate checkout.MergeCandidate) (err error) {
	if tree == nil {
		if treeID, err := a.repo.TreeID(ctx, candidate.Commit); err == nil && a.isCompared() && a.wasJudged(a.judgedKey(treeID, candidate.Onto)) {
			if tree, err = a.repo.WithoutFiles(ctx, a.Branch.Name, candidate.Commit); err != nil {
				return err
			}
			a.worktree = &worktree{Tree: tree, base: candidate.Onto, work: candidate.Work, withoutFiles: true}
			return a.judge(ctx)
		}
		if tree, err = a.repo.CheckoutCommit(ctx, a.Branch.Name, a.Branch.Base, candidate.Onto, candidate.Commit, warningLog{a}); err != nil {
			return err
		}
		defer tree.Release(ctx) //nolint:errcheck // the next checkout of the task removes what is left
	}
	return a.judge(a.enter(ctx, &worktree{Tree: tree, base: candidate.Onto, work: candidate.Work}))
}

// judgeTogether runs the gates on the last candidate of some members: once for each different set of checks, and side by side.
// Nothing is allowed or accepted there, so whatever a person would have to judge splits the batch.
func judgeTogether(ctx context.Context, tree *checkout.Tree, chain []*member) error {
	tip := chain[len(chain)-1].change.Candidate.Commit
	all := checkout.MergeCandidate{Onto: chain[0].change.Candidate.Onto, Work: tip, Commit: tip}
	var boxes []backlog.Box
	for _, m := range chain {
		boxes = append(boxes, m.Boxes...)
	}
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(chain[0].runner.Settings.Get().Orchestrator.MaxConcurrentAgents)
	for i, group := range groupByChecks(chain) {
		first, own, added := group[0], tree, 0
		if i > 0 {
			own = nil
		}
		for _, m := range group {
			if m == first {
				fmt.Fprintf(m.log, "merge: checked in a batch of %d tasks\n", len(chain))
			} else if !m.Distributed { // or the daemon has said it
				fmt.Fprint(m.log, CheckedInBatch(len(chain), first.Task.ID))
			}
			if counts := m.Task.Evidence.Tests; counts != nil {
				added += counts.Added
			}
		}
		running.Go(func() error {
			outcome := first.inStages(ctx, func(ctx context.Context, a *Attempt) error {
				a.Task.Evidence, a.Task.Review, a.Task.AllowTestChanges, a.Judged, a.Failed = nil, "", false, "", verify.FailedOn{}
				a.Rules.Standings, a.Rules.Batch, a.Boxes = nil, &verify.Batch{AddedTests: added}, boxes
				return a.judgeCandidate(ctx, own, all)
			})
			if outcome.Error != nil {
				return outcome.Error
			}
			for _, m := range group {
				m.outcome.Checks, m.outcome.Mended = outcome.Checks, outcome.Mended
				m.outcome.Evidence = verify.AfterBatch(*m.Task.Evidence, outcome.Evidence, outcome.Checks)
			}
			return nil
		})
	}
	return running.Wait()
}

// groupByChecks puts together the members whose checks would go the same way on the same files.
func groupByChecks(members []*member) (groups [][]*member) {
	var keys []string
	for _, m := range members {
		key := fmt.Sprint(m.conditions(), m.Task.Command != "")
		i := slices.Index(keys, key)
		if i < 0 {
			i, keys, groups = len(keys), append(keys, key), append(groups, nil)
		}
		groups[i] = append(groups[i], m)
	}
	return groups
}

// CheckedInBatch returns the line for the log of a task whose checks printed to the log of another task in its batch.
func CheckedInBatch(size int, otherID string) string {
	return fmt.Sprintf("merge: checked in a batch of %d tasks; for the output: claude-flow tasks logs %s\n", size, store.ShortID(otherID))
}
