package tools

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// BacklogInput is the input of tasks/import.
type BacklogInput struct {
	Checklist    string        `json:"checklist,omitempty" max:"1000000" jsonschema:"The text of a Markdown checklist"`
	Path         string        `json:"path,omitempty" max:"1000" jsonschema:"Its file, from the project's root or absolute. It names the backlog, and its boxes are ticked as work lands"`
	Label        string        `json:"label,omitempty" max:"200" jsonschema:"In place of a checklist, the label of the forge's open issues"`
	Watch        bool          `json:"watch,omitempty" jsonschema:"Go on importing issues with that label, until tasks/unwatch"`
	Type         string        `json:"type,omitempty" max:"100" jsonschema:"The kind of work (default implement)"`
	Instructions string        `json:"instructions,omitempty" jsonschema:"Text to add to each task's description"`
	Tries        []string      `json:"tries,omitempty" max:"8" jsonschema:"Runtimes that each try each item. The best work is kept"`
	Options      tasks.Options `json:"options,omitzero" jsonschema:"The options of each task, as for tasks/create"`
	Budget       tasks.Budget  `json:"budget,omitzero" jsonschema:"The most that the backlog's tasks may spend together (default: as before)"`
	NoBudget     bool          `json:"noBudget,omitempty" jsonschema:"Take away the budget that it has had"`
	DryRun       bool          `json:"dryRun,omitempty" jsonschema:"Return the plan, and change nothing"`
}

// BacklogResult is its result.
type BacklogResult struct {
	Items   []BacklogItem     `json:"items" jsonschema:"The items that are not ticked, each after those that it waits for"`
	Created int               `json:"created" jsonschema:"How many of them are new"`
	Ticked  int               `json:"ticked" jsonschema:"How many other items are ticked"`
	Skipped []backlog.Skipped `json:"skipped,omitempty" jsonschema:"The issues that are not taken, and why"`
	Budget  tasks.Budget      `json:"budget,omitzero" jsonschema:"The backlog's total"`
	Spent   tasks.Budget      `json:"spent,omitzero" jsonschema:"What its tasks have spent of that"`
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
		Description: "Create a task for each unticked item of a Markdown checklist, or each open issue with a label, that has none yet. All are created, or none.",
		Returns:     "each item with its task, and the budget.",
		Errors:      "invalid, with the line, for an \"after:\" that names no item or several, or a cycle; otherwise as for tasks/create.",
		Example:     `{"checklist":"- [ ] Add a --quiet flag\n- [ ] Document it (after: quiet flag)","dryRun":true}`,
	}, func(ctx context.Context, in BacklogInput) (BacklogResult, error) {
		caller := auth.From(ctx)
		origin := lifecycle.Origin{Caller: caller.Name, Exec: choosesWhatRuns(in.Options), Tree: caller.Worktree}
		if err := refuseBacklogToAttempt(ctx); err != nil {
			return BacklogResult{}, err
		}
		if err := authorizeTask(ctx, origin.Exec, new(lands(in.Options))); err != nil {
			return BacklogResult{}, err
		}
		if err := in.check(); err != nil {
			return BacklogResult{}, err
		}
		read, err := ts.readBacklog(ctx, in)
		if err != nil {
			return BacklogResult{}, err
		}
		if err := ts.Rules.InspectRepo(ctx, &origin, read.Spec); err != nil {
			return BacklogResult{}, err
		}
		if in.Watch { // so that options which no task can have are refused now, and not when the first issue comes
			trial := backlogRequest{Import: read.Import}
			trial.Items = []*backlog.Item{{Title: "an issue", Text: "an issue"}}
			if _, err := ts.importBacklog(ctx, trial, origin, true); err != nil {
				return BacklogResult{}, err
			}
		}
		return ts.importBacklog(ctx, read, origin, in.DryRun)
	})
}

func refuseBacklogToAttempt(ctx context.Context) error {
	if auth.From(ctx).TaskID != "" {
		return fault.New(fault.Forbidden, "a running task's token reaches no backlog; it creates its children with tasks/create")
	}
	return nil
}

