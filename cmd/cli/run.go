package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

type runOptions struct {
	verify, params                   []string
	runtime, workspace, base, budget string
	review, tries                    string
	team                             int
	noVerify, allowTestChanges       bool
	merge, dryRun, detach            bool
	// pr is nil unless the flag is given.
	pr *bool
}

func (a *app) run() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   `run "PROMPT" | @FILE | WORKFLOW`,
		Short: "Run a task for an agent, or a workflow, and follow it to its end",
		Long: `Run a task for an agent, or a workflow, and follow it to its end.

A prompt is several words, or @ and a file that holds one. A workflow is a JSON or
YAML file, or the name of one in .claude-flow/workflows. A single word is never
taken as a prompt, so a mistyped workflow name costs nothing.

Ctrl-C or SIGTERM cancels the work. Closing the terminal leaves it running.
The exit status is 0 only if it completed.

If an agent has a question, or its work needs your decision, you are asked on a
terminal. Without one, the work is left waiting and the exit status is 3.
It is also 3 once a pull request is open, which the daemon goes on following.`,
		Example: `  claude-flow run "fix the failing test" --verify "go test ./..."
  claude-flow run @ticket.md --team 3 --merge --budget 20 --detach
  claude-flow run "drop the v1 API" --merge --allow-test-changes --review codex
  claude-flow run "retry on a timeout; closes #42" --pr
  claude-flow run "speed up the parser" --tries claude,codex --merge
  claude-flow run release.yaml --param version=1.4`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New(`run takes one argument: a workflow, or a prompt in quotes such as "fix the failing test"`)
			}
			return nil
		},
		ValidArgsFunction: byPosition(a.workflowNames),
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.readPromptFlags(command); err != nil {
				return err
			}
			return a.runArgument(command.Context(), args[0], o)
		},
	}
	o.addPromptFlags(command)
	o.addWorkflowFlags(command.Flags())
	return command
}

// addPromptFlags adds the flags that `run` and `tasks import` share.
func (o *runOptions) addPromptFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&o.verify, "verify", nil, "a command that must pass before a prompt's task is done (repeatable)")
	addNoVerifyFlag(command, &o.noVerify)
	flags.BoolVar(&o.allowTestChanges, "allow-test-changes", false, "the task is meant to change or remove tests")
	flags.StringVar(&o.review, "review", "", "a runtime whose agent must approve the work, such as codex")
	flags.StringVar(&o.workspace, "workspace", "", "shared to work in the project's own folder, or worktree (the default in a git repository)")
	flags.StringVar(&o.base, "base", "", "the branch to start from (default: the current one)")
	flags.BoolVar(&o.merge, "merge", false, "land the work on that branch once the checks pass there")
	addPRFlag(command)
	flags.StringVar(&o.budget, "budget", "", `the most to spend: dollars such as 2.50, or "500000 tokens"`)
	flags.StringVar(&o.tries, "tries", "", triesHelp)
	flags.IntVar(&o.team, "team", 0, "have a coordinator split the prompt among this many implementers")
}

// readPromptFlags checks those flags once they are parsed.
func (o *runOptions) readPromptFlags(command *cobra.Command) error {
	if command.Flags().Changed("team") && o.team < 1 {
		return usagef("--team must be 1 or more")
	}
	o.pr = givenPR(command)
	return nil
}

func (o *runOptions) addWorkflowFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&o.params, "param", nil, "name=value for one of a workflow's variables (repeatable)")
	flags.StringVar(&o.runtime, "runtime", "", "the runtime for the agents, such as claude")
	flags.BoolVar(&o.dryRun, "dry-run", false, "check a workflow and print its plan, without running it")
	flags.BoolVar(&o.detach, "detach", false, "print the id and leave the work running")
}

