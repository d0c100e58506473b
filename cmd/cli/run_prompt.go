package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

// pollInterval is how often a task's log is read, since writes to it raise no events.
const pollInterval = 250 * time.Millisecond

// promptRun is one task that `run` follows.
type promptRun struct {
	client *mcp.Client
	spec   tasks.Spec
	task   tasks.Task
	began  time.Time
	ctx    context.Context // for reading the transcript

	mu  sync.Mutex // guards log, and keeps it in order with the events
	log transcript
}

func (a *app) runPrompt(ctx context.Context, prompt string, o runOptions) error {
	if len(o.params) > 0 || o.dryRun {
		return usagef("--param and --dry-run are for a workflow, and this is a prompt")
	}
	if strings.TrimSpace(prompt) == "" {
		return usagef("the prompt is empty")
	}
	spec, err := o.spec(prompt)
	if err != nil {
		return err
	}
	if spec.Directory, err = a.typedIn(ctx); err != nil {
		return err
	}
	spec.Runtime = o.runtime
	if err := a.matchPath(ctx, "tasks/create", spec); err != nil {
		return err
	}
	return a.withClient(ctx, true, func(client *mcp.Client) error {
		runtime, err := a.chooseRuntime(ctx, client, spec)
		if err != nil { // this may be called again, for the next daemon
			return err
		}
		spec.Runtime = runtime
		r := &promptRun{client: client, began: time.Now(), ctx: a.forceCtx, spec: spec}
		return a.runJob(ctx, client, r, o.detach)
	})
}

// chooseRuntime returns the runtime that a task names, or else that of its first try, or the default. The daemon must be able to start it.
func (a *app) chooseRuntime(ctx context.Context, client *mcp.Client, spec tasks.Spec) (string, error) {
	if spec.Runtime == agents.External {
		return "", usagef("run and tasks import need a runtime that the daemon starts; give an external agent a task with tasks/create")
	}
	var info tools.Info
	if err := client.Call(ctx, "system/info", nil, &info); err != nil {
		return "", err
	}
	if len(spec.Tries) > 0 && spec.Tries[0] != "" {
		info.DefaultRuntime = spec.Tries[0]
	}
	if runtime := cmp.Or(spec.Runtime, info.DefaultRuntime); runtime != agents.External {
		return runtime, nil
	}
	if _, settings, err := a.settings(ctx); err == nil && settings.Held != nil { // its runtime may be among them
		return "", settings.Held.Err()
	}
	return "", errors.New(runtimes.NoCLIMessage(info.Runtimes))
}

func (r *promptRun) id() (field, id string) { return "taskId", r.task.ID }

func (r *promptRun) start(ctx context.Context) error {
	var result struct {
		taskResult
		Warnings []string `json:"warnings"`
	}
	// Ctrl-C must not cancel this call: the task could be left running, with no id here to cancel it by.
	if err := r.client.Call(context.WithoutCancel(ctx), "tasks/create", r.spec, &result); err != nil {
		return err
	}
	r.task = result.Task
	var names []string
	for _, try := range r.task.Tries {
		names = append(names, try.Runtime)
	}
	note("Task %s, on %s: %s", r.task.ID, cmp.Or(strings.Join(names, ", "), r.spec.Runtime), oneLine(r.task.Label()))
	warn(slices.DeleteFunc(result.Warnings, func(w string) bool { return strings.HasPrefix(w, "no agent could take") })...)
	noteIfBlocked(r.task)
	return nil
}

func (r *promptRun) showProgress() (stop func()) {
	ctx, stop := context.WithCancel(r.ctx)
	go func() {
		for ctx.Err() == nil {
			time.Sleep(pollInterval)
			r.printNewLog(ctx)
		}
	}()
	return stop
}

// printNewLog prints what is new in the log of the attempt that the last task:started event named.
func (r *promptRun) printNewLog(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.log.query.Attempt > 0 {
		_ = r.log.print(ctx, r.client) // a lost daemon is reported when the subscription ends
	}
}

func (r *promptRun) handleEvent(event mcp.Event) tasks.Status {
	change := decodeChange(event)
	if change.ParentID == r.task.ID || change.TryOf == r.task.ID {
		showChange(event, change, r.began)
	}
	if event.Subject != r.task.ID {
		return ""
	}
	r.task.Status = change.Status
	r.printNewLog(r.ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.endLine()
	showChange(event, change, r.began)
	if event.Type == "task:started" {
		r.log = transcript{out: os.Stderr, query: tools.LogsInput{TaskRef: tools.TaskRef{TaskID: r.task.ID}, Attempt: change.Attempt}}
	} else if event.Type == "task:queued" && change.Attempt > 0 {
		if t, err := getTask(r.ctx, r.client, r.task.ID); err == nil {
			noteIfBlocked(t)
		}
	}
	return change.Status
}

func (r *promptRun) heldWork(ctx context.Context) ([]tasks.Held, error) {
	if r.task.Status != tasks.Pending {
		return nil, nil
	}
	t, err := getTask(ctx, r.client, r.task.ID)
	if t.Held == nil {
		return nil, err
	}
	return []tasks.Held{*t.Held}, err
}

func (r *promptRun) awaitsForge(ctx context.Context) bool {
	if r.task.Status != tasks.Running {
		return false
	}
	t, err := getTask(ctx, r.client, r.task.ID)
	return err == nil && needsForge(t)
}

func (r *promptRun) cancel(ctx context.Context) error {
	return r.client.Call(ctx, "tasks/cancel", tools.TaskRef{TaskID: r.task.ID}, nil)
}

func (r *promptRun) summarize(a *app) error {
	t, err := getTask(a.forceCtx, r.client, r.task.ID)
	if err != nil {
		return err
	}
	note("")
	return a.printSummary(t)
}
