package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gorilla/websocket"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

// address is where a daemon listens, and the token that it takes.
type address struct{ url, token string }

// connection is a client on one of the daemon's transports. A refusal is an *mcp.Error; after any other error the call may or may not have happened.
type connection struct {
	call  func(method string, params json.RawMessage) (testkit.Value, error)
	close func()
}

// dialer opens a connection, whose calls end with ctx.
type dialer func(ctx context.Context, a address) (connection, error)

var dialers = []dialer{dialRPC, dialWebSocket, dialMCP}

// errorKind returns the kind of a daemon's refusal, or "" for any other error.
func errorKind(err error) string {
	if e, ok := errors.AsType[*mcp.Error](err); ok {
		return e.Kind
	}
	return ""
}

func asMCPError(e testkit.Value) error {
	return &mcp.Error{Kind: e.Text("data.kind"), Message: e.String()}
}

func dialRPC(ctx context.Context, a address) (connection, error) {
	client, err := mcp.NewClient(a.url, a.token)
	return connection{close: client.Close, call: func(method string, params json.RawMessage) (result testkit.Value, err error) {
		err = client.Call(ctx, method, params, &result.Raw)
		return result, err
	}}, err
}

// openWebSocket opens /ws with a query. It is closed when ctx ends, if not before.
func (a address) openWebSocket(ctx context.Context, query string) (ws *websocket.Conn, hangUp func(), err error) {
	ws, response, err := websocket.DefaultDialer.DialContext(ctx, "ws"+strings.TrimPrefix(a.url, "http")+"/ws?"+query, http.Header{"Authorization": {"Bearer " + a.token}})
	if err != nil {
		return nil, nil, err
	}
	response.Body.Close()
	stop := context.AfterFunc(ctx, func() { ws.Close() })
	return ws, func() { stop(); ws.Close() }, nil
}

// followEvents passes on the events after since, until the connection ends or take returns false.
func (a address) followEvents(ctx context.Context, since int64, take func(mcp.Event) (more bool)) error {
	ws, hangUp, err := a.openWebSocket(ctx, fmt.Sprint("since=", since))
	if err != nil {
		return err
	}
	defer hangUp()
	for {
		var message struct{ Params mcp.Event }
		if err := ws.ReadJSON(&message); err != nil || !take(message.Params) {
			return err
		}
	}
}

func dialWebSocket(ctx context.Context, a address) (connection, error) {
	ws, hangUp, err := a.openWebSocket(ctx, "types=none")
	if err != nil {
		return connection{}, err
	}
	w := connection{close: hangUp, call: func(method string, params json.RawMessage) (testkit.Value, error) {
		var answer struct{ Result, Error json.RawMessage }
		err := ws.WriteMessage(websocket.TextMessage, []byte(testkit.Request(1, method, params)))
		for err == nil && answer.Result == nil && answer.Error == nil { // a notification has neither
			err = ws.ReadJSON(&answer)
		}
		if answer.Error != nil {
			err = asMCPError(testkit.Parse([]byte(answer.Error)))
		}
		return testkit.Value{Raw: answer.Result}, err
	}}
	if _, err = w.call("initialize", json.RawMessage(testkit.InitializeParams)); err != nil {
		hangUp()
	}
	return w, err
}

// bearer adds the token to each request.
type bearer struct {
	http.Transport
	token string
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(request)
}

func dialMCP(ctx context.Context, a address) (connection, error) {
	client := &http.Client{Transport: &bearer{token: a.token}}
	transport := &sdk.StreamableClientTransport{Endpoint: a.url + "/mcp", HTTPClient: client, MaxRetries: -1}
	// The last revision with sessions, which give the daemon more to keep.
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	return connection{
		close: func() { session.Close(); client.Transport.(*bearer).CloseIdleConnections() },
		call: func(method string, params json.RawMessage) (testkit.Value, error) {
			result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: method, Arguments: params})
			if err != nil {
				return testkit.Value{}, err
			} else if result.IsError {
				return testkit.Value{}, asMCPError(testkit.Value{Raw: testkit.JSON("%s", result.Meta["claude-flow/error"])})
			}
			return testkit.Value{Raw: testkit.JSON("%s", result.StructuredContent)}, nil
		},
	}, err
}
