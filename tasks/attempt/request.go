package attempt

import (
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// Phase is what is to be done with a task.
type Phase string

// The phases. The last two deliver the work of an attempt that has succeeded.
const (
	Work  Phase = "work"
	Merge Phase = "merge"
	Push  Phase = "push"
)

// Request is all that the daemon says about an attempt. It holds nothing particular to one machine, and travels to a worker as JSON.
type Request struct {
	Phase Phase
	// Folder names the attempt's private folder, which also identifies its processes.
	Folder string
	// Task is as it stood before this attempt, with the results of the last checks that ran.
	Task     tasks.Task
	Number   int
	Timeout  time.Duration
	Feedback string
	// Dependencies are given to an agent, for their results.
	Dependencies []tasks.Task
	// WantedFields are those of its output that an agent is asked for. The attempt fails without the RequiredFields.
	WantedFields, RequiredFields []string
	// Notes are from the memory.
	Notes []*memory.Entry
	// Heard is how many of the task's messages its agent has been given before. Recap is the last Outcome.Recap.
	Heard int
	Recap string
	// Rivals are tries of the task. If there are any, all that the attempt does is have the Reviewer choose one.
	Rivals []tasks.Task
	// Children has a line for each task that earlier attempts delegated.
	Children []string

	// Agent is nil for a task with a command, and for one that an external agent has given an Answer to.
	Agent  *Agent
	Answer *tasks.Output
	// Recheck says that an earlier attempt has done the work, which is only to be judged again. There is then no Agent.
	Recheck bool
	// Reviewer is nil unless a second agent must approve the work.
	Reviewer *Agent
	// Rules are for the gates. The names in their Protection.Files are paths from the root.
	Rules verify.Rules
	// Judged is the last Outcome.Judged. The task's checks and evidence hold for as long as that stays the same.
	Judged string
	// Fork and Failed are those of the last Outcome that had any.
	Fork   string
	Failed verify.FailedOn
	// Branch is nil for a task that works in the project's own folder.
	Branch *checkout.TaskBranch
	// Setup is orchestrator.worktreeSetup.
	Setup []string
	// Revert is set for a task that undoes another's change, and has neither agent nor command.
	Revert *deliver.Revert

	// Boxes are those of checklists that change as the work lands.
	Boxes []backlog.Box

	// Batch has the requests of the other tasks that are merged with this one.
	Batch []Request
	Style deliver.Style
	// Pull is set if the work is to go to a pull request, and not to its base.
	Pull *deliver.Pull
	// Message is what the work has written for its commit, and Author who did it.
	Message string
	Author  deliver.Author
	// The rest are as for a deliver.Change.
	Passed   checkout.MergeCandidate
	Offered  []checkout.MergeCandidate
	Unlanded map[string]string
	Twin     *checkout.Base

	// AllowedCommands is terminal.allowedCommands. With DefaultVerify the checks come from the settings, and it does not apply to them.
	AllowedCommands proc.Allowlist
	DefaultVerify   bool

	// WorkDir is the agent's working directory, relative to the root unless it is absolute.
	WorkDir           string
	AgentEnv, TaskEnv map[string]string
	// Variables are a workflow's. They reach commands, and not the agent.
	Variables map[string]string
	Token     string
	// Fingerprints are those of the secrets that the task has met, on any machine. DependencyFingerprints are the same for its dependencies.
	Fingerprints, DependencyFingerprints []secret.Fingerprint
	// Distributed says that the task's attempts may run on different machines. The log then goes to the store, from the offset LogStart.
	Distributed bool
	LogStart    int64
}

// Agent says who makes an attempt, and within what limits.
type Agent struct {
	Runtime, Model, SystemPrompt string
	// Conversation is the runtime's id of the conversation to resume, if there is one.
	Conversation string
	// InProcess says that the runtime was added in Go, so no sandbox can hold it.
	InProcess bool
	// NeedsApproval says that the agent must ask a person before it acts.
	NeedsApproval bool
	// StallTimeout is how long it may show no activity.
	StallTimeout time.Duration
	// Budget is what it may spend itself, apart from its child tasks.
	Budget budget.Amount
	Prices config.Prices
}
