package verify

import (
	"context"
	"slices"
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
	var list, advice []string
	for _, item := range c.Worktree.Refused() {
		list = append(list, checkout.QuoteName(item.Name)+": "+item.Reason)
		if checkout.LacksSubmoduleCopy(item) {
			advice = append(advice, "Leave that submodule as it is; if the task needs the change, the user must make that copy and retry the task")
		} else {
			advice = append(advice, "If it is needed again, have .gitignore name it, or make it in $TMPDIR. If it belongs in the repository, the user must raise the limit or commit it")
		}
	}
	slices.Sort(advice)
	return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: "it left what cannot be committed: " + text.Head(strings.Join(list, "; "), 2000) +
		". That was moved out of the checkout, and the rest was committed. " + strings.Join(slices.Compact(advice), ". ")}}, nil
}
