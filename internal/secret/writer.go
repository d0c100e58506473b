package secret

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// Writer masks secrets in a stream, even one that arrives in pieces. It is safe for concurrent use.
type Writer struct {
	out     io.Writer
	secrets []string

	mu   sync.Mutex // guards held
	held string     // an end of the stream that could be the beginning of a secret
}

// NewWriter returns a Writer. Call Flush at the end of the stream.
func NewWriter(out io.Writer, secrets []string) *Writer {
	return &Writer{out: out, secrets: slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < shortest })}
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Mask(w.held+string(p), w.secrets)
	safe := len(s)
	for _, secret := range w.secrets {
		for start := max(0, len(s)-len(secret)+1); start < safe; start++ {
			if strings.HasPrefix(secret, s[start:]) {
				safe = start
			}
		}
	}
	w.held = s[safe:]
	_, err := io.WriteString(w.out, s[:safe])
	return len(p), err
}

// Flush writes what was held back.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := io.WriteString(w.out, w.held)
	w.held = ""
	return err
}

// In returns the values of the variables that look secret.
func In(environ []string) (secrets []string) {
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); Name(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
