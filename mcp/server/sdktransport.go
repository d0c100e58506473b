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

// sdkTransport carries a conn's standard MCP messages to a session of the SDK.
type sdkTransport struct {
	conn    *conn
	session *sdk.ServerSession
	inbox   chan sdkrpc.Message
	closed  chan struct{}
	closing sync.Once
	waiting sync.Map // a request's sdkrpc.ID → *pendingCall

	mu      sync.Mutex // guards the fields below
	outbox  []string
	sending bool
}

type pendingCall struct {
	response chan *sdkrpc.Response
	yield    func()
}

// connect returns the conn's transport, which it creates on first use.
func (c *conn) connect(m *jsonrpc.Message, info requestMeta) (*sdkTransport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		return c.transport, nil
	}
	var options sdk.ServerSessionOptions
	if c.send == nil && m.Method != initializeMethod && info.Version == "" { // /rpc needs no initialize
		options.State = &sdk.ServerSessionState{
			InitializeParams:          &sdk.InitializeParams{ProtocolVersion: lastSessionVersion},
			InitializedParams:         &sdk.InitializedParams{},
			NegotiatedProtocolVersion: lastSessionVersion,
		}
	}
	t := &sdkTransport{conn: c, inbox: make(chan sdkrpc.Message), closed: make(chan struct{})}
	var err error
	if t.session, err = c.server.sdk.Connect(c.ctx, t, &options); err != nil {
		return nil, err
	}
	c.transport = t
	return t, nil
}

func (c *conn) callSDK(ctx context.Context, m *jsonrpc.Message, info requestMeta, yield func()) *jsonrpc.Message {
	if m.ID == nil {
		return nil // standard methods are never notifications
	}
	if m.Method == initializeMethod && c.initialized.Load() {
		return m.Reply(nil, errInitialized)
	}
	t, err := c.connect(m, info)
	if err != nil {
		return m.Reply(nil, err)
	}
	var rawID any
	_ = json.Unmarshal(m.ID, &rawID) // it is text or a number
	id, err := sdkrpc.MakeID(rawID)
	if err != nil {
		return m.Reply(nil, fault.New(fault.InvalidRequest, "%v", err))
	}
	a := &pendingCall{make(chan *sdkrpc.Response, 1), yield}
	if _, taken := t.waiting.LoadOrStore(id, a); taken {
		return m.Reply(nil, errIDInUse)
	}
	defer t.waiting.Delete(id)
	// TokenInfo is the one place where the SDK carries a value from a request to its handler.
	extra := &sdk.RequestExtra{TokenInfo: &sdkauth.TokenInfo{Extra: map[string]any{yieldKey: yield}}}
	t.push(&sdkrpc.Request{ID: id, Method: m.Method, Params: withStringVersion(m), Extra: extra})

	select {
	case response := <-a.response:
		if response.Error != nil {
			reply := m.Reply(nil, nil)
			reply.Error = convertSDKError(response)
			return reply
		}
		if m.Method == initializeMethod {
			c.initialized.Store(true)
		}
		return m.Reply(response.Result, nil)
	case <-ctx.Done():
		t.push(&sdkrpc.Request{Method: cancelledMethod, Params: jsonrpc.Raw(sdk.CancelledParams{RequestID: rawID})})
		return m.Reply(nil, fault.New(fault.Unavailable, "the call was cut off, and its outcome is unknown: %v", context.Cause(ctx)))
	}
}

// convertSDKError adds to an SDK error the data.kind that all of the daemon's errors have.
func convertSDKError(response *sdkrpc.Response) *jsonrpc.Error {
	var wire jsonrpc.Message
	if data, err := sdkrpc.EncodeMessage(response); err != nil || json.Unmarshal(data, &wire) != nil || wire.Error == nil || wire.Error.Code == 0 {
		return jsonrpc.ErrorOf(response.Error)
	}
	if wire.Error.Data == nil {
		wire.Error.Data = errorData(wire.Error.Code, wire.Error.Message)
	}
	return wire.Error
}

// forward passes a notification or a response to the SDK.
func (t *sdkTransport) forward(m *jsonrpc.Message) {
	if message, err := sdkrpc.DecodeMessage(m.Encode()); err == nil {
		t.push(message)
	}
}

func (t *sdkTransport) push(message sdkrpc.Message) {
	select {
	case t.inbox <- message:
	case <-t.closed:
	}
}

func (t *sdkTransport) Connect(context.Context) (sdk.Connection, error) { return t, nil }

func (t *sdkTransport) SessionID() string { return "" }

func (t *sdkTransport) Read(context.Context) (sdkrpc.Message, error) {
	select {
	case message := <-t.inbox:
		return message, nil
	case <-t.closed:
		return nil, io.EOF
	}
}

func (t *sdkTransport) Write(_ context.Context, message sdkrpc.Message) error {
	if response, ok := message.(*sdkrpc.Response); ok {
		if a := t.find(response.ID); a != nil {
			select {
			case a.response <- response:
			default: // a late answer to a cancelled request, whose id has been used again
			}
		}
		return nil
	}
	data, err := sdkrpc.EncodeMessage(message)
	if err != nil || t.conn.send == nil {
		return err
	}
	request, _ := message.(*sdkrpc.Request)
	if request.Method == "notifications/resources/updated" || strings.HasSuffix(request.Method, "/list_changed") {
		t.broadcast(string(data))
		return nil
	}
	_ = t.conn.send(data) // a failed write drops the connection, which then closes this transport
	if request.Method == listeningMethod {
		t.yieldListener(request.Params)
	}
	return nil
}

// broadcast queues a change notification, so that the SDK's other clients do not wait for this one. Duplicates add nothing, and are dropped.
func (t *sdkTransport) broadcast(frame string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.outbox, frame) {
		t.outbox = append(t.outbox, frame)
	}
	if t.sending {
		return
	}
	t.sending = true
	go func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for len(t.outbox) > 0 {
			next := t.outbox[0]
			t.outbox = t.outbox[1:]
			t.mu.Unlock()
			_ = t.conn.send([]byte(next))
			t.mu.Lock()
		}
		t.sending = false
	}()
}

// yieldListener lets the connection's next request start, once a subscription has been acknowledged.
func (t *sdkTransport) yieldListener(acknowledgement json.RawMessage) {
	var params sdk.SubscriptionsAcknowledgedParams
	if json.Unmarshal(acknowledgement, &params) != nil {
		return
	}
	id, _ := sdkrpc.MakeID(params.Meta[sdk.MetaKeySubscriptionID])
	if a := t.find(id); a != nil {
		a.yield()
	}
}

func (t *sdkTransport) find(id sdkrpc.ID) *pendingCall {
	found, _ := t.waiting.Load(id)
	a, _ := found.(*pendingCall)
	return a
}

func (t *sdkTransport) Close() error {
	t.closing.Do(func() { close(t.closed) })
	return nil
}
