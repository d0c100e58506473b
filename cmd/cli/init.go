package cli

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/cmd/cli/setup"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/project"
)

type initOptions struct {
	editors []string
	gateway bool
}

type initReport struct {
	Agents []runtimes.Found `json:"agents"`
	Files  []setup.Outcome  `json:"files"`
}

func (a *app) initCommand() *cobra.Command {
	var o initOptions
	command := &cobra.Command{
		Use:   "init",
		Short: "Set a project up: settings, an example workflow, and the tools for your editor",
		Long: `Set a project up. It replaces nothing of yours, so it is safe to run again.

It writes claude-flow.config.json, with proposed checks and set-up commands for Go, Rust,
Node, Python, Java, Ruby, Elixir or a Makefile, and then trusts the project. Read what it
proposes. On a terminal it offers to rehearse those checks, as doctor --verify does.

It saves an example workflow, and adds this program to your editor's MCP servers.
If npm's claude-flow is already listed there, this one is added as claude-flow-go.

It offers to copy your editors' MCP servers to .claude-flow/mcp-servers.yaml. Headers and
values that look secret become variables, which you then set in .env. It can miss a
secret, so read that file before you commit it.`,
		Example: `  claude-flow init
  claude-flow init --editor cursor,codex --gateway`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			for i, name := range o.editors {
				o.editors[i] = strings.ToLower(strings.TrimSpace(name))
				if !slices.Contains(setup.Editors(), o.editors[i]) {
					return usagef("--editor takes %s, not %q", strings.Join(setup.Editors(), ", "), name)
				}
			}
			return a.initProject(command.Context(), o, !command.Flags().Changed("gateway"))
		},
	}
	command.Flags().StringSliceVar(&o.editors, "editor", []string{"claude"}, "where to register the MCP server: "+strings.Join(setup.Editors(), ", "))
	command.Flags().BoolVar(&o.gateway, "gateway", false, "put the MCP servers of your editors behind the gateway, without asking")
	completeFlag(command, "editor", cobra.FixedCompletions(setup.Editors(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (a *app) initProject(ctx context.Context, o initOptions, offer bool) error {
	p, settings, err := a.settings(ctx)
	if err != nil {
		return err
	}
	env, err := a.localEnvironment(ctx, p, settings)
	if err != nil {
		return err
	}
	report := initReport{Agents: slices.DeleteFunc(env.Runtimes, func(r runtimes.Found) bool { return r.Problem != "" })}
	var failures error // a file that cannot be written does not stop the others
	record := func(outcome setup.Outcome, err error) {
		failures = errors.Join(failures, err)
		if err == nil {
			report.Files = append(report.Files, outcome)
		}
	}
	proposal := setup.Propose(ctx, p.Root)
	if settings.File == "" {
		written, err := setup.WriteSettings(p.Root, proposal)
		record(written, err)
		if err == nil && written.Action == "created" {
			failures = errors.Join(failures, a.trustAfterInit(ctx, p))
		}
	} else {
		warn(env.Untrusted...)
		kept := setup.Outcome{File: filepath.Base(settings.File), Action: "kept"}
		if len(settings.Orchestrator.Verify) > 0 {
			proposal = setup.Proposal{Verify: settings.Orchestrator.Verify, WorktreeSetup: settings.Orchestrator.WorktreeSetup}
		} else if len(proposal.Verify) > 0 && settings.Held == nil {
			kept.Detail = "it sets no orchestrator.verify; this may do: " + string(jsonrpc.Raw(proposal.Verify))
		}
		record(kept, nil)
	}
	record(setup.WriteExample(p, proposal))
	if found := o.gatewayServers(ctx, p, offer); len(found.Servers) > 0 {
		record(found.WriteGateway(p.Root))
	}
	for _, editor := range o.editors {
		record(a.registerEditor(p, editor))
	}
	if a.json {
		return errors.Join(printJSON(report), failures)
	}
	if p.LinkedTree != "" {
		note("These files are in the main work tree, %s.", p.Root)
	}
	printInit(report, env.DefaultRuntime)
	next := `claude-flow run "describe a small change here"`
	if ready, err := a.offerRehearsal(ctx, p); err != nil {
		return errors.Join(failures, err)
	} else if !ready {
		next = "claude-flow doctor --verify"
	}
	if len(report.Agents) == 0 {
		warn(runtimes.NoCLIMessage(nil))
	} else {
		note("\nNext: %s", cyan.of(next))
	}
	return failures
}

// offerRehearsal reports whether the project is ready for a task, which it is unless a rehearsal fails.
func (a *app) offerRehearsal(ctx context.Context, p project.Project) (ready bool, err error) {
	_, settings, err := a.settings(ctx) // as init has left them
	if err != nil {
		return false, err
	}
	switch {
	case len(settings.Orchestrator.Verify)+len(settings.Orchestrator.WorktreeSetup) == 0 || !project.InRepository(p.Root):
		return true, nil
	case !canAsk() || !confirm(ctx, "\nRehearse the set-up and the checks now, in a checkout and in the sandbox?"):
		note("`claude-flow doctor --verify` shows whether the checks pass in a task's checkout.")
		return true, nil
	}
	found, err := a.rehearse(ctx, p)
	printFindings(found)
	return !anyFailed(found), err
}

func (o initOptions) gatewayServers(ctx context.Context, p project.Project, offer bool) (none setup.Candidates) {
	home, _ := os.UserHomeDir()
	found := setup.FindServers(p.Root, home)
	hasGateway := setup.HasGateway(p.Root)
	switch {
	case hasGateway && o.gateway:
		note("The gateway has its list of servers already, in .claude-flow. Add others to that.")
	case !hasGateway && (o.gateway || offer && len(found.Servers) > 0 && offerGateway(ctx, found)):
		if len(found.Skipped) > 0 {
			warn("the gateway does not get " + strings.Join(found.Skipped, ", "))
		} else if len(found.Servers) == 0 {
			note("Your editors list no MCP server for the gateway.")
		}
		return found
	}
	return none
}

func offerGateway(ctx context.Context, found setup.Candidates) bool {
	names := strings.Join(slices.Sorted(maps.Keys(found.Servers)), ", ")
	if !canAsk() {
		note("Your editors have these MCP servers: %s. `claude-flow init --gateway` lets every agent use them.", names)
		return false
	}
	note("Your editors have these MCP servers: %s.", names)
	return confirm(ctx, "Let every agent use them, through the gateway?")
}

// registerEditor lists the program by its absolute path, since an editor's PATH may lack it, or find npm's claude-flow first.
func (a *app) registerEditor(p project.Project, editor string) (setup.Outcome, error) {
	self, err := launch.Program()
	if err != nil {
		return setup.Outcome{}, err
	}
	args := append([]string{"mcp"}, a.configArgs()...)
	if editor != "claude" || a.dir != "" { // only Claude Code is sure to launch it in the project
		args = append(args, "--dir", p.Root)
	}
	if a.dataDir != "" {
		args = append(args, "--data-dir", p.State)
	}
	return setup.Register(p.Root, editor, setup.Server{Command: self, Args: args})
}

func printInit(report initReport, preferred string) {
	for _, found := range report.Agents {
		say("%-8s %s  %s", green.of("found"), found.Name, faint.of(found.Program+defaultMark(found.Name == preferred)))
	}
	for _, file := range report.Files {
		colour := green
		if file.Action == "kept" {
			colour = faint
		}
		say("%-8s %s", colour.of(file.Action), strings.TrimSuffix(file.File+": "+file.Detail, ": "))
	}
}
