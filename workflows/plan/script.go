package plan

import (
	"encoding/json"
	"fmt"

	"github.com/claudeflow/claude-flow/tasks"
)

// Script is what is left to decide about a step once its dependencies are done.
type Script struct {
	Sources   map[string]Source `json:"sources,omitempty"`
	Template  *Template         `json:"template,omitempty"`
	Condition *Condition        `json:"condition,omitempty"`
	// ForEach names its list, or List is that. Expanded says that the tasks for its items exist.
	ForEach  string          `json:"forEach,omitempty"`
	List     json.RawMessage `json:"list,omitempty"`
	Expanded bool            `json:"expanded,omitempty"`
	// Item is set for one of those tasks.
	Item json.RawMessage `json:"item,omitempty"`
}

func (s Script) FansOut() bool { return s.ForEach != "" || s.List != nil }

func StepError(format string, args ...any) error {
	return &tasks.Error{Kind: tasks.KindDependency, Message: fmt.Sprintf(format, args...)}
}
