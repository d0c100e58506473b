package verify

import (
	"context"

	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// conflictsGate rejects work that still has the conflict markers that its agent was asked to resolve.
type conflictsGate struct{}

func (conflictsGate) Judge(ctx context.Context, c Candidate) (Verdict, error) {
	if c.Worktree == nil || c.Landing { // a merge with conflicts never becomes a candidate
		return Verdict{}, nil
	}
	if marked := c.Worktree.Unresolved(ctx, c.Base, c.Conflicts); len(marked) > 0 {
		return Verdict{Failure: checkout.ConflictError("conflict markers are still in", marked)}, nil
	}
	return Verdict{}, nil
}
