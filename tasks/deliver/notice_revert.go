package deliver

import (
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// findRevert returns the commit by which landed work stands reverted, or "".
func (s *search) findRevert(ctx context.Context, landing tasks.Landing) (revertedBy string) {
	start, revertedBy, present := s.revertSearchStart(ctx, landing)
	if !present {
		return landing.RevertedBy
	}
	var work []checkout.FileChange
	for _, i := range s.line.touching(start, s.Changes.Files) {
		c := s.line.commits[i]
		if revertedBy == "" && s.line.queued[c.ID] {
			continue
		}
		if work == nil {
			work = s.landedChange(ctx, landing)
		}
		if revertedBy == "" && s.undoesWork(ctx, i, work, landing) {
			revertedBy = c.ID
		} else if revertedBy != "" && (s.completes(ctx, i, work) || s.undoesCommit(ctx, i, s.commit(ctx, revertedBy))) {
			revertedBy, s.restoredBy = "", c.ID
		}
	}
	return revertedBy
}

// revertSearchStart returns the position to search from, and what had reverted the work by then. present is false if the base no longer has the landed commit.
func (s *search) revertSearchStart(ctx context.Context, landing tasks.Landing) (start int, revertedBy string, present bool) {
	if start, onLine := s.line.after(s.since); onLine && !s.landingAbsent {
		return start, landing.RevertedBy, true
	}
	s.restoredBy, s.landingAbsent = "", false
	for _, known := range []struct{ commit, revertedBy string }{{landing.RevertedBy, landing.RevertedBy}, {landing.Commit, ""}} {
		if _, onLine := s.line.index[known.commit]; known.commit == "" || !onLine && !s.history.Has(ctx, known.commit) {
			continue
		}
		if arrival := s.arrival(ctx, known.commit); arrival != "" {
			start, _ = s.line.after(arrival)
			return start, known.revertedBy, true
		}
	}
	s.landingAbsent = true
	return 0, "", false
}

// landedChange returns the task's own change. Once git has collected the commits of a squashed branch, that of the landed commit stands for it.
func (s *search) landedChange(ctx context.Context, landing tasks.Landing) []checkout.FileChange {
	if change, err := s.history.Diff(ctx, s.Changes.From, s.Changes.Commit); err == nil {
		return s.ownFiles(change)
	}
	return s.ownFiles(s.commit(ctx, landing.Commit).Files)
}

// undoesWork reports whether the commit i reverts the work, or is the last of several that do.
func (s *search) undoesWork(ctx context.Context, i int, work []checkout.FileChange, landing tasks.Landing) bool {
	undo := inverse(work)
	if s.isExactly(ctx, i, undo) || len(s.claims(ctx, i)) > 0 && s.completes(ctx, i, undo) {
		return true
	}
	if s.restoredBy != "" && s.undoesCommit(ctx, i, s.commit(ctx, s.restoredBy)) {
		return true
	}
	// The last of several commits that landed one by one has only part of the work.
	landed := s.commit(ctx, landing.Commit)
	if s.undoesCommit(ctx, i, landed) {
		position, onLine := s.line.index[landed.ID]
		isMerge := len(landed.Parents) > 1 && landed.ID != landing.Work
		return isMerge || slices.Index(landed.Parents, s.Changes.From) == 0 || onLine && s.has(ctx, position, undo)
	}
	if own := s.Changes.Commit; own != landed.ID && claimsToRevert(s.claims(ctx, i), own) && s.history.Has(ctx, own) {
		commit := s.commit(ctx, own)
		return slices.Index(commit.Parents, s.Changes.From) == 0 && s.undoesCommit(ctx, i, commit)
	}
	return false
}

// undoesCommit reports whether the commit i is the inverse of another, or says that it reverts it and differs only where it may have met a conflict.
func (s *search) undoesCommit(ctx context.Context, i int, other checkout.LoggedCommit) bool {
	undo := inverse(other.Files)
	if s.isExactly(ctx, i, undo) {
		return true
	}
	return claimsToRevert(s.claims(ctx, i), other.ID) && !slices.ContainsFunc(undo, func(f checkout.FileChange) bool {
		before, after := s.line.version(i, f.Name), s.line.version(i+1, f.Name)
		changedSince := before != f.Old && before != checkout.FileVersion{}
		return !changedSince && !s.gives(ctx, f, after, after)
	})
}

// isExactly reports whether the commit i makes a change and no other.
func (s *search) isExactly(ctx context.Context, i int, change []checkout.FileChange) bool {
	if len(change) == 0 || len(change) != len(s.line.commits[i].Files) {
		return false
	}
	for _, f := range change {
		if s.line.version(i, f.Name) == s.line.version(i+1, f.Name) {
			return false
		}
	}
	return !slices.ContainsFunc(change, func(f checkout.FileChange) bool {
		return !s.gives(ctx, f, s.line.version(i, f.Name), s.line.version(i+1, f.Name))
	})
}

// claims returns the commits that the commit i says it reverts.
func (s *search) claims(ctx context.Context, i int) (commits []string) {
	if s.err == nil {
		commits, s.err = s.history.Reverts(ctx, s.line.commits[i])
	}
	return commits
}

func claimsToRevert(claims []string, commit string) bool {
	return slices.ContainsFunc(claims, func(abbreviated string) bool { return strings.HasPrefix(commit, abbreviated) })
}

func (s *search) commit(ctx context.Context, id string) (commit checkout.LoggedCommit) {
	if i, onLine := s.line.index[id]; onLine {
		return s.line.commits[i]
	}
	if s.err == nil {
		commit, s.err = s.history.Commit(ctx, id)
	}
	return commit
}

func inverse(change []checkout.FileChange) []checkout.FileChange {
	undo := make([]checkout.FileChange, len(change))
	for i, f := range change {
		undo[i] = checkout.FileChange{Name: f.Name, Old: f.New, New: f.Old}
	}
	return undo
}
