// Package report sums up what came of the tasks of a period. It only reads, so it needs no running daemon.
//
// Start at Build. LatestPeriod finds the period that a report covers by default.
package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxItems bounds the list. The totals cover every task.
const maxItems = 500

// Work is what came of the tasks of a period.
type Work struct {
	Since  time.Time `json:"since" jsonschema:"When the period begins"`
	Until  time.Time `json:"until" jsonschema:"When the last of its tasks ended, or now if any has yet to"`
	Items  []Item    `json:"items" jsonschema:"Its tasks, oldest first, without children and tries. Of more than 500, the newest"`
	Totals Totals    `json:"totals" jsonschema:"The sums of all its tasks"`
}

// Item is one task. Its time and cost are those of all its attempts, even any before the period.
type Item struct {
	TaskID   string  `json:"taskId" jsonschema:"Its id"`
	Title    string  `json:"title" jsonschema:"Its title"`
	Outcome  Outcome `json:"outcome" jsonschema:"merged, unmerged, pullRequest, completed, reverted, question, held, blocked, gaveUp, failed, cancelled, skipped, running or waiting"`
	Verified bool    `json:"verified" jsonschema:"Its checks passed, with no findings"`
	// Evidence is empty if its checks have not run on its latest work.
	Evidence    string             `json:"evidence,omitempty" jsonschema:"What the daemon saw, in a line"`
	Reason      string             `json:"reason,omitempty" jsonschema:"Why it failed, or what it waits for"`
	Warnings    []string           `json:"warnings,omitempty" jsonschema:"What limits its result, or is left for you to do"`
	Commit      string             `json:"commit,omitempty" jsonschema:"The commit by which it landed"`
	Branch      string             `json:"branch,omitempty" jsonschema:"Where it landed, or else the branch that has its work"`
	PullRequest *tasks.PullRequest `json:"pullRequest,omitempty" opaque:"true" jsonschema:"Its pull request"`
	Source      *tasks.Source      `json:"source,omitempty" opaque:"true" jsonschema:"The checklist or issue that it is from"`
	RunID       string             `json:"runId,omitempty" jsonschema:"Its workflow run"`
	Attempts    int                `json:"attempts" jsonschema:"How many it has had, with its tries'"`
	Duration    int64              `json:"duration" jsonschema:"Milliseconds that those have run"`
	Usage       tasks.Usage        `json:"usage,omitzero" opaque:"true" jsonschema:"Tokens and cost, with its children's and tries'"`
}

// Totals sums up Items.
type Totals struct {
	Tasks    int             `json:"tasks" jsonschema:"How many there are"`
	Outcomes map[Outcome]int `json:"outcomes" jsonschema:"How many have each outcome"`
	Verified int             `json:"verified" jsonschema:"How many are verified"`
	Duration int64           `json:"duration" jsonschema:"Milliseconds that their attempts have run"`
	Usage    tasks.Usage     `json:"usage" opaque:"true" jsonschema:"Tokens and cost"`
}

// Empty returns the report on a period with no tasks.
func Empty(since time.Time) Work {
	return Work{Since: since.UTC(), Until: since.UTC(), Items: []Item{}, Totals: Totals{Outcomes: map[Outcome]int{}}}
}

// Build reports on the tasks that were created or worked on at a time or later. waitingOn says why one that has not ended waits.
func Build(tx *store.Tx, since time.Time, waitingOn func(*taskdb.Row) (string, error)) (Work, error) {
	paused, err := inbox.PausedByPending(tx)
	if err != nil {
		return Work{}, err
	}
	work := Empty(since)
	ids, err := tasksSince(tx, since)
	if err != nil {
		return work, err
	}
	for _, id := range slices.Backward(ids) {
		task, err := taskdb.Get(tx, id)
		if err != nil {
			return work, fault.Wrap(err, "cannot report on %s", id)
		} else if task.ParentID != "" || task.TryOf != "" {
			continue
		}
		item, err := newItem(tx, task)
		if err != nil {
			return work, err
		}
		if item.Outcome == Running && slices.Contains(paused, id) {
			item.Outcome, item.Reason = Waiting, "its agent waits for your yes: claude-flow approvals list"
		}
		work.Totals.add(item)
		if ended := cmp.Or(task.CompletedAt, tx.Now); ended.After(work.Until) {
			work.Until = ended.UTC()
		}
		if len(work.Items) == maxItems {
			continue
		}
		if item.Reason == "" && !task.Status.Ended() {
			if item.Reason, err = waitingOn(task); err != nil {
				return work, err
			}
		}
		item.Reason = text.Head(item.Reason, 1000)
		work.Items = append(work.Items, item)
	}
	slices.Reverse(work.Items)
	return work, nil
}

func (t *Totals) add(item Item) {
	t.Tasks++
	t.Outcomes[item.Outcome]++
	t.Verified += store.BoolToInt(item.Verified)
	t.Duration += item.Duration
	t.Usage = t.Usage.Plus(item.Usage)
}

func newItem(tx *store.Tx, task *taskdb.Row) (Item, error) {
	item := Item{
		TaskID: task.ID, Title: task.MaskedLabel(), Outcome: OutcomeOf(task), Verified: task.Verified && !task.IsReverted(), Evidence: evidenceOf(task), Reason: reasonOf(task),
		PullRequest: task.PullRequest, Source: task.Source, RunID: task.RunID, Usage: task.Usage,
	}
	if c := task.Changes; c != nil && c.Merged {
		landed := cmp.Or(c.Landed, &tasks.Landing{Commit: c.Commit, Branch: task.Git.Base})
		item.Commit, item.Branch = landed.Commit, landed.Branch
	} else if c != nil && len(c.Files) > 0 {
		item.Branch = c.Branch
	}
	if len(task.Attempts) > 0 {
		item.Warnings = task.Attempts[len(task.Attempts)-1].Warnings
	}
	var err error
	if item.Duration, item.Attempts, err = taskdb.TimeWorked(tx, task); err != nil {
		return item, err
	}
	running, err := taskdb.RunningUsage(tx, task.ID)
	item.Usage = item.Usage.Plus(running)
	return item, err
}
