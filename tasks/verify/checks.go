package verify

import (
	"context"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// checksGate runs the task's verify commands. It goes on after one has failed, so that the next attempt learns of every failure.
type checksGate struct{}

func (checksGate) Judge(ctx context.Context, c Candidate) (verdict Verdict, err error) {
	for _, command := range c.Task.Verify {
		fmt.Fprintf(c.Log, "verify: %s\n", command)
		result, err := c.Run(ctx, command)
		if err != nil {
			return verdict, err
		}
		passed := result.StatusCode == 0 && ctx.Err() == nil
		verdict.Checks = append(verdict.Checks, tasks.Check{Command: command, Passed: passed, Result: tasks.CommandResult(result)})
		if ctx.Err() != nil {
			return verdict, ctx.Err()
		}
		if !passed && verdict.Failure == nil {
			verdict.Failure = &tasks.Error{Kind: tasks.KindVerify, Message: "the check `" + text.FirstLine(command, 200) + "` " + result.ExitSummary()}
		}
	}
	return verdict, nil
}
