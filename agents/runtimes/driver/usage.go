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

// Credible leaves out each figure that cannot be true, as if it had not been reported.
// A negative one would pay into a budget, and an infinite one could not be stored.
func Credible(u tasks.Usage) tasks.Usage {
	u.InputTokens, u.OutputTokens, u.USD = UpTo(u.InputTokens, maxTokens), UpTo(u.OutputTokens, maxTokens), UpTo(u.USD, MaxUSD)
	return u
}

func UpTo[N int64 | float64](n, most N) N {
	if n >= 0 && n <= most {
		return n
	}
	return 0
}

// CredibleReset returns the zero time for the reset of a limit that is more than a year off, which would pause the runtime for good.
func CredibleReset(at, now time.Time) time.Time {
	if at.After(now.AddDate(1, 0, 0)) {
		return time.Time{}
	}
	return at
}
