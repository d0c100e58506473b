package taskdb

import (
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Outcome is a way to select tasks by what came of them. A task can have several.
type Outcome string

// The outcomes.
const (
	OutcomeVerified   Outcome = "verified"
	OutcomeUnverified Outcome = "unverified" // completed, and not verified
	OutcomeMerged     Outcome = "merged"     // and not reverted since
	OutcomeUnmerged   Outcome = "unmerged"
	OutcomeReverted   Outcome = "reverted"
	OutcomeNeedsYou   Outcome = "needsYou"
	OutcomeFailed     Outcome = "failed" // and not allowed to
)

// searchBatch is how many tasks a search holds in memory at once.
const searchBatch = 200

// readsDocuments reports whether the filter selects by something that has no column.
func (f Filter) readsDocuments() bool {
	return f.Search != "" || f.Outcome != "" || !f.Since.IsZero() || !f.Until.IsZero()
}

// search is List for a filter that reads documents. The two databases share no JSON functions, so SQL only narrows the rows, and Go decides.
func search(tx *store.Tx, f Filter, where store.Where) (ids []string, total int, err error) {
	words := strings.Fields(strings.ToLower(f.Search))
	narrow(&where, f.Outcome, words)
	for batch := where; ; {
		rows, err := store.Docs[Row](tx, "SELECT doc FROM tasks"+batch.SQL()+" ORDER BY id DESC LIMIT ?", append(slices.Clip(batch.Args), searchBatch)...)
		if err != nil {
			return nil, 0, fault.Wrap(err, "cannot search the tasks")
		}
		for _, r := range rows {
			if !r.hasOutcome(f.Outcome) || !r.isBetween(f.Since, f.Until) || !r.mentions(words) {
				continue
			}
			if total++; total > f.Offset && len(ids) < f.Size() {
				ids = append(ids, r.ID)
			}
		}
		if len(rows) < searchBatch {
			return ids, total, nil
		}
		batch = where
		batch.And("id < ?", rows[len(rows)-1].ID)
	}
}

// narrow adds terms that every match meets.
func narrow(where *store.Where, outcome Outcome, words []string) {
	switch outcome {
	case OutcomeVerified, OutcomeUnverified:
		where.Equal("status", string(tasks.Completed))
	case OutcomeMerged, OutcomeReverted:
		where.And("doc LIKE ?", `%"merged":true%`)
	case OutcomeUnmerged:
		where.And("doc LIKE ?", `%"merged":false%`)
	case OutcomeFailed:
		where.Equal("status", string(tasks.Failed))
	case OutcomeNeedsYou:
		where.And("(attention > 0 OR id IN (SELECT task_id FROM approvals WHERE status = 'pending'))")
	}
	for _, word := range words {
		// JSON escapes some characters, and SQLite knows the case of ASCII only.
		if !strings.ContainsFunc(word, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
			where.And("LOWER(doc) LIKE ?", "%"+word+"%")
		}
	}
}

// hasOutcome decides for a task that narrow has let through.
func (r *Row) hasOutcome(outcome Outcome) bool {
	switch outcome {
	case OutcomeVerified:
		return r.Verified
	case OutcomeUnverified:
		return !r.Verified
	case OutcomeMerged:
		return r.Changes != nil && r.Changes.Merged && !r.IsReverted()
	case OutcomeUnmerged:
		return r.HasUnmergedWork()
	case OutcomeReverted:
		return r.IsReverted()
	case OutcomeFailed:
		return !r.AllowFailure
	default:
		return true
	}
}

// isBetween dates a task by its end, or by its creation until it has ended. A zero time is no bound.
func (r *Row) isBetween(since, until time.Time) bool {
	at := r.CreatedAt
	if r.Status.Ended() {
		at = r.CompletedAt
	}
	return !at.Before(since) && (until.IsZero() || at.Before(until))
}

// mentions reports whether the task has each of the lower-case words in its id, name, description, command, error or files.
func (r *Row) mentions(words []string) bool {
	if len(words) == 0 {
		return true
	}
	texts := []string{r.ID, r.Name, r.Description, r.Command}
	if r.Error != nil {
		texts = append(texts, r.Error.Message)
	}
	if r.Changes != nil {
		texts = append(texts, r.Changes.Files...)
	}
	all := strings.ToLower(strings.Join(texts, "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}
