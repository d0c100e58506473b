package acp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// exitTimeout is how long an agent has to save its session and exit, once its input is closed.
	exitTimeout = 3 * time.Second
	// cancelTimeout is how long an agent has to end its turn when asked, before it is signalled.
	cancelTimeout = time.Second
)

// turn is all that came of one prompt.
type turn struct {
	reply  acp.PromptResponse
	err    error
	output turnOutput
	record turnRecord
	exit   proc.Result
	// asked says that the agent was stopped because it had asked the user a question.
	asked bool
}

// runTurn starts the program, runs one prompt, and returns when the program has exited. It calls ready once the session is open.
func runTurn(attempt context.Context, job agents.Job, l launch, ready func()) turn {
	ctx, abort := context.WithCancel(context.WithoutCancel(attempt))
	defer abort()
	stdin, toAgent := io.Pipe()
	fromAgent, stdout := io.Pipe()
	context.AfterFunc(ctx, func() { toAgent.Close() }) // which ends an agent that ignores the signal

	stream := &turnStream{log: job.Log, report: job.Report, ready: ready}
	conn := newConn(toAgent, stream, nil)
	// Send a cancel before the signal: Gemini CLI outlives a signal long enough to tell the model that its command died, and act on the reply.
	stop := func() {
		if session := stream.activeSession(); session == "" {
			abort()
		} else {
			time.AfterFunc(cancelTimeout, abort)
			conn.send(&jsonrpc.Message{Method: acp.AgentMethodSessionCancel, Params: jsonrpc.Raw(acp.CancelNotification{SessionId: session})})
		}
	}
	defer context.AfterFunc(attempt, stop)()
	var asked atomic.Bool
	conn.serve = answerRequests(attempt, job, func() {
		asked.Store(true)
		stop()
	})

	var running sync.WaitGroup
	var exit proc.Result
	var runErr, readErr error
	running.Go(func() {
		defer stdout.Close()
		program, stderr := l.program, text.NewBuffer(8<<10)
		program.Input, program.Stdout, program.Stderr = stdin, stdout, io.MultiWriter(stderr, job.Log)
		exit.StatusCode, runErr = proc.Run(ctx, program)
		exit.Stderr = stderr.String()
	})
	running.Go(func() {
		defer fromAgent.Close()
		readErr = conn.read(fromAgent)
	})

	t := sendPrompt(ctx, sessionClient{conn, job, l.createSession}, l.meter)
	toAgent.Close()
	defer time.AfterFunc(exitTimeout, abort).Stop()
	running.Wait()
	t.exit, t.err, t.asked = exit, cmp.Or(runErr, readErr, t.err), asked.Load()
	return t
}

// sendPrompt opens a session, and waits for the end of its turn.
func sendPrompt(ctx context.Context, client sessionClient, meter meter) (t turn) {
	prompt := buildPrompt(ctx, client.job)
	session, cost, err := client.start()
	if err != nil {
		return turn{err: err}
	}
	if meter != nil {
		if err := meter.start(ctx, session); err != nil {
			fmt.Fprintf(client.job.Log, "! its tokens cannot be counted: %v\n", err)
			meter = nil
		}
	}
	client.conn.stream.begin(session, cost, meter)
	t.reply, t.err = call[acp.PromptResponse](client.conn, acp.AgentMethodSessionPrompt, acp.PromptRequest{
		SessionId: session, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)},
	})
	t.output = client.conn.stream.finish(t.reply.StopReason)
	if meter != nil {
		t.record = meter.finish(t.output)
	}
	return t
}
