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

// Breaker is a circuit breaker. After mcp.loadBalancer.circuitBreakerThreshold consecutive failures
// it refuses every call for one healthCheckInterval, and then lets a trial call through.
type Breaker struct {
	circuit  *gobreaker.TwoStepCircuitBreaker[struct{}]
	openTime time.Duration
}

var errNotCounted = errors.New("the caller's own doing")

// NewBreaker returns a closed Breaker, which calls opened whenever it opens. It keeps the interval that is set now.
func NewBreaker(settings *config.Live, opened func()) *Breaker {
	openTime := settings.Get().MCP.LoadBalancer.HealthCheckInterval.Std()
	return &Breaker{openTime: openTime, circuit: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:    openTime,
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

// Allow reports whether a call may be made. If so, call done with its outcome.
// An error that the caller caused counts as neither a failure nor a success.
func (b *Breaker) Allow() (done func(err error, callerCaused bool), ok bool) {
	ended, refusal := b.circuit.Allow()
	return func(err error, callerCaused bool) {
		if err != nil && callerCaused {
			err = errNotCounted
		}
		ended(err)
	}, refusal == nil
}

// IsOpen reports whether calls are being refused.
func (b *Breaker) IsOpen() bool { return b.circuit.State() == gobreaker.StateOpen }

// withBreaker runs a tool behind its circuit breaker. Only internal errors count, or one caller's bad input would lock out all others.
func (p *Pipeline) withBreaker(ctx context.Context, tool *Tool, run func() (json.RawMessage, error)) (json.RawMessage, error) {
	settings := p.Settings.Get().MCP.LoadBalancer
	// The system tools are needed to diagnose failures, and each upstream server has a breaker of its own.
	if !settings.Enabled || tool.Toolset == "system" || tool.Toolset == GatewayToolset {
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

// breaker returns a tool's Breaker, and replaces it if the interval has changed.
func (p *Pipeline) breaker(tool *Tool, openTime time.Duration) *Breaker {
	stored, _ := p.breakers.Load(tool)
	if b, ok := stored.(*Breaker); ok && b.openTime == openTime {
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
