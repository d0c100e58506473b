package acp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

var errAgentExited = errors.New("the agent has ended")

// connection makes one call at a time to an agent, and handles the agent's output in order.
// The SDK's connection is not used: it can report an agent's exit in place of the response
// just before the exit, and it disconnects when a burst of updates outruns the log.
type connection struct {
	toAgent io.Writer // must not interleave concurrent writes
	stream  *turnStream
	serve   requestHandler

	calls     int64
	pendingID atomic.Int64         // the id of the call that has no answer yet, or 0
	responses chan jsonrpc.Message // closed at the end of the output
}

type requestHandler func(method string, params json.RawMessage) (any, *acp.RequestError)

func newConn(toAgent io.Writer, stream *turnStream, serve requestHandler) *connection {
	return &connection{toAgent: toAgent, stream: stream, serve: serve, responses: make(chan jsonrpc.Message, 1)}
}

// call waits until the agent has responded or exited. An error response is returned as an *acp.RequestError.
func call[T any](c *connection, method string, params any) (result T, err error) {
	c.calls++
	c.pendingID.Store(c.calls)
	c.send(&jsonrpc.Message{ID: jsonrpc.Raw(c.calls), Method: method, Params: jsonrpc.Raw(params)})
	switch answer, answered := <-c.responses; {
	case !answered:
		return result, errAgentExited
	case answer.Invalid != nil:
		err = answer.Invalid
	case answer.Error != nil:
		return result, (*acp.RequestError)(answer.Error)
	case answer.Result != nil:
		err = json.Unmarshal(answer.Result, &result)
	}
	if err != nil {
		return result, fmt.Errorf("its answer to %s cannot be read: %w", method, err)
	}
	return result, nil
}

// send ignores write errors, since the end of the output shows that the agent has exited.
func (c *connection) send(message *jsonrpc.Message) {
	_, _ = c.toAgent.Write(append(message.Encode(), '\n'))
}

// read handles the agent's output until it ends. Lines that are not well-formed messages go to the log.
func (c *connection) read(output io.Reader) error {
	defer close(c.responses)
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, driver.MaxLine)
	for lines.Scan() {
		var message jsonrpc.Message
		malformed := json.Unmarshal(lines.Bytes(), &message)
		if malformed != nil || message.Version == "" {
			fmt.Fprintln(c.stream.log, lines.Text())
		}
		switch {
		case message.Version == "":
		case message.Method == acp.ClientMethodSessionUpdate:
			var notification acp.SessionNotification
			_ = json.Unmarshal(message.Params, &notification) // one of an unknown kind is still a sign of life
			c.stream.handleUpdate(notification)
		case message.IsRequest():
			go c.reply(message) // it may wait for a person
		case message.Method == "" && c.claimResponse(message.ID):
			message.Invalid = malformed
			c.responses <- message
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read its output: %w", err)
	}
	return nil
}

// claimResponse reports whether id is that of the pending call. It is true at most once for each call.
func (c *connection) claimResponse(id json.RawMessage) bool {
	n, _ := strconv.ParseFloat(string(id), 64)
	return n >= 1 && n == math.Trunc(n) && c.pendingID.CompareAndSwap(int64(n), 0)
}

func (c *connection) reply(request jsonrpc.Message) {
	reply := jsonrpc.Message{ID: request.ID}
	if result, err := c.serve(request.Method, request.Params); err != nil {
		reply.Error = (*jsonrpc.Error)(err)
	} else {
		reply.Result = jsonrpc.Raw(result)
	}
	c.send(&reply)
}
