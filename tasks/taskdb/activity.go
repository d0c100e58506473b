package taskdb

import (
	"iter"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

// newsEvents are those after which a report would say something new.
var newsEvents = []string{"task:created", "task:completed", "task:failed", "task:asked", "task:blocked", "task:pushed"}

const newsCounter = "news.count"

// News returns how many things have happened to tasks since ClearNews.
func News(tx *store.Tx) (int64, error) {
	counters, err := store.Counters(tx, "news.")
	return counters["count"], err
}

// AddNews counts something that has happened to a task.
func AddNews(tx *store.Tx) error { return store.AddToCounter(tx, newsCounter, 1) }

// ClearNews takes what News returned.
func ClearNews(tx *store.Tx, count int64) error { return store.AddToCounter(tx, newsCounter, -count) }

// Activity is a time at which something happened to a task.
type Activity struct {
	TaskID string
	At     time.Time
}

const activityPage = 500

// RecentActivity yields the events of tasks' work that the log still has, the newest first. To dismiss or prune a task is no work.
func RecentActivity(tx *store.Tx) iter.Seq2[Activity, error] {
	types := "'" + strings.Join(append([]string{"task:started", "task:retrying", "task:merged", "task:reverted"}, newsEvents...), "', '") + "'"
	return func(yield func(Activity, error) bool) {
		type entry struct {
			Activity
			seq int64
		}
		for before := int64(1 << 62); ; {
			page, err := store.Rows(tx, func(e *entry) []any { return []any{&e.seq, &e.TaskID, store.Millis{T: &e.At}} },
				"SELECT seq, subject, at FROM events WHERE seq < ? AND type IN ("+types+") ORDER BY seq DESC LIMIT ?", before, activityPage)
			if err != nil {
				yield(Activity{}, fault.Wrap(err, "cannot read what has happened to tasks"))
				return
			}
			for _, e := range page {
				if before = e.seq; !yield(e.Activity, nil) {
					return
				}
			}
			if len(page) < activityPage {
				return
			}
		}
	}
}

// IDsSince returns the ids of the tasks that were created at a time or later.
func IDsSince(tx *store.Tx, since time.Time) ([]string, error) {
	return store.Column[string](tx, "SELECT id FROM tasks WHERE id >= ?", store.FirstIDAt("task", since))
}

// Newest returns the task that was created last, or nil.
func Newest(tx *store.Tx) (*Row, error) {
	return store.First(store.Docs[Row](tx, "SELECT doc FROM tasks ORDER BY id DESC LIMIT 1"))
}
