// Package attempt makes one attempt at one task: it checks out the task's branch, runs the command or the agent,
// commits the work, and has the gates of package verify judge it. It also runs a later merge, through package deliver.
//
// It uses no database, so a worker runs the same code as a daemon. A Request says what to do, a Runner does it on
// this machine, a Host is the daemon meanwhile, and an Outcome is the result. Start at Runner.RunAndReport and workStages.
package attempt

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/redirect"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// Stage is one step of an attempt. It calls next to run the later stages, and cleans up when that returns.
type Stage func(ctx context.Context, a *Attempt, next func(context.Context) error) error

// workStages are the stages of the phase Work, in order. Each is in the file stage_NAME.go.
// Those about git do nothing for a task that works in the project's own folder.
var workStages = []Stage{
	limitsStage,    // the time limit, a private folder, a port, and a log with secrets masked
	sandboxStage,   // the sandbox of every process that follows
	trustStage,     // if that may write the root, changes to the settings wait for a yes
	syncStage,      // fetch the branch from the other machines, and publish it afterwards
	checkoutStage,  // a worktree, which is removed afterwards
	programsStage,  // a program that set-up or a check lacks ends the task
	setupStage,     // orchestrator.worktreeSetup
	readyStage,     // whether the checks could run
	baseStage,      // meanwhile, the checks on the base
	originalsStage, // with no branch, a copy of the tests
	workStage,      // the command or the agent
	commitStage,    // even if the work failed, so that the next attempt goes on from it
	historyStage,   // take out of the branch's history a secret that is no longer in its files
	gatesStage,     // only if the work succeeded
}

// Attempt is a Request as it runs on this machine. The stages share it.
type Attempt struct {
	Request
	host   Host
	repo   *checkout.Repo
	runner *Runner
	// isComparison says that it only runs another attempt's checks on another commit.
	isComparison bool
	// daemonURL is where the attempt's processes call the daemon's tools.
	daemonURL string

	sandbox sandbox.Config
	trust   *trust.Guard
	// policy is the sandbox of the work and the checks, or nil. refusals has what they printed of it.
	policy   *sandbox.Policy
	refusals sandbox.Refusals
	// caches names the build caches that it may write. guarded says that it may not reach the records of trust.
	caches  string
	guarded bool

	ports *ports
	port  int
	// waitedForTurn is how long its checks waited for those of other attempts.
	waitedForTurn stopwatch

	// folder identifies the attempt's processes. They work in dir, and may write tempDir too.
	folder, dir, tempDir string
	env                  []string
	log                  io.Writer
	// transcript is the log with nothing masked, for the attempts that a merge forks.
	transcript io.Writer
	// secrets are masked in all that the attempt reports, and by maskedLog. The daemon has yet to learn of the unreported ones.
	secrets    *secret.Set
	maskedLog  *secret.Writer
	unreported []string
	// messageSecrets came with messages while the agent ran. They are added to secrets once it has ended.
	messageSecrets []secret.Fingerprint

	// root is the project's root, in the worktree once there is one.
	root string
	// subdir is the folder within a worktree that the work happens in.
	subdir string
	// worktree is nil until checkoutStage has made one.
	worktree *worktree
	// redirect points the environment at the worktree, and is nil without one. manifestProblem is what it cannot redirect, for the agent to mend.
	redirect        *redirect.Checkout
	manifestProblem string
	base            baseRun
	// workErr is how the command or the agent failed.
	workErr error
	// outcome is filled in by the stages. Its Kind is left for run to derive from the error, unless a stage knows better.
	outcome Outcome
}

func (a *Attempt) run(ctx context.Context, stages []Stage) *Outcome {
	a.outcome.Error = asTaskError(a.runStages(ctx, stages))
	if a.outcome.Error != nil && a.outcome.Error.Kind != tasks.KindVerify && (a.outcome.Kind == Held || a.outcome.Kind == SentBack) { // it failed afterwards
		a.outcome.Kind = ""
	}
	a.outcome.Kind = cmp.Or(a.outcome.Kind, kindOf(a.outcome.Error))
	return &a.outcome
}

