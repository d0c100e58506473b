package verify

import (
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// ignoredAdvice shows in a task's record that its agent has been told. It comes before the names, since a long message is cut.
const ignoredAdvice = "For each, `git add -f` it, change the ignore rule, or leave it if it is not meant to be kept"

// ignoredGate rejects, once, an agent's work that has new source where git ignores it.
// It runs the checks first, since what they make again by themselves is no source.
type ignoredGate struct{ checks Gate }

func (g ignoredGate) Judge(ctx context.Context, c Candidate) (Verdict, error) {
	verdict, err := g.checks.Judge(ctx, c)
	if err != nil || c.Worktree == nil || c.Task.Command != "" {
		return verdict, err
	}
	var before []tasks.LeftOut
	if c.Task.Changes != nil {
		before = c.Task.Changes.LeftOut
	}
	names, anyNew := c.Worktree.IgnoredSource(before)
	if len(names) == 0 {
		return verdict, nil
	}
	for i, name := range names {
		names[i] = checkout.QuoteName(name)
	}
	finding := "git ignores some new files that look like source, so they were not committed. " + ignoredAdvice + ": " + strings.Join(names, ", ")
	told := slices.ContainsFunc(c.Task.Attempts, func(a tasks.Attempt) bool {
		return a.Error != nil && strings.Contains(a.Error.Message, ignoredAdvice)
	})
	if failure := c.found.run.failure(); failure != nil {
		verdict.Failure = &tasks.Error{Kind: tasks.KindVerify, Message: failure.Message + "\nA likely cause is that " + finding}
	} else if anyNew || !told {
		verdict.Failure = &tasks.Error{Kind: tasks.KindVerify, Message: finding}
	}
	return verdict, nil
}
