package taskdb

import (
	"slices"

	"github.com/claudeflow/claude-flow/tasks"
)

// Dialogue is what the daemon keeps about a task's messages and questions.
type Dialogue struct {
	// Heard is how many of the task's messages its agent has been given.
	Heard int `json:"heard,omitempty"`
	// Asked and GaveUp are what the agent of the running attempt has said. They take effect when that ends.
	Asked  *tasks.Question `json:"asked,omitempty"`
	GaveUp string          `json:"gaveUp,omitempty"`
	// ApprovalID is the entry of the task's question in the inbox. A child's question has none.
	ApprovalID string `json:"approvalId,omitempty"`
	// ForChild is the child whose question the task has left unanswered, and so passes on.
	ForChild string `json:"forChild,omitempty"`
	// Recap is the end of the agent's transcript, for one that cannot resume its conversation.
	Recap string `json:"recap,omitempty"`
}

// Ending reports whether the running attempt's agent has asked a question or given up.
func (d Dialogue) Ending() bool { return d.Asked != nil || d.GaveUp != "" }

// HasUnread reports whether the agent has yet to be given a message or an answer.
func (r *Row) HasUnread() bool {
	return slices.ContainsFunc(r.Messages[min(r.Dialogue.Heard, len(r.Messages)):], func(m tasks.Message) bool {
		return m.Kind == tasks.Told || m.Kind == tasks.Answered
	})
}

// WaitsFor returns what the task itself needs of a person, or nil.
func (r *Row) WaitsFor() *tasks.Held {
	if r.Question == nil {
		return r.Held
	}
	return &tasks.Held{TaskID: r.ID, ApprovalID: r.Dialogue.ApprovalID, Reason: "its agent asks: " + r.Question.Text, Question: r.Question}
}
