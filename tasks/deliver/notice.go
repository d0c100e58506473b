package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

const (
	// maxLooks bounds the tasks whose last look is remembered.
	maxLooks = 2000
	// retryLookAfter is how long a look that failed is left alone, unless its base moves.
	retryLookAfter = time.Minute
)

// Watched is the work of a completed task, which a person may merge or revert.
type Watched struct {
	TaskID  string
	Base    checkout.Base
	Changes tasks.Changes
	// IsRevert says that the task undoes another.
	IsRevert bool
	// IsTry says that the task competes to do another.
	IsTry bool
}

// Noticed says that a task's record is out of date, and what its landing is now.
type Noticed struct {
	Watched
	Landing tasks.Landing
}

// Detector finds the merges and reverts that were made without the merge queue. It is for one goroutine at a time.
type Detector struct {
	history *checkout.History
	// looks has the last look that found nothing new, by task.
	looks map[string]look
}

// look is one comparison of a task's work with its base.
type look struct {
	subject subject
	tip     string
	// restoredBy is the commit that last brought the work back after a revert.
	restoredBy string
	// landingAbsent says that the base had been reset to before the landed commit.
	landingAbsent bool
	failedAt      time.Time
}

// subject is all that a look depends on, apart from the base's tip.
type subject struct {
	base              checkout.Base
	commit, branchTip string
	landing           tasks.Landing
}

// NewDetector returns a Detector that has looked at nothing yet.
func NewDetector(repo *checkout.Repo) *Detector {
	return &Detector{history: repo.History(), looks: map[string]look{}}
}

// Look compares work with its bases, as they were last fetched. An error about one task does not hide what is found of the others.
func (n *Detector) Look(ctx context.Context, watched []Watched) (found []Noticed, err error) {
	if len(watched) == 0 {
		return nil, nil
	}
	var bases []checkout.Base
	queued := map[string]bool{}
	for _, w := range watched {
		if !slices.Contains(bases, w.Base) {
			bases = append(bases, w.Base)
		}
		if landed := w.Changes.Landed; landed != nil && !landed.ByHand && !landed.AlreadyThere && landed.With == "" && !w.IsRevert {
			queued[landed.Commit] = true
		}
	}
	tips, err := n.history.Tips(ctx, bases)
	if err != nil {
		return nil, err
	}
	if len(n.looks) > maxLooks {
		clear(n.looks)
	}
	lines := map[checkout.Base]*baseLine{}
	for _, w := range watched {
		now, last := newLook(w, tips), n.looks[w.TaskID]
		if !now.isDue(w, last) {
			continue
		}
		if last.subject != now.subject || !last.failedAt.IsZero() {
			last = look{}
		}
		if lines[w.Base] == nil {
			commits, failed := n.history.Line(ctx, w.Base, now.tip)
			if failed != nil {
				return found, errors.Join(err, failed)
			}
			lines[w.Base] = newBaseLine(commits, queued)
		}
		s := &search{Watched: w, history: n.history, line: lines[w.Base], look: now, since: last.tip}
		s.restoredBy, s.landingAbsent = last.restoredBy, last.landingAbsent
		switch landing := s.run(ctx); {
		case ctx.Err() != nil:
			return found, fmt.Errorf("cannot finish looking at %s: %w", w.Base.Name, ctx.Err())
		case s.err != nil:
			err = errors.Join(err, fmt.Errorf("cannot look for the work of %s in %s: %w", w.TaskID, w.Base.Name, s.err))
			now.failedAt = time.Now()
			n.looks[w.TaskID] = now
		case landing != now.subject.landing: // it is found again until the record has it
			found = append(found, Noticed{w, landing})
		default:
			n.looks[w.TaskID] = s.look
		}
	}
	return found, err
}

func newLook(w Watched, tips map[string]string) look {
	l := look{subject: subject{base: w.Base, commit: w.Changes.Commit}, tip: tips[w.Base.Ref()]}
	if w.Changes.Landed != nil {
		l.subject.landing = *w.Changes.Landed
	} else if !w.Changes.Merged {
		l.subject.branchTip = tips["refs/heads/"+w.Changes.Branch]
	}
	return l
}

// isDue reports whether a look could find what the last one did not.
func (l look) isDue(w Watched, last look) bool {
	landing := l.subject.landing
	switch {
	case l.tip == "", l.tip == w.Changes.From, l.tip == landing.Commit && landing.RevertedBy == "":
		return false
	case l.tip != last.tip || l.subject != last.subject:
		return true
	}
	return !last.failedAt.IsZero() && time.Since(last.failedAt) > retryLookAfter
}

// search looks for one task's work in a line of commits.
type search struct {
	Watched
	look
	history *checkout.History
	line    *baseLine
	// since is the base's tip at the last look, if there was one.
	since string
	// err is the first failure of git. After one, no answer counts.
	err error
}

