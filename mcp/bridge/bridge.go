// Package bridge connects a client on stdio to the daemon.
//
// It forwards lines unchanged, and tracks only what it needs to survive a restart of the daemon:
// which requests are unanswered, and which ones set up the session. It replays the set-up requests
// on the next connection, and never repeats any other. Start at the loop in Run; session holds that state.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// While the client has subscriptions, the bridge polls for a new daemon, with exponential backoff.
const (
	minBackoff = 50 * time.Millisecond
	maxBackoff = 2 * time.Second
)

// Dial connects to the daemon. With start, it starts one if none runs.
type Dial func(ctx context.Context, start bool) (*websocket.Conn, error)

// bridge is used only by the goroutine of Run.
type bridge struct {
	dial    Dial
	out     io.Writer
	daemon  *connection
	session session
	redial  <-chan time.Time
	backoff time.Duration
	failure error // why a request could not be delivered
}

// Run serves in and out until in ends and every request has been answered, or ctx ends.
// It returns an error if some request never reached a daemon or lost it.
func Run(ctx context.Context, in io.Reader, out io.Writer, dial Dial) error {
	b := &bridge{dial: dial, out: out, session: newSession()}
	defer func() { b.daemon.close() }()
	lines := make(chan []byte)
	go readLines(ctx, in, lines)
	for lines != nil || b.daemon != nil {
		input := lines
		outbox, next := b.daemon.nextWrite()
		if outbox != nil {
			input = nil // backpressure: read no more until the daemon has taken the queue
		}
		var err error
		select {
		case line, open := <-input:
			if open {
				err = b.forward(ctx, line)
			} else {
				lines = nil
				b.daemon.endInput()
			}
		case outbox <- next:
			b.daemon.queue = b.daemon.queue[1:]
		case frame, open := <-b.daemon.inbox():
			if open {
				err = b.deliver(frame)
			} else {
				err = b.handleDisconnect()
			}
		case <-b.redial:
			b.backoff = min(2*b.backoff, maxBackoff)
			b.redial = time.After(b.backoff)
			_ = b.connect(ctx, false) // there is no daemon yet
		case <-ctx.Done():
			return nil
		}
		if err != nil {
			return err
		}
	}
	return b.failure
}

// readLines sends each line that is not blank. It truncates a line to one byte over the size limit, so that it is still rejected.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) {
	defer close(lines)
	reader := bufio.NewReaderSize(in, 64<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		line = append(line, part[:min(len(part), jsonrpc.MaxSize+1-len(line))]...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(bytes.TrimSpace(line)) > 0 {
			select {
			case lines <- line:
				runtime.Gosched() // forward the line on this thread before blocking in the next read, which saves waking another
			case <-ctx.Done():
				return
			}
		}
		line = nil
		if err != nil {
			return
		}
	}
}

func (b *bridge) connect(ctx context.Context, start bool) error {
	ws, err := b.dial(ctx, start)
	if err != nil {
		return err
	}
	b.redial = nil
	b.daemon = newConnection(ws)
	b.daemon.queue = b.session.replay()
	return nil
}

func (b *bridge) forward(ctx context.Context, line []byte) error {
	messages, batch := jsonrpc.Split(line)
	if b.daemon == nil {
		var replies []*jsonrpc.Message
		var err error
		if slices.ContainsFunc(messages, needsDaemon) {
			err = b.connect(ctx, true)
		}
		if b.daemon == nil {
			b.failure = cmp.Or(err, b.failure)
			for _, m := range messages {
				b.session.cancel(m)
				if m.IsRequest() {
					replies = append(replies, m.Reply(nil, cmp.Or(m.Invalid, unreachable(err))))
				}
			}
			return b.print(jsonrpc.Join(replies, batch))
		}
	}
	for _, m := range messages {
		b.session.sent(m)
	}
	b.daemon.queue = append(b.daemon.queue, line)
	return nil
}

func needsDaemon(m *jsonrpc.Message) bool {
	return m.Invalid == nil && m.Method != "" && !strings.HasPrefix(m.Method, "notifications/")
}

func unreachable(err error) error {
	if _, known := errors.AsType[*fault.Error](err); known {
		return err
	}
	return fault.New(fault.Unavailable, "%v", err)
}

func (b *bridge) deliver(frame []byte) error {
	toClient, toDaemon := b.session.received(frame)
	if toDaemon != nil {
		b.daemon.queue = append(b.daemon.queue, toDaemon)
	}
	return b.print(toClient)
}

// handleDisconnect fails the requests that a lost daemon did not answer.
func (b *bridge) handleDisconnect() error {
	b.daemon.close()
	b.daemon = nil
	if b.session.hasSubscriptions() {
		b.backoff, b.redial = minBackoff, time.After(minBackoff)
	}
	for _, m := range b.session.abandon() {
		b.failure = fault.New(fault.Unavailable, "the connection to the daemon was lost, so the outcome of a call is unknown; look before you repeat it")
		if err := b.print(m.Reply(nil, b.failure).Encode()); err != nil {
			return err
		}
	}
	return nil
}

func (b *bridge) print(frame []byte) error {
	if len(frame) == 0 {
		return nil
	}
	_, err := b.out.Write(append(frame, '\n'))
	return err
}
