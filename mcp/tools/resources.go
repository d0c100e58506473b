package tools

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

func (ts *TaskTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://tasks", Name: "tasks", Description: "The 50 newest tasks, in brief.",
		MIMEType: jsonType, Permission: "tasks.list", Family: "task:",
		Read: asJSON(func(ctx context.Context, _ string) (TaskList, error) {
			return store.View(ctx, ts.DB, func(tx *store.Tx) (TaskList, error) { return ts.listTasks(tx, taskdb.Filter{}) })
		}),
	}, {
		URI: "claude-flow://tasks/{id}", Name: "task", Description: "A task, with its output, checks and attempts.",
		MIMEType: jsonType, Permission: "tasks.status", Family: "task:", Table: "tasks",
		Read: asJSON(ts.getTask),
	}, {
		URI: "claude-flow://tasks/{id}/log", Name: "task-log", Description: "The last 1000 lines of a task's latest attempt. Updates come when the task changes, not for each line.",
		MIMEType: "text/plain", Permission: "tasks.status", Family: "task:", Table: "tasks",
		Read: func(ctx context.Context, id string) (string, error) {
			page, err := ts.readLogs(ctx, LogsInput{TaskRef: TaskRef{id}, Tail: 1000})
			return cmp.Or(page.Text, "\n"), err // the SDK would leave an empty text out, and clients demand one
		},
	}}
}

func (ts *AgentTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://agents", Name: "agents", Description: "The first 50 agents on the roster.",
		MIMEType: jsonType, Permission: "agents.list", Family: "agent:",
		Read: asJSON(func(ctx context.Context, _ string) (AgentList, error) { return ts.listAgents(ctx, roster.Filter{}) }),
	}, {
		URI: "claude-flow://agents/{id}", Name: "agent", Description: "An agent, with its prompt and usage.",
		MIMEType: jsonType, Permission: "agents.info", Family: "agent:", Table: "agents",
		Read: asJSON(func(ctx context.Context, id string) (agents.Agent, error) { return getAgent(ctx, ts.DB, id) }),
	}}
}

func (ts *MemoryTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://memory", Name: "memory", Description: "The 50 newest memory entries, in brief.",
		MIMEType: jsonType, Permission: "memory.read", Family: "memory:",
		Read: asJSON(func(ctx context.Context, _ string) (EntryList, error) { return ts.findEntries(ctx, memorydb.Query{}) }),
	}, {
		URI: "claude-flow://memory/{id}", Name: "memory-entry", Description: "A memory entry, whole.",
		MIMEType: jsonType, Permission: "memory.read", Family: "memory:", Table: "entries",
		Read: asJSON(func(ctx context.Context, id string) (*memory.Entry, error) {
			return store.View(ctx, ts.DB, func(tx *store.Tx) (*memory.Entry, error) { return memorydb.Get(tx, id) })
		}),
	}}
}

func (ts *WorkflowTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "claude-flow://runs", Name: "runs", Description: "The 50 newest workflow runs.",
		MIMEType: jsonType, Permission: "workflow.list", Family: "workflow:",
		Read: asJSON(func(ctx context.Context, _ string) (runStatus, error) { return ts.recentRuns(ctx, store.Page{}) }),
	}, {
		URI: "claude-flow://runs/{id}", Name: "run", Description: "A workflow run with its steps. Updates come when it starts and ends.",
		MIMEType: jsonType, Permission: "workflow.list", Family: "workflow:", Table: "runs",
		Read: asJSON(ts.getRun),
	}}
}

func (ts *ConfigTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "file:///config/settings.json", Name: "settings", Description: "The settings in force, with secrets masked.",
		MIMEType: jsonType, Permission: "admin.config",
		Read: asJSON(func(context.Context, string) (map[string]any, error) { return ts.Settings.Get().Masked(), nil }),
	}}
}

// asJSON makes a resource's reader of a function that returns a record.
func asJSON[T any](read func(context.Context, string) (T, error)) func(context.Context, string) (string, error) {
	return func(ctx context.Context, id string) (string, error) {
		record, err := read(ctx, id)
		if err != nil {
			return "", err
		}
		data, err := schema.Encode(record)
		return string(data), err
	}
}

const jsonType = "application/json"
