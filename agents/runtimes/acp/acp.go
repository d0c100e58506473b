// Package acp is the driver for agents that speak the Agent Client Protocol, such as Gemini CLI and OpenCode.
package acp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// exitTimeout is how long an agent has to save its session and exit, once its input is closed.
	exitTimeout = 3 * time.Second
	// cancelTimeout is how long an agent has to end its turn when asked, before it is signalled.
	cancelTimeout = time.Second
	// firstStartTimeout is the longest that a runtime's first attempt keeps the others waiting.
	firstStartTimeout = 30 * time.Second
)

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
	preset := presets[name]
	if len(r.Args) == 0 {
		r.Args = preset.args
	} else {
		preset.resumeFlag, preset.record, preset.move = "", nil, nil // the command may be a launcher, which takes other arguments
	}
	return Driver{r, name, preset, environ, &firstStartGate{done: make(chan struct{})}}
}

// Run implements agents.Runtime.
func (d Driver) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	ready := d.first.wait(ctx)
	defer ready()
	started := time.Now()
	stream := &turnStream{log: job.Log, report: job.Report, ready: ready}
	reply, exit, err := d.runTurn(ctx, job, stream)
	answer := agents.Result{Text: stream.finish(), Usage: stream.usage}
	var record turnRecord
	switch {
	case reply.Usage != nil && !d.preset.lastUsageOnly:
		record.usage = tokenUsage(reply.Usage)
	case d.preset.record != nil && stream.session != "":
		record = d.preset.record(ctx, proc.Command{Path: d.Command, Dir: job.Dir, Env: d.Environment(job)}, stream.session, started)
	}
	answer.Usage = answer.Usage.Plus(driver.SanitizeUsage(record.usage))
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	if errors.Is(err, errAgentExited) {
		answer.StatusCode = exit.StatusCode
		return answer, errors.New(d.name + " gave no answer over ACP, and " + exit.ExitSummary())
	}
	return answer, d.turnError(reply.StopReason, answer.Text, record, err)
}

// runTurn starts the program, runs one prompt, and returns when the program has exited.
func (d Driver) runTurn(attempt context.Context, job agents.Job, stream *turnStream) (acp.PromptResponse, proc.Result, error) {
	ctx, abort := context.WithCancel(context.WithoutCancel(attempt))
	defer abort()
	stdin, toAgent := io.Pipe()
	fromAgent, stdout := io.Pipe()
	conn := newConn(toAgent, stream, permissionHandler(attempt, job))
	context.AfterFunc(ctx, func() { toAgent.Close() }) // which ends an agent that ignores the signal

	var running sync.WaitGroup
	var exit proc.Result
	var runErr, readErr error
	running.Go(func() {
		defer stdout.Close()
		stderr := text.NewBuffer(8 << 10)
		exit.StatusCode, runErr = proc.Run(ctx, proc.Command{
			Path: d.Command, Args: d.Args, Dir: job.Dir, Env: d.Environment(job),
			Input: stdin, Stdout: stdout, Stderr: io.MultiWriter(stderr, job.Log),
		})
		exit.Stderr = stderr.String()
	})
	running.Go(func() {
		defer fromAgent.Close()
		readErr = conn.read(fromAgent)
	})

	// Send a cancel before the signal: Gemini CLI outlives a signal long enough to tell the model that its command died, and act on the reply.
	defer context.AfterFunc(attempt, func() {
		if session := stream.activeSession(); session == "" {
			abort()
		} else {
			time.AfterFunc(cancelTimeout, abort)
			conn.send(&jsonrpc.Message{Method: acp.AgentMethodSessionCancel, Params: jsonrpc.Raw(acp.CancelNotification{SessionId: session})})
		}
	})()
	reply, err := sessionClient{conn, job}.turn(buildPrompt(ctx, job))
	toAgent.Close()
	defer time.AfterFunc(exitTimeout, abort).Stop()
	running.Wait()
	return reply, exit, cmp.Or(runErr, readErr, err)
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