func (a *app) runArgument(ctx context.Context, arg string, o runOptions) error {
	arg = strings.TrimSpace(arg)
	info, err := os.Stat(arg)
	isFile := err == nil && !info.IsDir()
	isWord := !strings.ContainsFunc(arg, unicode.IsSpace)
	hasExtension := document.HasExtension(arg)
	switch {
	case arg == "":
		return usagef("the prompt is empty")
	case strings.HasPrefix(arg, "@"):
		prompt, err := readArgument(arg)
		if err != nil {
			return usagef("cannot read the prompt: %w", err)
		}
		return a.runPrompt(ctx, string(prompt), o)
	case isFile && hasExtension:
		request, err := a.workflowRequest(arg)
		if err != nil {
			return err
		}
		return a.runWorkflow(ctx, request, o)
	case isFile && !isWord:
		return usagef("%s is a file but not a workflow; to use it as a prompt, put @ before it", arg)
	case hasExtension && strings.Contains(strings.Fields(arg)[0], "/"):
		return usagef("there is no file %s", arg)
	case !isWord && !a.isSavedWorkflow(ctx, arg):
		return a.runPrompt(ctx, arg, o)
	}
	// A single word is never a prompt, so that a typo does not start an agent and cost money.
	err = a.runWorkflow(ctx, tools.RunRequest{Name: arg}, o)
	if e, ok := errors.AsType[*mcp.Error](err); ok && e.Kind == "not_found" && strings.HasPrefix(e.Message, "there is no workflow") {
		return usagef("%s, and no workflow file has that path; a prompt is several words in quotes, or @FILE", e.Message)
	}
	return err
}

func (a *app) isSavedWorkflow(ctx context.Context, name string) bool {
	p, err := a.project(ctx)
	if url, _ := a.remote(); url == "" && err == nil {
		_, err = p.Workflow(name)
		return !fault.Is(err, fault.NotFound)
	}
	return false
}

// job is a task or a workflow run that the command starts and follows.
type job interface {
	start(ctx context.Context) error
	// id returns the job's id, and the name of the parameter that takes it.
	id() (field, id string)
	// showProgress starts the display that runs between events.
	showProgress() (stop func())
	// handleEvent prints an event, and returns the job's new status, or "" if the event is about something else.
	handleEvent(event mcp.Event) tasks.Status
	// heldWork returns the held work without which the job cannot go on, or nil if it can.
	heldWork(ctx context.Context) ([]tasks.Held, error)
	// awaitsForge reports whether the job goes on only once someone acts on the forge.
	awaitsForge(ctx context.Context) bool
	cancel(ctx context.Context) error
	summarize(a *app) error
}

// followJobCommand returns the command that follows a job from another shell.
func followJobCommand(j job) string {
	field, id := j.id()
	if field == "runId" {
		return "claude-flow workflow status " + store.ShortID(id)
	}
	return followCommand(id)
}

// runJob starts the job and, unless detached, follows it to its end and prints a summary.
func (a *app) runJob(ctx context.Context, client *mcp.Client, j job, detach bool) error {
	if detach {
		if err := j.start(ctx); err != nil {
			return err
		}
		note("To follow it: %s", followJobCommand(j))
		field, id := j.id()
		if a.json {
			return printJSON(map[string]string{field: id})
		}
		say("%s", id)
		return nil
	}
	events, err := client.Subscribe(a.forceCtx, "task:*", "workflow:*")
	if err != nil {
		return err
	}
	defer events.Close()
	if err := j.start(ctx); err != nil {
		return err
	}
	reading, stopReading := context.WithCancel(a.forceCtx)
	defer stopReading()
	f := &follower{app: a, client: client, job: j, events: readEvents(reading, events), canAsk: canAsk}
	f.follow(ctx)
	if !f.status.Ended() && f.held == nil && !f.awaitsForge {
		return noRetry{fmt.Errorf("lost sight of the work, which is saved; this starts a daemon if none runs, and follows it: %s", followJobCommand(j))}
	}
	if err := j.summarize(a); err != nil { // the daemon stopped just after the work did
		note("It is %s, but its summary could not be read: %v", cmp.Or(f.status, tasks.Pending), err)
	}
	if f.held != nil {
		return reportHeld(a.forceCtx, client, a.textOutput(), f.held, f.shownApprovalID)
	}
	if f.awaitsForge {
		return errHeld
	}
	return exitError(f.status)
}
