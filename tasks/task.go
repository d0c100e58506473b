// Package tasks has the records that the tasks/* methods take and return.
//
// Send a [Spec] to tasks/create, and decode the "task" of any result into a [Task].
// A task is pending until its dependencies are done, is queued until an agent is
// free, and then runs as one [Attempt] after another until its status has ended.
//
// Trust Status and Verified over Output: they say what the daemon itself saw,
// while Output.Text is what the agent said.
package tasks

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Status is where a task stands.
type Status string

// The statuses of a task.
const (
	Pending   Status = "pending" // on a dependency, a person, or the pause before another attempt
	Queued    Status = "queued"
	Assigned  Status = "assigned" // seen only in the event task:assigned, since the task starts in the same step
	Running   Status = "running"
	Completed Status = "completed" // the work ran and succeeded
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	Skipped   Status = "skipped" // a workflow's step whose condition was false
)

// Ended reports whether the task has reached a final status, which only a retry changes.
func (s Status) Ended() bool { return s == Completed || s == Failed || s == Cancelled || s == Skipped }

// Changes is what a task did in its worktree.
type Changes struct {
	// Branch is empty once the branch has been deleted, because the base has all of its work.
	Branch string `json:"branch,omitempty"`
	// Commit is the branch's last, or the commit that the merge queue made in place of the branch's.
	Commit string `json:"commit"`
	// From is the commit that Files are compared with.
	From string `json:"from"`
	// Files is empty if nothing was changed. It names the first 1000.
	Files  []string `json:"files"`
	Merged bool     `json:"merged"`
	// Landed says where merged work is. It is missing if only the merge was recorded, as when a merged branch is pruned.
	Landed *Landing `json:"landed,omitempty"`
	// LeftOut is what the latest attempt made that is not in Commit.
	LeftOut []LeftOut `json:"leftOut,omitempty"`
}

// LeftOut is a file, a folder or a commit that an attempt made, and that is not on the task's branch.
type LeftOut struct {
	// Name is a path from the top of the repository, with a slash at the end for a folder, or the name of a stash, a branch or a tag.
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// KeptAt is the folder or the git ref that has it now. It is empty if it was dropped.
	KeptAt string `json:"keptAt,omitempty"`
}

// Task is a piece of work and all that the daemon has seen of it.
type Task struct {
	ID            string          `json:"id" jsonschema:"Its id"`
	Name          string          `json:"name,omitempty" jsonschema:"Its label"`
	Title         string          `json:"title,omitempty" jsonschema:"Its name, or how its description begins"`
	Type          string          `json:"type" jsonschema:"The kind of work"`
	Description   string          `json:"description" jsonschema:"What to do"`
	Priority      int             `json:"priority" jsonschema:"1 to 10, higher first"`
	Dependencies  []string        `json:"dependencies" jsonschema:"The tasks it waits for"`
	AssignedAgent string          `json:"assignedAgent,omitempty" jsonschema:"Its agent's id"`
	Input         json.RawMessage `json:"input,omitempty" jsonschema:"Its input"`
	Command       string          `json:"command,omitempty" jsonschema:"Its shell command"`
	Verify        []string        `json:"verify,omitempty" jsonschema:"Its checks"`
	Directory     string          `json:"directory,omitempty" jsonschema:"Where its checks and command run"`
	MaxAttempts   int             `json:"maxAttempts" jsonschema:"How many tries it gets"`
	AllowFailure  bool            `json:"allowFailure,omitempty" jsonschema:"Dependents run even if it fails"`

	AllowTestChanges bool   `json:"allowTestChanges,omitempty" jsonschema:"It may change tests"`
	Review           string `json:"review,omitempty" jsonschema:"Its reviewer's runtime"`

	Status            Status       `json:"status" jsonschema:"pending, queued, assigned, running, completed, failed, cancelled or skipped"`
	Revision          string       `json:"revision,omitempty" jsonschema:"For ifRevision"`
	WaitingOn         string       `json:"waitingOn,omitempty" jsonschema:"Why it is not running"`
	Held              *Held        `json:"held,omitempty" jsonschema:"It waits for a person: taskId, approvalId, reason, and any question"`
	Question          *Question    `json:"question,omitempty" jsonschema:"What its agent waits to be told"`
	Messages          []Message    `json:"messages,omitempty" jsonschema:"Questions, answers and messages"`
	Progress          float64      `json:"progress" jsonschema:"0 to 1"`
	Message           string       `json:"message,omitempty" jsonschema:"Its last report, or why it was cancelled or skipped"`
	EstimatedDuration int64        `json:"estimatedDuration,omitempty" jsonschema:"Milliseconds that tasks of its type have taken on average"`
	Duration          int64        `json:"duration,omitempty" jsonschema:"Milliseconds that its attempts have run"`
	Attempts          []Attempt    `json:"attempts" jsonschema:"Each try"`
	Output            *Output      `json:"output,omitempty" jsonschema:"text, data and statusCode"`
	Error             *Error       `json:"error,omitempty" jsonschema:"kind and message"`
	Verified          bool         `json:"verified" jsonschema:"Its checks passed, with no findings"`
	Checks            []Check      `json:"checks" jsonschema:"How each check went"`
	Evidence          *Evidence    `json:"evidence,omitempty" jsonschema:"summary, findings and review"`
	Changes           *Changes     `json:"changes,omitempty" jsonschema:"branch, commit, files, merged and landed, for work in a worktree"`
	CommitMessage     string       `json:"commitMessage,omitempty" jsonschema:"The message that its unmerged work would land with"`
	PullRequest       *PullRequest `json:"pullRequest,omitempty" jsonschema:"number, url, branch and state"`
	Usage             Usage        `json:"usage,omitzero" jsonschema:"Tokens and cost"`
	Budget            Budget       `json:"budget,omitzero" jsonschema:"Its limit"`

	Tries       []Try     `json:"tries,omitempty" jsonschema:"The tasks that compete to do it"`
	TryOf       string    `json:"tryOf,omitempty" jsonschema:"The task that it competes to do"`
	Source      *Source   `json:"source,omitempty" jsonschema:"The checklist or issue that it is from"`
	Reverts     string    `json:"reverts,omitempty" jsonschema:"The task that it undoes"`
	ParentID    string    `json:"parentId,omitempty" jsonschema:"The task that delegated it"`
	RunID       string    `json:"runId,omitempty" jsonschema:"Its workflow run"`
	CreatedBy   string    `json:"createdBy" jsonschema:"Who asked for it"`
	CreatedAt   time.Time `json:"createdAt" jsonschema:"When it was created"`
	StartedAt   time.Time `json:"startedAt,omitzero" jsonschema:"When it first started"`
	CompletedAt time.Time `json:"completedAt,omitzero" jsonschema:"When it ended"`
}

