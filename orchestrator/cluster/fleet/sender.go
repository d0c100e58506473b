package fleet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

// The names by which Temporal knows the workflow and its activity.
const (
	workflowName = "claude-flow"
	activityName = "attempt"
)

// maxActivityTime bounds an activity. The worker enforces the attempt's own time limit, since that stands still while a person is asked.
const maxActivityTime = 30 * 24 * time.Hour

// attemptWorkflow is replayed from history by later releases, so its steps must not change.
func attemptWorkflow(ctx workflow.Context, id, queue string, leaseTime time.Duration) error {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, ScheduleToStartTimeout: leaseTime, HeartbeatTimeout: leaseTime, StartToCloseTimeout: maxActivityTime,
		WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}, DisableEagerExecution: true,
	}), activityName, id).Get(ctx, nil)
}

// sender is the daemon's cluster.Fleet.
type sender struct {
	*connection
	prefix string
	// runner runs the workflows. It belongs to the watching goroutine until that has ended.
	runner sdkworker.Worker
	failed atomic.Bool
}

// Dial is a cluster.Dialer. It succeeds whether or not Temporal can be reached.
func Dial(settings config.Temporal, root, prefix string, log *zap.Logger, changed func()) (cluster.Fleet, error) {
	conn, err := newConnection(settings, root)
	if err != nil {
		return nil, err
	}
	c := &sender{connection: conn, prefix: prefix}
	c.watch(log, c.ensureRunning, changed)
	return c, nil
}

// ensureRunning starts the runner of the workflows, or starts it again after a fatal error.
func (c *sender) ensureRunning() error {
	if c.runner != nil && !c.failed.Swap(false) {
		return nil
	}
	runner := sdkworker.New(c.Client, c.prefix, sdkworker.Options{
		StickyScheduleToStartTimeout: time.Second, LocalActivityWorkerOnly: true, OnFatalError: func(error) { c.failed.Store(true) },
	})
	runner.RegisterWorkflowWithOptions(attemptWorkflow, workflow.RegisterOptions{Name: workflowName})
	c.runner = nil
	err := runner.Start()
	if err == nil {
		c.runner = runner
	}
	return err
}

func (c *sender) Close() {
	c.stop()
	c.watching.Wait()
	if c.runner != nil {
		c.runner.Stop()
	}
	c.Client.Close()
}

func (c *sender) Run(ctx, revoked context.Context, id, queue string, leaseTime time.Duration) {
	var run client.WorkflowRun
	retryUntilDone(ctx, func() (err error) {
		// A second start with the same id finds the first, whether that still runs or has ended.
		run, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: c.prefix, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}, workflowName, id, queueName(c.prefix, queue), leaseTime)
		return err
	})
	if run == nil {
		return
	}
	var cancelling sync.WaitGroup
	defer cancelling.Wait()
	ctx, done := context.WithCancel(ctx)
	defer done()
	cancelling.Go(func() {
		select {
		case <-revoked.Done():
			retryUntilDone(ctx, func() error { return ignoreEnded(c.CancelWorkflow(ctx, id, "")) })
		case <-ctx.Done():
		}
	})
	retryUntilDone(ctx, func() error { return ignoreEnded(run.Get(ctx, nil)) })
}

func queueName(prefix, queue string) string { return prefix + "/" + queue }

// retryUntilDone calls do until it succeeds or ctx ends.
func retryUntilDone(ctx context.Context, do func() error) {
	for ctx.Err() == nil && do() != nil {
		sleep(ctx, retryDelay)
	}
}

// ignoreEnded returns nil for an error that says that the workflow has failed, or that Temporal no longer knows it.
func ignoreEnded(err error) error {
	_, failed := errors.AsType[*temporal.WorkflowExecutionError](err)
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); failed || unknown {
		return nil
	}
	return err
}
