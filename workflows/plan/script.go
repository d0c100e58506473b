package plan

import (
	"encoding/json"
	"fmt"

	"github.com/claudeflow/claude-flow/tasks"
)

// Script is the part of a step that is evaluated once its dependencies are done. It is stored as JSON.
type Script struct {
	Sources   map[string]Source `json:"sources,omitempty"`
	Template  *Template         `json:"template,omitempty"`
	Condition *Condition        `json:"condition,omitempty"`
	// ForEach names the step's list, or List holds the list itself. Expanded is set once the items' tasks exist.
	ForEach  string          `json:"forEach,omitempty"`
	List     json.RawMessage `json:"list,omitempty"`
	Expanded bool            `json:"expanded,omitempty"`
	// Item is set in the script of an item's task.
	Item json.RawMessage `json:"item,omitempty"`
}

// FansOut reports whether the step has forEach.
func (s Script) FansOut() bool { return s.ForEach != "" || s.List != nil }

// StepError returns an error that fails a step, rather than the transaction that releases it.
func StepError(format string, args ...any) error {
	return &tasks.Error{Kind: tasks.KindDependency, Message: fmt.Sprintf(format, args...)}
}
