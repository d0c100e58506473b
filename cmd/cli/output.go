package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

func note(format string, args ...any) { printLine(os.Stderr, format, args...) }

func say(format string, args ...any) { printLine(os.Stdout, format, args...) }

func warn(warnings ...string) {
	for _, warning := range warnings {
		note("%s %s", yellow.of("warning:"), warning)
	}
}

// fact prints a named value on a line, unless it is empty.
func fact(name string, value any) {
	if fmt.Sprint(value) != "" {
		say("%-10s %v", faint.of(name+":"), value)
	}
}

// passage prints text under a title, unless it is blank. The indent keeps it from passing for the command's own words.
func passage(title, content string) {
	if strings.TrimSpace(content) != "" {
		say("\n%s\n  %s", bold.of(title), strings.ReplaceAll(strings.Trim(content, "\n"), "\n", "\n  "))
	}
}

func printSpending(usage tasks.Usage, limit tasks.Budget) {
	if usage != (tasks.Usage{}) {
		fact("Usage", formatUsage(usage))
	}
	if limit != (tasks.Budget{}) {
		fact("Budget", budget.Amount(limit))
	}
}

func printJSON(value any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.WriteString(escaped(out.Bytes()))
	return err
}

// escaped returns the same JSON with no character in it that could steer a terminal.
func escaped(encoded []byte) string { return spelled(string(encoded), text.Steers) }

// spelled writes some characters as JSON escapes them.
func spelled(s string, chosen func(rune) bool) string {
	var out strings.Builder
	for _, r := range s {
		if !chosen(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (a *app) printError(err error) {
	e, answered := errors.AsType[*mcp.Error](err)
	switch {
	case answered && a.json:
		wire := jsonrpc.ErrorOf(&fault.Error{Kind: fault.Kind(e.Kind), Message: e.Message, Problems: e.Problems, RetryAfter: e.RetryAfter, ApprovalID: e.ApprovalID})
		fmt.Fprintf(os.Stderr, "%s\n", escaped(jsonrpc.Raw(wire)))
	case answered && len(e.Problems) > 1:
		note("claude-flow: there are %d problems (%s, %d):\n  %s", len(e.Problems), e.Kind, e.Code, strings.Join(e.Problems, "\n  "))
		if _, advice, _ := strings.Cut(e.Message, e.Problems[len(e.Problems)-1]+"; "); advice != "" {
			note("%s", advice)
		}
	case answered && e.RetryAfter > 0:
		note("claude-flow: %s, which is %s (%s, %d)", err, e.RetryAfter, e.Kind, e.Code)
	case answered:
		note("claude-flow: %s (%s, %d)", inCommands(e.Message), e.Kind, e.Code)
	default:
		note("claude-flow: %s", err)
	}
}

var methodName = text.Pattern(`\b(with|from|call) (tasks|agents)/([a-z]+)\b`)

// inCommands words the daemon's advice, which names methods, for someone at a shell.
func inCommands(advice string) string {
	return methodName().ReplaceAllString(advice, "$1 `claude-flow $2 $3`")
}

func formatSpan(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// dollars has more places for a sum that would otherwise be lost in rounding.
func dollars(usd float64) string {
	if usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

func formatUsage(u tasks.Usage) string {
	cost := dollars(u.USD)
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

// formatCost is for a column. A cost that is not known is never shown as nothing.
func formatCost(u tasks.Usage) string {
	switch {
	case u.USD > 0 && u.Unknown:
		return dollars(u.USD) + "+"
	case u.USD > 0:
		return dollars(u.USD)
	case u.Unknown:
		return "unknown"
	}
	return "-"
}
