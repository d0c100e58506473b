// Package acp is the driver for agents that speak the Agent Client Protocol, such as Gemini CLI and OpenCode.
package acp

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
)

// firstStartTimeout is the longest that a runtime's first attempt keeps the others waiting.
const firstStartTimeout = 30 * time.Second

// Driver runs any program that speaks the Agent Client Protocol on its standard streams.
type Driver struct {
	config.Runtime
	name    string
	preset  agentPreset
	environ []string // the daemon's own, with the vendors' credentials
	first   *firstStartGate
}

// firstStartGate lets one attempt open its session before any other starts. OpenCode
// creates or upgrades its database then, and fails if several processes do so at once.
type firstStartGate struct {
	claimed atomic.Bool
	done    chan struct{}
}

// wait returns at once for the first caller, and blocks later callers until the first has called ready.
func (f *firstStartGate) wait(ctx context.Context) (ready func()) {
	if !f.claimed.Swap(true) {
		return sync.OnceFunc(func() { close(f.done) })
	}
	select {
	case <-f.done:
	case <-ctx.Done():
	case <-time.After(firstStartTimeout):
	}
	return func() {}
}

// New returns the driver for a runtime of the kind acp.
func New(name string, r config.Runtime, environ []string) agents.Runtime {
	preset := findPreset(name, r.Command)
	if len(r.Args) == 0 {
		r.Args = preset.args
	} else {
		preset.resumeFlag, preset.move = "", nil // the command may be a launcher, which takes other arguments
	}
	return Driver{r, name, preset, environ, &firstStartGate{done: make(chan struct{})}}
}

// Run implements agents.Runtime.
func (d Driver) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	ready := d.first.wait(ctx)
	defer ready()
	l := launch{program: proc.Command{Path: d.Command, Args: d.Args, Dir: job.Dir, Env: d.Environment(job)}}
	if d.preset.prepare != nil {
		if err := d.preset.prepare(ctx, job, &l); err != nil {
			return agents.Result{Metered: true}, err
		}
	}
	t := runTurn(ctx, job, l, ready)
	result := agents.Result{Text: t.output.answer}
	result.Usage, result.Metered = d.countUsage(t)
	switch {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case t.asked:
		return result, nil
	case errors.Is(t.err, errAgentExited):
		result.StatusCode = t.exit.StatusCode
		return result, errors.New(d.name + " gave no answer over ACP, and " + t.exit.ExitSummary())
	}
	return result, d.turnError(t)
}

// buildPrompt includes the role, since few agents accept a system prompt. It starts with a
// heading because agents run a prompt that starts with / or $ as one of their own commands.
func buildPrompt(ctx context.Context, job agents.Job) string {
	return "# Your role\n\n" + job.SystemPrompt + driver.Briefing + driver.Instructions(ctx, job.Dir, driver.AgentsFiles, driver.ClaudeFiles) + "\n# Your task\n\n" + job.Prompt
}

// Environment returns the job's variables, and those of the vendor.
func (d Driver) Environment(job agents.Job) []string {
	env := slices.Concat(d.preset.env, driver.VendorEnv(job, d.environ, d.preset.credentials, nil))
	if job.Ask != nil {
		env = append(env, d.preset.askEnv...)
	}
	return env
}

// Interactive returns the command that opens a conversation on a terminal.
func (d Driver) Interactive(r driver.Resume) []string {
	if d.preset.resumeFlag == "" {
		return nil
	}
	session, _ := parseConversation(r.Conversation)
	return []string{d.Command, d.preset.resumeFlag + "=" + string(session)}
}

// Move ties the job's conversation to the job's folder, for an agent that would else go on in the last one.
func (d Driver) Move(ctx context.Context, job agents.Job) error {
	if d.preset.move == nil {
		return nil
	}
	session, _ := parseConversation(job.Conversation)
	return d.preset.move(ctx, proc.Command{Path: d.Command, Dir: job.Dir, Env: d.Environment(job)}, session, job.TempDir)
}
