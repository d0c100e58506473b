package report

import (
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// Outcome says in a word what has come of a task so far.
type Outcome string

// The outcomes.
const (
	Merged      Outcome = "merged"
	Unmerged    Outcome = "unmerged" // finished, with work on its branch
	PullRequest Outcome = "pullRequest"
	Completed   Outcome = "completed" // with nothing to land
	Reverted    Outcome = "reverted"
	Question    Outcome = "question"
	Held        Outcome = "held"
	Blocked     Outcome = "blocked" // its work cannot be merged for now
	GaveUp      Outcome = "gaveUp"
	Failed      Outcome = "failed"
	Cancelled   Outcome = "cancelled"
	Skipped     Outcome = "skipped"
	Running     Outcome = "running"
	Waiting     Outcome = "waiting"
)

// Outcomes lists them in the order in which totals are shown.
var Outcomes = []Outcome{Merged, PullRequest, Unmerged, Completed, Reverted, Question, Held, Blocked, GaveUp, Failed, Cancelled, Skipped, Running, Waiting}

// OutcomeOf returns a task's outcome.
func OutcomeOf(task *taskdb.Row) Outcome {
	switch c := task.Changes; {
	case task.IsReverted():
		return Reverted
	case c != nil && c.Merged:
		return Merged
	case task.Question != nil:
		return Question
	case task.Held != nil:
		return Held
	case task.Git.Blocked != "":
		return Blocked
	case task.Git.Pull.Awaited:
		return PullRequest
	case task.HasUnmergedWork():
		return Unmerged
	case task.Status == tasks.Failed && task.Error != nil && task.Error.Kind == tasks.KindGaveUp:
		return GaveUp
	case task.Status.Ended(), task.Status == tasks.Running:
		return Outcome(task.Status)
	}
	return Waiting
}

func evidenceOf(task *taskdb.Row) string {
	failed := slices.DeleteFunc(slices.Clone(task.Checks), func(c tasks.Check) bool { return c.Passed })
	switch {
	case task.Evidence != nil && task.Evidence.Summary != "":
		return task.Evidence.Summary
	case len(failed) > 0:
		return fmt.Sprintf("%d of %d checks failed", len(failed), len(task.Checks))
	case len(task.Checks) > 0:
		return "its checks passed"
	case task.Status == tasks.Completed && task.Command == "":
		return "nothing has checked it"
	}
	return ""
}

func reasonOf(task *taskdb.Row) string {
	switch {
	case task.Question != nil:
		return task.Question.Text
	case task.Held != nil:
		return task.Held.Reason
	case task.IsReverted():
		return fmt.Sprintf("the commit %.12s has undone it", task.Changes.Landed.RevertedBy)
	case task.Status == tasks.Completed && task.Evidence != nil && len(verify.OpenFindings(task.Evidence)) > 0: // it had no branch
		return verify.OpenFindings(task.Evidence)[0].Message
	case task.AlreadyLanded() != "":
		return task.AlreadyLanded()
	case task.Dismissed && task.HasUnmergedWork():
		return "you have dismissed it, or a later task builds on it"
	case !task.Status.Ended():
		return ""
	case task.Error != nil:
		return task.Error.Message
	}
	return task.Message
}
