package attempt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// Kind says how an attempt ended. It alone decides what happens to the task next.
type Kind string

// The kinds of outcome. Only Failed uses up one of the task's attempts.
const (
	// Succeeded means that the work passed every gate or, in the phases Merge and Push, that it was delivered.
	Succeeded Kind = "succeeded"
	// Failed means that the work failed, ran out of time, or was rejected by a gate.
	Failed Kind = "failed"
	// SentBack means that the work would be held, and that its agent may first undo or explain why.
	SentBack Kind = "sent back"
	// Held means that only a person can say whether the work passes.
	Held Kind = "held"
	// Unjudged means that the work was done, and that the gates could not judge it or have yet to.
	Unjudged Kind = "unjudged"
	// Interrupted means that it was stopped from outside, or lost with its machine.
	Interrupted Kind = "interrupted"
	// Asked means that the agent has asked a question or given up, or has left a child's question unanswered. Its work is not judged.
	Asked Kind = "asked"
	// OverBudget means that the agent spent what was reserved for the attempt.
	OverBudget Kind = "over budget"
	// RateLimited means that the provider takes no more requests for now.
	RateLimited Kind = "rate limited"
	// LoginRefused means that the provider refused the runtime's credentials.
	LoginRefused Kind = "login refused"
	// CannotRun means that the task lacks a program or a folder that only a person can provide, so another attempt would fail too.
	CannotRun Kind = "cannot run"
	// NotStarted means that nothing was done, so the attempt is not recorded. The error says when it can start.
	NotStarted Kind = "not started"
	// Blocked means that good work cannot be merged or pushed for now.
	Blocked Kind = "blocked"
	// LostRace means that the work conflicts with what has landed since it started, or fails a gate with that.
	LostRace Kind = "lost race"
	// Split means that its batch failed a gate. Alone means that it must be merged in a batch of its own.
	Split Kind = "split"
	Alone Kind = "alone"
)

var kinds = []Kind{Succeeded, Failed, SentBack, Held, Unjudged, Interrupted, Asked, OverBudget, RateLimited, LoginRefused, CannotRun, NotStarted, Blocked, LostRace, Split, Alone}

// RuntimeResult is what an attempt showed about its agent's runtime. The daemon pauses a runtime that keeps failing.
type RuntimeResult int

// The results of a runtime.
const (
	RuntimeNotCalled RuntimeResult = iota
	// RuntimeRan means that the runtime showed no fault of its own, whatever came of the work.
	RuntimeRan
	// RuntimeFailed means that it crashed, stalled or exited with an error, and gave no answer.
	RuntimeFailed
)

// Outcome is how a Request ended.
type Outcome struct {
	Kind Kind
	// Error says why. It is nil only for Succeeded.
	Error *tasks.Error

	Output   *tasks.Output
	Unmasked Unmasked
	// Suspects are the digests of the secrets that the work adds.
	Suspects []string
	// Checks are, in the phase Merge, those of the merged work, if they were run.
	Checks []tasks.Check
	// Evidence is nil unless the checks were run, and showed no failure that is the work's.
	Evidence *tasks.Evidence
	// Judged stands for the files, the base and the checks that those are of. It is empty if the checks saw more than the commit.
	Judged string
	// Failed is what failed in the checks of the work.
	Failed verify.FailedOn
	// Fork is the newest commit of the base that the work has started from.
	Fork string
	// Mended are the ids of accepted failures that the base no longer has.
	Mended []string
	Usage  tasks.Usage
	Times  tasks.Times
	// Stages are those that ran, in order. The phases Merge and Push count as one stage each.
	Stages []StageTime
	// Warnings are for the user, and fail nothing.
	Warnings []string
	// Changes is nil unless work on a branch was committed or, in the phase Merge, has landed.
	Changes *tasks.Changes
	// Message is what the work wrote for its commit, if it wrote one. Author is empty unless an agent ran.
	Message string
	Author  deliver.Author
	// FailOnBase is as for a verify.Verdict.
	FailOnBase []string

	// Passed is the last merge that passed the gates.
	Passed checkout.MergeCandidate
	// Included has, by task, the commits of earlier work that has landed with this.
	Included map[string]string
	// PullHead is a commit that someone else has pushed to the branch of the task's pull request.
	PullHead string
	// Batch has the outcomes of the other tasks of the request's Batch.
	Batch map[string]Outcome

	// Heard is how many of the task's messages the agent has been given.
	Heard int
	// Recap is the end of the agent's transcript, if it has a conversation. ConversationTooLong says that this cannot be resumed.
	Recap               string
	ConversationTooLong bool
	// Chosen is the id of the rival that the reviewer chose, if it named one.
	Chosen string

	Runtime RuntimeResult
	// Limit is why the provider takes no requests, for RateLimited.
	Limit agents.LimitCause
	// ResetAt is when the provider's limit ends, for RateLimited. It is zero if the provider did not say.
	ResetAt time.Time
}

