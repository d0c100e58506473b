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

// statusText is a task's status, and whether checks verified it.
func statusText(t tasks.Task) string {
	switch why := whyNotVerified(t.Evidence); {
	case t.Held != nil && t.Held.ApprovalID == "":
		return string(t.Status) + ", asks its parent"
	case t.Held != nil:
		return string(t.Status) + ", needs you"
	case t.Verified:
		return "completed, verified"
	case t.Status == tasks.Completed && why != "":
		return "completed, not verified (" + why + ")"
	case t.Status == tasks.Completed && t.Command == "":
		return "completed, not verified"
	case t.Status == tasks.Failed && t.AllowFailure:
		return "failed, allowed"
	case t.Status == tasks.Failed && t.Error != nil && t.Error.Kind == tasks.KindGaveUp:
		return "failed, gave up"
	}
	return string(t.Status)
}

func runTime(t tasks.Task) string {
	if t.Duration == 0 {
		return "-"
	}
	return formatDuration(time.Duration(t.Duration) * time.Millisecond)
}

// totalUsage adds the running attempt's usage, which the task's own includes only once the attempt ends.
func totalUsage(t tasks.Task) tasks.Usage {
	if n := len(t.Attempts); n > 0 && t.Attempts[n-1].Outcome == "" {
		return t.Usage.Plus(t.Attempts[n-1].Usage)
	}
	return t.Usage
}

// isBlocked reports whether a task waits for more than its turn.
func isBlocked(t tasks.Task) bool { return t.WaitingOn != "" && t.WaitingOn != lifecycle.InTurn }

// resultLine says why a task did not complete, or else gives the first line of its output.
func resultLine(t tasks.Task) string {
	switch {
	case t.Held != nil:
		return text.FirstLine(t.Held.Reason, 120)
	case t.Error != nil:
		return text.FirstLine(t.Error.Message, 120)
	case t.WaitingOn != "":
		return text.FirstLine(t.WaitingOn, 120)
	case t.Output != nil:
		first := text.FirstLine(t.Output.Text, 70)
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
	files := text.FirstLine(strings.Join(c.Files, ", "), 200)
	request := ""
	if pr := t.PullRequest; pr != nil && pr.URL != "" {
		request = fmt.Sprintf("\npull request, %s: %s", pr.State, pr.URL)
	}
	switch {
	case c.Merged:
		return "merged: " + files + formatLanding(c.Landed) + request
	case request != "" && t.Status != tasks.Completed:
		return fmt.Sprintf("on the branch %s: %s%s", t.PullRequest.Branch, files, request)
	case t.Status != tasks.Completed:
		return fmt.Sprintf("on the branch %s: %s", c.Branch, files)
	}
	return fmt.Sprintf("on the branch %s: %s\nto see it:  claude-flow tasks diff %s\nto land it: claude-flow tasks merge %[3]s", c.Branch, files, store.ShortID(t.ID))
}

func formatLanding(landed *tasks.Landing) (lines string) {
	if landed == nil {
		return ""
	}
	lines = fmt.Sprintf("\nlanded on %s as %.12s", landed.Branch, landed.Commit)
	switch {
	case landed.AlreadyThere:
		lines = fmt.Sprintf("\nit landed no commit: %s had its work already, as of %.12s", landed.Branch, landed.Commit)
		if landed.With != "" {
			lines += ", from the task " + store.ShortID(landed.With)
		}
	case landed.With != "":
		lines += ", with the task " + store.ShortID(landed.With)
	case landed.ByHand:
		lines += ", merged by a person"
	}
	if landed.RevertedBy != "" {
		lines += fmt.Sprintf("\nreverted by %.12s", landed.RevertedBy)
	}
	return lines
}
