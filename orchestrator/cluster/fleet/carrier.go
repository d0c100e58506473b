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

// longest bounds an activity. An attempt's own time limit is the worker's to keep, since that stands still while a person is asked.
const longest = 30 * 24 * time.Hour

// carry is the workflow. What it does is replayed from history by later releases, so its steps must not change.
func carry(ctx workflow.Context, id, queue string, term time.Duration) error {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, ScheduleToStartTimeout: term, HeartbeatTimeout: term, StartToCloseTimeout: longest,
		WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}, DisableEagerExecution: true,
	}), activityName, id).Get(ctx, nil)
}

// carrier is the daemon's side.
type carrier struct {
	*link
	prefix string
	// runner runs the workflows. It is the watch's until that has ended.
	runner sdkworker.Worker
	failed atomic.Bool
}

// Dial is a cluster.Dialer. It succeeds whether or not Temporal can be reached.
func Dial(settings config.Temporal, root, prefix string, log *zap.Logger, changed func()) (cluster.Fleet, error) {
	l, err := newLink(settings, root)
	if err != nil {
		return nil, err
	}
	c := &carrier{link: l, prefix: prefix}
	c.watch(log, c.run, changed)
	return c, nil
}

func (c *carrier) run() error {
	if c.runner != nil && !c.failed.Swap(false) {
		return nil
	}
	runner := sdkworker.New(c.Client, c.prefix, sdkworker.Options{
		StickyScheduleToStartTimeout: time.Second, LocalActivityWorkerOnly: true, OnFatalError: func(error) { c.failed.Store(true) },
	})
	runner.RegisterWorkflowWithOptions(carry, workflow.RegisterOptions{Name: workflowName})
	c.runner = nil
	err := runner.Start()
	if err == nil {
		c.runner = runner
	}
	return err
}

func (c *carrier) Close() {
	c.stop()
	if c.watching.Wait(); c.runner != nil {
		c.runner.Stop()
	}
	c.Client.Close()
}

func (c *carrier) Run(ctx, revoked context.Context, id, queue string, term time.Duration) {
	var run client.WorkflowRun
	insist(ctx, func() (err error) {
		// A second start with the same id finds the first, whether that still runs or has ended.
		run, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: c.prefix, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}, workflowName, id, queueName(c.prefix, queue), term)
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
			insist(ctx, func() error { return settled(c.CancelWorkflow(ctx, id, "")) })
		case <-ctx.Done():
		}
	})
	insist(ctx, func() error { return settled(run.Get(ctx, nil)) })
}

func queueName(prefix, queue string) string { return prefix + "/" + queue }

// insist calls do until it succeeds or ctx ends.
func insist(ctx context.Context, do func() error) {
	for ctx.Err() == nil && do() != nil {
		pause(ctx, retry)
	}
}

// settled takes for an answer an error that says that the workflow has failed, or that Temporal no longer knows it.
func settled(err error) error {
	_, failed := errors.AsType[*temporal.WorkflowExecutionError](err)
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); failed || unknown {
		return nil
	}
	return err
}
