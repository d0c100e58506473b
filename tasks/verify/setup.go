package verify

import (
	"context"

	"github.com/claudeflow/claude-flow/tasks"
)

// setupGate rejects work on which orchestrator.worktreeSetup fails.
type setupGate struct{}

func (setupGate) Judge(ctx context.Context, c Candidate) (Verdict, error) {
	if c.SetUp == nil {
		return Verdict{}, nil
	}
	if err := c.SetUp(ctx); err != nil {
		return Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: err.Error()}}, nil
	}
	return Verdict{}, nil
}
