package tasks

import (
	"cmp"
	"math"

	"github.com/claudeflow/claude-flow/internal/budget"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Usage is what a model was asked for. What a runtime did not report is absent, and never zero.
type Usage struct {
	InputTokens  int64   `json:"inputTokens,omitempty" jsonschema:"Tokens read, cached ones included"`
	OutputTokens int64   `json:"outputTokens,omitempty" jsonschema:"Tokens written"`
	USD          float64 `json:"usd,omitempty" jsonschema:"The cost, as reported or from the runtime's prices"`
	Unknown      bool    `json:"unknown,omitempty" jsonschema:"Some attempt's cost is unknown, so the true total is higher"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.InputTokens + other.InputTokens, u.OutputTokens + other.OutputTokens, u.USD + other.USD, u.Unknown || other.Unknown}
}

// Amount returns the usage as a budget counts it.
func (u Usage) Amount() Budget { return Budget{USD: u.USD, Tokens: u.InputTokens + u.OutputTokens} }

const nano = 1e9

// Spend adds to the project's usage, in all and for the day.
func Spend(tx *store.Tx, u Usage) error {
	for name, amount := range map[string]int64{"input": u.InputTokens, "output": u.OutputTokens, "nanousd": int64(math.Round(u.USD * nano)), "unknown": int64(store.Flag(u.Unknown))} {
		if err := cmp.Or(store.Count(tx, usageOf(Ever)+name, amount), store.Count(tx, usageOf(budget.Day(tx.Now))+name, amount)); err != nil {
			return err
		}
	}
	return nil
}

// Ever stands for all days together.
const Ever = "all"

func usageOf(day string) string { return "usage." + day + "/" }

// Spent returns the usage of the attempts that ended on a day. For today and for Ever, it includes what running attempts have reported.
func Spent(tx *store.Tx, day string) (Usage, error) {
	c, err := store.Counters(tx, usageOf(day))
	total := Usage{InputTokens: c["input"], OutputTokens: c["output"], USD: float64(c["nanousd"]) / nano, Unknown: c["unknown"] > 0}
	if err != nil || day != Ever && day != budget.Day(tx.Now) {
		return total, err
	}
	leases, err := Leases(tx)
	for _, lease := range leases {
		total = total.Plus(lease.Spent)
	}
	return total, err
}