func (a *Attempt) runStages(ctx context.Context, stages []Stage) error {
	if len(stages) == 0 {
		return nil
	}
	return stages[0](ctx, a, func(ctx context.Context) error { return a.runStages(ctx, stages[1:]) })
}

// owner marks the attempt's processes, so that all of them can be found and ended.
func (a *Attempt) owner() proc.Owner { return proc.NewOwner(a.folder) }

func (a *Attempt) outputFile() string { return filepath.Join(a.tempDir, "output.json") }

// environ returns the environment of one of the attempt's processes, with some more variables.
func (a *Attempt) environ(variables map[string]string) []string {
	env := proc.AppendEnv(a.env, variables)
	if a.redirect != nil {
		env = a.redirect.Env(env)
	}
	return append(proc.AppendEnv(proc.BypassProxy(env, a.daemonURL), map[string]string{
		"CLAUDE_FLOW_URL":      a.daemonURL,
		"CLAUDE_FLOW_TOKEN":    a.Token,
		"CLAUDE_FLOW_TASK_ID":  a.Task.ID,
		"CLAUDE_FLOW_AGENT_ID": a.Task.AssignedAgent,
		"CLAUDE_FLOW_PORT":     strconv.Itoa(a.port),
		"CLAUDE_FLOW_OUTPUT":   a.outputFile(),

		"CLAUDE_FLOW_COMMIT_MESSAGE": a.messageFile(),
	}), a.owner().Env())
}

// shellCall is the task's command, or a check.
type shellCall struct {
	line, stdin string
	allowed     proc.Allowlist
	// strict ends it at its first command that fails.
	strict bool
	// limit is how many bytes are kept of each stream.
	limit int
	// tests, unless it is nil, collects the results of the tests that it runs.
	tests *results.Collector
}

// runShell gives log all of both streams.
func (a *Attempt) runShell(ctx context.Context, call shellCall, log io.Writer) (proc.Result, error) {
	command, err := call.allowed.Line(call.line)
	if err != nil {
		return proc.Result{}, &tasks.Error{Kind: tasks.KindDenied, Message: err.Error()}
	}
	if call.strict && call.allowed == nil { // otherwise there is no shell
		command = proc.StrictShell(call.line)
	}
	if err := a.prepareCommand(&command, call); err != nil {
		return proc.Result{}, err
	}
	stdout, stderr := a.secrets.Feeder(log), a.secrets.Feeder(log)
	defer stdout.Flush()
	defer stderr.Flush()
	command.Stdout, command.Stderr = stdout, stderr
	if call.tests != nil {
		command.Stdout, command.Stderr = io.MultiWriter(stdout, call.tests.Stdout()), io.MultiWriter(stderr, call.tests.Stderr())
	}
	return proc.Capture(ctx, command, call.limit, log)
}

// prepareCommand completes a command. It fails unless that would run in the right folder, and on the task's own code.
func (a *Attempt) prepareCommand(command *proc.Command, call shellCall) error {
	isCheck := call.line != a.Task.Command
	if a.Task.Directory != "" && a.hasOwnCommands() && !a.hasTaskDir() {
		return &tasks.Error{Kind: tasks.KindVerify, Message: a.missingFolder("the work must keep it").Error()}
	}
	problem, err := a.followCheckout()
	if err != nil {
		return err
	}
	if problem != "" && isCheck {
		return &tasks.Error{Kind: tasks.KindVerify, Message: problem}
	}
	command.Dir, command.Env, command.Stdin = a.commandDir(), a.environ(a.Variables), call.stdin
	if call.tests != nil {
		command.Env = call.tests.Env(command.Env)
	}
	// With no shell, the daemon looks a program up, and would find the one in the user's checkout. A caller's PATH may not choose it.
	if a.worktree != nil && !strings.Contains(command.Path, "/") && a.AgentEnv["PATH"]+a.TaskEnv["PATH"]+a.Variables["PATH"] == "" {
		found := a.findProgramIn(command.Env, command.Path)
		if found == "" && !isCheck {
			return missingProgram(command.Path)
		} else if found == "" {
			return &tasks.Error{Kind: tasks.KindVerify, Message: missingProgram(command.Path).Error()}
		}
		command.Path = found
	}
	return nil
}
