package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func decodeChange(event mcp.Event) (change taskdb.Change) {
	_ = json.Unmarshal(event.Data, &change) // a run's event has the same runId and status
	return change
}

var allStatuses = []tasks.Status{tasks.Running, tasks.Queued, tasks.Pending, tasks.Completed, tasks.Skipped, tasks.Failed, tasks.Cancelled}

func eventDetail(event mcp.Event, change taskdb.Change) string {
	switch {
	case event.Type == "task:started" && change.Attempt > 1:
		return fmt.Sprintf("attempt %d", change.Attempt)
	case change.Error != nil && event.Type != "task:blocked" && event.Type != "task:answered":
		return text.FirstLine(change.Error.Message, 200)
	case change.Verified && change.Status == tasks.Completed:
		return "checks passed"
	}
	return text.FirstLine(change.Message, 300)
}

// showChange prints a line for the events of a task that a person cares about.
func showChange(event mcp.Event, change taskdb.Change, began time.Time) {
	if repeatsWait(event, change) {
		return
	}
	switch what := strings.TrimPrefix(event.Type, "task:"); what {
	case "started", "retrying", "blocked", "asked", "answered", "pushed", "merged", "completed", "skipped", "failed", "cancelled":
		note("%7s  %-9s  %s", formatDuration(time.Since(began)), statusCell(what), strings.TrimSuffix(change.Name+": "+eventDetail(event, change), ": "))
	}
}

// waits has, by task, why its attempt last could not start.
var waits sync.Map

// repeatsWait reports whether an event is one more try of an attempt that cannot start, for a reason that has been shown.
func repeatsWait(event mcp.Event, change taskdb.Change) bool {
	switch {
	case event.Type == "task:retrying" && change.Error == nil && change.Message != "":
		last, _ := waits.Swap(event.Subject, change.Message)
		return last == change.Message
	case event.Type == "task:started":
		_, waiting := waits.Load(event.Subject)
		return waiting
	case change.Error != nil || change.Status.Ended():
		waits.Delete(event.Subject)
	}
	return false
}
