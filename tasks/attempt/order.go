package attempt

import (
	"cmp"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Phase is what is to be done with a task.
type Phase string

// The phases. The last two deliver the work of an attempt that has succeeded.
const (
	Work  Phase = "work"
	Merge Phase = "merge"
	Push  Phase = "push"
)

// Order is all that the daemon says about an attempt. It holds nothing of any one machine's, and travels to a worker as JSON.
type Order struct {
	Phase Phase
	// Folder names the attempt's private folder, and so the owner of its processes.
	Folder string
	// Task is as it stood before this attempt, with the checks of the last attempt that came as far as those.
	Task     tasks.Task
	Number   int
	Timeout  time.Duration
	Feedback string
	// Results are the task's dependencies.
	Results []tasks.Task
	// Wanted are the fields of its data that an agent is asked for. It fails without those that are Required.
	Wanted, Required []string
	// Notes are from the memory.
	Notes []*memory.Entry
	// Children has a line for each task that earlier attempts delegated.
	Children []string

	// Agent is nil for a task with a command, and for one that an external agent has given an Answer to.
	Agent  *Agent
	Answer *tasks.Output
	// Worktree is nil for a task that works in the project's own folder.
	Worktree *Worktree
	// Passed is a merge that need not be checked again.
	Passed checkout.Trial

	// Allowed is terminal.allowedCommands. It does not bind the checks if they are the settings' own.
	Allowed       proc.Allowlist
	DefaultVerify bool

	// WorkDir is the agent's working directory, from the root unless it is absolute.
	WorkDir           string
	AgentEnv, TaskEnv map[string]string
	// Variables are a workflow's. They reach commands, and not the agent.
	Variables map[string]string
	Token     string
	// Roams says that the task's attempts may run on different machines. Its log is then kept in the store, and goes on at LogStart.
	Roams    bool
	LogStart int64
}

// Result is how an attempt went. It succeeded if Error is nil.
type Result struct {
	Output *tasks.Output
	Error  *tasks.Error
	Checks []tasks.Check
	Usage  tasks.Usage
	// Changes is nil unless there was a worktree and its work has been committed.
	Changes *tasks.Changes
	// Ran says that the agent's runtime was called, and Broke that the agent gave no answer.
	Ran, Broke bool
	// Unstarted says that nothing was done, so this was no attempt. Error says why, and when it will start.
	Unstarted bool
	// Limit is set if the provider would take no more requests.
	Limit *agents.LimitError
}

// Interrupted returns the result of an attempt that was cut off.
func Interrupted(reason string) Result {
	return Result{Error: &tasks.Error{Kind: tasks.KindInterrupted, Message: reason}}
}

// Report is how an order went. Work is delivered if Error is nil and Blocked is empty.
type Report struct {
	// Result has, for a merge, the checks of the merged work if they were run.
	Result
	// Blocked is what stands in the way of delivering, through no fault of the work.
	Blocked string
	// Passed is the last merge whose checks passed.
	Passed checkout.Trial
}

var commitID = text.Pattern(`^([0-9a-f]{40}|[0-9a-f]{64})?$`)

// NamesCommits reports whether all that should be a commit's id is one. They come from another machine, and become arguments of git.
func (r Report) NamesCommits() bool {
	c := cmp.Or(r.Changes, &tasks.Changes{})
	ids := []string{c.Commit, c.From, r.Passed.Onto, r.Passed.Work, r.Passed.Commit}
	return !slices.ContainsFunc(ids, func(id string) bool { return !commitID().MatchString(id) })
}
