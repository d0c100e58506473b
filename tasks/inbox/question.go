package inbox

import "github.com/claudeflow/claude-flow/tasks"

// AgentQuestion is what a person is shown of a question.
type AgentQuestion struct {
	// Name is the task's label.
	Name string `json:"name"`
	tasks.Question
}
