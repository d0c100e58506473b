// Package jsonrpc reads and writes JSON-RPC 2.0 messages, within limits.
//
// A frame is one message or a batch. Split never fails: what it cannot read becomes a Message that is Invalid,
// which is answered like any request, so one bad frame ends no connection. Reply and Join make the frame that goes back.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
)

// Limits on what comes in.
const (
	MaxSize  = 16 << 20
	MaxBatch = 100
	// maxValues keeps a message of tiny values from taking fifty times its size once it is decoded.
	maxValues = 1_000_000
)

// Message is a request, a notification or a response.
type Message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`

	// Invalid is why the message is none of the three. It must be answered with an error.
	Invalid error `json:"-"`
}

// Error is the error of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Detail is the data of our own errors.
type Detail struct {
	Kind             fault.Kind `json:"kind"`
	ValidationErrors []string   `json:"validation_errors,omitempty"`
	RetryAfterMs     int64      `json:"retryAfterMs,omitempty"`
	ApprovalID       string     `json:"approvalId,omitempty"`
}

// ErrorOf returns the wire form of err.
func ErrorOf(err error) *Error {
	e := fault.From(err)
	detail := Detail{Kind: e.Kind, ApprovalID: e.ApprovalID, ValidationErrors: e.Problems, RetryAfterMs: (e.RetryAfter + time.Millisecond - 1).Milliseconds()}
	return &Error{Code: e.Kind.Code(), Message: e.Message, Data: Raw(detail)}
}

// IsRequest reports whether m needs a response.
func (m *Message) IsRequest() bool { return m.Invalid != nil || m.Method != "" && m.ID != nil }

// Key is m's id in a form that is the same however the id was written.
func (m *Message) Key() string {
	var text string
	if json.Unmarshal(m.ID, &text) == nil {
		return `"` + text
	}
	return string(m.ID)
}

// Reply returns the response to m: its error if there is one, else its result.
func (m *Message) Reply(result json.RawMessage, err error) *Message {
	reply := &Message{ID: m.ID, Result: result}
	if reply.ID == nil {
		reply.ID = json.RawMessage("null")
	}
	if err != nil {
		reply.Result, reply.Error = nil, ErrorOf(err)
	}
	return reply
}

// Encode returns m on one line.
func (m *Message) Encode() []byte {
	// A result can be large and is already encoded, so it is copied rather than parsed again.
	isResult := m.Result != nil && m.ID != nil && m.Method == "" && m.Error == nil && m.Params == nil
	if isResult && bytes.IndexByte(m.Result, '\n') < 0 && bytes.IndexByte(m.Result, '\r') < 0 {
		if out := slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), m.ID, []byte(`,"result":`), m.Result, []byte("}\n")); utf8.Valid(out) {
			return out[:len(out)-1] // with room for the line break that HTTP adds
		}
	}
	out := *m
	out.Version = "2.0"
	return Raw(out)
}

// Raw encodes a value that is known to be encodable.
func Raw(value any) json.RawMessage {
	data, err := schema.Encode(value)
	if err != nil {
		panic(err)
	}
	return data
}

// Join returns what to send for the replies to one frame, or nil if there are none.
func Join(replies []*Message, batch bool) []byte {
	var parts [][]byte
	for _, reply := range replies {
		parts = append(parts, reply.Encode())
	}
	switch {
	case len(parts) == 0:
		return nil
	case !batch:
		return parts[0]
	}
	parts[0] = append([]byte("["), parts[0]...)
	parts[len(parts)-1] = append(parts[len(parts)-1], ']')
	return bytes.Join(parts, []byte(","))
}

// Read returns one frame from r, reading no further than it takes to know that the frame is too large.
func Read(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, MaxSize+1)) }

// Split returns the messages in a frame. A frame that cannot be read gives one that is Invalid.
func Split(frame []byte) (messages []*Message, batch bool) {
	refuse := func(kind fault.Kind, format string, args ...any) ([]*Message, bool) {
		return []*Message{{ID: leadingID(frame), Invalid: fault.New(kind, format, args...)}}, false
	}
	if len(frame) > MaxSize {
		return refuse(fault.InvalidRequest, "the message is larger than the limit of 16 MiB")
	}
	frame = bytes.TrimSpace(bytes.TrimPrefix(frame, []byte("\uFEFF")))
	if depth, values := schema.Measure(frame); depth > schema.MaxDepth {
		return refuse(fault.InvalidRequest, "the message nests deeper than the limit of %d", schema.MaxDepth)
	} else if values > maxValues {
		return refuse(fault.InvalidRequest, "the message holds %d values, and the limit is %d", values, maxValues)
	}
	var parts []json.RawMessage
	var err error
	batch = bytes.HasPrefix(frame, []byte("["))
	if batch {
		err = json.Unmarshal(frame, &parts)
	} else {
		messages = []*Message{{}}
		err = decode(frame, messages[0])
	}
	switch {
	case err != nil:
		return []*Message{{Invalid: fault.New(fault.Parse, "the message is not valid JSON: %v", err)}}, false
	case batch && (len(parts) == 0 || len(parts) > MaxBatch):
		return refuse(fault.InvalidRequest, "a batch holds from 1 message to the limit of %d, not %d", MaxBatch, len(parts))
	}
	for _, part := range parts {
		m := &Message{}
		_ = decode(part, m) // the batch as a whole was valid
		messages = append(messages, m)
	}
	return messages, batch
}

// decode fails for what is not JSON. JSON that is not a message leaves m Invalid.
func decode(data []byte, m *Message) error {
	err := json.Unmarshal(data, m)
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		return err
	}
	invalid := func(reason string) { m.Invalid = fault.New(fault.InvalidRequest, "%s", reason) }
	isResponse := m.Method == "" && (m.Result != nil || m.Error != nil)
	switch {
	case m.ID != nil && !validID(m.ID) && !isResponse:
		m.ID = nil
		invalid("id must be text or a number")
	case err != nil || m.Version != "2.0" || m.Method == "" && !isResponse:
		invalid(`a request looks like {"jsonrpc": "2.0", "id": 1, "method": "system/health", "params": {}}`)
	}
	return nil
}

func validID(id json.RawMessage) bool { return strings.IndexByte(`"-0123456789`, id[0]) >= 0 }

// leadingID finds the id of a frame that is past a limit, so that its sender is not left waiting.
func leadingID(frame []byte) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(frame))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
		if key == "id" && validID(value) {
			return value
		}
	}
}
