package attempt

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// WorkCache names the build caches of agents, set-up and checks.
const WorkCache = "work"

// needsSandbox is false for a user's own command in the project's folder, and where the daemon itself starts no process.
func (a *Attempt) needsSandbox() bool {
	switch {
	case a.sandbox.Settings.Off():
		return false
	case a.Branch != nil:
		return true
	case a.Answer != nil, a.Agent != nil && a.Agent.InProcess:
		return len(a.Task.Verify) > 0
	}
	return a.Agent != nil
}

// sandboxStage puts the processes of the later stages in a sandbox. If that does not hold on this machine, the task waits.
func sandboxStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if !a.needsSandbox() {
		return next(ctx)
	}
	if err := a.sandbox.Check(); err != nil {
		if a.Answer == nil { // which would be lost with the attempt
			a.outcome.Kind = NotStarted
		}
		return err
	}
	tempDir, err := proc.MakeTemp(a.folder)
	if err != nil {
		return fault.Wrap(err, "cannot create its temporary folder")
	}
	policy, env, err := a.sandbox.Prepare(WorkCache, tempDir)
	if err != nil {
		return err
	}
	if a.Branch == nil {
		policy = a.repo.SandboxInRoot(ctx, policy, a.WorkDir)
	}
	if len(a.Task.Verify) > 0 {
		a.ports.withChecks.Add(1)
		defer a.ports.withChecks.Add(-1)
	}
	a.tempDir, a.policy, a.log = tempDir, policy, io.MultiWriter(a.log, &a.refusals)
	a.env = proc.AppendEnv(slices.Concat(a.env, env), a.AgentEnv, a.TaskEnv) // which outrank the sandbox's
	return next(sandbox.With(ctx, policy))
}

// explainRefusal adds to the log, and to err if there is one, what the sandbox seems to have refused since the last call.
func (a *Attempt) explainRefusal(err error) error {
	hint := a.refusals.Hint(a.policy, a.dir)
	if hint == "" {
		return err
	}
	fmt.Fprintln(a.log, hint)
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; %s", err, hint)
}
