package claude

import (
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// input writes lines to Claude Code's stdin, in order. Its methods do not block, and are safe for concurrent use.
type input struct {
	pipe *io.PipeWriter

	mu       sync.Mutex
	lastDone chan struct{} // closed when everything queued so far is written
}

// newInput also returns the stdin. Closing that discards what is not yet written.
func newInput() (*input, io.ReadCloser) {
	stdin, pipe := io.Pipe()
	in := &input{pipe: pipe, lastDone: make(chan struct{})}
	close(in.lastDone)
	return in, stdin
}

func (in *input) enqueue(step func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	previous, done := in.lastDone, make(chan struct{})
	in.lastDone = done
	go func() {
		<-previous
		step()
		close(done)
	}()
}

func (in *input) send(line inputLine) {
	in.enqueue(func() { _, _ = in.pipe.Write(append(jsonrpc.Raw(line), '\n')) }) // fails only once Claude Code has ended
}

func (in *input) close() { in.enqueue(func() { in.pipe.Close() }) }

// sendMessage sends a user's message, and returns its id.
func (in *input) sendMessage(text string, verbatim bool) (id string) {
	id = uuid.NewString()
	in.send(inputLine{Type: "user", UUID: id, Message: userMessage{Role: "user", Content: text}, Verbatim: verbatim})
	return id
}

// sendRequest sends a control request, and returns its id.
func (in *input) sendRequest(request controlRequest) (id string) {
	id = uuid.NewString()
	in.send(inputLine{Type: "control_request", RequestID: id, Request: request})
	return id
}

func (in *input) sendResponse(response controlResponse) {
	in.send(inputLine{Type: "control_response", Response: response})
}

// mayBeInterpreted reports whether Claude Code might take a prompt for a command, or expand a file that it mentions.
// Only such a prompt is sent verbatim, since the model then gets the list of skills only after its first tool call.
func mayBeInterpreted(prompt string) bool {
	first, _ := utf8.DecodeRuneInString(prompt)
	return !unicode.IsLetter(first) || strings.Contains(prompt, "@")
}

// inputLine is the union of the lines that Claude Code reads.
type inputLine struct {
	Type    string      `json:"type"`
	UUID    string      `json:"uuid,omitempty"`
	Message userMessage `json:"message,omitzero"`
	// Verbatim turns off slash commands and @ mentions for the message.
	Verbatim  bool            `json:"client_composed,omitempty"`
	RequestID string          `json:"request_id,omitempty"`
	Request   controlRequest  `json:"request,omitzero"`
	Response  controlResponse `json:"response,omitzero"`
}

type userMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type controlRequest struct {
	Subtype string `json:"subtype"`
	// SkipBehaviors keeps get_usage from reading a week of conversations.
	SkipBehaviors bool `json:"skip_behaviors,omitempty"`
	// CancelQueued keeps the messages that wait from starting a turn after an interrupt.
	CancelQueued bool `json:"cancel_queued,omitempty"`
}

type controlResponse struct {
	Subtype   string   `json:"subtype"`
	RequestID string   `json:"request_id"`
	Decision  decision `json:"response,omitzero"`
	Error     string   `json:"error,omitempty"`
}
