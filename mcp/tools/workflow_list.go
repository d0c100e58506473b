package tools

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/workflows"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

type workflowsQuery struct {
	Directory string `json:"directory,omitempty" jsonschema:"Where to look (default .claude-flow/workflows)"`
	store.Page
}

// Workflow is a file in workflow/list.
type Workflow struct {
	Name        string         `json:"name" jsonschema:"What to give as name, if it is a saved one"`
	Path        string         `json:"path" jsonschema:"Its file"`
	Description string         `json:"description,omitempty" jsonschema:"What it is for"`
	Steps       int            `json:"steps" jsonschema:"How many it has"`
	Error       string         `json:"error,omitempty" jsonschema:"Why it cannot run"`
	Schedule    *runs.Schedule `json:"schedule,omitempty" jsonschema:"Its cron and next times"`
	LastRun     *workflows.Run `json:"lastRun,omitempty" jsonschema:"Its newest run, without the steps"`
}

type workflowList struct {
	Workflows []Workflow `json:"workflows" jsonschema:"The workflows, by file"`
	pageCounts
}

func (ts *WorkflowTools) workflowList() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "workflow/list", Title: "List workflows", Permission: "workflow.list", Effect: pipeline.Reads,
		Description: "List saved workflows. Use it to find one to run.",
		Returns:     "each with its schedule and last run.",
		Errors:      "invalid or forbidden, for the directory.",
		Example:     `{}`,
	}, func(ctx context.Context, in workflowsQuery) (workflowList, error) {
		files, err := ts.workflowFiles(ctx, in.Directory)
		out := workflowList{Workflows: []Workflow{}, pageCounts: pageCounts{Total: len(files)}}
		for _, file := range pageOf(files, in.Offset, in.Size()) {
			w, err := ts.describeWorkflow(ctx, file)
			if err != nil {
				return out, err
			}
			out.Workflows = append(out.Workflows, w)
			out.Count++
		}
		return out, err
	})
}

// workflowFiles lists the workflow files in dir. With no dir it lists the saved ones, and any that is deleted but still scheduled.
func (ts *WorkflowTools) workflowFiles(ctx context.Context, dir string) (files []string, err error) {
	if err := ts.Files.sync(ctx); err != nil {
		return nil, err
	}
	if dir == "" {
		var schedules []*runs.ScheduleRow
		schedules, err = store.View(ctx, ts.DB, runs.Schedules)
		for _, s := range schedules {
			files = append(files, s.Source)
		}
		dir = ts.Project.WorkflowsDir()
	} else if dir, err = ts.Paths.folder(ctx, "directory", dir); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir) // the folder of saved workflows need not exist
	for _, entry := range entries {
		if document.HasExtension(entry.Name()) && entry.Name() != project.SettingsFile {
			files = append(files, ts.Paths.relative(filepath.Join(dir, entry.Name())))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), err
}

func (ts *WorkflowTools) describeWorkflow(ctx context.Context, file string) (Workflow, error) {
	w := Workflow{Name: project.WorkflowName(file), Path: file}
	source, err := ts.Files.read(ctx, file)
	if err == nil {
		var planned *plan.Plan
		if planned, err = ts.check(ctx, source, nil, ""); err == nil {
			w.Description, w.Steps = text.Head(planned.Description, briefText), len(planned.Steps)
		}
		file = ts.Paths.relative(source.file)
	}
	if err != nil && ts.Project.InWorkflows(filepath.Join(ts.Project.Root, file)) {
		w.Error = text.Head(err.Error(), 500)
	} else if err != nil { // the error could quote the file, which may be any file of the project
		w.Error = "it is not a valid workflow; workflow/execute with dryRun says why"
	}
	err = ts.DB.Read(ctx, func(tx *store.Tx) error {
		schedule, err := runs.ScheduleOf(tx, file)
		if err != nil {
			return err
		}
		if schedule != nil {
			w.Schedule = schedule.Describe()
		}
		last, err := runs.Latest(tx, file)
		if last == nil {
			return err
		}
		run, err := last.Describe(tx)
		run.Tasks = nil
		w.LastRun = &run
		return err
	})
	return w, err
}
