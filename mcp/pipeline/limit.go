package pipeline

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
)

// limiter is a token bucket for each session or credential, and one for all. Each holds a second's worth.
type limiter struct {
	mu      sync.Mutex // guards the fields below
	global  *rate.Limiter
	buckets map[string]*rate.Limiter
	swept   time.Time
}

// Admit counts a request against the rate limits of the caller in ctx. A refused request uses no tokens.
func (p *Pipeline) Admit(ctx context.Context, method string) error {
	settings := p.Settings.Get().MCP.LoadBalancer
	caller, overall := auth.From(ctx), settings.GlobalRequestsPerSecond
	if !settings.Enabled || caller.IsOwner() && method == "system/stop" {
		return nil
	}
	if caller.IsOwner() {
		overall = 0
	}
	limit, wait := p.limiter.take(caller.RateLimitKey(), settings.MaxRequestsPerSecond, overall, time.Now())
	if limit == "" {
		return nil
	}
	p.Metrics.Count(metrics.RateLimited, limit)
	return p.HandleError(ctx, method, &fault.Error{
		Kind: fault.RateLimited, RetryAfter: wait,
		Message: "too many requests for mcp.loadBalancer." + limit + "; try again after retryAfterMs",
	})
}

// take returns the name of the limit that refuses a request, if any. An overall of 0 is no global limit.
func (l *limiter) take(key string, perCaller, overall int, now time.Time) (limit string, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > time.Minute {
		// A full bucket is the same as a new one.
		maps.DeleteFunc(l.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
		l.swept = now
	}
	if l.buckets == nil {
		l.buckets = map[string]*rate.Limiter{}
	}
	bucket := bucketOfSize(l.buckets[key], perCaller)
	l.buckets[key] = bucket
	if wait := timeUntilToken(bucket, now); wait > 0 {
		return "maxRequestsPerSecond", wait
	}
	if overall > 0 {
		l.global = bucketOfSize(l.global, overall)
		if !l.global.AllowN(now, 1) {
			return "globalRequestsPerSecond", timeUntilToken(l.global, now)
		}
	}
	bucket.AllowN(now, 1)
	return "", 0
}

func bucketOfSize(bucket *rate.Limiter, perSecond int) *rate.Limiter {
	if bucket == nil || bucket.Burst() != perSecond {
		return rate.NewLimiter(rate.Limit(perSecond), perSecond)
	}
	return bucket
}

func timeUntilToken(bucket *rate.Limiter, now time.Time) time.Duration {
	return time.Duration((1 - bucket.TokensAt(now)) / float64(bucket.Limit()) * float64(time.Second))
}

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
