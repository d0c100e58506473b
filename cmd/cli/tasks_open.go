package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func (a *app) openTask() *cobra.Command {
	return &cobra.Command{
		Use:   "open ID",
		Short: "Go on with a task's agent yourself, on the task's branch",
		Long: `Go on with a task's agent yourself, on the task's branch.

It resumes the agent's conversation in a checkout, inside the sandbox. If the runtime
cannot resume, it starts your shell there, outside the sandbox. When you leave, what
changed is committed to the branch.`,
		Example:           "  claude-flow tasks open 7QK2MD",
		Args:              cobra.ExactArgs(1),
		RunE:              func(command *cobra.Command, args []string) error { return a.openSession(command.Context(), args[0]) },
		ValidArgsFunction: byPosition(a.taskIDs(finishedStatuses...)),
	}
}

func (a *app) openSession(ctx context.Context, id string) error {
	p, err := a.localProject(ctx, "tasks open")
	if err != nil {
		return err
	}
	var o tools.OpenResult
	if err := a.call(ctx, true, "tasks/open", tools.TaskRef{TaskID: id}, &o); err != nil {
		return err
	}
	// Ctrl-C is for the agent. It must not keep the work from being committed.
	ctx = context.WithoutCancel(ctx)
	running, err := p.Daemon(ctx)
	if err != nil {
		return err
	}
	a.useDaemonSettings(p, running)
	_, settings, err := a.settings(ctx)
	if err != nil {
		return err
	}
	settings.Sandbox = o.Sandbox // a flag or a variable of the daemon's may have changed them
	tempDir, err := os.MkdirTemp("", "claude-flow-")
	if err != nil {
		return err
	}
	defer proc.RemoveAll(tempDir) //nolint:errcheck // the system clears what is left
	s, err := newTaskSession(p, settings, o, tempDir)
	if err != nil {
		return err
	}
	repo := checkout.Open(p, os.Environ(), config.NewLive(settings).Sandbox(p, os.Environ()))
	repo.Trust = a.guard(p)
	if o.Branch == "" {
		s.policy = repo.SandboxInRoot(ctx, s.policy, o.Dir)
		if err := settings.SandboxFor(p, os.Environ()).CheckRoot(s.policy); err != nil && len(o.Command) > 0 {
			return fmt.Errorf("cannot resume its agent: %w", err)
		}
	}
	endGuard, err := s.guardSettings(repo.Trust)
	if err != nil {
		return err
	}
	defer endGuard()
	if o.Branch == "" {
		return s.run(ctx, s.rootDir())
	}
	tree, unlock, err := repo.OpenForUser(ctx, o.Task.ID, o.Branch, o.Start, plainWriter{os.Stderr})
	if unlock != nil {
		defer unlock() //nolint:errcheck // the lock ends with the process anyway
	}
	if err != nil {
		return err
	}
	note("On %s, in %s", o.Branch, tree.Dir)
	s.policy = tree.Sandbox(s.policy)
	if err := tree.SetUp(s.context(ctx), o.Setup, s.env, plainWriter{os.Stderr}); err != nil {
		warn(err.Error())
	}
	if err := tree.Begin(); err != nil {
		return err
	}
	sessionErr := s.run(ctx, filepath.Join(tree.Dir, repo.Subdir(o.Dir)))
	if err := tree.End(ctx, "Go on with "+o.Task.Label()+"\n\nTask: "+o.Task.ID, plainWriter{os.Stderr}); err != nil {
		return err
	}
	// The daemon must see the new commit, even if the worktree cannot be removed.
	removeErr := tree.Remove()
	err = a.call(ctx, true, "tasks/open", tools.TaskRef{TaskID: o.Task.ID}, &o)
	if err := cmp.Or(removeErr, err); err != nil {
		return err
	}
	note("%s", formatChanges(o.Task))
	return sessionErr
}

// taskSession is a person's visit to a task's work. What the task brings, its set-up and its agent, runs in the sandbox.
type taskSession struct {
	tools.OpenResult
	project  project.Project
	settings *config.Config
	tempDir  string
	// policy is nil if the sandbox is off, and env is for the processes under it.
	policy *sandbox.Policy
	env    []string
}

