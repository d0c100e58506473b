// Package cli is the claude-flow command, with a file for each subcommand.
//
// Most commands only call the daemon's methods; app.withEndpoint finds the daemon, or starts one. A command that makes one
// call is a methodCommand, whose flags come from the method's input type. Start at app.root, and then read agents.go.
// Commands that must work with no daemon, such as status and doctor, get the same methods from daemon.Offline.
//
// say prints results to stdout, and note prints all else to stderr. Both remove terminal control sequences from an
// agent's text. The exit status is 0 for success, 1 if the work or the call failed, 2 for wrong usage,
// and 3 if work is left waiting for a person.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/version"
)

// app holds the flags that every command takes.
type app struct {
	dir, dataDir, configFile string
	url, token               string
	json                     bool

	// forceCtx is cancelled by the second interrupt. A command's own context is cancelled by the first.
	forceCtx context.Context
	warned   bool // do not warn (again) that the daemon's version or settings differ
	asked    bool // do not ask (again) whether to trust the project
	fleet    *Fleet
}

// usageError is a mistake in the command line. Its exit status is 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported sets the exit status to 1, for a failure that the command has already printed.
var errReported = errors.New("the work failed")

// Main runs a command line, and returns the exit status. fleet is nil in the program that is built without it.
func Main(args []string, fleet *Fleet) int {
	a := &app{fleet: fleet}
	var ctx context.Context
	ctx, a.forceCtx = interruptContexts()
	return a.execute(ctx, args)
}

func (a *app) execute(ctx context.Context, args []string) (exitStatus int) {
	cobra.EnableCommandSorting = false // they are added with the most used first
	root := a.root()
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	} else if errors.Is(err, errHeld) {
		return 3
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage || !parsed {
		if strings.Contains(err.Error(), " arg(s)") {
			err = errors.New("the form is: " + strings.TrimSuffix(command.UseLine(), " [flags]"))
		} else if wrong, _, isNumber := strings.Cut(err.Error(), "strconv.ParseInt"); isNumber {
			err = errors.New(wrong + "it must be a whole number")
		}
		fmt.Fprintf(os.Stderr, "claude-flow: %s\nSee `%s --help`.\n", text.StripControls(err.Error()), command.CommandPath())
		return 2
	}
	if !errors.Is(err, errReported) {
		a.printError(err)
	}
	return 1
}

// interruptContexts returns contexts that the first and the second SIGINT or SIGTERM cancel. A third kills the process.
func interruptContexts() (first, second context.Context) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	first, cancelFirst := context.WithCancel(context.Background())
	second, cancelSecond := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancelFirst()
		<-signals
		cancelSecond()
		signal.Stop(signals)
	}()
	return first, second
}

// Tree returns every command, for scripts/manpages to describe. They are not ready to run.
func Tree() *cobra.Command { return new(app).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "claude-flow",
		Short: "Run coding agents on a durable task graph, and check their work",
		Long: `Run coding agents on a durable task graph, and check their work.

One daemon serves a project. A command that needs it starts it in the background.`,
		Example: `  claude-flow init
  claude-flow run "fix the failing test" --verify "go test ./..."
  claude-flow status`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          a.runWithoutCommand,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.dir, "dir", "", "the project root (default: the top of the main git work tree, else here)")
	flags.StringVar(&a.dataDir, "data-dir", "", "the state folder (default: .claude-flow/state in the root)")
	flags.StringVar(&a.configFile, "config", "", "the settings file, JSON or YAML (default: claude-flow.config.json in the root)")
	flags.StringVar(&a.url, "url", "", "call the daemon at this URL (or $CLAUDE_FLOW_URL)")
	flags.StringVar(&a.token, "token", "", "the token for --url (or $CLAUDE_FLOW_TOKEN)")
	flags.BoolVar(&a.json, "json", false, "print data as JSON")
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Work:", []*cobra.Command{a.run(), a.status(), a.report(), a.ui(), a.tasks(), a.workflow(), a.approvals(), a.agents(), a.memory(), a.tools()}},
		{"Look back:", []*cobra.Command{a.events(), a.logs(), a.metrics(), a.audit()}},
		{"Set-up and upkeep:", []*cobra.Command{a.initCommand(), a.trust(), a.doctor(), a.config(), a.start(), a.stop(), a.restart(), a.service(), a.prune(), a.backup(), a.restore(), a.worker()}},
		{"For programs:", []*cobra.Command{a.mcp(), a.mcpCall()}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, command := range section.commands {
			command.GroupID = section.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.version())
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = `  source <(claude-flow completion bash)
  claude-flow completion fish > ~/.config/fish/completions/claude-flow.fish`
	requireSubcommand(completion)
	a.completeFlags(root)
	return root
}

// runWithoutCommand handles a command line with no subcommand, which is how some MCP clients launch a server.
func (a *app) runWithoutCommand(command *cobra.Command, _ []string) error {
	ctx := command.Context()
	p, err := a.project(ctx)
	switch {
	case err != nil:
		return err
	case config.AsksForHTTP(a.sources(p)):
		return a.serve(ctx, p, startOptions{})
	case isTerminal(os.Stdin):
		return command.Help()
	}
	return a.bridge(ctx, nil)
}

func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Example: commands[0].Example}
	parent.AddCommand(commands...)
	requireSubcommand(parent)
	return parent
}

func requireSubcommand(parent *cobra.Command) {
	parent.Args, parent.SuggestionsMinimumDistance = cobra.ArbitraryArgs, 2
	parent.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, command := range parent.Commands() {
			names = append(names, command.Name())
		}
		if len(args) == 0 {
			return usagef("%s needs one of these after it: %s", parent.Name(), strings.Join(names, ", "))
		} else if near := parent.SuggestionsFor(args[0]); len(near) > 0 {
			return usagef("there is no %s %s; did you mean %s?", parent.Name(), args[0], strings.Join(near, " or "))
		}
		return usagef("there is no %s %s; there are %s", parent.Name(), args[0], strings.Join(names, ", "))
	}
}
