package taskdb

import (
	"cmp"
	"math"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

const nano = 1e9

// Spend adds to the project's usage, in all and for the day.
func Spend(tx *store.Tx, u tasks.Usage) error {
	for name, amount := range map[string]int64{"input": u.InputTokens, "output": u.OutputTokens, "nanousd": int64(math.Round(u.USD * nano)), "unknown": int64(store.Flag(u.Unknown))} {
		if err := cmp.Or(store.Count(tx, usageCounters(Ever)+name, amount), store.Count(tx, usageCounters(budget.Day(tx.Now))+name, amount)); err != nil {
			return err
		}
	}
	return nil
}

// Ever stands for all days together.
const Ever = "all"

func usageCounters(day string) string { return "usage." + day + "/" }

// Spent returns the usage of the attempts that ended on a day. For today and for Ever, it includes what running attempts have reported.
func Spent(tx *store.Tx, day string) (tasks.Usage, error) {
	c, err := store.Counters(tx, usageCounters(day))
	total := tasks.Usage{InputTokens: c["input"], OutputTokens: c["output"], USD: float64(c["nanousd"]) / nano, Unknown: c["unknown"] > 0}
	if err != nil || day != Ever && day != budget.Day(tx.Now) {
		return total, err
	}
	leases, err := Leases(tx)
	for _, lease := range leases {
		total = total.Plus(lease.Spent)
	}
	return total, err
}