func newTaskSession(p project.Project, settings *config.Config, o tools.OpenResult, tempDir string) (*taskSession, error) {
	s := &taskSession{OpenResult: o, project: p, settings: settings, tempDir: tempDir}
	confined := settings.SandboxFor(p, os.Environ())
	policy, variables, err := confined.Prepare(attempt.WorkCache, tempDir)
	if err != nil {
		return nil, err
	}
	s.env = checkout.WithoutRepoEnv(os.Environ())
	if policy != nil {
		s.env, err = append(settings.ChildEnv(s.env), variables...), confined.Check()
	}
	s.policy, s.env = policy, proc.AppendEnv(s.env, o.Env, o.DelegatedEnv)
	return s, err
}

// rootDir is the working directory of a task that has no branch.
func (s *taskSession) rootDir() string {
	if filepath.IsAbs(s.Dir) {
		return s.Dir
	}
	return filepath.Join(s.project.Root, s.Dir)
}

// guardSettings makes changes to the settings need a yes, as in an attempt, for as long as the agent could write them.
func (s *taskSession) guardSettings(guard *trust.Guard) (end func(), err error) {
	exceptions := s.settings.SandboxFor(s.project, os.Environ()).Paths(s.Sandbox.Write)
	if s.policy == nil || len(s.Command) == 0 && s.Branch == "" || s.Branch != "" && !slices.ContainsFunc(exceptions, guard.GuardsAnyIn) {
		return func() {}, nil
	}
	if s.policy, err = attempt.HideTrust(s.policy, guard); err != nil {
		return nil, err
	}
	writer := filepath.Join(s.project.Outside("open"), s.Task.ID) // the same each time, so that the next session ends the guard of one that was killed
	return func() {
		if err := guard.End(writer); err != nil {
			warn(err.Error())
		}
	}, guard.Begin(writer)
}

func (s *taskSession) owner() proc.Owner { return proc.NewOwner(s.tempDir) }

// context returns the context for the session's sandboxed processes.
func (s *taskSession) context(ctx context.Context) context.Context {
	return sandbox.With(s.owner().Context(ctx), s.policy.Changed(func(p *sandbox.Policy) { p.Mark = s.owner().Mark() }))
}

// run hands the terminal to the agent, or with no conversation to the person's shell.
func (s *taskSession) run(ctx context.Context, dir string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGHUP)
	if len(s.Command) == 0 {
		note("There is no conversation to resume, so this is your shell, which is in no sandbox. Leave it with exit.")
		return runOnTerminal(ctx, []string{cmp.Or(os.Getenv("SHELL"), "sh")}, dir, proc.AppendEnv(checkout.WithoutRepoEnv(os.Environ()), s.Env))
	}
	if s.policy == nil {
		return runOnTerminal(ctx, s.Command, dir, s.env)
	}
	set := runtimes.New(s.project, os.Environ(), nil)
	own := config.Default() // the others may be an embedding program's
	own.Runtimes = map[string]config.Runtime{s.Runtime: s.settings.Runtimes[s.Runtime]}
	apply, err := set.Prepare(own)
	if err != nil {
		return err
	}
	apply()
	hidden := proc.HiddenFromAgents(os.Environ(), s.settings.Orchestrator.PassEnv)
	env := proc.AppendEnv(slices.DeleteFunc(slices.Clone(s.env), func(variable string) bool { return slices.Contains(hidden, variable) }), s.Env, s.DelegatedEnv)
	job := agents.Job{TaskID: s.Task.ID, Conversation: s.Conversation, Dir: dir, TempDir: s.tempDir, Env: env, Log: os.Stderr}
	ctx, done, err := set.Confine(s.context(ctx), s.Runtime, &job)
	if err != nil {
		return err
	}
	defer done()
	defer s.owner().End()
	return runOnTerminal(ctx, s.Command, dir, set.Environment(s.Runtime, job))
}

// runOnTerminal runs a program with this one's streams, under the policy in ctx.
func runOnTerminal(ctx context.Context, args []string, dir string, env []string) error {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env = dir, env
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	release, err := sandbox.From(ctx).Wrap(command)
	if err != nil {
		return err
	}
	defer release()
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(args[0]), err)
	}
	return nil
}
