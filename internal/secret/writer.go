package secret

import (
	"io"
	"strings"
	"sync"
	"sync/atomic"
)

// stream finds secrets in text that arrives in pieces.
type stream struct {
	// pending is the end of the text so far. Its first seen bytes have been passed on, and stay as the context of the rest.
	pending string
	seen    int
}

// next adds a piece, and passes on in order all that is now known to be plain text or a secret.
func (st *stream) next(set *Set, piece []byte, final bool, plain func(string), secret func(value, kind string)) {
	text := st.pending + string(piece)
	matches, done := set.find(text, st.seen, final)
	at := st.seen
	for _, m := range matches {
		if m.End > done && m.End-m.Start < maxShapeLength { // what is still open may make it longer
			done = min(done, m.Start)
			break
		}
		plain(text[at:m.Start])
		secret(text[m.Start:m.End], m.Kind)
		at = m.End
	}
	done = max(done, at)
	plain(text[at:done])
	st.seen = min(done, contextLength)
	st.pending = strings.Clone(text[done-st.seen:])
}

// Writer masks secrets in a stream, even one that arrives in pieces. It is safe for concurrent use.
type Writer struct {
	*sink
	stream stream
}

// sink is what a Writer shares with its forks.
type sink struct {
	set atomic.Pointer[Set]
	mu  sync.Mutex // guards out, and the stream of each Writer
	out io.Writer
}

// NewWriter returns a Writer. Call Flush at the end of the stream.
func NewWriter(out io.Writer, secrets []string) *Writer {
	w := &Writer{sink: &sink{out: out}}
	w.Use(NewSet(secrets))
	return w
}

// Use makes w and its forks mask the secrets of another Set.
func (w *Writer) Use(set *Set) { w.set.Store(set) }

// Fork returns a Writer for a second stream to the same place, so that neither can split a secret in the other.
func (w *Writer) Fork() *Writer { return &Writer{sink: w.sink} }

func (w *Writer) Write(p []byte) (int, error) { return len(p), w.write(p, false) }

// Flush writes what was held back.
func (w *Writer) Flush() error { return w.write(nil, true) }

func (w *Writer) write(p []byte, final bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var parts []string
	w.stream.next(w.set.Load(), p, final, func(s string) { parts = append(parts, s) }, func(_, _ string) { parts = append(parts, Placeholder) })
	masked := strings.Join(parts, "")
	if masked == "" {
		return nil
	}
	_, err := io.WriteString(w.out, masked)
	return err
}

// Scan reads r to its end, and calls found for each secret with the number of its line.
func (s *Set) Scan(r io.Reader, found func(value, kind string, line int)) error {
	var st stream
	line := 1
	count := func(text string) { line += strings.Count(text, "\n") }
	for buffer := make([]byte, 32<<10); ; {
		n, err := r.Read(buffer)
		st.next(s, buffer[:n], err != nil, count, func(value, kind string) {
			found(strings.Clone(value), kind, line)
			count(value)
		})
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
