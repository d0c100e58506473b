// Package plan reads and checks workflow files. It never touches the store.
//
// New checks a definition as a whole and returns a Plan. Each step of the plan has a Script: its condition, forEach list
// and references, which package runs evaluates. Cron gives a schedule's times.
package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/tasks"
)

// MaxSteps bounds a run, counting each item of a forEach as a step.
const MaxSteps = 10_000

// definition is a workflow as it is written.
type definition struct {
	Schema      string           `json:"$schema,omitempty" jsonschema:"For editors"`
	Name        string           `json:"name" min:"1" max:"200" jsonschema:"What its runs are called"`
	Description string           `json:"description,omitempty" jsonschema:"What it is for"`
	Variables   map[string]any   `json:"variables,omitempty" jsonschema:"Names and their defaults. Parameters may override only these"`
	Agents      []agent          `json:"agents,omitempty" max:"1000" jsonschema:"Agents that serve only this run, and end with it"`
	Conditions  []namedCondition `json:"conditions,omitempty" max:"1000" jsonschema:"Conditions that steps can use by id"`
	Settings    settings         `json:"settings,omitzero" jsonschema:"Limits and policies for the whole run"`
	Steps       []step           `json:"tasks" min:"1" max:"10000" jsonschema:"The steps"`

	Dependencies map[string][]string `json:"dependencies,omitempty" jsonschema:"More depends, by step"`
	Execution    execution           `json:"execution,omitzero" jsonschema:"Another spelling of some settings"`
	Parallel     *bool               `json:"parallel,omitempty" jsonschema:"false is the mode sequential"`
}

type settings struct {
	MaxConcurrency int             `json:"maxConcurrency,omitempty" min:"1" jsonschema:"How many steps may run at once"`
	Timeout        schema.Duration `json:"timeout,omitempty" jsonschema:"The limit for the whole run, such as 30m"`
	RetryPolicy    string          `json:"retryPolicy,omitempty" enum:"none,immediate,exponential" jsonschema:"Whether and when a failed attempt is followed by another"`
	FailurePolicy  string          `json:"failurePolicy,omitempty" enum:"fail-fast,continue,ignore" jsonschema:"What a failed step does to the others"`
	Budget         tasks.Budget    `json:"budget,omitzero" jsonschema:"The most that the run may spend"`
}

type execution struct {
	Mode           string          `json:"mode,omitempty" jsonschema:"sequential makes each step depend on the one before"`
	MaxConcurrency int             `json:"maxConcurrency,omitempty" min:"1"`
	Timeout        schema.Duration `json:"timeout,omitempty"`
	Parallelism    struct {
		Max int `json:"max,omitempty" min:"1"`
	} `json:"parallelism,omitzero"`
}

type namedCondition struct {
	ID          string `json:"id" min:"1" max:"100"`
	Expression  string `json:"expression" min:"1" max:"10000"`
	Description string `json:"description,omitempty"`
}

type agent struct {
	ID   string `json:"id" min:"1" max:"100" jsonschema:"What steps call it in assignTo"`
	Type string `json:"type,omitempty" max:"100" jsonschema:"Its role, such as implementer or researcher"`
	Name string `json:"name,omitempty" max:"200"`
	agents.Options
	AssignedTasks []string       `json:"assignedTasks,omitempty" jsonschema:"Steps that are assigned to it"`
	Config        agents.Options `json:"config,omitzero" jsonschema:"Another place for its options"`
}

type step struct {
	ID          string   `json:"id" min:"1" max:"100" jsonschema:"What other steps call it"`
	Type        string   `json:"type,omitempty" max:"100" jsonschema:"A word for the kind of work"`
	Description string   `json:"description,omitempty" jsonschema:"The agent's prompt"`
	Depends     []string `json:"depends,omitempty" jsonschema:"Steps that must be done first"`
	AssignTo    string   `json:"assignTo,omitempty" jsonschema:"One of the workflow's agents, or of the project's"`
	Retries     *int     `json:"retries,omitempty" min:"0" max:"99" jsonschema:"How many more attempts it gets after a failure"`
	Condition   string   `json:"condition,omitempty" min:"1" max:"10000" jsonschema:"It is skipped unless this is true, such as review.data.approved"`
	ForEach     any      `json:"forEach,omitempty" jsonschema:"A list, or the name of one such as scan.data.files. It runs once for each item"`
	Output      []string `json:"output,omitempty" max:"100" jsonschema:"Fields that its data must have"`
	tasks.Options

	Dependencies []string `json:"dependencies,omitempty" jsonschema:"Another spelling of depends"`
	AgentID      string   `json:"agentId,omitempty" jsonschema:"Another spelling of assignTo"`

	path string // in the file
}

var definitionSchema = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[definition]()) })

// Schema returns the JSON Schema of a workflow file, for editors.
func Schema() *schema.Schema {
	s := schema.Must(schema.Input[definition]())
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "claude-flow workflow"
	allowMillis(s)
	priority := s.Properties["tasks"].Items.Properties["priority"]
	priority.Type, priority.Types, priority.Pattern = "", []string{"integer", "string"}, "^("+strings.Join(slices.Sorted(maps.Keys(priorities)), "|")+")$"
	return s
}

// allowMillis lets durations be milliseconds too. A tool's schema cannot say that, as some clients reject a list of types.
func allowMillis(s *schema.Schema) {
	if schema.IsDuration(s) {
		s.Type, s.Types, s.Comment = "", []string{"string", "number"}, ""
	}
	if s.Items != nil {
		allowMillis(s.Items)
	}
	for _, property := range s.Properties {
		allowMillis(property)
	}
}

// parse reads as much of a document as fits the schema, so that later checks can still report their problems.
func (p *planner) parse(document any) *definition {
	tree, _ := schema.Coerce(definitionSchema(), document).(map[string]any)
	p.normalize(tree)
	report := schema.Check(definitionSchema(), tree)
	for i, problem := range report.Problems {
		p.problem(report.Paths[i], "%s", problem)
	}
	p.checkUnknownKeys(report)
	p.checkUnits(tree)
	for i, a := range objects(tree["agents"]) {
		config, _ := a["config"].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(config)) {
			if at := fmt.Sprintf("agents[%d].config.%s", i, key); a[key] == nil {
				a[key] = config[key]
			} else if !reflect.DeepEqual(a[key], config[key]) {
				p.warn(at, "%s has no effect, since the agent has another %s outside config", at, key)
			}
		}
	}
	var d definition
	if err := schema.Convert(tree, &d); err != nil && len(report.Problems) == 0 {
		p.problem("", "%v", err)
	}
	return &d
}

// checkUnits warns of each timeout that seems to lack its unit.
func (p *planner) checkUnits(tree map[string]any) {
	check := func(path string, object map[string]any, shortestLikely time.Duration) {
		if warning := schema.MissingUnit(path+".timeout", object["timeout"], shortestLikely); warning != "" {
			p.warn(path+".timeout", "%s", warning)
		}
	}
	for _, section := range []string{"settings", "execution"} {
		object, _ := tree[section].(map[string]any)
		check(section, object, 30*time.Second)
	}
	for i, s := range objects(tree["tasks"]) {
		shortestLikely := 30 * time.Second
		if s["command"] != nil {
			shortestLikely = 5 * time.Second
		}
		check(fmt.Sprintf("tasks[%d]", i), s, shortestLikely)
	}
}
