package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/attempt"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// launch is an attempt that has its lease. It begins only once that is on disk, so no process runs that a restart would not know of.
type launch struct {
	lease *tasks.Lease
	spec  attempt.Spec
}

// folder is an attempt's own, and names the owner of its processes.
func (d *Dispatcher) folder(lease *tasks.Lease) string {
	return filepath.Join(d.Project.Work(), fmt.Sprintf("%s.%d", lease.TaskID, lease.Attempt))
}

func (d *Dispatcher) prepare(tx *store.Tx, taskID string, agent *agents.Row) (*launch, error) {
	task, err := tasks.Get(tx, taskID)
	if err != nil {
		return nil, err
	}
	settings := d.Rules.Settings.Get()
	spec := attempt.Spec{
		Task: task.Task, Timeout: task.Timeout, Feedback: task.Feedback, Dir: d.Project.Root,
		Env:     proc.Inherited(d.Environ, settings.Orchestrator.PassEnv, settings.Secrets()),
		Allowed: settings.Terminal.AllowedCommands, DefaultVerify: task.DefaultVerify,
		URL: d.URL, Token: auth.NewToken(auth.AttemptPrefix),
	}
	if agent != nil {
		if err := d.brief(tx, &spec, task, agent); err != nil {
			return nil, err
		}
	}
	spec.Env = proc.With(spec.Env, task.Env)
	if task.RunID != "" {
		run, err := workflows.Get(tx, task.RunID)
		if err != nil {
			return nil, err
		}
		spec.Variables = run.Environment()
		for name := range task.Env { // the step's own value is the more particular
			delete(spec.Variables, name)
		}
	}
	lease, err := d.Rules.Start(tx, task, agent, spec.Token)
	if err != nil {
		return nil, err
	}
	spec.Number, spec.TempDir, spec.Task.Checks = lease.Attempt, d.folder(lease), task.LastChecks
	return &launch{lease, spec}, nil
}

// brief adds what only an agent's attempt needs.
func (d *Dispatcher) brief(tx *store.Tx, spec *attempt.Spec, task *tasks.Row, agent *agents.Row) error {
	spec.Task.AssignedAgent = agent.ID
	spec.Runtime, spec.Role, spec.Model = d.Rules.Runtimes.Driver(agent.Runtime, agent.Environment, task.Env), agent.SystemPrompt, cmp.Or(task.Model, agent.Model)
	spec.Env = proc.With(spec.Env, agent.Environment)
	if spec.Dir = agent.WorkingDirectory; !filepath.IsAbs(spec.Dir) {
		spec.Dir = filepath.Join(d.Project.Root, spec.Dir)
	}
	for _, id := range task.Dependencies {
		dependency, err := tasks.Get(tx, id)
		if err != nil {
			return err
		}
		spec.Results = append(spec.Results, dependency.Task)
	}
	return nil
}

// begin runs an attempt in the background. The caller holds d.mu.
func (d *Dispatcher) begin(l *launch) {
	id := attemptID{l.lease.TaskID, l.lease.Attempt}
	ctx, interrupt := context.WithCancelCause(context.Background())
	d.running[id] = interrupt
	release, _ := d.Idle.Hold()
	d.attempts.Go(func() {
		defer release()
		defer interrupt(nil)
		log := d.Log.With(zap.String("task", id.task), zap.Int("attempt", id.number))
		log.Info("attempt started")
		transcript := d.Logs.Writer(id.task, id.number)
		l.spec.Log = transcript
		result := attempt.Run(ctx, l.spec)
		if err := transcript.Close(); err != nil {
			log.Warn("the attempt's log is incomplete", zap.Error(err))
		}
		if result.Error != nil {
			log.Info("attempt failed", zap.String("kind", string(result.Error.Kind)))
		} else {
			log.Info("attempt succeeded")
		}
		d.mu.Lock()
		delete(d.running, id)
		d.mu.Unlock()
		d.report(id, result, log)
	})
}

// report keeps trying to store a result, since the work is done and only this goroutine knows it.
func (d *Dispatcher) report(id attemptID, result attempt.Result, log *zap.Logger) {
	for {
		err := d.DB.Write(context.Background(), func(tx *store.Tx) error { return d.Rules.Settle(tx, id.task, id.number, result) })
		if err == nil {
			return
		}
		log.Error("cannot store the attempt's result", zap.Error(err))
		select {
		case <-time.After(storeRetry):
		case <-d.stopping:
			return // the lease stays, so the next daemon runs the task again
		}
	}
}

// recover ends what a daemon that crashed left running, and only then lets its tasks run again.
func (d *Dispatcher) recover(ctx context.Context) error {
	leases, err := store.View(ctx, d.DB, tasks.Leases)
	if err != nil {
		return err
	}
	var owners []proc.Owner // named by their leases too, in case a task removed its folder
	for _, lease := range leases {
		owners = append(owners, proc.NewOwner(d.folder(lease)))
	}
	if _, err := proc.Sweep(d.Project.Work(), owners...); err != nil {
		d.Log.Warn("cannot remove the files of earlier attempts", zap.Error(err))
	}
	for _, lease := range leases {
		d.Log.Warn("the last daemon ended in mid-attempt", zap.String("task", lease.TaskID))
		err := d.DB.Write(ctx, func(tx *store.Tx) error {
			return d.Rules.Settle(tx, lease.TaskID, lease.Attempt, attempt.Interrupted("the daemon ended while it ran"))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
