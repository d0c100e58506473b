package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// workflowRun is one run that `run` follows.
type workflowRun struct {
	client *mcp.Client
	// method and params start it.
	method string
	params any
	board  *board
	run    workflows.Run
}

func (a *app) runWorkflow(ctx context.Context, request tools.RunRequest, o runOptions) error {
	if o.hasPromptFlags() {
		return usagef("--verify, --no-verify, --allow-test-changes, --review, --tries, --workspace, --base, --merge, --pr, --budget and --team are for a prompt, " +
			"which is several words; a workflow sets such things in its file")
	}
	var err error
	if request.Parameters, err = parseParams(o.params); err != nil {
		return err
	}
	request.Runtime = o.runtime
	if o.dryRun {
		return a.printPlan(ctx, request)
	}
	return a.followRun(ctx, "workflow/execute", request, o.detach)
}

func parseParams(pairs []string) (map[string]any, error) {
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

// workflowRequest names the file if it exists, and otherwise a saved workflow. A remote daemon is sent the file's content.
func (a *app) workflowRequest(arg string) (request tools.RunRequest, err error) {
	if _, err := os.Stat(arg); err != nil || !document.HasExtension(arg) {
		return tools.RunRequest{Name: arg}, nil
	}
	if url, _ := a.remote(); url == "" {
		request.FilePath, err = filepath.Abs(arg)
		return request, err
	}
	content, err := document.Read(arg)
	request.Workflow, _ = content.(map[string]any)
	if err == nil && request.Workflow == nil {
		err = errors.New(arg + " is not a workflow; one has a name and a list of tasks")
	}
	return request, err
}

func (a *app) followRun(ctx context.Context, method string, params any, detach bool) error {
	if err := a.matchPath(ctx, method, params); err != nil {
		return err
	}
	return a.withClient(ctx, true, func(client *mcp.Client) error {
		return a.runJob(ctx, client, &workflowRun{client: client, method: method, params: params}, detach)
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
	r.run, r.board = result.Run, newBoard(result.Run)
	warn(result.Warnings...)
	note("Running %s as %s", r.run.Name, r.run.ID)
	return nil
}

func (r *workflowRun) showProgress() (stop func()) { return r.board.show() }

func (r *workflowRun) handleEvent(event mcp.Event) tasks.Status {
	change := decodeChange(event)
	if change.RunID == r.run.ID && change.TaskID != "" {
		r.board.update(event, change)
	}
	if event.Subject != r.run.ID {
		return ""
	}
	return change.Status
}

func (r *workflowRun) heldWork(ctx context.Context) ([]tasks.Held, error) {
	if r.board.isBusy() {
		return nil, nil
	}
	run, err := getRun(ctx, r.client, "workflow/status", r.run.ID)
	if err != nil {
		return nil, err
	}
	pending, err := tasksOfRun(ctx, r.client, run, tasks.Pending)
	return heldWorkThatStops(run, pending), err
}

// awaitsForge is false, since a run is followed for as long as its steps' pull requests are open.
func (*workflowRun) awaitsForge(context.Context) bool { return false }

func (r *workflowRun) cancel(ctx context.Context) error {
	return r.client.Call(ctx, "workflow/cancel", tools.RunRef{RunID: r.run.ID}, nil)
}

func (r *workflowRun) summarize(a *app) error {
	return a.printRun(a.forceCtx, r.client, "workflow/status", r.run.ID)
}
