package claude

import (
	"context"
	"errors"
)

var errNotDelivered = errors.New("the agent ended before it could take the message")

// mailbox hands messages to whichever session of a run is ready for them.
type mailbox struct {
	messages chan message
	closed   chan struct{}
}

// message is a text for the model. Claude Code has it in its queue once accepted is closed.
type message struct {
	text     string
	accepted chan struct{}
}

func newMailbox() *mailbox {
	return &mailbox{messages: make(chan message), closed: make(chan struct{})}
}

func (m *mailbox) close() { close(m.closed) }

// deliver returns nil once Claude Code has queued the text for the model's next request.
// From then on the run cannot succeed unless the model gets it.
func (m *mailbox) deliver(ctx context.Context, text string) error {
	sent := message{text: text, accepted: make(chan struct{})}
	select {
	case m.messages <- sent:
	case <-m.closed:
		return errNotDelivered
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-sent.accepted:
	case <-m.closed:
	case <-ctx.Done():
	}
	select {
	case <-sent.accepted: // which counts even if the run has ended since
		return nil
	default:
		return errNotDelivered
	}
}
