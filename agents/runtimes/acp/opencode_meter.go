package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const (
	// connectTimeout is how long OpenCode's server has to send its first event.
	connectTimeout = 10 * time.Second
	// lastEventTimeout is how far its events may lag behind the end of a turn.
	lastEventTimeout = 3 * time.Second
)

// openCodeMeter follows a turn in the events of OpenCode's server. Over ACP it gives usage only at the turn's end, and without its subagents'.
type openCodeMeter struct {
	job     agents.Job
	server  openCodeServer
	session acp.SessionId

	disconnect context.CancelFunc
	running    sync.WaitGroup
	idle       chan struct{} // closed when the turn has ended
	ended      chan struct{} // closed when no more events will come

	// Only the reader of the events uses these, until it has ended.
	record            turnRecord
	started, finished map[string]bool // the steps, by the ids of their parts
}

func newOpenCodeMeter(job agents.Job, server openCodeServer) *openCodeMeter {
	return &openCodeMeter{
		job: job, server: server, idle: make(chan struct{}), ended: make(chan struct{}),
		started: map[string]bool{}, finished: map[string]bool{},
	}
}

func (m *openCodeMeter) start(ctx context.Context, session acp.SessionId) error {
	m.session = session
	ctx, m.disconnect = context.WithCancel(context.WithoutCancel(ctx)) // a cancelled turn is counted too
	connected := make(chan struct{})
	onEvent, onIdle := sync.OnceFunc(func() { close(connected) }), sync.OnceFunc(func() { close(m.idle) })
	var err error
	m.running.Go(func() {
		defer close(m.ended)
		err = m.server.readEvents(ctx, func(event openCodeEvent) {
			onEvent()
			m.handle(ctx, event, onIdle)
		})
	})
	defer time.AfterFunc(connectTimeout, m.disconnect).Stop()
	select {
	case <-connected:
		return nil
	case <-m.ended:
		m.disconnect()
		return cmp.Or(err, errors.New("its server sent no events"))
	}
}

func (m *openCodeMeter) handle(ctx context.Context, event openCodeEvent, onIdle func()) {
	properties := event.Payload.Properties
	isMain := properties.SessionID == m.session
	switch kind := event.Payload.Type; {
	case kind == "message.part.updated":
		m.handlePart(properties.Part)
	case kind == "session.status" && properties.Status.Type == "retry":
		fmt.Fprintf(m.job.Log, "! the provider failed, and OpenCode will try again: %s\n", text.FirstLine(properties.Status.Message, driver.MaxLogged))
	case kind == "session.status" && isMain && properties.Status.Type == "idle":
		onIdle()
	case kind == "session.error" && isMain:
		failure := properties.Error.Data
		m.record.status, m.record.retryAfter, m.record.body = failure.StatusCode, failure.ResponseHeaders.RetryAfter, failure.ResponseBody
	case kind == "permission.asked" && !isMain:
		m.running.Go(func() { m.answerSubagent(ctx, event.Directory, properties.openCodePermission) })
	}
}

func (m *openCodeMeter) handlePart(part openCodePart) {
	var progress agents.Progress // even an empty one shows that a subagent is at work
	switch {
	case part.Type == "step-start":
		m.started[part.ID] = true
	case part.Type == "step-finish" && !m.finished[part.ID]:
		m.finished[part.ID] = true
		tokens := part.Tokens
		m.record.usage = driver.SanitizeUsage(m.record.usage.Plus(driver.SanitizeUsage(tasks.Usage{
			InputTokens: tokens.Input + tokens.Cache.Read + tokens.Cache.Write, CachedTokens: tokens.Cache.Read,
			OutputTokens: tokens.Output + tokens.Reasoning, USD: part.Cost,
		})))
		if part.SessionID != m.session || part.Reason == "tool-calls" {
			progress.Usage = m.record.usage
		}
	}
	m.job.Report(progress)
}

// answerSubagent answers a request for permission that OpenCode does not pass on over ACP, and for which a subagent would wait for ever.
func (m *openCodeMeter) answerSubagent(ctx context.Context, dir string, asked openCodePermission) {
	title := asked.Permission + " " + strings.Join(asked.Patterns, " ")
	allowed := m.job.Ask == nil || driver.AskApproval(ctx, m.job, title, jsonrpc.Raw(asked.Metadata)) == nil
	if err := m.server.answerPermission(ctx, dir, asked.ID, allowed); err != nil && ctx.Err() == nil {
		fmt.Fprintf(m.job.Log, "! cannot answer a subagent's request for permission: %v\n", err)
	}
}

// update has nothing to do, since the events come by themselves.
func (*openCodeMeter) update() {}

func (m *openCodeMeter) finish(turnOutput) turnRecord {
	select {
	case <-m.idle:
	case <-m.ended:
	case <-time.After(lastEventTimeout):
	}
	m.disconnect()
	m.running.Wait()
	// It learns a reply's tokens only when the reply's tool calls have ended, and so never if one is cut off.
	m.record.found, m.record.complete, m.record.requests = true, len(m.finished) >= len(m.started), len(m.started)
	return m.record
}
