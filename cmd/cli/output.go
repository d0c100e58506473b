package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf16"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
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

// printField prints a named value on a line, unless the value is empty.
func printField(name string, value any) {
	if fmt.Sprint(value) != "" {
		say("%-10s %v", faint.of(name+":"), value)
	}
}

// printBlock prints text under a title, unless it is blank. It is indented so that it cannot pass for the command's own output.
func printBlock(title, content string) {
	if strings.TrimSpace(content) != "" {
		say("\n%s\n  %s", bold.of(title), strings.ReplaceAll(strings.Trim(content, "\n"), "\n", "\n  "))
	}
}

func printSpending(usage tasks.Usage, limit tasks.Budget) {
	if usage != (tasks.Usage{}) {
		printField("Usage", formatUsage(usage))
	}
	if limit != (tasks.Budget{}) {
		printField("Budget", budget.Amount(limit))
	}
}

func printJSON(value any) error {
	data, err := schema.EncodeIndented(value)
	if err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(escapeJSON(data))
	return err
}

// escapeJSON returns equivalent JSON with no terminal control characters in it.
func escapeJSON(encoded []byte) string { return escapeRunes(string(encoded), text.IsUnsafeControl) }

// escapeRunes writes the chosen characters as JSON escapes.
func escapeRunes(s string, chosen func(rune) bool) string {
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

func (a *app) printError(err error) {
	e, fromDaemon := errors.AsType[*mcp.Error](err)
	switch {
	case fromDaemon && a.json:
		wire := jsonrpc.ErrorOf(&fault.Error{Kind: fault.Kind(e.Kind), Message: e.Message, Problems: e.Problems, RetryAfter: e.RetryAfter, ApprovalID: e.ApprovalID})
		fmt.Fprintf(os.Stderr, "%s\n", escapeJSON(jsonrpc.Raw(wire)))
	case fromDaemon && len(e.Problems) > 1:
		note("claude-flow: there are %d problems (%s, %d):\n  %s", len(e.Problems), e.Kind, e.Code, strings.Join(e.Problems, "\n  "))
		if _, advice, _ := strings.Cut(e.Message, e.Problems[len(e.Problems)-1]+"; "); advice != "" {
			note("%s", advice)
		}
	case fromDaemon && e.RetryAfter > 0:
		note("claude-flow: %s, which is %s (%s, %d)", err, e.RetryAfter, e.Kind, e.Code)
	case fromDaemon:
		note("claude-flow: %s (%s, %d)", asCommands(e.Message), e.Kind, e.Code)
	default:
		note("claude-flow: %s", err)
	}
}
