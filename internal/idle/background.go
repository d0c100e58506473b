package idle

import "context"

type backgroundKey struct{}

// InBackground returns the context for starting a daemon that nobody is watching. It asks to be
// closed after orchestrator.idleExit, and `claude-flow start` may take over from it.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// IsBackground reports whether ctx is from InBackground.
func IsBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }
