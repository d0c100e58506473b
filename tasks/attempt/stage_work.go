package attempt

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/tasks"
)

// workStage runs the command or the agent. The later stages run however that ends, and their error outranks the work's.
func workStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if err := a.beginWork(ctx); err != nil {
		return err
	}
	a.workErr = a.explainRefusal(a.work(ctx))
	if err := next(ctx); err != nil {
		return err
	}
	return a.workErr
}

func (a *Attempt) beginWork(ctx context.Context) error {
	if err := a.reportSecrets(ctx); err != nil || a.worktree == nil {
		return err
	}
	if a.Recheck {
		return a.worktree.BeginRecheck()
	}
	err := a.worktree.Begin()
	if err == nil && a.Agent != nil {
		a.worktree.PutBack(a.log)
	}
	return err
}

func (a *Attempt) work(ctx context.Context) (err error) {
	switch {
	case a.Recheck: // an earlier attempt has done the work
		a.outcome.Output = cmp.Or(a.Task.Output, &tasks.Output{})
		return a.checkRequiredFields()
	case a.Revert != nil: // its checkout has done the work
		a.outcome.Output = &tasks.Output{}
		return nil
	case a.Answer != nil: // an external agent has done the work
		a.outcome.Output = a.Answer
		a.outcome.Usage.Unknown = true
		return a.checkRequiredFields()
	case a.Agent != nil:
		err = a.runAgent(ctx)
	default:
		err = a.runCommand(ctx)
	}
	a.readMessage()
	if ctx.Err() != nil || a.outcome.Output == nil {
		return err
	}
	dataErr := a.readOutputData() // failed work keeps its data too
	switch {
	case err != nil:
		return err
	case dataErr != nil:
		return dataErr
	}
	return a.checkRequiredFields()
}

func (a *Attempt) runCommand(ctx context.Context) error {
	defer timed(&a.outcome.Times.Work)()
	result, err := a.runShell(ctx, shellCall{line: a.Task.Command, stdin: string(a.Task.Input), allowed: a.AllowedCommands, limit: maxOutput}, a.log)
	if err != nil {
		return err
	}
	a.outcome.Output = &tasks.Output{Text: result.Stdout, StatusCode: result.StatusCode}
	if result.StatusCode != 0 {
		result.Stdout, result.Stderr = a.secrets.Mask(result.Stdout), a.secrets.Mask(result.Stderr) // one line of a private key is not recognised by itself
		return &tasks.Error{Kind: tasks.KindExit, Message: "the command " + result.ExitSummary()}
	}
	return nil
}
