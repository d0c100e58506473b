package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/mcp"
)

// watch calls check now and after each event of the types, until check reports done. An interval above 0 also polls between events.
// It survives a restart: only the first connection may start a daemon, and later ones wait for the next.
func (a *app) watch(ctx context.Context, types []string, interval time.Duration, check func(*mcp.Client) (done bool, err error)) error {
	outageNoted := false
	for first := true; ; first = false {
		var done, connected bool
		err := a.withClient(ctx, first, func(client *mcp.Client) error {
			events, err := client.Subscribe(ctx, types...)
			if err != nil {
				return err
			}
			defer events.Close()
			connected = true
			done, err = checkUntilDisconnected(events, interval, func() (bool, error) {
				done, err := check(client)
				// A daemon accepts subscribers while its database is down, so only a successful call ends an outage.
				outageNoted = outageNoted && err != nil
				return done, err
			})
			return err
		})
		refusal, refused := errors.AsType[*mcp.Error](err)
		if done || ctx.Err() != nil || first && !connected || refused && refusal.Kind != string(fault.Unavailable) {
			return cmp.Or(ctx.Err(), err)
		}
		if !outageNoted && refused && refusal.Message != fault.Stopping {
			note("%s. This goes on when that has passed; Ctrl-C leaves.", refusal.Message)
		} else if !outageNoted {
			note("The daemon has gone. This goes on when one is back; Ctrl-C leaves.")
		}
		outageNoted = true
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
}

func checkUntilDisconnected(events *mcp.Subscription, interval time.Duration, check func() (bool, error)) (done bool, err error) {
	changed, lost := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(lost)
		for _, err := events.Next(); err == nil; _, err = events.Next() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	for {
		if done, err = check(); done || err != nil {
			return done, err
		}
		var due <-chan time.Time
		if interval > 0 {
			due = time.After(interval)
		}
		select {
		case <-changed:
		case <-due:
		case <-lost:
			return false, nil
		}
	}
}

// ignoreInterrupt makes Ctrl-C a successful exit, for a command that runs until it is interrupted.
func ignoreInterrupt(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
