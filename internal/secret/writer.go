package secret

import (
	"cmp"
	"io"
	"strings"
	"sync"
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
	out io.Writer

	mu     sync.Mutex // guards the fields below
	set    *Set
	stream stream
}

// Writer returns a Writer that masks the secrets of s. Call Flush at the end of the stream.
func (s *Set) Writer(out io.Writer) *Writer { return &Writer{out: out, set: s} }

// NewWriter is Set.Writer for some values.
func NewWriter(out io.Writer, secrets []string) *Writer { return NewSet(secrets).Writer(out) }

// Use makes w mask the secrets of another Set from now on.
func (w *Writer) Use(set *Set) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.set = set
}

func (w *Writer) Write(p []byte) (int, error) { return len(p), w.write(p, false) }

// Flush writes what was held back.
func (w *Writer) Flush() error { return w.write(nil, true) }

func (w *Writer) write(p []byte, final bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var parts []string
	w.stream.next(w.set, p, final, func(s string) { parts = append(parts, s) }, func(_, _ string) { parts = append(parts, Placeholder) })
	masked := strings.Join(parts, "")
	if masked == "" {
		return nil
	}
	_, err := io.WriteString(w.out, masked)
	return err
}

// Scan reads r to its end, and calls found for each whole secret with the number of its line.
func (s *Set) Scan(r io.Reader, found func(value, kind string, line int)) error {
	whole := *cmp.Or(s, shapesOnly)
	whole.wholeOnly = true
	var st stream
	line := 1
	count := func(text string) { line += strings.Count(text, "\n") }
	size := int64(32 << 10)
	if limited, ok := r.(*io.LimitedReader); ok { // most files are small
		size = min(size, limited.N+1)
	}
	for buffer := make([]byte, size); ; {
		n, err := r.Read(buffer)
		st.next(&whole, buffer[:n], err != nil, count, func(value, kind string) {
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
