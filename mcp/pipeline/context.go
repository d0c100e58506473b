package pipeline

import (
	"context"
	"time"
)

// Hooks let a handler speak to the transport of its call. Either may be nil.
type Hooks struct {
	// Yield lets the connection's next request start. It may be called more than once.
	Yield    func()
	Progress func(ProgressUpdate)
}

// ProgressUpdate is a report of progress. If Progress is 0, the transport numbers the reports.
type ProgressUpdate struct {
	Progress, Total float64
	Message         string
}

type hooksKey struct{}

// WithHooks returns a context for a call with the given hooks.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

func hooksFrom(ctx context.Context) Hooks {
	hooks, _ := ctx.Value(hooksKey{}).(Hooks)
	return hooks
}

// Yield says that the call is about to wait. It frees the call's slot in the queue, and lets its connection's next request start.
func Yield(ctx context.Context) {
	if yield := hooksFrom(ctx).Yield; yield != nil {
		yield()
	}
}

// Progress sends the caller a progress message, if the caller asked for them.
func Progress(ctx context.Context, message string) {
	ReportProgress(ctx, ProgressUpdate{Message: message})
}

// ReportProgress is Progress with figures.
func ReportProgress(ctx context.Context, step ProgressUpdate) {
	if progress := hooksFrom(ctx).Progress; progress != nil {
		progress(step)
	}
}

// StageTiming is how long one stage of a call took.
type StageTiming struct {
	Stage string  `json:"stage"`
	Ms    float64 `json:"ms"`
}

type timingsKey struct{}

// WithTimings returns a context for a call whose stages are to be timed.
func WithTimings(ctx context.Context, into *[]StageTiming) context.Context {
	return context.WithValue(ctx, timingsKey{}, into)
}

// stageTimer returns the function to call at the end of each stage.
func stageTimer(ctx context.Context) func(stage string) {
	into, timed := ctx.Value(timingsKey{}).(*[]StageTiming)
	if !timed {
		return func(string) {}
	}
	last := time.Now()
	return func(stage string) {
		*into = append(*into, StageTiming{stage, float64(time.Since(last).Microseconds()) / 1000})
		last = time.Now()
	}
}
