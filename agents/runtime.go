package agents

import (
	"context"
	"io"

	"github.com/claudeflow/claude-flow/tasks"
)

// Runtime is a way of running agents, such as a vendor's CLI.
type Runtime interface {
	// Run makes one attempt at a task. It must return soon after ctx ends, and
	// may be called for several jobs at once. A *tasks.Error sets the kind of
	// failure; any other error counts as the runtime's. The Result is kept either way.
	Run(ctx context.Context, job Job) (Result, error)
}

// RuntimeFunc makes a Runtime of a function.
type RuntimeFunc func(ctx context.Context, job Job) (Result, error)

// Run calls f.
func (f RuntimeFunc) Run(ctx context.Context, job Job) (Result, error) { return f(ctx, job) }

// Job is one attempt, as a Runtime sees it.
type Job struct {
	TaskID  string
	Attempt int
	// SystemPrompt is the agent's role.
	SystemPrompt string
	// Prompt is the task, its input, its dependencies' results, and what went wrong last time.
	Prompt string
	// Model is empty for the runtime's default.
	Model string
	// Dir is where to work.
	Dir string
	// TempDir is private, and is removed after the attempt.
	TempDir string
	// Env is the environment for any process that the runtime starts. Those that have it are ended with the attempt.
	Env []string
	// URL and Token reach the daemon's tools, at URL + "/mcp", for as long as the attempt runs.
	URL, Token string
	// Log receives the transcript that tasks/logs shows. It is safe for concurrent use.
	Log io.Writer
}

// Result is what an agent answered. Whether the task is done is for the daemon's checks to say.
type Result struct {
	Text       string
	StatusCode int
	Usage      tasks.Usage
}
