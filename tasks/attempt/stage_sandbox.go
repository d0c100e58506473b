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

// Agents and checks have build caches of their own, so that no agent can plant what a check then builds from.
const (
	WorkCache  = "work"
	checkCache = "checks"
)

// checkCaches names the caches of the attempt's checks. In the root an agent may leave anything for them to run, and a child's are an agent's choice.
func (a *Attempt) checkCaches() string {
	if a.Branch == nil || a.Task.ParentID != "" {
		return WorkCache
	}
	return checkCache
}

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
	return a.Agent != nil || a.Recheck && a.Task.Command == ""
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
	a.tempDir, a.log = tempDir, io.MultiWriter(a.log, &a.refusals)
	caches := a.checkCaches()
	if a.Agent != nil || len(a.Rivals) > 0 {
		caches = WorkCache
	}
	if err := a.useCaches(caches); err != nil {
		return err
	}
	if a.Branch == nil {
		a.policy = a.repo.SandboxInRoot(ctx, a.policy, a.WorkDir)
		// An external agent, or one that was added in Go, is in no sandbox to begin with.
		if a.Agent != nil && !a.Agent.InProcess {
			if err := a.sandbox.CheckRoot(a.policy); err != nil {
				a.outcome.Kind = NotStarted
				return err
			}
		}
	}
	if len(a.Task.Verify) > 0 && !a.isComparison {
		a.ports.withChecks.Add(1)
		defer a.ports.withChecks.Add(-1)
	}
	return next(sandbox.With(ctx, a.policy))
}

// useCaches gives the attempt a new policy, and the environment that goes with it.
func (a *Attempt) useCaches(name string) error {
	policy, env, err := a.sandbox.Prepare(name, a.tempDir)
	if err == nil && a.guarded {
		policy, err = HideTrust(policy, a.trust)
	}
	if err != nil {
		return err
	}
	a.policy, a.caches = policy, name
	a.env = proc.AppendEnv(slices.Concat(a.env, env), a.AgentEnv, a.TaskEnv) // which outrank the sandbox's
	return nil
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
