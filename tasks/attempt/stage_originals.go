package attempt

import (
	"context"
	"fmt"

	"github.com/claudeflow/claude-flow/tasks/verify"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

// originalsStage keeps the tests as an agent with no branch finds them, for the gates. An external agent's are kept as it claims the task.
func originalsStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	folder := a.judgedFolder()
	if folder == nil {
		return next(ctx)
	}
	if a.Agent != nil {
		if err := folder.Originals.Keep(); err != nil { // the gates then say that they cannot compare
			fmt.Fprintln(a.log, err)
		}
	}
	err := next(ctx)
	if err == nil && ctx.Err() == nil && verify.Verified(a.outcome.Checks, a.outcome.Evidence) {
		folder.Originals.Remove()
	}
	return err
}

// judgedFolder is nil unless the attempt is of an agent's task with checks and no branch.
func (a *Attempt) judgedFolder() *verify.Folder {
	if a.Branch != nil || a.Task.Command != "" || len(a.Task.Verify) == 0 {
		return nil
	}
	return &verify.Folder{
		Originals: verify.OriginalsOf(a.runner.Project, a.Task.ID, a.WorkDir),
		Checks:    definition.Checks{Dir: a.commandDir(), Commands: a.Task.Verify, Env: a.checkVariables()},
		Mask:      func(s string) string { return a.secrets.Mask(s) },
	}
}