// timed starts a clock, and returns a function that adds its milliseconds to one of the outcome's Times.
func timed(total *int64) (stop func()) {
	began := time.Now()
	return func() { *total += max(1, time.Since(began).Milliseconds()) }
}

// EndedBy returns the outcome of an attempt that ended with an error, or succeeded if that is nil.
func EndedBy(err *tasks.Error) Outcome { return Outcome{Kind: kindOf(err), Error: err} }

// InterruptedBy returns the outcome of an attempt that was stopped from outside.
func InterruptedBy(reason string) Outcome {
	return EndedBy(&tasks.Error{Kind: tasks.KindInterrupted, Message: reason})
}

// EndedByQuestion returns the outcome of an attempt whose agent has asked a question or given up.
func EndedByQuestion() Outcome {
	return Outcome{Kind: Asked, Error: &tasks.Error{Kind: tasks.KindInterrupted, Message: "its agent cannot go on by itself"}}
}

// TimeoutError returns the error of an attempt that ran for all of its time.
func TimeoutError(limit time.Duration) *tasks.Error {
	return &tasks.Error{Kind: tasks.KindTimeout, Message: fmt.Sprintf("it ran past its time limit of %s; give it a longer timeout", limit)}
}

func kindOf(err *tasks.Error) Kind {
	switch {
	case err == nil:
		return Succeeded
	case err.Kind == tasks.KindInterrupted:
		return Interrupted
	case err.Kind == tasks.KindBudget:
		return OverBudget
	case err.Kind == tasks.KindAuth:
		return LoginRefused
	}
	return Failed
}

// asTaskError returns err with the kind of the tasks.Error that it wraps, or else as a failure of the runtime.
func asTaskError(err error) *tasks.Error {
	if err == nil {
		return nil
	}
	kind := tasks.KindRuntime
	if known, ok := errors.AsType[*tasks.Error](err); ok && known != nil {
		kind = known.Kind
	}
	return &tasks.Error{Kind: kind, Message: fmt.Sprint(err)} // Sprint survives an embedder's nil pointer in err
}

// Validate refuses an outcome that no Runner would report. It may come from another machine, and its commits become arguments of git.
func (o Outcome) Validate() error {
	changes := cmp.Or(o.Changes, &tasks.Changes{})
	evidence := cmp.Or(o.Evidence, &tasks.Evidence{})
	landed := cmp.Or(changes.Landed, &tasks.Landing{})
	err := ValidateCommits(o.Fork, evidence.Commit, evidence.Base, changes.Commit, changes.From, landed.Commit, landed.Work, o.Passed.Onto, o.Passed.Work, o.Passed.Commit, o.PullHead)
	err = cmp.Or(err, ValidateCommits(slices.Collect(maps.Values(o.Included))...))
	for _, other := range o.Batch {
		err = cmp.Or(err, other.Validate())
	}
	if err != nil {
		return err
	}
	if !slices.Contains(kinds, o.Kind) || (o.Kind == Succeeded) != (o.Error == nil) || (o.Kind == Held || o.Kind == SentBack) && o.Evidence == nil {
		return fault.New(fault.Invalid, "the report does not say how the attempt ended")
	}
	return nil
}

// ValidateCommits refuses anything but the ids of commits, and "".
func ValidateCommits(ids ...string) error {
	if slices.ContainsFunc(ids, func(id string) bool { return id != "" && !checkout.IsCommitID(id) }) {
		return fault.New(fault.Invalid, "the report has something other than a commit's id where one belongs")
	}
	return nil
}

// WithCost gives a cost, from the runtime's prices, to tokens that were reported with none.
func WithCost(usage tasks.Usage, prices config.Prices) tasks.Usage {
	input := float64(usage.InputTokens-usage.CachedTokens)*prices.Input + float64(usage.CachedTokens)**cmp.Or(prices.CachedInput, &prices.Input)
	usage.USD = cmp.Or(usage.USD, (input+float64(usage.OutputTokens)*prices.Output)/1e6)
	return usage
}
