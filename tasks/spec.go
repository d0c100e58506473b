package tasks

import (
	"encoding/json"

	"github.com/claudeflow/claude-flow/internal/schema"
)

// Spec asks for a task. It is the input of tasks/create.
type Spec struct {
	Type           string   `json:"type" min:"1" max:"100" jsonschema:"The kind of work, such as research"`
	Description    string   `json:"description" min:"1" jsonschema:"What to do. It is the agent's prompt"`
	Dependencies   []string `json:"dependencies,omitempty" max:"10000" jsonschema:"Tasks to wait for. The agent gets their results"`
	IdempotencyKey string   `json:"idempotencyKey,omitempty" max:"200" jsonschema:"The same key returns the first task"`
	Tries          []string `json:"tries,omitempty" max:"8" jsonschema:"Runtimes that each try it. The best work is kept"`
	Options
}

// Options are what a task and a workflow's step have in common.
type Options struct {
	Name              string            `json:"name,omitempty" max:"200" jsonschema:"A short label"`
	Priority          int               `json:"priority,omitempty" min:"1" max:"10" jsonschema:"Higher runs first (default 5)"`
	AssignToAgent     string            `json:"assignToAgent,omitempty" jsonschema:"The only agent that may take it"`
	AssignToAgentType string            `json:"assignToAgentType,omitempty" max:"100" jsonschema:"Its agent's type"`
	Capabilities      []string          `json:"capabilities,omitempty" max:"20" jsonschema:"What its agent must be able to do"`
	Runtime           string            `json:"runtime,omitempty" jsonschema:"Its agent's runtime, such as claude"`
	Model             string            `json:"model,omitempty" max:"200" jsonschema:"In place of the agent's model"`
	Input             json.RawMessage   `json:"input,omitempty" jsonschema:"Data, which a command gets as JSON on stdin"`
	Timeout           Duration          `json:"timeout,omitempty" jsonschema:"The limit for each attempt and its checks (default 1h)"`
	Command           string            `json:"command,omitempty" min:"1" jsonschema:"A shell command to run, with no agent"`
	Env               map[string]string `json:"env,omitempty" jsonschema:"Variables for the work and its checks"`
	Verify            []string          `json:"verify,omitzero" max:"100" jsonschema:"Checks to run afterwards. If one fails, the agent retries"`
	Directory         string            `json:"directory,omitempty" jsonschema:"Where command and verify run, from the root"`
	MaxAttempts       int               `json:"maxAttempts,omitempty" min:"1" max:"100" jsonschema:"How many tries it gets (default 3, or 1 with command)"`
	OnInterrupt       string            `json:"onInterrupt,omitempty" enum:"retry,fail" jsonschema:"After a crash or stop (default retry; fail with approval)"`
	Approval          bool              `json:"approval,omitempty" jsonschema:"Wait for a person's yes"`
	AllowFailure      bool              `json:"allowFailure,omitempty" jsonschema:"Dependents run even if it fails"`
	Workspace         string            `json:"workspace,omitempty" enum:"shared,worktree" jsonschema:"Where it works (default: worktree for an agent in git)"`
	Base              string            `json:"base,omitempty" max:"200" jsonschema:"The branch to start from (default: the current one)"`
	Merge             *bool             `json:"merge,omitempty" jsonschema:"Land its work on base once the checks pass there too"`
	PR                *bool             `json:"pr,omitempty" jsonschema:"Land its work by a pull request"`
	AllowTestChanges  bool              `json:"allowTestChanges,omitempty" jsonschema:"It is meant to change or remove tests"`
	Review            string            `json:"review,omitempty" max:"100" jsonschema:"A runtime whose agent must approve the work"`
	Budget            Budget            `json:"budget,omitzero" jsonschema:"The most it may spend in all"`
}

// Duration is a time.Duration that is written in JSON as text, such as "90s". Convert to it: Duration(90 * time.Second).
type Duration = schema.Duration
