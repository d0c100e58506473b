package taskdb

import (
	"encoding/hex"
	"math"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

const nano = 1e9

// AddUsage adds to the project's usage, in all and for the day.
func AddUsage(tx *store.Tx, u tasks.Usage) error {
	amounts := map[string]int64{"input": u.InputTokens, "cached": u.CachedTokens, "output": u.OutputTokens, "nanousd": int64(math.Round(u.USD * nano)), "unknown": int64(store.BoolToInt(u.Unknown))}
	for _, day := range []string{AllTime, budget.Day(tx.Now)} {
		for name, amount := range amounts {
			if err := store.AddToCounter(tx, usageCounters(day)+name, amount); err != nil {
				return err
			}
		}
	}
	return nil
}

// AllTime stands for all days together.
const AllTime = "all"

func usageCounters(day string) string { return "usage." + day + "/" }

// UsageOn returns the usage of the attempts that ended on a day. For today and AllTime, it includes what running attempts have reported.
func UsageOn(tx *store.Tx, day string) (tasks.Usage, error) {
	c, err := store.Counters(tx, usageCounters(day))
	total := tasks.Usage{InputTokens: c["input"], CachedTokens: c["cached"], OutputTokens: c["output"], USD: float64(c["nanousd"]) / nano, Unknown: c["unknown"] > 0}
	if err != nil || day != AllTime && day != budget.Day(tx.Now) {
		return total, err
	}
	leases, err := Leases(tx)
	for _, lease := range leases {
		total = total.Plus(lease.Spent)
	}
	return total, err
}

// RunningUsage returns what the running attempts of a task, its children and its tries have reported.
func RunningUsage(tx *store.Tx, taskID string) (total tasks.Usage, err error) {
	leases, err := Leases(tx)
	for _, lease := range leases {
		if slices.Contains(lease.Accounts, taskID) {
			total = total.Plus(lease.Spent)
		}
	}
	return total, err
}

func durationCounters(taskType string) string {
	return "took." + hex.EncodeToString([]byte(taskType)) + "/"
}

// RecordDuration records how long a completed task ran, for estimates of its type.
func RecordDuration(tx *store.Tx, taskType string, d time.Duration) error {
	if err := store.AddToCounter(tx, durationCounters(taskType)+"tasks", 1); err != nil {
		return err
	}
	return store.AddToCounter(tx, durationCounters(taskType)+"ms", max(1, d.Milliseconds()))
}

// meanDuration returns the mean recorded duration in milliseconds, or 0 if there are none.
func meanDuration(tx *store.Tx, taskType string) (int64, error) {
	c, err := store.Counters(tx, durationCounters(taskType))
	return c["ms"] / max(1, c["tasks"]), err
}
