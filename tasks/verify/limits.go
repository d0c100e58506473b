package verify

import (
	"context"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// limitsGate rejects work that left files which may not be committed, such as a dump or installed dependencies.
type limitsGate struct{}

func (limitsGate) Judge(_ context.Context, c Candidate) (Verdict, error) {
	if c.Worktree == nil || len(c.Worktree.Refused()) == 0 {
		return Verdict{}, nil
	}
	var list []string
	for _, item := range c.Worktree.Refused() {
		list = append(list, checkout.QuoteName(item.Name)+": "+item.Reason)
	}
	return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: "it left what cannot be committed: " + text.Head(strings.Join(list, "; "), 2000) +
		". That was moved out of the checkout, and the rest was committed. If it is needed again, have .gitignore name it, or make it in $TMPDIR. " +
		"If it belongs in the repository, the user must raise the limit or commit it"}}, nil
}
