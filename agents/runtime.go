package agents

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// External is the runtime of an agent whose tasks a client claims and does itself.
const External = "external"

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

	// Conversation is the last one that an earlier attempt on this runtime reported, to go on with if that can be done.
	// Prompt is complete either way.
	Conversation string
	// MaxUSD is what the attempt may spend, or 0 for no limit. A runtime that can keep to it fails with tasks.KindBudget there.
	MaxUSD float64
	// Ask is nil unless a person must allow each of the agent's actions. It waits for their answer, and returns an error for a no.
	// A runtime that cannot ask must then fail.
	Ask func(ctx context.Context, tool string, input json.RawMessage) error
	// Report tells the daemon how the attempt is going. Like writing to Log, it shows that the attempt has not stalled.
	// It is safe for concurrent use.
	Report func(Progress)
}

// Progress is what a Runtime knows while it runs. Fields that are zero leave what was reported before.
type Progress struct {
	// Conversation is the runtime's own text for finding this conversation again. It is stored at once, so it outlives a crash.
	Conversation string
	// Usage is that of this attempt so far. The attempt is stopped if that is all it may spend, so leave the final total to the Result.
	Usage tasks.Usage
}

// LimitError says that the provider takes no more requests for now. The runtime is paused, and the attempt does not count.
type LimitError struct {
	Message string
	// Until is when the limit resets, if the provider said.
	Until time.Time
}

func (e *LimitError) Error() string { return e.Message }

// Result is what an agent answered. Whether the task is done is for the daemon's checks to say.
type Result struct {
	Text       string
	StatusCode int
	Usage      tasks.Usage
}
