package text

import (
	"fmt"
	"sync"
)

// Buffer collects a stream of any length in bounded memory: it keeps the
// beginning and the end, and drops the middle. It is safe for concurrent use.
type Buffer struct {
	half int

	mu         sync.Mutex
	head, tail []byte
	written    int
}

// NewBuffer returns a Buffer that keeps limit bytes.
func NewBuffer(limit int) *Buffer { return &Buffer{half: limit / 2} }

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.written += len(p)
	room := min(b.half-len(b.head), len(p))
	b.head = append(b.head, p[:room]...)
	b.tail = append(b.tail, p[room:]...)
	if len(b.tail) > 2*b.half {
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-b.half:]...)
	}
	return len(p), nil
}

// String returns what was kept, with a mark in place of what was dropped.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	dropped := b.written - 2*b.half
	if dropped <= 0 {
		return string(b.head) + string(b.tail)
	}
	return fmt.Sprintf("%s\n… [%d bytes left out] …\n%s", b.head, dropped, b.tail[len(b.tail)-b.half:])
}

// Truncated reports whether anything was dropped.
func (b *Buffer) Truncated() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.written > 2*b.half
}
