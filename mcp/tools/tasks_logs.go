package tools

import (
	"cmp"
	"context"
	"fmt"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// LogsInput is the input of tasks/logs.
type LogsInput struct {
	TaskRef
	Attempt int    `json:"attempt,omitempty" min:"1" jsonschema:"Which attempt (default: the latest)"`
	Cursor  string `json:"cursor,omitempty" jsonschema:"Go on from an earlier call, into later attempts too"`
	Tail    int    `json:"tail,omitempty" min:"1" jsonschema:"Only the last N lines"`
	Bytes   int    `json:"bytes,omitempty" min:"100" max:"2000000" jsonschema:"Page size"`
}

// MaxLogPage is the most that LogsInput.Bytes may be.
const MaxLogPage = 2_000_000

// LogPage is its result.
type LogPage struct {
	Text    string `json:"text" jsonschema:"A page of the log, by default 10 KB"`
	Cursor  string `json:"cursor" jsonschema:"Where to go on from"`
	More    bool   `json:"more" jsonschema:"There is more to read already"`
	Attempt int    `json:"attempt" jsonschema:"The attempt that the text is from"`
}

func (ts *TaskTools) tasksLogs() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/logs", Title: "Read a task's log", Permission: "tasks.status", Effect: pipeline.Reads, Fast: true,
		Description: "Read a command's output, or an agent's transcript. Use it to follow a task or see why it failed.",
		Returns:     "text, and a cursor for the rest.",
		Errors:      "not_found for an unknown task or attempt.",
		Example:     `{"taskId":"7QK2MD","tail":50}`,
	}, ts.readLogs)
}

func (ts *TaskTools) readLogs(ctx context.Context, in LogsInput) (LogPage, error) {
	task, err := store.View(ctx, ts.DB, func(tx *store.Tx) (*taskdb.Outline, error) { return taskdb.GetOutline(tx, in.TaskID) })
	if err == nil {
		err = checkReach(ctx, task.ID, task.ParentID)
	}
	if err != nil {
		return LogPage{}, err
	}
	latest := max(1, len(task.Attempts))
	attempt, offset := cmp.Or(in.Attempt, latest), int64(0)
	if in.Cursor != "" {
		if _, err := fmt.Sscanf(in.Cursor, "%d:%d", &attempt, &offset); err != nil || attempt < 1 || offset < 0 || in.Tail != 0 {
			return LogPage{}, fault.New(fault.Invalid, "cursor must be one that this tool returned, and cannot go with tail")
		}
	}
	if attempt > latest {
		return LogPage{}, fault.New(fault.NotFound, "%s has had only %d attempts", task.ID, len(task.Attempts))
	}
	page, err := store.View(ctx, ts.DB, func(tx *store.Tx) (logs.Page, error) {
		if in.Tail != 0 {
			return ts.Logs.Tail(tx, task.ID, attempt, in.Tail)
		}
		return ts.Logs.Read(tx, task.ID, attempt, offset, int64(in.Bytes))
	})
	out := LogPage{page.Text, fmt.Sprintf("%d:%d", attempt, page.Next), page.More, attempt}
	if !page.More && attempt < latest && in.Attempt == 0 {
		out.Cursor, out.More = fmt.Sprintf("%d:0", attempt+1), true
	}
	return out, err
}
