package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sony/gobreaker/v2"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
)

// Breaker is a circuit breaker. Once mcp.loadBalancer.circuitBreakerThreshold calls in a row
// have failed it refuses all for one healthCheckInterval, and then lets one through to find out.
type Breaker struct {
	circuit *gobreaker.TwoStepCircuitBreaker[struct{}]
	rest    time.Duration
}

var errNotCounted = errors.New("the caller's own doing")

// NewBreaker returns a closed Breaker, which calls opened whenever it opens. It keeps the interval that is set now.
func NewBreaker(settings *config.Live, opened func()) *Breaker {
	rest := settings.Get().MCP.LoadBalancer.HealthCheckInterval.Std()
	return &Breaker{rest: rest, circuit: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:    rest,
		IsExcluded: func(err error) bool { return errors.Is(err, errNotCounted) },
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			return int(counts.ConsecutiveFailures) >= settings.Get().MCP.LoadBalancer.CircuitBreakerThreshold
		},
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == gobreaker.StateOpen {
				opened()
			}
		},
	})}
}

// Allow reports whether a call may be made. If so, done must be told how it ended.
// An error that is the caller's own doing counts as neither a failure nor a success.
func (b *Breaker) Allow() (done func(err error, callers bool), ok bool) {
	ended, refusal := b.circuit.Allow()
	return func(err error, callers bool) {
		if err != nil && callers {
			err = errNotCounted
		}
		ended(err)
	}, refusal == nil
}

// IsOpen reports whether calls are being refused.
func (b *Breaker) IsOpen() bool { return b.circuit.State() == gobreaker.StateOpen }

// guarded runs a tool behind its circuit breaker. Only our own failures count, or one caller's bad input would shut out all others.
func (p *Pipeline) guarded(ctx context.Context, tool *Tool, run func() (json.RawMessage, error)) (json.RawMessage, error) {
	settings := p.Settings.Get().MCP.LoadBalancer
	if !settings.Enabled || tool.Toolset == "system" || tool.Toolset == gatewayToolset { // those are how one finds out what is wrong, and each server has its own
		return run()
	}
	done, ok := p.breaker(tool, settings.HealthCheckInterval.Std()).Allow()
	if !ok {
		return nil, fault.New(fault.Unavailable, "%s keeps failing, so its circuit breaker is open; it is tried again within %s, and the daemon's log has the cause",
			tool.Name, settings.HealthCheckInterval)
	}
	result, err := run()
	done(err, err != nil && classify(ctx, err).Kind != fault.Internal)
	return result, err
}

// breaker returns a tool's, which is made anew when the interval has changed.
func (p *Pipeline) breaker(tool *Tool, rest time.Duration) *Breaker {
	stored, _ := p.breakers.Load(tool)
	if b, ok := stored.(*Breaker); ok && b.rest == rest {
		return b
	}
	b := NewBreaker(p.Settings, func() {
		p.Metrics.Count(metrics.BreakerTrip, tool.Name)
		p.Log.Warn("a circuit breaker opened", zap.String("method", tool.Name))
	})
	p.breakers.Store(tool, b)
	return b
}

// OpenBreakers returns the methods that are being refused.
func (p *Pipeline) OpenBreakers() (names []string) {
	for tool, b := range p.breakers.Range {
		if b.(*Breaker).IsOpen() {
			names = append(names, tool.(*Tool).Name)
		}
	}
	slices.Sort(names)
	return names
}
