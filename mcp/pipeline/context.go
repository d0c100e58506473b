package pipeline

import (
	"context"
	"time"
)

// Hooks let a handler speak to the transport of its call. Either may be nil.
type Hooks struct {
	// Yield lets the connection's next request start. It may be called more than once.
	Yield    func()
	Progress func(Step)
}

// Step is a report of progress. With no Progress, the transport counts the reports.
type Step struct {
	Progress, Total float64
	Message         string
}

type hooksKey struct{}

// WithHooks returns a context for a call with the given hooks.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

func hooksOf(ctx context.Context) Hooks {
	hooks, _ := ctx.Value(hooksKey{}).(Hooks)
	return hooks
}

// Yield says that the call is about to wait. It gives up its place in the request queue, and its turn on its connection.
func Yield(ctx context.Context) {
	if yield := hooksOf(ctx).Yield; yield != nil {
		yield()
	}
}

// Progress tells the caller, if it asked to be told, how a call that waits is getting on.
func Progress(ctx context.Context, message string) { Report(ctx, Step{Message: message}) }

// Report is Progress with figures.
func Report(ctx context.Context, step Step) {
	if progress := hooksOf(ctx).Progress; progress != nil {
		progress(step)
	}
}

// Lap is how long one stage of a call took.
type Lap struct {
	Stage string  `json:"stage"`
	Ms    float64 `json:"ms"`
}

type lapsKey struct{}

// WithLaps returns a context for a call whose stages are to be timed.
func WithLaps(ctx context.Context, into *[]Lap) context.Context {
	return context.WithValue(ctx, lapsKey{}, into)
}

// laps returns the function that ends each stage.
func laps(ctx context.Context) func(stage string) {
	into, timed := ctx.Value(lapsKey{}).(*[]Lap)
	if !timed {
		return func(string) {}
	}
	last := time.Now()
	return func(stage string) {
		*into, last = append(*into, Lap{stage, float64(time.Since(last).Microseconds()) / 1000}), time.Now()
	}
}
