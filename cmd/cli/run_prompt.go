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

// transcriptEvery is how often the log is read. It is a file and has no events.
const transcriptEvery = 250 * time.Millisecond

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
	return a.withClient(ctx, true, func(client *mcp.Client) error {
		var info tools.Info
		if err := client.Call(ctx, "system/info", nil, &info); err != nil {
			return err
		}
		if spec.Runtime = cmp.Or(o.runtime, info.DefaultRuntime); o.runtime == agents.External {
			return usagef("run needs a runtime that the daemon starts; give an external agent a task with tasks/create")
		} else if spec.Runtime == agents.External {
			return errors.New(runtimes.NoCLI(info.Runtimes))
		}
		r := &promptRun{client: client, began: time.Now(), ctx: a.insistent, spec: spec}
		return a.perform(ctx, client, r, o.detach)
	})
}

func (r *promptRun) id() (field, id string) { return "taskId", r.task.ID }

func (r *promptRun) start(ctx context.Context) error {
	var result struct {
		aboutTask
		Warnings []string `json:"warnings"`
	}
	// Not cut off by Ctrl-C, which would leave a task running that we have no id to cancel by.
	if err := r.client.Call(context.WithoutCancel(ctx), "tasks/create", r.spec, &result); err != nil {
		return err
	}
	r.task = result.Task
	note("Task %s, on %s", r.task.ID, r.spec.Runtime)
	warn(slices.DeleteFunc(result.Warnings, func(w string) bool { return strings.HasPrefix(w, "no agent could take") })...)
	if heldUp(r.task) {
		note("Waiting: %s", r.task.WaitingOn)
	}
	return nil
}

func (r *promptRun) watch() (stop func()) {
	r.ctx, stop = context.WithCancel(r.ctx)
	go func() {
		for r.ctx.Err() == nil {
			time.Sleep(transcriptEvery)
			r.transcribe()
		}
	}()
	return stop
}

// transcribe prints what is new in the log of the attempt that the events have reached.
func (r *promptRun) transcribe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.log.query.Attempt > 0 {
		_ = r.log.print(r.ctx, r.client) // the events show a daemon that has gone
	}
}

func (r *promptRun) show(event mcp.Event) tasks.Status {
	change := changeOf(event)
	if change.ParentID == r.task.ID {
		showChange(event, change, r.began)
	}
	if event.Subject != r.task.ID {
		return ""
	}
	r.transcribe()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.endLine()
	showChange(event, change, r.began)
	switch event.Type {
	case "task:started":
		r.log = transcript{out: os.Stderr, query: tools.LogsInput{TaskRef: tools.TaskRef{TaskID: r.task.ID}, Attempt: change.Attempt}}
	case "task:queued":
		if change.Attempt > 0 {
			r.explain()
		}
	}
	return change.Status
}

// explain says why the task waits, if that may be for long.
func (r *promptRun) explain() {
	if t, err := getTask(r.ctx, r.client, r.task.ID); err == nil && heldUp(t) {
		note("Waiting: %s", t.WaitingOn)
	}
}

func (r *promptRun) cancel(ctx context.Context) error {
	return r.client.Call(ctx, "tasks/cancel", tools.TaskRef{TaskID: r.task.ID}, nil)
}

func (r *promptRun) summarize(a *app) error {
	t, err := getTask(a.insistent, r.client, r.task.ID)
	if err != nil {
		return err
	}
	note("")
	return a.sumUp(t)
}
