package attempt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"sync"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

// baseRun is the run of the checks on the commit that the work starts from.
type baseRun struct {
	commit string
	// running ends once run and err are set. Both stay nil if no run was started.
	running sync.WaitGroup
	run     *verify.Run
	err     error
}

// isCompared is false for work with no branch of its own, and for a child's, which is judged through its parent.
func (a *Attempt) isCompared() bool {
	return a.Branch != nil && a.Branch.Branch != "" && a.Task.ParentID == ""
}

// baseStage runs the checks on the base while an agent works.
func baseStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	if !a.isCompared() {
		return next(ctx)
	}
	a.base.commit = a.repo.ForkPoint(ctx, a.worktree.base, a.worktree.Commit(), a.Fork)
	a.outcome.Fork = a.base.commit
	if a.Agent == nil || len(a.Task.Verify) == 0 {
		return next(ctx)
	}
	baseCtx, stop := context.WithCancel(ctx)
	onBase := a.newComparisonAttempt()
	a.base.running.Go(func() { a.base.run, a.base.err = onBase.cachedRun(baseCtx, a.base.commit) })
	defer a.base.running.Wait()
	defer stop()
	return next(ctx)
}

// compare returns what the gates need to compare the worktree's commit with its base, or nil if it is not to be.
// judged stands for the two sets of files and how they are checked.
func (a *Attempt) compare(ctx context.Context) (_ *verify.Comparison, judged string, err error) {
	if !a.isCompared() {
		return nil, "", nil
	}
	w := a.worktree
	commit, base := cmp.Or(w.commit, w.Commit()), w.base
	if a.Phase == Work {
		base = a.repo.ForkPoint(ctx, w.base, commit, a.base.commit) // work that goes back to an older commit has undone the later ones
		a.outcome.Fork = base
	}
	if w.treeID, err = a.repo.TreeID(ctx, commit); err != nil {
		return nil, "", err
	}
	dir, _ := filepath.Rel(w.Top(), a.commandDir())
	judged = a.judgedKey(w.treeID, base)
	c := &verify.Comparison{
		Rules: a.Rules, Repo: a.repo, BaseName: a.baseName(), Commit: commit, Base: base, Work: cmp.Or(w.work, commit),
		Checks:         definition.Checks{Dir: dir, Commands: a.Task.Verify, Env: a.checkVariables()},
		AlreadyChecked: w.withoutFiles || a.wasJudged(judged),
		Mask:           func(s string) string { return a.secrets.Mask(s) },
		Review:         a.review,
	}
	if a.Phase == Merge && !c.AlreadyChecked {
		c.PassedRun = a.runner.runs.Passed(verify.Key(w.treeID, a.conditions()))
	}
	if a.Failed.Tree == w.treeID {
		c.FailedBefore = a.Failed.Tests
	}
	c.Protection = a.protection(ctx)
	for _, box := range a.Boxes {
		c.Checklists = append(c.Checklists, path.Join(w.Prefix(), box.File))
	}
	c.RunOn = func(ctx context.Context, commit string) (*verify.Run, error) {
		defer a.waitedForTurn.start()() // each such run has a time limit of its own
		defer timed(&a.outcome.Times.Checks)()
		return a.newComparisonAttempt().runChecksOn(ctx, base, commit)
	}
	c.BaseRun = func(ctx context.Context, fresh bool) (*verify.Run, error) { return a.runOnBase(ctx, base, fresh) }

	defer a.waitedForTurn.start()()
	a.base.running.Wait() // so that one attempt's checks never run beside each other
	if c.AlreadyChecked || c.PassedRun != nil {
		fmt.Fprintln(a.log, "verify: not run again, since these very files have been checked")
	}
	return c, judged, nil
}

// judgedKey stands for a commit's files, the base that they are compared with, and how they are checked.
func (a *Attempt) judgedKey(treeID, base string) string {
	return verify.Key(treeID, base+a.conditions())
}

func (a *Attempt) wasJudged(key string) bool { return key == a.Judged && a.Task.Evidence != nil }

// protection returns the request's, with its paths from the repository's top, and with the folder of the user's hooks.
func (a *Attempt) protection(ctx context.Context) definition.Protection {
	p := a.Rules.Protection
	p.Root, p.Files = a.worktree.Prefix(), nil
	for _, name := range a.Rules.Protection.Files {
		p.Files = append(p.Files, path.Join(p.Root, name))
	}
	if hooks := a.worktree.HooksFolder(ctx); hooks != "" {
		p.Files = append(p.Files, hooks)
	}
	return p
}

func (a *Attempt) runOnBase(ctx context.Context, base string, fresh bool) (run *verify.Run, err error) {
	defer a.waitedForTurn.start()()
	defer timed(&a.outcome.Times.Checks)()
	switch onBase := a.newComparisonAttempt(); {
	case fresh:
		fmt.Fprintf(a.log, "verify: once more on %s\n", a.baseName())
		run, err = onBase.freshRun(ctx, base)
	case a.base.commit == base && (a.base.run != nil || a.base.err != nil):
		run, err = a.base.run, a.base.err
	default:
		run, err = onBase.cachedRun(ctx, base)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run the checks on %s: %w", a.baseName(), err)
	}
	return run, nil
}

// keepRun saves the run on the work, whose files are the base's once it has landed.
func (a *Attempt) keepRun(ctx context.Context, run *verify.Run) {
	if len(run.Checks) == 0 || run.Cached || ctx.Err() != nil {
		return
	}
	if err := a.runner.runs.Put(verify.Key(a.worktree.treeID, a.conditions()), run); err != nil {
		fmt.Fprintf(a.log, "cannot keep the results for later tasks: %v\n", err)
	}
}

// conditions stands for all, besides a commit's files, that decides how the checks go.
func (a *Attempt) conditions() string {
	env := proc.AppendEnv(a.runner.Settings.Get().ChildEnv(a.runner.Environ), a.AgentEnv, a.TaskEnv, a.Variables)
	return fmt.Sprintf("%q %q %q %q %v %v %v %s", a.Task.Verify, a.Setup, a.Task.Directory, a.subdir, a.DefaultVerify, a.Timeout, a.sandbox.Settings, environmentKey(env, nil))
}

// checkVariables returns the variables that the task adds to its checks' environment.
func (a *Attempt) checkVariables() map[string]string {
	variables := map[string]string{}
	for _, some := range []map[string]string{a.AgentEnv, a.TaskEnv, a.Variables} {
		maps.Copy(variables, some)
	}
	return variables
}

func (a *Attempt) baseName() string {
	if name := a.Branch.Base.Name; name != "" && !checkout.IsCommitID(name) {
		return name
	}
	return "the base"
}
