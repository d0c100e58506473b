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
	// acpExitTime is how long an agent has to save its session and exit, once its input is closed.
	acpExitTime = 3 * time.Second
	// acpCancelTime is how long an agent has to end its turn when asked, before it is signalled.
	acpCancelTime = time.Second
	// acpFirstStartTime is the longest that a runtime's first attempt keeps the others waiting.
	acpFirstStartTime = 30 * time.Second
)

// acpAgent runs any program that speaks the Agent Client Protocol on its standard streams.
type acpAgent struct {
	config.Runtime
	name    string
	preset  acpPreset
	environ []string // the daemon's own, with the vendors' credentials
	first   *acpFirstStart
}

// acpFirstStart lets one attempt open its session before any other starts. OpenCode
// makes or upgrades its database then, and of several that do so at once most fail.
type acpFirstStart struct {
	taken atomic.Bool
	over  chan struct{}
}

// wait returns at once for the first caller, and for the others when that one has called ready.
func (f *acpFirstStart) wait(ctx context.Context) (ready func()) {
	if !f.taken.Swap(true) {
		return sync.OnceFunc(func() { close(f.over) })
	}
	select {
	case <-f.over:
	case <-ctx.Done():
	case <-time.After(acpFirstStartTime):
	}
	return func() {}
}

// New returns the driver for a runtime of the kind acp.
func New(name string, r config.Runtime, environ []string) agents.Runtime {
	preset := acpPresets[name]
	if len(r.Args) == 0 {
		r.Args = preset.args
	} else {
		preset.resumeFlag, preset.record = "", nil // the command may be a launcher, which takes other arguments
	}
	return acpAgent{r, name, preset, environ, &acpFirstStart{over: make(chan struct{})}}
}

func (a acpAgent) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	ready := a.first.wait(ctx)
	defer ready()
	started := time.Now()
	stream := &acpStream{log: job.Log, report: job.Report, ready: ready}
	reply, exit, err := a.converse(ctx, job, stream)
	answer := agents.Result{Text: stream.finish(), Usage: stream.usage}
	var record acpRecord
	switch {
	case reply.Usage != nil && !a.preset.lastUsageOnly:
		record.usage = acpTokens(reply.Usage)
	case a.preset.record != nil && stream.session != "":
		record = a.preset.record(ctx, proc.Command{Path: a.Command, Dir: job.Dir, Env: a.env(job)}, stream.session, started)
	}
	answer.Usage = answer.Usage.Plus(driver.Credible(record.usage))
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	if errors.Is(err, errACPGone) {
		answer.StatusCode = exit.StatusCode
		return answer, errors.New(a.name + " gave no answer over ACP, and " + exit.Ending())
	}
	return answer, a.judge(reply.StopReason, answer.Text, record, err)
}

// converse starts the program, holds one turn with it, and returns when it has ended.
func (a acpAgent) converse(attempt context.Context, job agents.Job, stream *acpStream) (acp.PromptResponse, proc.Result, error) {
	ctx, abort := context.WithCancel(context.WithoutCancel(attempt))
	defer abort()
	stdin, toAgent := io.Pipe()
	fromAgent, stdout := io.Pipe()
	conn := newACPConn(toAgent, stream, acpAnswerer(attempt, job))
	context.AfterFunc(ctx, func() { toAgent.Close() }) // which ends an agent that ignores the signal

	var running sync.WaitGroup
	var exit proc.Result
	var notStarted, unreadable error
	running.Go(func() {
		defer stdout.Close()
		stderr := text.NewBuffer(8 << 10)
		exit.StatusCode, notStarted = proc.Run(ctx, proc.Command{
			Path: a.Command, Args: a.Args, Dir: job.Dir, Env: a.env(job),
			Input: stdin, Stdout: stdout, Stderr: io.MultiWriter(stderr, job.Log),
		})
		exit.Stderr = stderr.String()
	})
	running.Go(func() {
		defer fromAgent.Close()
		unreadable = conn.read(fromAgent)
	})

	// Asked first, since Gemini CLI outlives a signal for long enough to tell the model that its command died, and act on the reply.
	defer context.AfterFunc(attempt, func() {
		if session := stream.prompted(); session == "" {
			abort()
		} else {
			time.AfterFunc(acpCancelTime, abort)
			conn.send(&jsonrpc.Message{Method: acp.AgentMethodSessionCancel, Params: jsonrpc.Raw(acp.CancelNotification{SessionId: session})})
		}
	})()
	reply, err := acpSession{conn, job}.turn(acpPrompt(job))
	toAgent.Close()
	defer time.AfterFunc(acpExitTime, abort).Stop()
	running.Wait()
	return reply, exit, cmp.Or(notStarted, unreadable, err)
}

// acpPrompt has the role too, since few agents take a system prompt. It starts with a
// heading because they run a prompt that starts with / or $ as one of their own commands.
func acpPrompt(job agents.Job) string {
	return "# Your role\n\n" + job.SystemPrompt + driver.Briefing + driver.Instructions(job.Dir, driver.AgentsFiles, driver.ClaudeFiles) + "\n# Your task\n\n" + job.Prompt
}

func (a acpAgent) env(job agents.Job) []string {
	env := slices.Concat(a.preset.env, driver.WithVendor(job, a.environ, a.preset.credentials, nil))
	if job.Ask != nil {
		env = append(env, a.preset.askEnv...)
	}
	return env
}

// Interactive implements resumable.
func (a acpAgent) Interactive(conversation string) []string {
	if a.preset.resumeFlag == "" {
		return nil
	}
	session, _ := parseACPConversation(conversation)
	return []string{a.Command, a.preset.resumeFlag + "=" + string(session)}
}
