// Package workflows turns a file of steps into ordinary tasks, and follows them as a run.
//
// A definition is checked as a whole into a Plan. Each step then becomes a
// task at once, and waits on its dependencies like any other. A step that uses
// earlier results is filled in when it is released.
//
// Plan, Row and everything that takes a *store.Tx belong to the daemon, and are not part of the stable API.
package workflows

import (
	"sync"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/tasks"
)

// definition is a workflow as it is written.
type definition struct {
	Name        string         `json:"name" min:"1" max:"200"`
	Description string         `json:"description,omitempty"`
	Variables   map[string]any `json:"variables,omitempty"`
	Agents      []agent        `json:"agents,omitempty" max:"1000"`
	Settings    settings       `json:"settings,omitzero"`
	Steps       []step         `json:"tasks" min:"1" max:"10000"`
}

type settings struct {
	Budget tasks.Budget `json:"budget,omitzero"`
}

type agent struct {
	ID   string `json:"id" min:"1" max:"100"`
	Type string `json:"type,omitempty" max:"100"`
	Name string `json:"name,omitempty" max:"200"`
	agents.Options
}

type step struct {
	ID          string   `json:"id" min:"1" max:"100"`
	Type        string   `json:"type,omitempty" max:"100"`
	Description string   `json:"description,omitempty"`
	Depends     []string `json:"depends,omitempty"`
	// Dependencies is another spelling of Depends.
	Dependencies []string `json:"dependencies,omitempty"`
	AssignTo     string   `json:"assignTo,omitempty"`
	Retries      *int     `json:"retries,omitempty" min:"0" max:"99"`
	tasks.Options
}

var shape = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[definition]()) })

func parse(document any) (*definition, error) {
	if _, ok := document.(map[string]any); !ok { // said without quoting it, since it may be any file
		return nil, fault.New(fault.Invalid, "that is not a workflow; one has a name and a list of tasks")
	}
	document = schema.Loosen(shape(), document)
	if err := schema.Check(shape(), document).Err(); err != nil {
		return nil, err
	}
	var d definition
	return &d, schema.Convert(document, &d)
}
