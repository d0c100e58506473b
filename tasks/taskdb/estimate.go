package taskdb

import (
	"cmp"
	"encoding/hex"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
)

func durationCounters(taskType string) string {
	return "took." + hex.EncodeToString([]byte(taskType)) + "/"
}

// Took notes how long a completed task of a type ran.
func Took(tx *store.Tx, taskType string, d time.Duration) error {
	return cmp.Or(store.Count(tx, durationCounters(taskType)+"tasks", 1), store.Count(tx, durationCounters(taskType)+"ms", max(1, d.Milliseconds())))
}

// meanDuration returns the mean of those times in milliseconds, or 0 if there are none.
func meanDuration(tx *store.Tx, taskType string) (int64, error) {
	c, err := store.Counters(tx, durationCounters(taskType))
	return c["ms"] / max(1, c["tasks"]), err
}
