package driver

import (
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// These are far above what any attempt uses, and far below what the totals can hold.
const (
	maxTokens = 1e12
	MaxUSD    = 1e6
)

// SanitizeUsage zeroes each figure that is out of range, as if it had not been reported.
// A negative figure would credit a budget, and an infinite one could not be stored.
func SanitizeUsage(u tasks.Usage) tasks.Usage {
	u.InputTokens = ZeroIfOutOfRange(u.InputTokens, maxTokens)
	u.OutputTokens = ZeroIfOutOfRange(u.OutputTokens, maxTokens)
	u.USD = ZeroIfOutOfRange(u.USD, MaxUSD)
	return u
}

// ZeroIfOutOfRange returns n if it is between 0 and limit, and otherwise 0.
func ZeroIfOutOfRange[N int64 | float64](n, limit N) N {
	if n >= 0 && n <= limit {
		return n
	}
	return 0
}

// SanitizeReset returns the zero time if a limit's reset is more than a year off, since it would pause the runtime indefinitely.
func SanitizeReset(at, now time.Time) time.Time {
	if at.After(now.AddDate(1, 0, 0)) {
		return time.Time{}
	}
	return at
}
