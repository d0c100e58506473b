package pipeline

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
)

// maxActive is how many calls are handled at once. It is enough to fill a group commit.
const maxActive = 256

// queue holds the calls that come while maxActive are being handled.
type queue struct {
	slots   chan struct{}
	waiting atomic.Int64
}

// acquireSlot waits for a slot among the active calls. release may be called more than once.
func (p *Pipeline) acquireSlot(ctx context.Context, tool *Tool) (release func(), err error) {
	settings := p.Settings.Get().MCP.LoadBalancer
	if !settings.Enabled {
		return func() {}, nil
	}
	release = sync.OnceFunc(func() { <-p.queue.slots })
	select {
	case p.queue.slots <- struct{}{}:
		return release, nil
	default:
	}
	defer p.queue.waiting.Add(-1)
	if p.queue.waiting.Add(1) > int64(settings.MaxQueuedRequests) {
		p.Metrics.Count(metrics.QueueFull, tool.Name)
		return nil, fault.New(fault.Unavailable, "the daemon is busy and its queue is full (mcp.loadBalancer.maxQueuedRequests is %d); try again shortly", settings.MaxQueuedRequests)
	}
	select {
	case p.queue.slots <- struct{}{}:
		return release, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Load returns how many calls are active, and how many wait for a slot.
func (p *Pipeline) Load() (active, queued int64) {
	return int64(len(p.queue.slots)), p.queue.waiting.Load()
}
