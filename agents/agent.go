// Package agents has the records of the agents/* methods, and the [Runtime] interface through which agents work.
//
// An [Agent] is a profile: a role, a runtime and limits. No process runs for it except while it has a task.
// To run agents in a way of your own, implement Runtime and name it in orchestrator.Options.
// The daemon gives it a folder and a prompt, and then checks the work itself.
package agents

import (
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// Status is where an agent stands.
type Status string

// The statuses of an agent.
const (
	Idle       Status = "idle"
	Active     Status = "active"
	Paused     Status = "paused" // its runtime starts no attempts for now
	Terminated Status = "terminated"
)

// Spec asks for an agent. It is the input of agents/spawn.
type Spec struct {
	Type string `json:"type" min:"1" max:"100" jsonschema:"Any word. These have a role prompt: coordinator, researcher, implementer, analyst, custom"`
	Name string `json:"name" min:"1" max:"200" jsonschema:"A name, which stands for its id while unique"`
	Options
}

// Options are what a spawned agent and a workflow's agent have in common.
type Options struct {
	Capabilities       []string          `json:"capabilities,omitempty" max:"100" jsonschema:"What it can do. Tasks may ask for these"`
	SystemPrompt       string            `json:"systemPrompt,omitempty" max:"100000" jsonschema:"Instructions in place of its type's role prompt"`
	MaxConcurrentTasks int               `json:"maxConcurrentTasks,omitempty" min:"1" max:"1000" jsonschema:"How many tasks it works on at once (default 3)"`
	Priority           int               `json:"priority,omitempty" min:"1" max:"10" jsonschema:"Its share under the weighted strategy (default 5)"`
	Environment        map[string]string `json:"environment,omitempty" jsonschema:"Environment variables for its work"`
	WorkingDirectory   string            `json:"workingDirectory,omitempty" jsonschema:"Where it works (default: the project root)"`
	Runtime            string            `json:"runtime,omitempty" jsonschema:"claude, codex, gemini, opencode, one from the settings, or external for tasksClaim"`
	Model              string            `json:"model,omitempty" max:"200" jsonschema:"The model that its runtime should use"`
	Budget             tasks.Budget      `json:"budget,omitzero" jsonschema:"The most that all its tasks may spend"`
}

// Agent is a profile that tasks are given to.
type Agent struct {
	ID                 string       `json:"id" jsonschema:"Its id"`
	Name               string       `json:"name" jsonschema:"Its name"`
	Type               string       `json:"type" jsonschema:"Its role"`
	Capabilities       []string     `json:"capabilities" jsonschema:"What it can do"`
	SystemPrompt       string       `json:"systemPrompt" jsonschema:"Its instructions"`
	Runtime            string       `json:"runtime" jsonschema:"How it runs"`
	Model              string       `json:"model,omitempty" jsonschema:"Its model"`
	MaxConcurrentTasks int          `json:"maxConcurrentTasks" jsonschema:"Its limit of tasks at once"`
	Priority           int          `json:"priority" jsonschema:"Its weight"`
	WorkingDirectory   string       `json:"workingDirectory" jsonschema:"Where it works"`
	Status             Status       `json:"status" jsonschema:"idle, active, paused or terminated"`
	PausedUntil        time.Time    `json:"pausedUntil,omitzero" jsonschema:"When its runtime starts attempts again"`
	Budget             tasks.Budget `json:"budget,omitzero" jsonschema:"Its limit"`
	Usage              tasks.Usage  `json:"usage,omitzero" jsonschema:"Tokens and cost"`
	SessionID          string       `json:"sessionId" jsonschema:"The session on its memory entries"`
	RunID              string       `json:"runId,omitempty" jsonschema:"The workflow run that it belongs to and ends with"`
	CreatedAt          time.Time    `json:"createdAt" jsonschema:"When it was spawned"`
}
