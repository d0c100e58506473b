package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
)

func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, text.Plain(fmt.Sprintf(format, args...)))
}

func warn(warnings ...string) {
	for _, warning := range warnings {
		note("warning: %s", warning)
	}
}

func say(format string, args ...any) {
	fmt.Fprintln(os.Stdout, text.Plain(fmt.Sprintf(format, args...)))
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(text.Plain(cell)), " ")
		}
		fmt.Fprintln(table, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	return table.Flush()
}

func (a *app) printError(err error) {
	e, answered := errors.AsType[*mcp.Error](err)
	switch {
	case answered && a.json:
		wire := jsonrpc.ErrorOf(&fault.Error{Kind: fault.Kind(e.Kind), Message: e.Message, Problems: e.Problems, RetryAfter: e.RetryAfter, ApprovalID: e.ApprovalID})
		fmt.Fprintf(os.Stderr, "%s\n", jsonrpc.Raw(wire))
	case answered && len(e.Problems) > 1:
		note("claude-flow: there are %d problems (%s, %d):\n  %s", len(e.Problems), e.Kind, e.Code, strings.Join(e.Problems, "\n  "))
		if _, advice, _ := strings.Cut(e.Message, e.Problems[len(e.Problems)-1]+"; "); advice != "" {
			note("%s", advice)
		}
	case answered && e.RetryAfter > 0:
		note("claude-flow: %s, which is %s (%s, %d)", err, e.RetryAfter, e.Kind, e.Code)
	case answered:
		note("claude-flow: %s (%s, %d)", err, e.Kind, e.Code)
	default:
		note("claude-flow: %s", err)
	}
}

func formatSpan(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func formatUsage(u tasks.Usage) string {
	cost := fmt.Sprintf("$%.4f", u.USD)
	switch {
	case u.Amount().IsZero():
		return "tokens and cost unknown"
	case u.USD == 0:
		cost = "cost unknown"
	case u.Unknown:
		cost += " and some that is unknown"
	}
	return fmt.Sprintf("%d tokens in, %d out, %s", u.InputTokens, u.OutputTokens, cost)
}

// formatCost is for a column. A cost that is not known is never shown as nothing.
func formatCost(u tasks.Usage) string {
	switch {
	case u.USD > 0 && u.Unknown:
		return fmt.Sprintf("$%.4f+", u.USD)
	case u.USD > 0:
		return fmt.Sprintf("$%.4f", u.USD)
	case u.Unknown:
		return "unknown"
	}
	return "-"
}
