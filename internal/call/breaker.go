package call

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sony/gobreaker/v2"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
)

type breaker struct {
	*gobreaker.TwoStepCircuitBreaker[struct{}]
	rest time.Duration
}

var errCallers = errors.New("the caller's own doing")

// guarded runs a tool behind its circuit breaker. Only our own failures count, or one caller's bad input would shut out all others.
func (p *Pipeline) guarded(ctx context.Context, tool *Tool, run func() (json.RawMessage, error)) (json.RawMessage, error) {
	settings := p.Settings.Get().MCP.LoadBalancer
	if !settings.Enabled || tool.Toolset == "system" || tool.Toolset == Gateway { // those are how one finds out what is wrong, and each server has its own
		return run()
	}
	done, err := p.breaker(tool, settings.HealthCheckInterval.Std()).Allow()
	if err != nil {
		return nil, fault.New(fault.Unavailable, "%s keeps failing, so its circuit breaker is open; it is tried again within %s, and the daemon's log has the cause",
			tool.Name, settings.HealthCheckInterval)
	}
	result, err := run()
	if err != nil && classify(ctx, err).Kind != fault.Internal {
		done(errCallers)
	} else {
		done(err)
	}
	return result, err
}

func (p *Pipeline) breaker(tool *Tool, rest time.Duration) *breaker {
	stored, _ := p.breakers.Load(tool)
	if b, ok := stored.(*breaker); ok && b.rest == rest {
		return b
	}
	b := &breaker{rest: rest, TwoStepCircuitBreaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Name:       tool.Name,
		Timeout:    rest,
		IsExcluded: func(err error) bool { return errors.Is(err, errCallers) },
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			return int(counts.ConsecutiveFailures) >= p.Settings.Get().MCP.LoadBalancer.CircuitBreakerThreshold
		},
		OnStateChange: func(name string, _, to gobreaker.State) {
			if to == gobreaker.StateOpen {
				p.Metrics.Count(metrics.BreakerTrip, name)
				p.Log.Warn("a circuit breaker opened", zap.String("method", name))
			}
		},
	})}
	p.breakers.Store(tool, b)
	return b
}

// OpenBreakers returns the methods that are being refused.
func (p *Pipeline) OpenBreakers() (names []string) {
	for _, stored := range p.breakers.Range {
		if b, ok := stored.(*breaker); ok && b.State() == gobreaker.StateOpen {
			names = append(names, b.Name())
		}
	}
	slices.Sort(names)
	return names
}
