package attempt

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// maxErrorLength bounds the message that a task's record keeps.
const maxErrorLength = 2000

// limitsStage gives the later stages the time limit, a private folder, a port, and a log with secrets masked. It masks their error too.
func limitsStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	ctx, cancel := a.withTimeLimit(a.owner().Context(ctx))
	defer cancel()
	a.maskedLog = a.secrets.Writer(a.log)
	a.log = a.maskedLog
	defer a.maskedLog.Flush()         // a failure is reported when the transcript is closed
	defer proc.RemoveFolder(a.folder) //nolint:errcheck // the next start sweeps what is left

	err := os.MkdirAll(a.folder, 0o700)
	if err == nil {
		err = a.withPort(func() error { return next(ctx) })
	}
	failure := classify(ctx, err)
	if failure == nil {
		return nil
	}
	failure.Message = text.Head(a.secrets.Mask(failure.Message), maxErrorLength) // in this order, so that the cut splits no secret
	return failure
}

func (a *Attempt) withPort(run func() error) error {
	port, release, err := a.ports.reserve()
	if err != nil {
		return err
	}
	defer release()
	a.port = port
	return run()
}

// classify returns why work ended, or nil if it succeeded. An ended context outranks err, since a program may answer SIGTERM with status 0.
func classify(ctx context.Context, err error) *tasks.Error {
	if ctx.Err() == nil {
		return asTaskError(err)
	}
	cause := context.Cause(ctx)
	if _, known := errors.AsType[*tasks.Error](cause); known {
		return asTaskError(cause)
	}
	return &tasks.Error{Kind: tasks.KindInterrupted, Message: cause.Error()}
}

// withTimeLimit returns a context that ends once the attempt has run for its Timeout. Time spent waiting for a person, or for other checks, does not count.
func (a *Attempt) withTimeLimit(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	began := time.Now()
	wait := after(ctx, a.Timeout, func() {
		for {
			left := a.Timeout + a.waitedForTurn.total() + a.waitedForPerson(ctx, time.Since(began)) - time.Since(began)
			if left <= 0 {
				cancel(TimeoutError(a.Timeout))
			}
			if !sleep(ctx, max(left, min(a.Timeout, time.Second))) {
				return
			}
		}
	})
	return timeLimitContext{ctx}, func() {
		cancel(nil)
		wait()
	}
}

// timeLimitContext reports the end of the attempt's time as DeadlineExceeded, as a context with a fixed deadline would.
type timeLimitContext struct{ context.Context }

func (c timeLimitContext) Err() error {
	if cause, _ := errors.AsType[*tasks.Error](context.Cause(c.Context)); cause != nil && cause.Kind == tasks.KindTimeout {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}
