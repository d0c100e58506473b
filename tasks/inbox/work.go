package inbox

import "github.com/claudeflow/claude-flow/tasks"

// HeldWork is what a person is shown of work that is held, and all that a yes covers.
type HeldWork struct {
	// Name is the task's label.
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// MergesInto is the branch that the work lands on after a yes, if it does.
	MergesInto string         `json:"mergesInto,omitempty"`
	Evidence   tasks.Evidence `json:"evidence"`
	// AgentSays is the agent's last answer, which has its reason if it gave one.
	AgentSays string `json:"agentSays,omitempty"`
}
