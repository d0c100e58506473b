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

// errACPGone says that the agent ended before it answered.
var errACPGone = errors.New("the agent has ended")

// acpConn makes one call at a time to an agent, and takes its output in the order that it was written.
// The SDK's connection can report an agent's exit in place of the answer that came just
// before it, and hangs up when a burst of updates outruns the log.
type acpConn struct {
	toAgent io.Writer // must keep concurrent writes apart
	stream  *acpStream
	serve   acpHandler

	calls   int64
	awaited atomic.Int64         // the id of the call that has no answer yet, or 0
	answers chan jsonrpc.Message // closed at the end of the output
}

// acpHandler answers a request of the agent's.
type acpHandler func(method string, params json.RawMessage) (any, *acp.RequestError)

func newACPConn(toAgent io.Writer, stream *acpStream, serve acpHandler) *acpConn {
	return &acpConn{toAgent: toAgent, stream: stream, serve: serve, answers: make(chan jsonrpc.Message, 1)}
}

// acpCall waits until the agent has answered or ended. Its refusal is an *acp.RequestError.
func acpCall[T any](c *acpConn, method string, params any) (result T, err error) {
	c.calls++
	c.awaited.Store(c.calls)
	c.send(&jsonrpc.Message{ID: jsonrpc.Raw(c.calls), Method: method, Params: jsonrpc.Raw(params)})
	switch answer, answered := <-c.answers; {
	case !answered:
		return result, errACPGone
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

// send has no error, since the end of the output tells of an agent that is gone.
func (c *acpConn) send(message *jsonrpc.Message) {
	_, _ = c.toAgent.Write(append(message.Encode(), '\n'))
}

// read takes the agent's output to its end. What is not a well-formed message goes to the log.
func (c *acpConn) read(output io.Reader) error {
	defer close(c.answers)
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
			var notice acp.SessionNotification
			_ = json.Unmarshal(message.Params, &notice) // one of an unknown kind is still a sign of life
			c.stream.take(notice)
		case message.IsRequest():
			go c.reply(message) // it may wait for a person
		case message.Method == "" && c.settle(message.ID):
			message.Invalid = malformed
			c.answers <- message
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read its output: %w", err)
	}
	return nil
}

// settle reports whether id is that of the call that waits, and does so once.
func (c *acpConn) settle(id json.RawMessage) bool {
	n, _ := strconv.ParseFloat(string(id), 64)
	return n >= 1 && n == math.Trunc(n) && c.awaited.CompareAndSwap(int64(n), 0)
}

func (c *acpConn) reply(request jsonrpc.Message) {
	reply := jsonrpc.Message{ID: request.ID}
	if result, err := c.serve(request.Method, request.Params); err != nil {
		reply.Error = (*jsonrpc.Error)(err)
	} else {
		reply.Result = jsonrpc.Raw(result)
	}
	c.send(&reply)
}
