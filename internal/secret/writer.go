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

	mu      sync.Mutex // guards pending
	pending string     // the end of the stream so far, if it could be the start of a secret
}

// NewWriter returns a Writer. Call Flush at the end of the stream.
func NewWriter(out io.Writer, secrets []string) *Writer {
	return &Writer{out: out, secrets: slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < minLength })}
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Mask(w.pending+string(p), w.secrets)
	safe := len(s)
	for _, secret := range w.secrets {
		for start := max(0, len(s)-len(secret)+1); start < safe; start++ {
			if strings.HasPrefix(secret, s[start:]) {
				safe = start
			}
		}
	}
	w.pending = s[safe:]
	_, err := io.WriteString(w.out, s[:safe])
	return len(p), err
}

// Flush writes what was held back.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := io.WriteString(w.out, w.pending)
	w.pending = ""
	return err
}

// FromEnv returns the values of the variables whose names look secret.
func FromEnv(environ []string) (secrets []string) {
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); IsSecretName(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
