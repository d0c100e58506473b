package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

var methodName = text.LazyRegexp(`\b(with|from|call) (tasks|agents)/([a-z]+)\b`)

// asCommands rewrites the method names in the daemon's advice as shell commands.
func asCommands(advice string) string {
	return methodName().ReplaceAllString(advice, "$1 `claude-flow $2 $3`")
}

func formatDuration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// formatUSD gives a small sum more decimal places, so that it is not rounded to zero.
func formatUSD(usd float64) string {
	if usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

func formatUsage(u tasks.Usage) string {
	cost := formatUSD(u.USD)
	switch {
	case budget.Of(u).IsZero():
		return "tokens and cost unknown"
	case u.USD == 0:
		cost = "cost unknown"
	case u.Unknown:
		cost += " and some that is unknown"
	}
	return fmt.Sprintf("%d tokens in, %d out, %s", u.InputTokens, u.OutputTokens, cost)
}

// formatCost is the short form, for a table. An unknown cost is never shown as zero.
func formatCost(u tasks.Usage) string {
	switch {
	case u.USD > 0 && u.Unknown:
		return formatUSD(u.USD) + "+"
	case u.USD > 0:
		return formatUSD(u.USD)
	case u.Unknown:
		return "unknown"
	}
	return "-"
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func formatCounts[Status ~string](counts map[Status]int64, order ...Status) string {
	var parts []string
	for _, status := range order {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func formatSpent(u tasks.Usage) string {
	if u == (tasks.Usage{}) {
		return "nothing spent"
	}
	return formatUsage(u)
}
