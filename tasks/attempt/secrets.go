package attempt

import (
	"context"
	"slices"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
)

// Unmasked is the output of a workflow's command as it was printed, for later steps, where masking has changed it.
type Unmasked struct {
	Output *tasks.Output
	// Fingerprints are those of the secrets in it.
	Fingerprints []secret.Fingerprint
}

// findSecrets gathers the secrets of this machine and of the task.
func (r *Runner) findSecrets(ctx context.Context, a *Attempt) {
	certain, likely := r.Settings.Get().KnownSecrets(r.Project.Root, r.Environ)
	a.secrets = secret.NewSet([]string{a.Token}, slices.Concat(a.Fingerprints, a.DependencyFingerprints)...)
	if a.Branch != nil { // the gate itself passes over what the base holds
		a.Branch.Secrets.Known = a.secrets.With(likely)
	}
	here := append(certain, r.Repo.NotIn(ctx, "HEAD", likely)...)
	a.addSecrets(here)
	a.unreported = secret.FromEnv(proc.AppendEnv(nil, a.AgentEnv, a.TaskEnv, a.Variables))
	a.addSecrets(a.unreported)
	a.unreported = append(a.unreported, a.secrets.Find(a.Task.Name+"\n"+a.Task.Description)...) // its summary quotes these
	if a.Distributed {                                                                          // the daemon may be on another machine
		a.unreported = append(a.unreported, here...)
	}
}

// agentEnviron returns an agent's environment. Of the daemon's secrets it has only those that the settings, the agent or the task name.
func (a *Attempt) agentEnviron() []string {
	hidden := proc.HiddenFromAgents(a.runner.Environ, a.runner.Settings.Get().Orchestrator.PassEnv)
	given := proc.AppendEnv(nil, a.AgentEnv, a.TaskEnv)
	return slices.DeleteFunc(a.environ(nil), func(variable string) bool {
		return slices.Contains(hidden, variable) && !slices.Contains(given, variable)
	})
}

func (a *Attempt) addSecrets(values []string) {
	a.secrets = a.secrets.With(values)
	if a.maskedLog != nil {
		a.maskedLog.Use(a.secrets)
	}
	if a.Branch != nil {
		a.Branch.Secrets.Known = a.Branch.Secrets.Known.With(values)
	}
}

// reportSecrets gives the daemon the fingerprints of the secrets that it may not know. It then masks them in what
// the attempt's processes send it, and later attempts know them on any machine.
func (a *Attempt) reportSecrets(ctx context.Context) error {
	fresh := slices.DeleteFunc(secret.Fingerprints(a.unreported), func(f secret.Fingerprint) bool { return slices.Contains(a.Fingerprints, f) })
	a.unreported = nil
	if len(fresh) == 0 {
		return nil
	}
	return retry(ctx, func(ctx context.Context) error { return a.host.AddSecrets(ctx, fresh) })
}

// learningSecrets runs the set-up, and adds the secrets of the .env files that it brings into the checkout.
func (a *Attempt) learningSecrets(ctx context.Context, setUp func() error) error {
	if len(a.Setup) == 0 {
		return setUp()
	}
	before := config.CheckoutSecrets(a.worktree.Dir)
	err := setUp()
	brought := slices.DeleteFunc(config.CheckoutSecrets(a.worktree.Dir), func(value string) bool { return slices.Contains(before, value) })
	brought = a.Branch.Repo.NotIn(ctx, a.worktree.base, brought)
	a.addSecrets(brought)
	a.unreported = append(a.unreported, brought...)
	return err
}

// label returns the task's label for a commit's message.
func (a *Attempt) label() string {
	return tasks.Task{Name: a.secrets.Mask(a.Task.Name), Description: a.secrets.Mask(a.Task.Description)}.Label()
}

// maskOutcome masks the output, which the stages need as it was printed.
func (a *Attempt) maskOutcome(outcome Outcome) Outcome {
	if printed := outcome.Output; printed != nil {
		masked := &tasks.Output{Text: a.secrets.Mask(printed.Text), Data: a.secrets.MaskJSON(printed.Data), StatusCode: printed.StatusCode}
		if a.Task.Command != "" && a.Task.RunID != "" && (masked.Text != printed.Text || !slices.Equal(masked.Data, printed.Data)) {
			outcome.Unmasked = Unmasked{printed, secret.Fingerprints(a.secrets.Find(printed.Text + "\n" + string(printed.Data)))}
		}
		outcome.Output = masked
	}
	return outcome
}
