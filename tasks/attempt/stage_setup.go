package attempt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// setupStage runs orchestrator.worktreeSetup. A failure ends the attempt, unless earlier work may have caused it:
// only an agent can repair that, so it is told of the failure, and a gate runs the set-up again afterwards.
func setupStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if a.worktree == nil {
		return next(ctx)
	}
	err := a.setUp(ctx)
	hasEarlierWork := len(a.Branch.Bring) > 0 || a.Task.Changes != nil && len(a.Task.Changes.Files) > 0
	repairable := a.Agent != nil && hasEarlierWork
	if ctx.Err() != nil || err != nil && !repairable {
		return err
	}
	if a.worktree.setupErr = err; err == nil {
		a.worktree.changedBySetUp = append([]string{}, a.worktree.ChangedBySetUp()...)
	}
	return next(ctx)
}

func (a *Attempt) setUp(ctx context.Context) error {
	defer timed(&a.outcome.Times.Setup)()
	if filepath.Base(a.worktree.Top()) == a.Task.ID {
		a.worktree.ReuseSetUp(a.setUpKey())
	}
	return a.learningSecrets(ctx, func() error {
		return a.explainRefusal(a.worktree.SetUp(ctx, a.Setup, a.environ(a.Variables), a.log))
	})
}

// sessionVariables differ between two shells, or two attempts, and do not change what a set-up makes.
var sessionVariables = []string{"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "TERM*", "*_SESSION*", "TMUX*", "SSH_*", "WINDOW*", "GPG_TTY", "DIRENV_*", "CLAUDE_FLOW_*"}

// setUpKey stands for the environment of the set-up.
func (a *Attempt) setUpKey() string {
	portable := strings.NewReplacer(a.worktree.Top(), "CHECKOUT", a.tempDir, "TMPDIR")
	env := slices.Clone(proc.AppendEnv(a.env, a.Variables))
	for i, variable := range env {
		env[i] = portable.Replace(variable)
	}
	return environmentKey(env, a.policy)
}

// environmentKey is the same for two environments in which a command does the same. Installing or upgrading a tool changes the time of its folder in PATH.
// That of a folder which policy may write does not count.
func environmentKey(env []string, policy *sandbox.Policy) string {
	values := map[string]string{}
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); !proc.NameMatches(name, sessionVariables) {
			values[name] = value
		}
	}
	key := fmt.Sprint(values)
	for _, dir := range filepath.SplitList(values["PATH"]) {
		if info, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) && (policy == nil || !policy.CanWrite(dir)) {
			key += info.ModTime().String()
		}
	}
	return key
}