// run returns the work's landing as it is now, which is zero if it has not landed.
func (s *search) run(ctx context.Context) tasks.Landing {
	landing := s.subject.landing
	if s.Changes.Landed == nil {
		landing.Commit, landing.Work = s.findLanding(ctx)
		if landing.Commit == "" {
			return tasks.Landing{}
		}
		landing.Branch, landing.ByHand, s.since = s.Base.Name, !s.Changes.Merged, ""
		if other := s.otherTaskOf(ctx, landing.Commit); landing.ByHand && other != "" && s.arrival(ctx, s.Changes.Commit) == "" {
			landing.ByHand, landing.AlreadyThere, landing.With = false, true, other
		}
	}
	landing.RevertedBy = s.findRevert(ctx, landing)
	return landing
}

// findLanding returns the commit that brought the work to the base, and the commit whose change that was.
func (s *search) findLanding(ctx context.Context) (commit, work string) {
	own, branchTip := s.Changes.Commit, s.subject.branchTip
	if s.Changes.Merged { // with no record of where, so its own commit is in the base
		return s.arrival(ctx, own), own
	}
	start, onLine := s.line.after(s.since)
	if !onLine {
		start, onLine = s.line.after(s.Changes.From)
	}
	touching := s.line.touching(start, s.Changes.Files)
	mayBeAncestor := !onLine || s.line.mayBring(start, own, touching)
	if !mayBeAncestor && len(touching) == 0 {
		return "", ""
	}
	if branchTip != "" && branchTip != own && s.history.MergeBase(ctx, own, branchTip) == own { // a person has added to it
		if commit = s.arrival(ctx, branchTip); commit != "" {
			return s.arrivalOfBoth(ctx, own, branchTip, commit), branchTip
		}
		if from := s.history.MergeBase(ctx, s.tip, branchTip); from != "" && from != own {
			if commit = s.findCopy(ctx, start, s.diff(ctx, from, branchTip)); commit != "" {
				return commit, branchTip
			}
		}
	}
	if mayBeAncestor {
		if commit = s.arrival(ctx, own); commit != "" {
			return commit, own
		}
	}
	return s.findCopy(ctx, start, s.diff(ctx, s.Changes.From, own)), own
}

// arrivalOfBoth returns the commit that brought a branch, unless the branch only caught up with a base that had its work already.
func (s *search) arrivalOfBoth(ctx context.Context, own, branchTip, branchArrival string) string {
	if first := s.arrival(ctx, own); first != own && branchArrival == branchTip {
		return first
	}
	return branchArrival
}

// findCopy returns the first commit from start on with which the base had all of a change.
func (s *search) findCopy(ctx context.Context, start int, change []checkout.FileChange) string {
	for _, i := range s.line.touching(start, namesOf(change)) {
		if c := s.line.commits[i]; !s.line.queued[c.ID] && !movesDeletedFile(c, change) && s.completes(ctx, i, change) {
			return c.ID
		}
	}
	return ""
}

// movesDeletedFile reports whether a commit only renames a file that a change deletes.
func movesDeletedFile(c checkout.LoggedCommit, change []checkout.FileChange) bool {
	deleted, own := map[string]bool{}, map[string]bool{}
	for _, f := range change {
		if own[f.Name] = true; !f.New.Exists() {
			deleted[f.Old.ID] = true
		}
	}
	return slices.ContainsFunc(c.Files, func(f checkout.FileChange) bool { return !f.Old.Exists() && deleted[f.New.ID] && !own[f.Name] })
}

// completes reports whether the base has all of a change after the commit i, and had not before it.
func (s *search) completes(ctx context.Context, i int, change []checkout.FileChange) bool {
	if s.line.lacksSome(i+1, change) {
		return false
	}
	for _, f := range change {
		before, after := s.line.version(i, f.Name), s.line.version(i+1, f.Name)
		// Among similar lines, git may not see a change in the result of merging it. So the merge is tried too.
		if !s.gives(ctx, f, after, after) && !s.gives(ctx, f, before, after) {
			return false
		}
	}
	return !s.has(ctx, i, change)
}

// has reports whether the base had all of a change just before the commit i.
func (s *search) has(ctx context.Context, i int, change []checkout.FileChange) bool {
	return !s.line.lacksSome(i, change) && !slices.ContainsFunc(change, func(f checkout.FileChange) bool {
		version := s.line.version(i, f.Name)
		return !s.gives(ctx, f, version, version)
	})
}

func (s *search) gives(ctx context.Context, change checkout.FileChange, onto, want checkout.FileVersion) (gives bool) {
	if s.err == nil {
		gives, s.err = s.history.Gives(ctx, change, onto, want)
	}
	return gives
}

func (s *search) arrival(ctx context.Context, commit string) (arrival string) {
	if _, onLine := s.line.index[commit]; onLine {
		return commit
	}
	if s.err == nil {
		arrival, s.err = s.history.Arrival(ctx, commit, s.tip)
	}
	return arrival
}

func (s *search) diff(ctx context.Context, from, to string) (change []checkout.FileChange) {
	if s.err == nil {
		change, s.err = s.history.Diff(ctx, from, to)
	}
	return change
}

func namesOf(change []checkout.FileChange) []string {
	names := make([]string, len(change))
	for i, f := range change {
		names[i] = f.Name
	}
	return names
}
