package logs

import (
	"slices"
	"sync"
	"time"
)

const (
	pieceSize = 256 << 10
	// minDelay is how long output is buffered, so that it is sent in fewer pieces.
	minDelay = 200 * time.Millisecond
)

// Relay sends a log elsewhere in pieces, and never blocks the writer. If sending falls behind, it buffers only
// the head and the tail, as the log itself does. It is safe for concurrent use.
type Relay struct {
	send    func(Piece) error
	wake    chan struct{}
	closing chan struct{}
	done    chan error

	mu      sync.Mutex // guards the fields below
	offset  int64
	pending []Piece
}

// NewRelay returns a Relay for a log that starts at offset. It stops at the first error from send.
func NewRelay(offset int64, send func(Piece) error) *Relay {
	r := &Relay{send: send, offset: offset, wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan error, 1)}
	go func() { r.done <- r.run() }()
	return r
}

func (r *Relay) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for rest := p; len(rest) > 0; {
		if n := len(r.pending); n == 0 || len(r.pending[n-1].Data) == pieceSize {
			r.pending = slices.DeleteFunc(r.pending, func(p Piece) bool { return p.Start >= headSize && p.end() <= r.offset-tailSize })
			r.pending = append(r.pending, Piece{Start: r.offset})
		}
		last := &r.pending[len(r.pending)-1]
		n := min(len(rest), pieceSize-len(last.Data))
		last.Data = append(last.Data, rest[:n]...)
		rest, r.offset = rest[n:], r.offset+int64(n)
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (r *Relay) run() error {
	for pause, last := minDelay, false; !last; {
		select {
		case <-r.wake:
		case <-r.closing:
		}
		select {
		case <-time.After(pause):
		case <-r.closing:
			last = true
		}
		r.mu.Lock()
		pieces := r.pending
		r.pending = nil
		r.mu.Unlock()
		began := time.Now()
		for _, p := range pieces {
			if err := r.send(p); err != nil {
				return err
			}
		}
		pause = min(max(minDelay, 4*time.Since(began)), 25*minDelay) // so that heavy output leaves the store mostly free
	}
	return nil
}

// Close sends the rest, and returns why the log is incomplete, if it is.
func (r *Relay) Close() error {
	close(r.closing)
	return <-r.done
}