func (in BacklogInput) check() error {
	switch {
	case in.Label != "" && in.Checklist+in.Path != "":
		return fault.New(fault.Invalid, "give a checklist or a label, and not both")
	case in.Watch && in.Label == "":
		return fault.New(fault.Invalid, "watch needs a label")
	case strings.Contains(in.Label, ","):
		return fault.New(fault.Invalid, "give one label, with no comma")
	case in.NoBudget && in.Budget != (tasks.Budget{}):
		return fault.New(fault.Invalid, "give budget or noBudget, and not both")
	case in.Options.Name != "":
		return fault.New(fault.Invalid, "each task is named for its item, so leave out options.name")
	}
	return nil
}

// backlogRequest is an import whose items have been read, with what was found on the way.
type backlogRequest struct {
	lifecycle.Import
	skipped  []backlog.Skipped
	warnings []string
}

func (ts *TaskTools) readBacklog(ctx context.Context, in BacklogInput) (read backlogRequest, err error) {
	read.Import = lifecycle.Import{
		Label: in.Label, StartsWatch: in.Watch, Budget: in.Budget, NoBudget: in.NoBudget,
		Spec: tasks.Spec{Type: cmp.Or(in.Type, "implement"), Description: in.Instructions, Tries: in.Tries, Options: in.Options},
	}
	if in.Label != "" {
		read.Items, read.skipped, _, err = ts.Rules.ReadIssues(ctx, ts.DB, in.Label)
		return read, err
	}
	if in.Path != "" {
		path, err := ts.Paths.resolve(ctx, "path", filepath.Clean(in.Path))
		if err != nil {
			return read, err
		}
		read.File = ts.Paths.relative(path)
	}
	read.Items, read.warnings, err = backlog.Parse(read.File, in.Checklist)
	return read, err
}

// importBacklog does all of a dry run too, and rolls that back, so that it is refused whatever a real one would be.
func (ts *TaskTools) importBacklog(ctx context.Context, read backlogRequest, origin lifecycle.Origin, dryRun bool) (out BacklogResult, err error) {
	err = ts.DB.Write(ctx, func(tx *store.Tx) error {
		imported, err := ts.Rules.Import(tx, read.Import, origin)
		if err != nil {
			return err
		}
		if err := authorizeImport(auth.From(ctx), tx, read.Import, imported); err != nil {
			return err
		}
		out = newBacklogResult(read.Items, imported, dryRun)
		out.Skipped, out.warningList = read.skipped, newWarnings(slices.Concat(read.warnings, imported.Warnings)...)
		switch {
		case dryRun:
			return errDryRun
		case read.StartsWatch:
			return lifecycle.StartWatch(tx, read.Import, read.skipped, origin, auth.From(ctx).Grant(watchPermissions(read.Spec)...))
		}
		return nil
	})
	if errors.Is(err, errDryRun) {
		return out, nil
	}
	return out, err
}

// watchPermissions returns those that a watch's creator must keep.
func watchPermissions(spec tasks.Spec) []string {
	permissions := []string{"tasks.create"}
	if choosesWhatRuns(spec.Options) {
		permissions = append(permissions, auth.Exec)
	}
	if lands(spec.Options) {
		permissions = append(permissions, "tasks.merge")
	}
	return permissions
}

// authorizeImport checks what an import shows or changes of other callers' tasks and watches.
func authorizeImport(caller *auth.Caller, tx *store.Tx, in lifecycle.Import, imported lifecycle.Imported) error {
	for item, task := range imported.Tasks {
		if task.CreatedBy == caller.Name {
			continue
		}
		err := caller.Require("tasks.status", "a backlog that another caller has imported")
		if err == nil && imported.Changed[item] {
			err = caller.Require("tasks.cancel", "adding a dependency to another caller's task")
		}
		if err != nil {
			return err
		}
	}
	if in.Label == "" || !in.StartsWatch && in.Budget == (tasks.Budget{}) {
		return nil
	}
	watch, err := taskdb.WatchOf(tx, in.Label)
	if watch == nil || watch.CreatedBy == caller.Name {
		return err
	}
	return caller.Require("tasks.cancel", "replacing another caller's watch or its budget")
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
			if slices.Contains(task.Dependencies, imported.Tasks[other].ID) {
				shown.After = append(shown.After, other.Line)
			}
		}
		if shown.New && dryRun {
			shown.TaskID, shown.Status, shown.Description = "", "", task.Description
		}
		out.Items = append(out.Items, shown)
	}
	return out
}
