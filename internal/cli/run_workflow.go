package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/taskdb"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

type workflowRequest struct {
	Name       string         `json:"name,omitempty"`
	Workflow   any            `json:"workflow,omitempty"`
	FilePath   string         `json:"filePath,omitempty"`
	DryRun     bool           `json:"dryRun,omitempty"`
	Parameters map[string]any `json:"parameters,omitempty"`
	Runtime    string         `json:"runtime,omitempty"`
}

type runParams struct {
	RunID string `json:"runId"`
}

// workflowRun is one run that `run` follows.
type workflowRun struct {
	client *mcp.Client
	// method and params start it.
	method string
	params any
	board  *board
	run    workflows.Run
}

func (a *app) runWorkflow(ctx context.Context, request workflowRequest, o runOptions) error {
	if o.forPrompt() {
		return usagef("--verify, --workspace, --base, --merge, --budget and --team are for a prompt, which is several words; a workflow sets such things in its file")
	}
	var err error
	if request.Parameters, err = parameters(o.params); err != nil {
		return err
	}
	if request.Runtime = o.runtime; o.dryRun {
		return a.printPlan(ctx, request)
	}
	return a.followRun(ctx, "workflow/execute", request, o.detach)
}

func parameters(pairs []string) (map[string]any, error) {
	values := map[string]any{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, usagef("--param takes name=value, not %q", pair)
		}
		values[name] = value
	}
	return values, nil
}

// workflowNamed asks for a file if there is one, and else for a saved workflow. A daemon elsewhere is sent the file's content.
func (a *app) workflowNamed(arg string) (request workflowRequest, err error) {
	if _, err := os.Stat(arg); err != nil || !document.HasExtension(arg) {
		return workflowRequest{Name: arg}, nil
	}
	if url, _ := a.remote(); url == "" {
		request.FilePath, err = filepath.Abs(arg)
		return request, err
	}
	request.Workflow, err = document.Read(arg)
	if _, isObject := request.Workflow.(map[string]any); err == nil && !isObject {
		err = errors.New(arg + " is not a workflow; one has a name and a list of tasks")
	}
	return request, err
}

func (a *app) followRun(ctx context.Context, method string, params any, detach bool) error {
	return a.withClient(ctx, true, func(client *mcp.Client) error {
		return a.perform(ctx, client, &workflowRun{client: client, method: method, params: params}, detach)
	})
}

func (r *workflowRun) id() (field, id string) { return "runId", r.run.ID }

func (r *workflowRun) start(ctx context.Context) error {
	var result struct {
		Run      workflows.Run `json:"run"`
		Warnings []string      `json:"warnings"`
	}
	if err := r.client.Call(context.WithoutCancel(ctx), r.method, r.params, &result); err != nil {
		return err
	}
	r.run = result.Run
	warn(result.Warnings...)
	note("Running %s as %s", r.run.Name, r.run.ID)
	return nil
}

func (r *workflowRun) watch() (stop func()) {
	r.board = newBoard(r.run)
	return r.board.stop
}

func (r *workflowRun) show(event mcp.Event) tasks.Status {
	change := changeOf(event)
	if change.RunID == r.run.ID && change.TaskID != "" {
		r.board.take(event, change)
	}
	if event.Subject != r.run.ID {
		return ""
	}
	return change.Status
}

func (r *workflowRun) cancel(ctx context.Context) error {
	return r.client.Call(ctx, "workflow/cancel", runParams{r.run.ID}, nil)
}

func (r *workflowRun) summarize(a *app) error {
	return a.printRun(a.insistent, r.client, "workflow/status", r.run.ID)
}

// printRun calls a method that returns a run, and shows its steps.
func (a *app) printRun(ctx context.Context, client *mcp.Client, method, id string) error {
	var result struct {
		Run workflows.Run `json:"run"`
	}
	if err := client.Call(ctx, method, runParams{id}, &result); err != nil {
		return err
	}
	run := result.Run
	if a.json {
		return printJSON(run)
	}
	byID, counts := map[string]tasks.Task{}, map[tasks.Status]int64{}
	for page := (store.Page{Limit: 1000}); page.Offset < len(run.Tasks); page.Offset += page.Limit {
		list, err := listTasks(ctx, client, taskdb.Filter{RunID: run.ID, Page: page})
		if err != nil {
			return err
		}
		for _, t := range list {
			byID[t.ID] = t
			counts[t.Status]++
		}
	}
	handedOn := handedOn(run, byID)
	steps := newTable("STEP", "TASK", "STATUS", "TIME", "COST", "RESULT")
	for _, step := range run.Tasks {
		t := byID[step.TaskID]
		steps.add(step.Step, shortID(t.ID), state(verdict(t)), took(t), formatCost(spentOn(t)), gist(t))
	}
	note("")
	steps.print()
	say("\n%s %s %s (steps: %s)", run.Name, strings.Replace(string(run.Status)+" in", "running in", "has been running for", 1), formatSpan(cmp.Or(run.CompletedAt, time.Now()).Sub(run.CreatedAt)), tally(counts, allStatuses...))
	if run.Error != "" {
		say("  %s", run.Error)
	}
	for _, step := range run.Tasks {
		if t := byID[step.TaskID]; t.Changes != nil && len(t.Changes.Files) > 0 && (t.Changes.Merged || !handedOn[step.Step]) {
			say("%s: %s", step.Step, strings.ReplaceAll(formatChanges(t), "\n", "\n  "))
		}
	}
	if run.Usage != (tasks.Usage{}) {
		say("%s", formatUsage(run.Usage))
	}
	if i := slices.IndexFunc(run.Tasks, func(s workflows.Step) bool { return s.Status == tasks.Failed && !byID[s.TaskID].AllowFailure }); i >= 0 {
		note("To see what %s printed: claude-flow tasks logs %s", run.Tasks[i].Step, store.Ending(run.Tasks[i].TaskID))
	}
	if run.Status == tasks.Failed {
		note("To run again what did not succeed: claude-flow workflow retry %s", store.Ending(run.ID))
	}
	return nil
}

// handedOn returns the steps whose work is part of a later step's.
func handedOn(run workflows.Run, byID map[string]tasks.Task) map[string]bool {
	byTask, byStep := map[string]bool{}, map[string]bool{}
	for _, step := range slices.Backward(run.Tasks) {
		whole, _, _ := strings.Cut(step.Step, "[")
		t := byID[step.TaskID]
		byStep[step.Step] = taskdb.Met(&t) && (byTask[t.ID] || byStep[whole])
		for _, id := range t.Dependencies {
			byTask[id] = byTask[id] || byStep[step.Step] || t.Status == tasks.Completed && t.Changes != nil
		}
	}
	return byStep
}
