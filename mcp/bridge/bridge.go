// Package bridge joins a client on stdio to the daemon.
//
// It passes lines on as they are, and watches only for what it needs to outlive
// a daemon: which requests are unanswered, and which ones set up the session.
// Those it replays on the next connection. It never repeats any other.
// Start at the loop in Run; session has what is remembered.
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

// A client with subscriptions is waiting for news, so the bridge looks for a new daemon by itself, ever less often.
const (
	firstLook   = 50 * time.Millisecond
	slowestLook = 2 * time.Second
)

// Dial connects to the daemon. With start, it starts one if none runs.
type Dial func(ctx context.Context, start bool) (*websocket.Conn, error)

// bridge is used only by the goroutine of Run.
type bridge struct {
	dial    Dial
	out     io.Writer
	daemon  *connection
	session session
	look    <-chan time.Time
	pause   time.Duration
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
		input, outbox, next, frames := lines, b.daemon.outboxIfDue(), b.daemon.next(), b.daemon.inbox()
		if outbox != nil {
			input = nil // the daemon sets the pace
		}
		var err error
		select {
		case line, open := <-input:
			if open {
				err = b.forward(ctx, line)
			} else if lines = nil; b.daemon != nil {
				b.daemon.queue = append(b.daemon.queue, nil)
			}
		case outbox <- next:
			b.daemon.queue = b.daemon.queue[1:]
		case frame, open := <-frames:
			if open {
				err = b.deliver(frame)
			} else {
				err = b.lose()
			}
		case <-b.look:
			b.pause = min(2*b.pause, slowestLook)
			b.look = time.After(b.pause)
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

// readLines sends each line that is not blank. Of one that is too long it keeps just enough to show that.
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
				runtime.Gosched() // so that this thread passes it on before it blocks in the next read, and none has to be woken for that
			case <-ctx.Done():
				return
			}
		}
		if line = nil; err != nil {
			return
		}
	}
}

func (b *bridge) connect(ctx context.Context, start bool) error {
	ws, err := b.dial(ctx, start)
	if err != nil {
		return err
	}
	b.daemon, b.look = open(ws), nil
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

// lose answers for a daemon that has gone.
func (b *bridge) lose() error {
	b.daemon.close()
	b.daemon = nil
	if b.session.listening() {
		b.pause, b.look = firstLook, time.After(firstLook)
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
