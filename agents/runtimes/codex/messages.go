package codex

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
)

var errRunEnded = errors.New("the run has ended")

// inbox hands messages for the model to a session's goroutine.
type inbox struct {
	deliveries chan delivery
	closed     chan struct{}
	close      func()
}

type delivery struct {
	text   string
	result chan<- error
}

func newInbox() *inbox {
	closed := make(chan struct{})
	return &inbox{deliveries: make(chan delivery), closed: closed, close: sync.OnceFunc(func() { close(closed) })}
}

// deliver waits until a turn is running, and Codex has queued the message for that turn's next request.
func (i *inbox) deliver(ctx context.Context, text string) error {
	result := make(chan error, 1)
	select {
	case i.deliveries <- delivery{text, result}:
	case <-i.closed:
		return errRunEnded
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// steered is a message that Codex has queued.
type steered struct {
	id, text string
	// recorded says that it has left the queue, and is part of the thread.
	recorded bool
}

// tell adds a message to the running turn, and keeps it until the model has read it.
func (s *session) tell(ctx context.Context, text string) error {
	message := &steered{id: rand.Text(), text: text}
	s.unread = append(s.unread, message)
	err := s.steer(ctx, message.id, text)
	if err != nil {
		s.unread = slices.DeleteFunc(s.unread, func(m *steered) bool { return m == message })
	}
	return err
}

func (s *session) steer(ctx context.Context, id, text string) error {
	return s.call(ctx, "turn/steer", turnParams{ThreadID: s.thread, ExpectedTurnID: s.activeTurn, MessageID: id, Input: []userInput{textInput(text)}}, nil)
}

func (s *session) markRecorded(id string) {
	for _, message := range s.unread {
		message.recorded = message.recorded || message.id == id
	}
}

// modelAnswered notes that the model has read all that is part of the thread.
func (s *session) modelAnswered() {
	s.answered = true
	s.unread = slices.DeleteFunc(s.unread, func(m *steered) bool { return m.recorded })
}

// takeUnread returns the messages that came too late for the last request of a turn, as the input of another.
func (s *session) takeUnread() (input []userInput) {
	for _, message := range s.unread {
		input = append(input, textInput(message.text))
	}
	s.unread = nil
	return input
}

// saveUnread adds the queued messages to the thread of a run that is cut short, so that the model reads them when it is resumed.
func (s *session) saveUnread(ctx context.Context) {
	if s.activeTurn != "" && slices.ContainsFunc(s.unread, func(m *steered) bool { return !m.recorded }) {
		_ = s.call(ctx, "turn/interrupt", interruptParams{ThreadID: s.thread, TurnID: s.activeTurn}, nil) // it may have just ended
	}
	params := injectParams{ThreadID: s.thread}
	for _, message := range s.unread {
		if !message.recorded {
			params.Items = append(params.Items, historyItem{Type: "message", Role: "user", Content: []userInput{{Type: "input_text", Text: message.text}}})
		}
	}
	if params.Items == nil {
		return
	}
	if err := s.call(ctx, "thread/inject_items", params, nil); err != nil {
		fmt.Fprintf(s.job.Log, "! the agent has not read its last message: %v\n", err)
	}
}
