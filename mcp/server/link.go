package server

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// link is the transport by which a conn hands standard MCP to a session of the SDK.
type link struct {
	conn    *conn
	session *sdk.ServerSession
	inbox   chan sdkrpc.Message
	closed  chan struct{}
	closing sync.Once
	waiting sync.Map // a request's sdkrpc.ID → *asked

	mu      sync.Mutex // guards the fields below
	outbox  []string
	sending bool
}

type asked struct {
	response chan *sdkrpc.Response
	yield    func()
}

// connect returns the conn's link, making it for the first request that needs one.
func (c *conn) connect(m *jsonrpc.Message, info meta) (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil {
		return c.link, nil
	}
	var options sdk.ServerSessionOptions
	if c.send == nil && m.Method != initializeMethod && info.Version == "" { // /rpc needs no initialize
		options.State = &sdk.ServerSessionState{
			InitializeParams:          &sdk.InitializeParams{ProtocolVersion: lastSessionVersion},
			InitializedParams:         &sdk.InitializedParams{},
			NegotiatedProtocolVersion: lastSessionVersion,
		}
	}
	l := &link{conn: c, inbox: make(chan sdkrpc.Message), closed: make(chan struct{})}
	var err error
	if l.session, err = c.server.sdk.Connect(c.ctx, l, &options); err != nil {
		return nil, err
	}
	c.link = l
	return l, nil
}

// ask has the SDK answer a request.
func (c *conn) ask(ctx context.Context, m *jsonrpc.Message, info meta, yield func()) *jsonrpc.Message {
	if m.ID == nil {
		return nil // standard methods are never notifications
	}
	if m.Method == initializeMethod && c.initialized.Load() {
		return m.Reply(nil, errInitialized)
	}
	l, err := c.connect(m, info)
	if err != nil {
		return m.Reply(nil, err)
	}
	var rawID any
	_ = json.Unmarshal(m.ID, &rawID) // it is text or a number
	id, err := sdkrpc.MakeID(rawID)
	if err != nil {
		return m.Reply(nil, fault.New(fault.InvalidRequest, "%v", err))
	}
	a := &asked{make(chan *sdkrpc.Response, 1), yield}
	if _, taken := l.waiting.LoadOrStore(id, a); taken {
		return m.Reply(nil, errIDInUse)
	}
	defer l.waiting.Delete(id)
	// TokenInfo is the one place where the SDK carries a value from a request to its handler.
	extra := &sdk.RequestExtra{TokenInfo: &sdkauth.TokenInfo{Extra: map[string]any{yieldKey: yield}}}
	l.push(&sdkrpc.Request{ID: id, Method: m.Method, Params: plainVersion(m), Extra: extra})

	select {
	case response := <-a.response:
		if response.Error != nil {
			reply := m.Reply(nil, nil)
			reply.Error = fromSDK(response)
			return reply
		}
		if m.Method == initializeMethod {
			c.initialized.Store(true)
		}
		return m.Reply(response.Result, nil)
	case <-ctx.Done():
		l.push(&sdkrpc.Request{Method: cancelledMethod, Params: jsonrpc.Raw(sdk.CancelledParams{RequestID: rawID})})
		return m.Reply(nil, fault.New(fault.Unavailable, "the call was cut off, and its outcome is unknown: %v", context.Cause(ctx)))
	}
}

// fromSDK gives an error of the SDK the data.kind that all of ours have.
func fromSDK(response *sdkrpc.Response) *jsonrpc.Error {
	var wire jsonrpc.Message
	if data, err := sdkrpc.EncodeMessage(response); err != nil || json.Unmarshal(data, &wire) != nil || wire.Error == nil || wire.Error.Code == 0 {
		return jsonrpc.ErrorOf(response.Error)
	}
	if wire.Error.Data == nil {
		return &jsonrpc.Error{
			Code: wire.Error.Code, Message: wire.Error.Message,
			Data: jsonrpc.ErrorOf(fault.New(fault.OfCode(wire.Error.Code), "%s", wire.Error.Message)).Data,
		}
	}
	return wire.Error
}

// pass hands over a notification or a response.
func (l *link) pass(m *jsonrpc.Message) {
	if message, err := sdkrpc.DecodeMessage(m.Encode()); err == nil {
		l.push(message)
	}
}

func (l *link) push(message sdkrpc.Message) {
	select {
	case l.inbox <- message:
	case <-l.closed:
	}
}

func (l *link) Connect(context.Context) (sdk.Connection, error) { return l, nil }

func (l *link) SessionID() string { return "" }

func (l *link) Read(context.Context) (sdkrpc.Message, error) {
	select {
	case message := <-l.inbox:
		return message, nil
	case <-l.closed:
		return nil, io.EOF
	}
}

func (l *link) Write(_ context.Context, message sdkrpc.Message) error {
	if response, ok := message.(*sdkrpc.Response); ok {
		if a := l.find(response.ID); a != nil {
			select {
			case a.response <- response:
			default: // a late answer to a cancelled request, whose id has been used again
			}
		}
		return nil
	}
	data, err := sdkrpc.EncodeMessage(message)
	if err != nil || l.conn.send == nil {
		return err
	}
	request, _ := message.(*sdkrpc.Request)
	if request.Method == "notifications/resources/updated" || strings.HasSuffix(request.Method, "/list_changed") {
		l.broadcast(string(data))
		return nil
	}
	_ = l.conn.send(data) // a lost connection ends the link in its own time
	if request.Method == listeningMethod {
		l.yieldListener(request.Params)
	}
	return nil
}

// broadcast sends a notification that the SDK is sending to many, without making them wait for this client.
// These only say that something has changed, so one that is still waiting stands for its repeats.
func (l *link) broadcast(frame string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.outbox, frame) {
		l.outbox = append(l.outbox, frame)
	}
	if l.sending {
		return
	}
	l.sending = true
	go func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for len(l.outbox) > 0 {
			next := l.outbox[0]
			l.outbox = l.outbox[1:]
			l.mu.Unlock()
			_ = l.conn.send([]byte(next))
			l.mu.Lock()
		}
		l.sending = false
	}()
}

// yieldListener lets the next request start now that a subscription is in force, and not before.
func (l *link) yieldListener(acknowledgement json.RawMessage) {
	var params sdk.SubscriptionsAcknowledgedParams
	if json.Unmarshal(acknowledgement, &params) != nil {
		return
	}
	id, _ := sdkrpc.MakeID(params.Meta[sdk.MetaKeySubscriptionID])
	if a := l.find(id); a != nil {
		a.yield()
	}
}

func (l *link) find(id sdkrpc.ID) *asked {
	found, _ := l.waiting.Load(id)
	a, _ := found.(*asked)
	return a
}

func (l *link) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}
