package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

type workflowRequest struct {
	Name       string            `json:"name,omitempty"`
	Workflow   any               `json:"workflow,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Runtime    string            `json:"runtime,omitempty"`
}

type runParams struct {
	RunID string `json:"runId"`
}

// workflowRun is one run that `run` follows.
type workflowRun struct {
	client  *mcp.Client
	request workflowRequest
	began   time.Time
	run     workflows.Run
}

func (a *app) runWorkflow(ctx context.Context, request workflowRequest, o runOptions) error {
	if o.forPrompt() {
		return usagef("--verify, --workspace, --base, --merge, --budget and --team are for a prompt, which is several words; a workflow sets such things in its file")
	}
	request.Runtime, request.Parameters = o.runtime, map[string]string{}
	for _, param := range o.params {
		name, value, ok := strings.Cut(param, "=")
		if !ok {
			return usagef("--param takes name=value, not %q", param)
		}
		request.Parameters[name] = value
	}
	return a.withClient(ctx, true, func(client *mcp.Client) error {
		return a.perform(ctx, client, &workflowRun{client: client, request: request, began: time.Now()}, o.detach)
	})
}

func (r *workflowRun) id() (field, id string) { return "runId", r.run.ID }

func (r *workflowRun) start(ctx context.Context) error {
	var result struct {
		Run      workflows.Run `json:"run"`
		Warnings []string      `json:"warnings"`
	}
	if err := r.client.Call(context.WithoutCancel(ctx), "workflow/execute", r.request, &result); err != nil {
		return err
	}
	r.run = result.Run
	warn(result.Warnings...)
	note("Running %s as %s", r.run.Name, r.run.ID)
	return nil
}

func (r *workflowRun) show(event mcp.Event) tasks.Status {
	change := changeOf(event)
	if change.RunID == r.run.ID {
		showChange(event, r.began)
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
	client, id := r.client, r.run.ID
	var result struct {
		Run workflows.Run `json:"run"`
	}
	if err := client.Call(a.insistent, "workflow/status", runParams{id}, &result); err != nil {
		return err
	}
	run := result.Run
	if a.json {
		return printJSON(run)
	}
	byID, counts := map[string]tasks.Task{}, map[tasks.Status]int64{}
	for page := (store.Page{Limit: 1000}); page.Offset < len(run.Tasks); page.Offset += page.Limit {
		list, err := listTasks(a.insistent, client, tasks.Filter{RunID: id, Page: page})
		if err != nil {
			return err
		}
		for _, t := range list {
			byID[t.ID] = t
			counts[t.Status]++
		}
	}
	rows := [][]string{{"STEP", "TASK", "STATUS", "TIME", "RESULT"}}
	for _, step := range run.Tasks {
		t := byID[step.TaskID]
		rows = append(rows, []string{step.Step, store.Ending(t.ID), verdict(t), took(t), gist(t)})
	}
	note("")
	if err := printTable(rows); err != nil {
		return err
	}
	say("\n%s %s in %s (steps: %s)", run.Name, run.Status, formatSpan(run.CompletedAt.Sub(run.CreatedAt)), tally(counts, tasks.Completed, tasks.Failed, tasks.Cancelled))
	if run.Usage != (tasks.Usage{}) {
		say("%s", formatUsage(run.Usage))
	}
	if i := slices.IndexFunc(run.Tasks, func(s workflows.Step) bool { return s.Status == tasks.Failed && !byID[s.TaskID].AllowFailure }); i >= 0 {
		note(`To see what %s printed: claude-flow mcp-call tasks/logs '{"taskId":%q}'`, run.Tasks[i].Step, store.Ending(run.Tasks[i].TaskID))
	}
	return nil
}
