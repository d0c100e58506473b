package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
)

const (
	triesHelp = "have several agents try it, and keep the best: runtimes such as claude,codex, or a number"
	maxTries  = 8
)

// parseTries reads the value of --tries. For a number it returns so many empty names, which stand for the task's own runtime.
func parseTries(value string) ([]string, error) {
	value = strings.TrimSpace(value)
	if n, err := strconv.Atoi(value); err == nil && (n < 1 || n > maxTries) {
		return nil, usagef("--tries must be from 1 to %d, not %d", maxTries, n)
	} else if n == 1 || value == "" {
		return nil, nil
	} else if err == nil {
		return make([]string, n), nil
	}
	names := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
	if len(names) < 2 {
		return nil, usagef("--tries needs a number, or two runtimes or more, such as claude,codex; for one, use --runtime")
	}
	return names, nil
}

// printTries lists a task's tries, the best first.
func printTries(t tasks.Task) {
	tries := newTable()
	for _, try := range slices.SortedStableFunc(slices.Values(t.Tries), func(a, b tasks.Try) int { return a.Rank - b.Rank }) {
		place := ""
		if try.Chosen {
			place = "chosen"
		} else if try.Rank > 0 {
			place = "rank " + strconv.Itoa(try.Rank)
		}
		tries.add(shortID(try.TaskID), try.Runtime, cmp.Or(place, "-"), try.Summary)
	}
	tries.section("Tries")
	if slices.ContainsFunc(t.Tries, func(try tasks.Try) bool { return try.Rank > 0 }) {
		note("  To compare them: claude-flow tasks diff ID")
	}
}
