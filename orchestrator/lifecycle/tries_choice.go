package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// tryGrade is how well a try has ended. Lower is better.
type tryGrade int

const (
	verifiedTry tryGrade = iota
	// uncheckedTry has changed something, and has no checks.
	uncheckedTry
	// heldTry has changed something that only a person could accept.
	heldTry
	unchangedTry
	failedTry
)

func gradeOf(try *taskdb.Row) tryGrade {
	finished := len(try.Attempts) > 0 && try.Attempts[len(try.Attempts)-1].Outcome == "completed" && try.Status != tasks.Cancelled
	switch {
	case !finished || try.Changes == nil:
		return failedTry
	case len(try.Changes.Files) == 0 || try.Evidence != nil && try.Evidence.NoChange:
		return unchangedTry
	case try.Status != tasks.Completed:
		return heldTry
	case !try.Verified:
		return uncheckedTry
	}
	return verifiedTry
}

// missedMessages returns those that a task got after one of its tries had ended.
func missedMessages(task, try *taskdb.Row) []tasks.Message {
	return slices.DeleteFunc(slices.Clone(task.Messages), func(m tasks.Message) bool {
		return slices.ContainsFunc(try.Messages, func(had tasks.Message) bool { return had.Kind != tasks.Asked && had.At.Equal(m.At) })
	})
}

// evidenceKey orders a task's tries by the grade, then by fewer missed messages, findings, edited tests and flaky tests, then by more tests fixed.
func evidenceKey(task, try *taskdb.Row) []int {
	e := cmp.Or(try.Evidence, &tasks.Evidence{})
	return []int{int(gradeOf(try)), len(missedMessages(task, try)), len(e.Findings), len(e.Edited), len(e.Flaky), -cmp.Or(e.Tests, &tasks.TestCounts{}).Fixed}
}

// tieKey orders tries with the same evidence: one that adds a test which fails without its change, then fewer attempts, then fewer files.
func tieKey(try *taskdb.Row) []int {
	tests := cmp.Or(cmp.Or(try.Evidence, &tasks.Evidence{}).Tests, &tasks.TestCounts{})
	return []int{-min(1, *cmp.Or(tests.FailWithoutChange, new(0))), try.Failures, len(cmp.Or(try.Changes, &tasks.Changes{}).Files)}
}

// chooseTry ranks tries that have all ended, and queues their task to go on with the best. If none is of use, the task fails.
func chooseTry(tx *store.Tx, task *taskdb.Row, tries []*taskdb.Row) error {
	slices.SortStableFunc(tries, func(a, b *taskdb.Row) int {
		return cmp.Or(slices.Compare(evidenceKey(task, a), evidenceKey(task, b)), slices.Compare(tieKey(a), tieKey(b)))
	})
	recordRanks(task, tries)
	best := tries[0]
	if gradeOf(best) == failedTry {
		return failForTries(tx, task, tries)
	}
	var rivals []string
	seen := map[string]bool{}
	for _, try := range tries {
		if slices.Equal(evidenceKey(task, try), evidenceKey(task, best)) && !seen[try.Changes.Commit] {
			rivals, seen[try.Changes.Commit] = append(rivals, try.ID), true
		}
	}
	if task.Review != "" && len(rivals) > 1 && gradeOf(best) < unchangedTry {
		task.Choice, task.Judging.Recheck = taskdb.Choice{Rivals: rivals, AgentID: lastWorker(best)}, true
	} else {
		adoptTry(task, best)
	}
	return taskdb.Move(tx, task, tasks.Queued)
}

func recordRanks(task *taskdb.Row, ranked []*taskdb.Row) {
	for rank, try := range ranked {
		summary := string(try.Status)
		if try.Error != nil {
			summary += ": " + text.FirstLine(try.Error.Message, 200)
		} else if try.Evidence != nil {
			summary += ": " + try.Evidence.Summary
		}
		i := slices.IndexFunc(task.Tries, func(t tasks.Try) bool { return t.TaskID == try.ID })
		task.Tries[i].Rank, task.Tries[i].Summary = rank+1, summary
	}
}

func failForTries(tx *store.Tx, task *taskdb.Row, tries []*taskdb.Row) error {
	var summaries []string
	for _, try := range task.Tries {
		summaries = append(summaries, fmt.Sprintf("%s on %s %s", store.ShortID(try.TaskID), try.Runtime, try.Summary))
	}
	kind := cmp.Or(tries[0].Error, &tasks.Error{Kind: tasks.KindInterrupted}).Kind
	if kind == tasks.KindDependency { // which would have the task revived with that dependency
		kind = tasks.KindInterrupted
	}
	task.Error = &tasks.Error{Kind: kind, Message: "none of its tries succeeded: " + strings.Join(summaries, "; ")}
	if task.AllowFailure {
		if err := passOnEarlierWork(tx, task); err != nil {
			return err
		}
	}
	return moveAndWithdraw(tx, task, tasks.Failed)
}

// settleChoice follows the attempt in which the reviewer chose among the rivals. If it named none, the ranks decide.
func settleChoice(tx *store.Tx, task *taskdb.Row, outcome attempt.Outcome) error {
	id := task.Choice.Rivals[0]
	if slices.Contains(task.Choice.Rivals, outcome.Chosen) {
		id = outcome.Chosen
	}
	chosen, err := taskdb.Get(tx, id)
	if err != nil {
		return err
	}
	adoptTry(task, chosen)
	task.Error = nil
	return scheduleRetry(tx, task, 0)
}

// adoptTry gives a task the work of one of its tries, with all that is known of it, for its next attempt to judge.
func adoptTry(task, try *taskdb.Row) {
	rank := task.Tries[slices.IndexFunc(task.Tries, func(t tasks.Try) bool { return t.TaskID == try.ID })].Rank
	for i := range task.Tries {
		if t := &task.Tries[i]; t.Rank == rank {
			t.Rank, t.Chosen = 1, true
		} else if t.Rank < rank {
			t.Rank++
		}
	}
	task.Choice = taskdb.Choice{Commit: try.Changes.Commit, AgentID: lastWorker(try)}
	task.Lane, task.Runtime, task.AssignedAgent = try.Lane, try.Runtime, try.Lane.AgentID
	task.Output, task.Checks, task.Evidence = try.Output, try.Checks, try.Evidence
	task.Git.Message, task.Git.Author = try.Git.Message, try.Git.Author
	task.Judging, task.Judging.Recheck = try.Judging, true
	task.Secrets.Add(try.Secrets.Fingerprints)

	task.Messages, task.Dialogue = slices.Concat(try.Messages, missedMessages(task, try)), taskdb.Dialogue{Heard: try.Dialogue.Heard, Recap: try.Dialogue.Recap}
	task.Message = fmt.Sprintf("it goes on with the try %s, on %s", store.ShortID(try.ID), try.Runtime)
}
