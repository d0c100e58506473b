package runtimes

import (
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// These are far above what any attempt uses, and far below what the totals can hold.
const (
	maxTokens = 1e12
	maxUSD    = 1e6
)

// credible leaves out each figure that cannot be true, as if it had not been reported.
// A negative one would pay into a budget, and an infinite one could not be stored.
func credible(u tasks.Usage) tasks.Usage {
	u.InputTokens, u.OutputTokens, u.USD = upTo(u.InputTokens, maxTokens), upTo(u.OutputTokens, maxTokens), upTo(u.USD, maxUSD)
	return u
}

func upTo[N int64 | float64](n, most N) N {
	if n >= 0 && n <= most {
		return n
	}
	return 0
}

// credibleReset returns the zero time for the reset of a limit that is more than a year off, which would pause the runtime for good.
func credibleReset(at, now time.Time) time.Time {
	if at.After(now.AddDate(1, 0, 0)) {
		return time.Time{}
	}
	return at
}
