package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// stepFinding is a finding that may be about a step of a rehearsal.
type stepFinding struct {
	finding
	Seconds float64 `json:"seconds,omitempty"`
	// Output is the end of what a failed step printed.
	Output string `json:"output,omitempty"`
}

var errInterrupted = errors.New("the rehearsal was interrupted")

// rehearse runs the set-up and the checks on the base as an attempt would, and says what would go wrong.
func (a *app) rehearse(ctx context.Context, p project.Project) ([]stepFinding, error) {
	d, err := a.runRehearsal(ctx, p)
	if ctx.Err() != nil {
		return nil, errInterrupted
	} else if err != nil {
		var c findings
		c.failFromError("checkout", "nothing was rehearsed: "+err.Error(), "")
		return []stepFinding{{finding: c[0]}}, nil
	}
	return d.findings(), nil
}

func (a *app) runRehearsal(ctx context.Context, p project.Project) (*diagnosis, error) {
	_, settings, err := a.settings(ctx)
	if err != nil {
		return nil, err
	}
	env, err := a.localEnvironment(ctx, p, settings)
	if err != nil {
		return nil, err
	}
	runner := &attempt.Runner{Project: p, Settings: config.NewLive(settings), Trust: a.guard(p), Environ: os.Environ()}
	runner.Repo = checkout.Open(p, runner.Environ, runner.Settings.Sandbox(p, runner.Environ))
	runner.Repo.Trust = runner.Trust
	state, err := runner.Repo.Inspect(ctx, p.LinkedTree, "", settings.Orchestrator.Remote)
	if err != nil {
		return nil, err
	} else if state.Base == "" {
		return nil, errors.New("git has no commit of this project to make a checkout from; run `git init` if need be, and commit its files")
	}
	base := checkout.Base{Name: state.Base}
	if state.IsBranch {
		base.Remote = settings.Orchestrator.Remote
	}
	if !a.json && settings.Held == nil {
		note("Rehearsing the set-up and the checks in a checkout of %s…", base.Name)
	}
	rehearsal, err := runner.Rehearse(ctx, base)
	return &diagnosis{Rehearsal: rehearsal, root: p.Root, settings: settings, base: base, uncommitted: state.Uncommitted, withheld: env.Withheld}, err
}

func printFindings(found []stepFinding) {
	for _, f := range found {
		say("%-7s  %-9s  %s", statusCell(f.Status), bold.of(f.Check), f.Message)
		for line := range strings.Lines(f.Output) {
			say("%20s%s", "", faint.of("| "+text.Head(strings.TrimRight(line, "\r\n"), 200)))
		}
		if f.Remedy != "" {
			say("%20s%s", "", cyan.of(f.Remedy))
		}
	}
}

func anyFailed(found []stepFinding) bool {
	return slices.ContainsFunc(found, func(f stepFinding) bool { return f.Status == "failed" })
}
