package tasks

import (
	"strings"
	"time"
)

// Question is what an agent needs to know before it can go on.
type Question struct {
	Text string `json:"text"`
	// Options are the answers that it suggests. Any other may be given.
	Options []string `json:"options,omitempty"`
}

// String returns the question, followed by its options in parentheses.
func (q Question) String() string {
	if len(q.Options) == 0 {
		return q.Text
	}
	return q.Text + " (" + strings.Join(q.Options, " / ") + ")"
}

// MessageKind says what a Message is.
type MessageKind string

// The kinds of message.
const (
	Told     MessageKind = "message"  // from tasks/tell
	Asked    MessageKind = "question" // the task's agent asked it
	Answered MessageKind = "answer"   // to the question before it
	// ChildAsked passes a child task's question to its parent.
	ChildAsked MessageKind = "childQuestion"
)

// Message is one thing that was said to a task's agent, or that it asked.
type Message struct {
	Kind MessageKind `json:"kind"`
	Text string      `json:"text"`
	// By is the caller or the task that said it.
	By string    `json:"by"`
	At time.Time `json:"at"`
}