// maxTitle is how many bytes of a description make a title.
const maxTitle = 60

// Label returns a short title: the task's name, or else the first words of its description.
// For a task that came from a daemon it is the Title, in which secrets are masked.
func (t Task) Label() string {
	if title := cmp.Or(t.Title, t.Name); title != "" {
		return title
	}
	line := text.FirstLine(t.Description, 2*maxTitle)
	if heading := strings.TrimLeft(line, "#"); t.Command == "" && strings.HasPrefix(heading, " ") {
		line = heading
	}
	if line = strings.TrimSpace(line); len(line) > maxTitle {
		if end := strings.LastIndexByte(line[:maxTitle+1], ' '); end > maxTitle*2/3 {
			return strings.TrimRight(line[:end], " ,;:") + "…"
		}
	}
	return text.FirstLine(line, maxTitle)
}

// Attempt is one try at a task.
type Attempt struct {
	Number  int    `json:"number"`
	AgentID string `json:"agentId,omitempty"`
	// Runtime is the one that ran the agent: the agent's own, or its fallback.
	Runtime string `json:"runtime,omitempty"`
	// Recheck says that the attempt only judged the earlier work again.
	Recheck bool `json:"recheck,omitempty"`
	// Node is the worker or the daemon that ran the attempt, in a cluster.
	Node      string    `json:"node,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Outcome is completed, failed, interrupted or cancelled, and empty while the attempt runs.
	Outcome string `json:"outcome,omitempty"`
	Error   *Error `json:"error,omitempty"`
	Usage   Usage  `json:"usage,omitzero"`
	Times   Times  `json:"times,omitzero"`
	// Warnings say what limits the result without failing it, such as a submodule that stayed empty. Those of the merge are included.
	Warnings []string `json:"warnings,omitempty"`
}

// Try is one of several tasks that do another's work side by side. That task goes on with the work of the best.
type Try struct {
	Runtime string `json:"runtime"`
	// TaskID is empty until the tries start.
	TaskID string `json:"taskId,omitempty"`
	// Rank is 1 for the best, and 0 until all have ended. Summary then says in a line how it went.
	Rank    int    `json:"rank,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Chosen says that its work was taken.
	Chosen bool `json:"chosen,omitempty"`
}

// Times says how many milliseconds went to each part of an attempt.
type Times struct {
	// Setup is making the checkout and running orchestrator.worktreeSetup.
	Setup  int64 `json:"setup,omitempty"`
	Work   int64 `json:"work,omitempty"`
	Checks int64 `json:"checks,omitempty"`
}

// Output is what the latest attempt produced.
type Output struct {
	// Text is a command's standard output, or an agent's final answer.
	Text string `json:"text"`
	// Data is the JSON object written to the file $CLAUDE_FLOW_OUTPUT, or else Text if that is a JSON object.
	Data       json.RawMessage `json:"data,omitempty"`
	StatusCode int             `json:"statusCode"`
}

// Check is a verify command and how it went.
type Check struct {
	Command string        `json:"command"`
	Passed  bool          `json:"passed"`
	Result  CommandResult `json:"result"`
}

// CommandResult is how a command went. A time-out has the status 124.
type CommandResult struct {
	Stdout     string  `json:"stdout"`
	Stderr     string  `json:"stderr"`
	StatusCode int     `json:"statusCode"`
	Duration   float64 `json:"duration"` // in seconds
	TimedOut   bool    `json:"timedOut"`
	Truncated  bool    `json:"truncated"`
}

// ErrorKind says in a word why an attempt or a task failed.
type ErrorKind string

// The kinds of failure.
const (
	KindExit        ErrorKind = "exit"
	KindVerify      ErrorKind = "verify"
	KindTimeout     ErrorKind = "timeout"
	KindStalled     ErrorKind = "stalled"
	KindBudget      ErrorKind = "budget"
	KindConflict    ErrorKind = "conflict"
	KindAuth        ErrorKind = "auth" // not retried, since only a person can log in
	KindRuntime     ErrorKind = "runtime"
	KindDenied      ErrorKind = "denied"
	KindDependency  ErrorKind = "dependency"
	KindInterrupted ErrorKind = "interrupted"
	KindGaveUp      ErrorKind = "gaveUp" // not retried: the agent says that the task cannot be done as stated
)

// Error is why an attempt or a task failed.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
}

func (e *Error) Error() string { return e.Message }
