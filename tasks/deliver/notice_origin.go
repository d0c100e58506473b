package deliver

import (
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// foundLanding says how the base came to have a candidate's work, which the merge queue has not landed.
// If its history does not tell, the landing names the commit at which the work was found.
func (c *Change) foundLanding(ctx context.Context, found checkout.MergeCandidate) tasks.Landing {
	b, history := c.Branch, c.Branch.Repo.History()
	landing := tasks.Landing{Commit: found.Commit, Branch: b.Base.Name, Work: found.Work, AlreadyThere: true}
	commits, err := history.Line(ctx, b.Base, found.Commit)
	if err != nil || len(c.Changes.Files) == 0 {
		return landing
	}
	s := &search{Watched: Watched{TaskID: b.Name, Changes: c.Changes}, look: look{tip: found.Commit}, history: history, line: newBaseLine(commits, nil)}
	if merge := s.arrival(ctx, found.Work); merge != "" {
		landing.Commit, landing.ByHand, landing.AlreadyThere = merge, true, false
		return landing
	}
	start, _ := s.line.after(c.Changes.From)
	if copied := s.findCopy(ctx, start, s.ownFiles(s.diff(ctx, c.Changes.From, found.Work))); copied != "" && s.err == nil {
		landing.Commit, landing.With = copied, s.otherTaskOf(ctx, copied)
		landing.ByHand = s.taskOf(ctx, copied) != "" && landing.With == ""
		landing.AlreadyThere = !landing.ByHand
	}
	return landing
}

// taskOf returns the task that a commit of the base names, or else the one that the branch which it merges does.
func (s *search) taskOf(ctx context.Context, id string) string {
	commit := s.commit(ctx, id)
	if commit.Task == "" && len(commit.Parents) > 1 {
		return s.commit(ctx, commit.Parents[1]).Task
	}
	return commit.Task
}

// otherTaskOf is taskOf, unless that is this task, or the try or child that made its last commit.
func (s *search) otherTaskOf(ctx context.Context, id string) string {
	if task := s.taskOf(ctx, id); task != "" && task != s.TaskID && task != s.commit(ctx, s.Changes.Commit).Task {
		return task
	}
	return ""
}

// ownFiles leaves out of a change what the task's record does, such as a checklist in which only boxes have changed.
func (s *search) ownFiles(change []checkout.FileChange) []checkout.FileChange {
	return slices.DeleteFunc(slices.Clone(change), func(f checkout.FileChange) bool { return !slices.Contains(s.Changes.Files, f.Name) })
}
