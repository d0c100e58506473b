package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

// heldFile is something that came with the repository, and waits for trust.
type heldFile struct {
	Files []string `json:"files"`
	What  string   `json:"what"`
	// Values has the settings among that, by key, as JSON.
	Values map[string]string `json:"values,omitempty"`
}

// trustReport is what a yes allows.
type trustReport struct {
	Held    []heldFile    `json:"held"`
	Changes trust.Changes `json:"changes"`
}

func (a *app) guard(p project.Project) *trust.Guard { return a.sources(p).Trust }

func (a *app) trust() *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "trust",
		Short: "Let the repository's settings run commands, and accept those that changed during an attempt",
		Long: `Let the repository's settings run commands, and accept those that changed during an attempt.

In a repository with a remote, the files that git tracks may name commands, or loosen the sandbox or access,
only after this yes. It is given once for a project, and covers later commits.

Settings, gateway files and saved workflows that change while an agent may write the project's folder
need it each time. Read them first: --dry-run lists them.`,
		Example: `  claude-flow trust --dry-run
  claude-flow trust`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.trustProject(command.Context(), dryRun) },
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only show what waits for the yes")
	return command
}

func (a *app) trustProject(ctx context.Context, dryRun bool) error {
	p, err := a.localProject(ctx, "trust")
	if err != nil {
		return err
	}
	running, err := p.Daemon(ctx)
	if err != nil {
		return err
	}
	a.useDaemonSettings(p, running)
	guard := a.guard(p)
	report := trustReport{Held: heldFiles(a.sources(p))}
	if dryRun {
		report.Changes, err = guard.Changes()
	} else if err = guard.Grant(); err == nil {
		report.Changes, err = guard.Accept()
	}
	if err != nil {
		return err
	}
	if a.json {
		report.Changes = append(trust.Changes{}, report.Changes...)
		err = printJSON(report)
	} else {
		printTrust(p, report, dryRun)
	}
	if err != nil || dryRun {
		return err
	}
	return a.applyTrust(ctx, p)
}

func printTrust(p project.Project, report trustReport, dryRun bool) {
	printHeld(say, report.Held)
	for _, c := range report.Changes {
		say("%s was %s during an attempt", bold.of(c.File), c.Action)
		if path, err := p.Resolve(c.File); dryRun && c.Action == "changed" && err == nil {
			say("  %s", cyan.of(shellquote.Join("diff", c.LastGood, path)))
		}
	}
	switch {
	case !dryRun:
		say("%s is trusted.", p.Root)
	case len(report.Held)+len(report.Changes) == 0:
		say("Nothing waits for a yes.")
	}
}

func printHeld(printLine func(string, ...any), held []heldFile) {
	for _, h := range held {
		if len(h.Values) == 0 {
			printLine("%s: %s", bold.of(strings.Join(h.Files, ", ")), text.FirstLine(h.What, 1000))
			continue
		}
		printLine("%s:", bold.of(strings.Join(h.Files, ", ")))
		for _, key := range slices.Sorted(maps.Keys(h.Values)) {
			printLine("  %s = %s", text.FirstLine(key, 200), h.Values[key])
		}
	}
}

// heldFiles returns what a daemon with some sources would hold back, or a worker if they have Only.
func heldFiles(sources config.Sources) []heldFile {
	held := []heldFile{}
	add := func(err error) {
		if refusal, is := errors.AsType[*trust.Refusal](err); is {
			held = append(held, heldFile{Files: refusal.Files, What: refusal.What})
		}
	}
	if sources.Trust.Trusted() {
		return held
	}
	add(sources.Trust.CheckState())
	settings, err := config.Load(sources)
	if err != nil { // whoever needs the settings reports any other error
		add(err)
		settings = config.Default()
	} else if h := settings.Held; h != nil {
		held = append(held, heldFile{h.Files, h.What, h.Values})
	}
	if sources.Only == nil {
		for _, refusal := range gateway.Held(sources.Trust, settings) {
			add(refusal)
		}
	}
	return held
}

// applyTrust has a running daemon read its files again. One that a command started, and that cannot take them up as it runs, is stopped.
func (a *app) applyTrust(ctx context.Context, p project.Project) error {
	d, err := p.Daemon(ctx)
	if d == nil {
		return err
	}
	var result tools.ReconfigureResult
	err = callDaemon(ctx, d, "config/reload", nil, &result)
	if e, is := errors.AsType[*mcp.Error](err); is && e.Kind == "conflict" && d.Background {
		return stopIfIdle(ctx, p, d)
	}
	warn(result.Warnings...)
	if refusedUnprocessed(err) {
		return nil // the next daemon reads the files
	}
	return err
}

// askTrust asks on a terminal, once, whether to allow what is held back, and records a yes.
func (a *app) askTrust(ctx context.Context, sources config.Sources) (granted bool, err error) {
	if a.asked || !canAsk() {
		return false, nil
	}
	a.asked = true
	held := heldFiles(sources)
	if len(held) == 0 {
		return false, nil
	}
	note("These came with the repository, and can run commands as you, or loosen the sandbox or access:")
	printHeld(note, held)
	if !confirm(ctx, "Trust this project, now and after later commits?") {
		return false, ctx.Err()
	}
	return true, sources.Trust.Grant()
}

// offerTrust is askTrust for a command that uses the project's daemon.
func (a *app) offerTrust(ctx context.Context, p project.Project) error {
	if granted, err := a.askTrust(ctx, a.sources(p)); !granted || err != nil {
		return err
	}
	return a.applyTrust(ctx, p)
}

// beforeStart offers trust, and checks that the state folder may be used.
func (a *app) beforeStart(ctx context.Context, p project.Project) error {
	if err := a.offerTrust(ctx, p); err != nil {
		return err
	}
	return a.guard(p).CheckState()
}

// trustAfterInit records the yes that writing the settings amounts to, and says so if that allows anything else.
func (a *app) trustAfterInit(ctx context.Context, p project.Project) error {
	held := heldFiles(a.sources(p))
	if err := a.guard(p).Grant(); err != nil || len(held) == 0 {
		return err
	}
	note("The project is now trusted, and so are these, which came with the repository:")
	printHeld(note, held)
	return a.applyTrust(ctx, p)
}

func (c *findings) trust(guard *trust.Guard, env tools.Environment) {
	if err := guard.CheckState(); err != nil {
		c.failFromError("trust", err.Error(), "")
	}
	for _, problem := range env.Untrusted {
		c.failFromError("trust", problem, "")
	}
}
