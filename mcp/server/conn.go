package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// errCancelled is the cause of a request that its sender cancelled. MCP requires that it gets no response.
var errCancelled = errors.New("the caller cancelled it")

// conn routes the messages of one WebSocket, or of one request to /rpc.
type conn struct {
	server *Server
	ctx    context.Context // holds the caller
	// send writes a frame. It is nil on /rpc, where nothing but the reply can be sent.
	send func([]byte) error
	drop context.CancelCauseFunc

	initialized atomic.Bool
	feed        eventFeed

	mu        sync.Mutex // guards the fields below
	transport *sdkTransport
	inFlight  map[string]inFlightRequest
}

type inFlightRequest struct {
	cancel   context.CancelCauseFunc
	isListen bool // subscriptions/listen is answered only when the subscription ends
}

type requestMeta struct {
	Version       string          `json:"io.modelcontextprotocol/protocolVersion"`
	ProgressToken json.RawMessage `json:"progressToken"`
}

func parseMeta(m *jsonrpc.Message) requestMeta {
	var params struct {
		Meta requestMeta `json:"_meta"`
	}
	if bytes.Contains(m.Params, []byte(`"_meta"`)) {
		_ = json.Unmarshal(m.Params, &params) // the method's own check reports bad params
	}
	return params.Meta
}

// handleFrame handles the messages of a frame in order. yield is called when one of them begins to wait.
func (c *conn) handleFrame(messages []*jsonrpc.Message, yield func()) (replies []*jsonrpc.Message) {
	size := 0
	for _, m := range messages {
		if size > maxReplies && m.IsRequest() {
			m.Invalid = fault.New(fault.Unavailable, "it was not run, since the answers before it in the batch are past the limit of %d MiB; send it again", maxReplies>>20)
		}
		if reply := c.handleMessage(m, yield); reply != nil && m.IsRequest() {
			replies = append(replies, reply)
			size += len(reply.Result)
		}
	}
	return replies
}

func (c *conn) handleMessage(m *jsonrpc.Message, yield func()) *jsonrpc.Message {
	if m.Invalid != nil {
		return m.Reply(nil, m.Invalid)
	}
	if m.Method == "" || m.ID == nil && strings.HasPrefix(m.Method, "notifications/") {
		c.handleNotification(m)
		return nil
	}
	if err := c.server.Pipeline.Admit(c.ctx, m.Method); err != nil {
		return m.Reply(nil, err)
	}
	info := parseMeta(m)
	if c.send != nil && !c.initialized.Load() && info.Version == "" && !beforeInitialize[m.Method] {
		return m.Reply(nil, fault.New(fault.NotInitialized, "send initialize first, or use POST /rpc, which needs none"))
	}
	ctx, untrack, err := c.trackRequest(m)
	if err != nil {
		return m.Reply(nil, err)
	}
	defer untrack()
	reply := c.route(ctx, m, info, yield)
	// A subscription gets no response at shutdown, since the bridge resends it to the next daemon.
	if errors.Is(context.Cause(ctx), errCancelled) || m.Method == listenMethod && c.server.lifetime.Err() != nil {
		return nil
	}
	return reply
}

func (c *conn) route(ctx context.Context, m *jsonrpc.Message, info requestMeta, yield func()) *jsonrpc.Message {
	direct, arguments := c.server.fastPathTool(m, info)
	switch {
	case c.send == nil && needsConnection[m.Method]:
		return m.Reply(nil, fault.New(fault.InvalidRequest, "%s needs a session; use /ws, `claude-flow mcp`, or a request of its own on /mcp", m.Method))
	case m.Method == subscribeMethod:
		return m.Reply(c.subscribe(m.Params))
	case standardMethods[m.Method] && direct == nil:
		return c.callSDK(ctx, m, info, yield)
	}
	hooks := pipeline.Hooks{Yield: yield}
	if info.ProgressToken != nil && c.send != nil {
		hooks.Progress = c.progress(info.ProgressToken)
	}
	ctx = pipeline.WithHooks(ctx, hooks)
	if direct != nil {
		return m.Reply(c.server.callFastPath(ctx, direct, arguments), nil)
	}
	if tool := c.server.Pipeline.Find(ctx, m.Method); tool != nil {
		return m.Reply(c.server.Pipeline.Call(ctx, tool, m.Params))
	}
	return m.Reply(nil, c.server.unknownMethod(ctx, m.Method))
}

func (s *Server) unknownMethod(ctx context.Context, method string) error {
	return s.Pipeline.HandleError(ctx, method, fault.New(fault.UnknownMethod,
		"there is no method %q; tools/list names the tools, and each is a method too", text.FirstLine(method, 80)))
}

// trackRequest makes a request cancellable by its id, until untrack is called.
func (c *conn) trackRequest(m *jsonrpc.Message) (ctx context.Context, untrack func(), err error) {
	if m.ID == nil || c.send == nil {
		return c.ctx, func() {}, nil
	}
	key := m.Key()
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.inFlight[key]; taken {
		return nil, nil, errIDInUse
	}
	if len(c.inFlight) >= maxInFlight {
		return nil, nil, fault.New(fault.Unavailable, "this connection has the limit of %d calls waiting", maxInFlight)
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	c.inFlight[key] = inFlightRequest{cancel, m.Method == listenMethod}
	return ctx, func() {
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.inFlight, key)
	}, nil
}

const maxInFlight = 1000

// handleNotification handles a notification, or the response to a request that the server sent.
func (c *conn) handleNotification(m *jsonrpc.Message) {
	c.mu.Lock()
	transport := c.transport
	var params struct {
		RequestID json.RawMessage `json:"requestId"`
	}
	if m.Method == cancelledMethod && json.Unmarshal(m.Params, &params) == nil {
		if f, ok := c.inFlight[(&jsonrpc.Message{ID: params.RequestID}).Key()]; ok {
			f.cancel(errCancelled)
		}
		transport = nil // callSDK passes the cancellation on, if the SDK has the request
	}
	c.mu.Unlock()
	if transport != nil {
		transport.forward(m)
	}
}

// cancelListens cancels the subscriptions/listen requests, which would otherwise never be answered.
func (c *conn) cancelListens() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.inFlight {
		if f.isListen {
			f.cancel(errCancelled)
		}
	}
}

// autoIncrement gives an update that has no Progress the previous value plus one, since MCP requires progress to increase.
func autoIncrement(send func(pipeline.ProgressUpdate)) func(pipeline.ProgressUpdate) {
	last := 0.0
	return func(step pipeline.ProgressUpdate) {
		last = cmp.Or(step.Progress, last+1)
		step.Progress = last
		send(step)
	}
}

func (c *conn) progress(token json.RawMessage) func(pipeline.ProgressUpdate) {
	return autoIncrement(func(step pipeline.ProgressUpdate) {
		params := jsonrpc.Raw(struct {
			Token    json.RawMessage `json:"progressToken"`
			Progress float64         `json:"progress"`
			Total    float64         `json:"total,omitempty"`
			Message  string          `json:"message,omitempty"`
		}{token, step.Progress, step.Total, step.Message})
		_ = c.send((&jsonrpc.Message{Method: "notifications/progress", Params: params}).Encode()) // a lost connection shows when the reply is sent
	})
}

// close is called once every request has been answered.
func (c *conn) close() {
	if c.transport != nil {
		c.transport.Close()
		c.transport.session.Close()
	}
}
