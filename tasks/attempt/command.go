package attempt

import (
	"context"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// maxCheckOutput is what a task's record keeps of each stream of a check. Its log has the rest.
const maxCheckOutput = 8 << 10

func (s spec) run(ctx context.Context, line string, allowed proc.Allowlist, stdin string, limit int) (proc.Result, error) {
	c, err := allowed.Line(line)
	if err != nil {
		return proc.Result{}, &tasks.Error{Kind: tasks.KindDenied, Message: err.Error()}
	}
	c.Dir, c.Env, c.Stdin = s.Dir, s.env(s.Variables), stdin
	return proc.Capture(ctx, c, limit, s.Log)
}

func (s spec) runCommand(ctx context.Context) (*tasks.Output, error) {
	result, err := s.run(ctx, s.Task.Command, s.Allowed, string(s.Task.Input), maxOutput)
	if err != nil {
		return nil, err
	}
	if result.StatusCode != 0 {
		err = &tasks.Error{Kind: tasks.KindExit, Message: "the command " + result.Ending()}
	}
	return &tasks.Output{Text: result.Stdout, StatusCode: result.StatusCode}, err
}

// verify runs every check, even after one has failed, so that the next attempt learns of them all.
func (s spec) verify(ctx context.Context, out *Result) (failed error) {
	if s.DefaultVerify {
		s.Allowed = nil
	}
	for _, command := range s.Task.Verify {
		fmt.Fprintf(s.Log, "verify: %s\n", command)
		result, err := s.run(ctx, command, s.Allowed, "", maxCheckOutput)
		if err != nil {
			return err
		}
		passed := result.StatusCode == 0 && ctx.Err() == nil
		result.Stdout, result.Stderr = secret.Mask(result.Stdout, s.Secrets), secret.Mask(result.Stderr, s.Secrets)
		out.Checks = append(out.Checks, tasks.Check{Command: command, Passed: passed, Result: tasks.CommandResult(result)})
		if ctx.Err() != nil {
			break
		}
		if !passed && failed == nil {
			failed = &tasks.Error{Kind: tasks.KindVerify, Message: "the check `" + text.Line(command, 200) + "` " + result.Ending()}
		}
	}
	return failed
}
