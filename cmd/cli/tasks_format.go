package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
)

// verdict is a task's status, with whether anything but the worker's own word stands behind it.
func verdict(t tasks.Task) string {
	switch {
	case t.Verified:
		return "completed, verified"
	case t.Status == tasks.Completed && t.Command == "":
		return "completed, not verified"
	case t.Status == tasks.Failed && t.AllowFailure:
		return "failed, allowed"
	}
	return string(t.Status)
}

func took(t tasks.Task) string {
	if t.Duration == 0 {
		return "-"
	}
	return formatSpan(time.Duration(t.Duration) * time.Millisecond)
}

// spentOn includes what a running attempt has reported, which the task's own usage does once that ends.
func spentOn(t tasks.Task) tasks.Usage {
	if n := len(t.Attempts); n > 0 && t.Attempts[n-1].Outcome == "" {
		return t.Usage.Plus(t.Attempts[n-1].Usage)
	}
	return t.Usage
}

// heldUp reports whether a task waits for more than its turn.
func heldUp(t tasks.Task) bool { return t.WaitingOn != "" && t.WaitingOn != lifecycle.InTurn }

// gist is why a task did not complete, or else the first line of its output.
func gist(t tasks.Task) string {
	switch {
	case t.Error != nil:
		return text.Line(t.Error.Message, 120)
	case t.WaitingOn != "":
		return text.Line(t.WaitingOn, 120)
	case t.Output != nil:
		first := text.Line(t.Output.Text, 70)
		if first != strings.TrimSpace(t.Output.Text) && !strings.HasSuffix(first, "…") {
			first += " …"
		}
		return cmp.Or(t.Message, first)
	}
	return t.Message
}

// formatChanges says where a task's work is, and what to do with it.
func formatChanges(t tasks.Task) string {
	c := t.Changes
	if c == nil || len(c.Files) == 0 {
		return "no files changed"
	}
	files := text.Line(strings.Join(c.Files, ", "), 200)
	switch {
	case c.Merged:
		return "merged: " + files
	case t.Status != tasks.Completed:
		return fmt.Sprintf("on the branch %s: %s", c.Branch, files)
	}
	return fmt.Sprintf("on the branch %s: %s\nto see it:  claude-flow tasks diff %s\nto land it: claude-flow tasks merge %[3]s", c.Branch, files, store.Ending(t.ID))
}
