package tools

import (
	"context"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

const briefFiles = 5

// TaskList is the result of tasks/list.
type TaskList struct {
	Tasks []tasks.Task `json:"tasks" jsonschema:"The tasks, newest first"`
	pageCounts
}

func (ts *TaskTools) tasksList() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/list", Title: "List tasks", Permission: "tasks.list", Effect: pipeline.Reads, Fast: true,
		Description: "List tasks. Use it to see what runs, waits or failed.",
		Returns:     "tasks in brief; tasksStatus has each whole.",
		Errors:      "not_found for an unknown agent or run.",
		Example:     `{"status":"failed","limit":10}`,
	}, func(ctx context.Context, in taskdb.Filter) (TaskList, error) {
		ts.NoticeLandings.run(ctx)
		return store.View(ctx, ts.DB, func(tx *store.Tx) (TaskList, error) { return ts.listTasks(tx, in) })
	})
}

func (ts *TaskTools) listTasks(tx *store.Tx, in taskdb.Filter) (TaskList, error) {
	if in.AgentID != "" {
		agent, err := roster.Get(tx, in.AgentID)
		if err != nil {
			return TaskList{}, err
		}
		in.AgentID = agent.ID
	}
	if in.RunID != "" {
		run, err := runs.Get(tx, in.RunID)
		if err != nil {
			return TaskList{}, err
		}
		in.RunID = run.ID
	}
	ids, total, err := taskdb.List(tx, in)
	if err != nil {
		return TaskList{}, err
	}
	out := TaskList{[]tasks.Task{}, pageCounts{len(ids), total}}
	for _, id := range ids { // one at a time, since each may be large until it is cut
		row, err := taskdb.Get(tx, id)
		if err != nil {
			return TaskList{}, err
		}
		task, err := ts.Rules.Describe(tx, row)
		if err != nil {
			return TaskList{}, err
		}
		out.Tasks = append(out.Tasks, brief(task))
	}
	return out, nil
}

// briefEvidence leaves out the findings' lines, and cuts long texts.
func briefEvidence(e tasks.Evidence) tasks.Evidence {
	e.Findings, e.BaseFailures = slices.Clone(e.Findings), slices.Clone(e.BaseFailures)
	for i := range e.Findings {
		f := &e.Findings[i]
		f.Patch, f.Tests, f.Files = "", pageOf(f.Tests, 0, briefFiles), pageOf(f.Files, 0, briefFiles)
	}
	for i := range e.BaseFailures {
		e.BaseFailures[i].Message = text.Head(e.BaseFailures[i].Message, briefText)
	}
	if e.Review != nil {
		e.Review = new(*e.Review)
		e.Review.Text = text.Head(e.Review.Text, briefText)
	}
	return e
}

// brief shortens a task for a list. It also changes the output, changes and checks that t shares with the caller's copy.
func brief(t tasks.Task) tasks.Task {
	t.Description, t.Command = text.Head(t.Description, briefText), text.Head(t.Command, briefText)
	t.Input, t.Messages = briefJSON(t.Input), nil
	t.Attempts = t.Attempts[max(0, len(t.Attempts)-1):]
	if t.Changes != nil && len(t.Changes.Files) > briefFiles {
		t.Changes.Files = append(t.Changes.Files[:briefFiles], fmt.Sprintf("… [%d more]", len(t.Changes.Files)-briefFiles))
	}
	if t.Output != nil {
		t.Output.Text, t.Output.Data = text.Head(t.Output.Text, briefText), briefJSON(t.Output.Data)
	}
	if t.Evidence != nil {
		t.Evidence = new(briefEvidence(*t.Evidence))
	}
	for i := range t.Checks {
		r := &t.Checks[i].Result
		r.Truncated = r.Truncated || len(r.Stdout) > briefText || len(r.Stderr) > briefText
		r.Stdout, r.Stderr = text.Tail(r.Stdout, briefText), text.Tail(r.Stderr, briefText)
	}
	return t
}
