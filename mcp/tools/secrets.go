package tools

import (
	"context"
	"encoding/json"
	"io"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// secretsOf returns the secrets of this machine and, unless ref is empty, those of a task.
func secretsOf(ctx context.Context, db *store.DB, rules *lifecycle.Rules, ref string) (*secret.Set, error) {
	if ref == "" {
		return rules.Secrets(ctx), nil
	}
	task, err := store.View(ctx, db, func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, ref) })
	if err != nil {
		return nil, err
	}
	return task.WithSecrets(rules.Secrets(ctx)), nil
}

// MaskParams masks all that an attempt, or an external agent at work, has the daemon store: its reports, its notes and its child tasks.
func (ts *TaskTools) MaskParams(ctx context.Context, tool *pipeline.Tool, params json.RawMessage) (json.RawMessage, error) {
	if tool.Effect == pipeline.Reads || tool.Origin != nil || tool.Embedded || tool.Toolset != "tasks" && tool.Toolset != "memory" {
		return params, nil
	}
	ref := TaskRef{TaskID: auth.From(ctx).TaskID}
	if ref.TaskID == "" && (tool.Name == "tasks/progress" || tool.Name == "tasks/complete") {
		_ = json.Unmarshal(params, &ref) // they have been checked
	}
	if ref.TaskID == "" {
		return params, nil
	}
	secrets, err := secretsOf(ctx, ts.DB, ts.Rules, ref.TaskID)
	return secrets.MaskJSON(params), err
}

// maskedFile returns a reader of a file with its secrets masked. Closing it closes the file.
func maskedFile(file io.ReadCloser, secrets *secret.Set) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		defer file.Close()
		masked := secrets.Writer(writer)
		_, err := io.Copy(masked, file)
		if err == nil {
			err = masked.Flush()
		}
		writer.CloseWithError(err)
	}()
	return reader
}
