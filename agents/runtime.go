package agents

import (
	"context"
	"encoding/json"
	"errors"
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
	// Env is the environment for any process that the runtime starts. Processes that have it are killed when the attempt ends.
	Env []string
	// URL and Token reach the daemon's tools, at URL + "/mcp", for as long as the attempt runs.
	URL, Token string
	// Log receives the transcript that tasks/logs shows. It is safe for concurrent use.
	Log io.Writer

	// Conversation is the last Progress.Conversation of an earlier attempt on this runtime. The runtime may resume it;
	// Prompt is complete either way.
	Conversation string
	// MaxUSD is what the attempt may spend, or 0 for no limit. A runtime that can enforce it fails with tasks.KindBudget at the limit.
	MaxUSD float64
	// Ask is nil unless a person must allow each of the agent's actions. It waits for their answer, and returns an error for a no.
	// If Ask is set, a runtime that cannot ask must fail.
	Ask func(ctx context.Context, tool string, input json.RawMessage) error
	// Question is for a runtime whose agent has its own tool for asking the user. It records the question, and returns at once.
	// The agent should then end its turn: the answer comes in a later Prompt. It is nil if the agent may not ask.
	Question func(ctx context.Context, question tasks.Question) error
	// Listen, unless it is nil, is for a runtime that can give its agent a message in mid-run. Call it as Run begins.
	// deliver is then called with one message at a time, and returns nil once the model is sure to get that before Run returns.
	// After an error, Run is called again with the message in its Prompt. A runtime that does not listen is interrupted for that.
	Listen func(deliver func(ctx context.Context, text string) error)
	// Report tells the daemon how the attempt is going. Like writing to Log, it shows that the attempt has not stalled.
	// It is safe for concurrent use.
	Report func(Progress)
}

// Progress is what a Runtime knows while it runs. Zero fields keep their earlier values.
type Progress struct {
	// Conversation is the runtime's own id for resuming this conversation. It is stored at once, so it survives a crash.
	Conversation string
	// Usage is the total of this call of Run so far. Reaching the budget stops the attempt, so report the final total only in the Result.
	Usage tasks.Usage
}

// LimitError says that the provider takes no more requests for now. The runtime is paused, and the attempt does not count.
type LimitError struct {
	Message string
	Cause   LimitCause
	// Until is when the limit resets, if the provider said.
	Until time.Time
}

func (e *LimitError) Error() string { return e.Message }

// LimitCause says why a provider takes no requests.
type LimitCause string

// The causes of a LimitError.
const (
	UsageLimit LimitCause = ""
	Outage     LimitCause = "outage"   // it is overloaded, failing or out of reach
	NoCredit   LimitCause = "noCredit" // the account's balance is empty
)

// ErrConversationTooLong is wrapped in the error of a Run whose model can no longer read the conversation.
// Run is then called with no Conversation, and with a summary of that one in the Prompt.
var ErrConversationTooLong = errors.New("the conversation is too long for the model")

// Result is what an agent answered. The daemon's checks decide whether the task is done.
type Result struct {
	Text       string
	StatusCode int
	Usage      tasks.Usage
	// Metered says that Usage counts every request that the provider answered, so that a run with no tokens has cost nothing.
	Metered bool
	// Model is the one that answered, if the runtime knows. The task's commit names it.
	Model string
}
