package call

import "context"

// Hooks let a handler speak to the transport of its call. Either may be nil.
type Hooks struct {
	// Yield lets the connection's next request start. It may be called more than once.
	Yield    func()
	Progress func(message string)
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
func Progress(ctx context.Context, message string) {
	if progress := hooksOf(ctx).Progress; progress != nil {
		progress(message)
	}
}
