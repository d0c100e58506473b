package tools

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
)

// BacklogInput is the input of tasks/import.
type BacklogInput struct {
	Checklist    string        `json:"checklist,omitempty" max:"1000000" jsonschema:"The text of a Markdown checklist"`
	Path         string        `json:"path,omitempty" max:"1000" jsonschema:"Its file, from the project's root or absolute. It names the backlog, and its boxes are ticked as work lands"`
	Type         string        `json:"type,omitempty" max:"100" jsonschema:"The kind of work (default implement)"`
	Instructions string        `json:"instructions,omitempty" jsonschema:"Text to add to each task's description"`
	Options      tasks.Options `json:"options,omitzero" jsonschema:"The options of each task, as for tasks/create"`
	Budget       tasks.Budget  `json:"budget,omitzero" jsonschema:"The most that the backlog's tasks may spend together (default: as before)"`
	DryRun       bool          `json:"dryRun,omitempty" jsonschema:"Return the plan, and change nothing"`
}

// BacklogResult is its result.
type BacklogResult struct {
	Items   []BacklogItem `json:"items" jsonschema:"The items that are not ticked, each after those that it waits for"`
	Created int           `json:"created" jsonschema:"How many of them are new"`
	Ticked  int           `json:"ticked" jsonschema:"How many other items are ticked"`
	Budget  tasks.Budget  `json:"budget,omitzero" jsonschema:"The backlog's total"`
	Spent   tasks.Budget  `json:"spent,omitzero" jsonschema:"What its tasks have spent of that"`
	warningList
}

// BacklogItem is an item, and its task.
type BacklogItem struct {
	Name        string       `json:"name" jsonschema:"Its title"`
	Line        int          `json:"line,omitempty" jsonschema:"Its line in the checklist"`
	Issue       int          `json:"issue,omitempty" jsonschema:"Its number on the forge"`
	After       []int        `json:"after,omitempty" jsonschema:"The lines of the items that it waits for"`
	New         bool         `json:"new" jsonschema:"It had no task before"`
	TaskID      string       `json:"taskId,omitempty" jsonschema:"Its task, which a new item lacks in a dry run"`
	Status      tasks.Status `json:"status,omitempty" jsonschema:"That task's status"`
	Description string       `json:"description,omitempty" jsonschema:"In a dry run, what a new item's agent would be told"`
}

func (ts *TaskTools) tasksImport() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tasks/import", Title: "Create tasks from a backlog", Permission: "tasks.create", Effect: pipeline.Executes, Unlisted: true,
		Description: "Create a task for each unticked item of a Markdown checklist that has none yet. All are created, or none.",
		Returns:     "each item with its task, and the budget.",
		Errors:      "invalid, with the line, for an \"after:\" that names no item or several, or a cycle; otherwise as for tasks/create.",
		Example:     `{"checklist":"- [ ] Add a --quiet flag\n- [ ] Document it (after: quiet flag)","dryRun":true}`,
	}, func(ctx context.Context, in BacklogInput) (BacklogResult, error) {
		caller := auth.From(ctx)
		origin := lifecycle.Origin{Caller: caller.Name, Exec: choosesWhatRuns(in.Options), Tree: caller.Worktree}
		if caller.TaskID != "" {
			return BacklogResult{}, fault.New(fault.Forbidden, "a running task cannot import a backlog; it creates its children with tasks/create")
		}
		if err := authorizeTask(ctx, origin.Exec, new(lands(in.Options))); err != nil {
			return BacklogResult{}, err
		}
		request, warnings, err := ts.readBacklog(ctx, in)
		if err != nil {
			return BacklogResult{}, err
		}
		if err := ts.Rules.InspectRepo(ctx, &origin, request.Spec); err != nil {
			return BacklogResult{}, err
		}
		var out BacklogResult
		err = ts.DB.Write(ctx, func(tx *store.Tx) error {
			imported, err := ts.Rules.Import(tx, request, origin)
			if err != nil {
				return err
			}
			for _, task := range imported.Tasks {
				if task.CreatedBy != caller.Name {
					if err := caller.Require("tasks.status", "a backlog that another caller has imported"); err != nil {
						return err
					}
				}
			}
			out = newBacklogResult(request.Items, imported, in.DryRun)
			out.warningList = newWarnings(append(warnings, imported.Warnings...)...)
			if in.DryRun {
				return errDryRun
			}
			return nil
		})
		if errors.Is(err, errDryRun) {
			err = nil
		}
		return out, err
	})
}

func (ts *TaskTools) readBacklog(ctx context.Context, in BacklogInput) (request lifecycle.Import, warnings []string, err error) {
	request = lifecycle.Import{Spec: tasks.Spec{Type: cmp.Or(in.Type, "implement"), Description: in.Instructions, Options: in.Options}, Budget: in.Budget}
	if in.Options.Name != "" {
		return request, nil, fault.New(fault.Invalid, "each task is named for its item, so leave out options.name")
	}
	if in.Path != "" {
		path, err := ts.Paths.resolve(ctx, "path", filepath.Clean(in.Path))
		if err != nil {
			return request, nil, err
		}
		request.File = ts.Paths.relative(path)
	}
	request.Items, warnings, err = backlog.Parse(request.File, in.Checklist)
	return request, warnings, err
}

func newBacklogResult(items []*backlog.Item, imported lifecycle.Imported, dryRun bool) BacklogResult {
	out := BacklogResult{Items: []BacklogItem{}, Created: len(imported.New), Budget: imported.Budget, Spent: imported.Spent}
	for _, item := range items {
		if item.Ticked {
			out.Ticked++
			continue
		}
		task := imported.Tasks[item]
		shown := BacklogItem{Name: item.Name(), Line: item.Line, Issue: item.Source.Issue, New: imported.New[item], TaskID: task.ID, Status: task.Status}
		for _, other := range item.After {
			shown.After = append(shown.After, other.Line)
		}
		if shown.New && dryRun {
			shown.TaskID, shown.Status, shown.Description = "", "", task.Description
		}
		out.Items = append(out.Items, shown)
	}
	return out
}
