// Package mcp has the [Client] with which a Go program calls a claude-flow daemon and follows its events.
//
// Each MCP tool is also a method, such as "tasks/create"; docs/tools.md lists them. The packages tasks,
// agents, memory and workflows have the records to send and to decode into. A daemon that
// runs inside your program gives you a Client itself: see the package orchestrator.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/claudeflow/claude-flow/internal/endpoint"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
)

// Client calls a daemon's methods. It is safe for concurrent use, and never repeats a call.
type Client struct {
	endpoint endpoint.Endpoint
	http     http.Client
}

// NewClient returns a client of the daemon at a URL such as "http://localhost:3000".
// token may be empty, and the URL may hold a user and password instead.
func NewClient(address, token string) (*Client, error) {
	e, err := endpoint.Parse(address, token)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	return &Client{endpoint: e, http: http.Client{Transport: transport}}, nil
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Error is a daemon's answer to a call that failed.
type Error struct {
	Code int
	// Kind is a word for the code, such as "invalid", "forbidden" or "not_found".
	Kind    string
	Message string
	// Problems lists all that is wrong with invalid params.
	Problems []string
	// RetryAfter is how long a rate-limited caller should wait.
	RetryAfter time.Duration
	// ApprovalID is the approval that the call waits for. Repeat the call once that is allowed.
	ApprovalID string
}

func (e *Error) Error() string { return e.Message }

// Call runs a method such as "tasks/create". params is encoded as JSON, and the
// result is decoded into result; either may be nil. The daemon's refusal is an *Error.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	encoded, err := schema.Encode(params)
	if err != nil {
		return fmt.Errorf("cannot encode the params of %s: %w", method, err)
	}
	message := jsonrpc.Message{ID: json.RawMessage("1"), Method: method}
	if string(encoded) != "null" {
		message.Params = encoded
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.Base+"/rpc", bytes.NewReader(message.Encode()))
	if err != nil {
		return err
	}
	request.Header = c.endpoint.Header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; to trust a certificate of your own on Linux, name it in SSL_CERT_FILE", errors.Unwrap(err))
	}
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("the call was given up, and may or may not have happened: %w", context.Canceled)
	}
	if err != nil {
		return fmt.Errorf("no answer from the daemon at %s: %w", c.endpoint.Base, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), jsonrpc.MaxSize)+bytes.MinRead))
	if _, err := body.ReadFrom(response.Body); err != nil {
		return fmt.Errorf("the answer from %s was cut off, and the call may have happened: %w", c.endpoint.Base, err)
	}
	var reply jsonrpc.Message
	if fastjson.Unmarshal(body.Bytes(), &reply) != nil || reply.Result == nil && reply.Error == nil {
		return fmt.Errorf("%s answered %q, and not as a claude-flow daemon does; check the port, and whether it needs https", c.endpoint.Base, response.Status)
	}
	if e := reply.Error; e != nil {
		var detail jsonrpc.Detail
		_ = json.Unmarshal(e.Data, &detail) // standard MCP has errors with other data
		return &Error{
			Code: e.Code, Kind: string(fault.OfCode(e.Code)), Message: e.Message,
			ApprovalID: detail.ApprovalID, Problems: detail.ValidationErrors, RetryAfter: time.Duration(detail.RetryAfterMs) * time.Millisecond,
		}
	}
	if result == nil {
		return nil
	}
	return fault.Wrap(fastjson.Unmarshal(reply.Result, result), "cannot decode the result of %s", method)
}

// Event is one change to one record.
type Event struct {
	// Seq rises with each event of a project.
	Seq  int64     `json:"seq"`
	Type string    `json:"type"`
	At   time.Time `json:"at"`
	// Subject is the record's id.
	Subject string          `json:"subject"`
	Data    json.RawMessage `json:"data"`
}

// Subscription is a stream of events.
type Subscription struct {
	ws   *websocket.Conn
	ctx  context.Context
	stop func() bool
}

// Subscribe returns the events that happen from now on, until ctx ends. types narrows them, with patterns such as "task:*".
func (c *Client) Subscribe(ctx context.Context, types ...string) (*Subscription, error) {
	ws, err := c.endpoint.Dial(ctx, url.Values{"types": {strings.Join(types, ",")}})
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return nil, &Error{Code: e.Kind.Code(), Kind: string(e.Kind), Message: e.Message}
	} else if err != nil {
		return nil, err
	}
	return &Subscription{ws: ws, ctx: ctx, stop: context.AfterFunc(ctx, func() { ws.Close() })}, nil
}

// Next waits for the next event. Only one goroutine may call it at a time, and its first error ends the subscription.
// The method events/list has what was missed after that.
func (s *Subscription) Next() (Event, error) {
	var message struct {
		Params Event `json:"params"`
	}
	if err := s.ws.ReadJSON(&message); err != nil {
		return Event{}, cmp.Or(s.ctx.Err(), fmt.Errorf("the daemon's events ended: %w", err))
	}
	return message.Params, nil
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.stop()
	s.ws.Close()
}
