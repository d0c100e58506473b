package verify

import (
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// staleFiles begins the message for files that the work has left out of date, and shows in a task's record which those were.
const staleFiles = "on this work orchestrator.worktreeSetup rewrites files that are committed, so the checks would not see what lands: "

// setupGate rejects work on which orchestrator.worktreeSetup fails, or rewrites a committed file that it otherwise leaves alone, such as generated code.
type setupGate struct{}

func (setupGate) Judge(ctx context.Context, c Candidate) (Verdict, error) {
	if c.SetUp == nil {
		return Verdict{}, nil
	}
	if err := c.SetUp(ctx); err != nil {
		return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: err.Error()}}, nil
	}
	if c.ChangedBySetUp == nil {
		return Verdict{}, nil
	}
	var stale []string
	for _, name := range c.Worktree.ChangedBySetUp() {
		if quoted := checkout.QuoteName(name); !slices.Contains(c.ChangedBySetUp, name) || wasStale(c.Task, quoted) {
			stale = append(stale, quoted)
		}
	}
	if len(stale) == 0 {
		return Verdict{}, nil
	}
	return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify,
		Message: staleFiles + text.Head(strings.Join(stale, ", "), 1500) + ". Bring them up to date, and `git add` them"}}, nil
}

// wasStale reports whether an earlier attempt was rejected for a file. The set-up has then changed it before this attempt's work too.
func wasStale(task tasks.Task, name string) bool {
	return slices.ContainsFunc(task.Attempts, func(a tasks.Attempt) bool {
		if a.Error == nil {
			return false
		}
		_, names, _ := strings.Cut(a.Error.Message, staleFiles)
		return strings.Contains(" "+names, " "+name+", ") || strings.Contains(" "+names, " "+name+". ")
	})
}
