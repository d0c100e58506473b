package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/mcp"
)

// watch calls look now and after events of the types, until it reports done. every, if set, adds looks between events.
// It outlasts a restart: it starts a daemon only at first, and afterwards waits for the next one.
func (a *app) watch(ctx context.Context, types []string, every time.Duration, look func(*mcp.Client) (done bool, err error)) error {
	for first, told := true, false; ; first = false {
		var done, connected bool
		err := a.withClient(ctx, first, func(client *mcp.Client) error {
			events, err := client.Subscribe(ctx, types...)
			if err != nil {
				return err
			}
			defer events.Close()
			connected = true
			done, err = lookUntilLost(events, every, func() (bool, error) {
				done, err := look(client)
				told = told && err != nil // a daemon whose database is away takes a subscriber, so only an answer ends an outage
				return done, err
			})
			return err
		})
		refusal, refused := errors.AsType[*mcp.Error](err)
		if done || ctx.Err() != nil || first && !connected || refused && refusal.Kind != string(fault.Unavailable) {
			return cmp.Or(ctx.Err(), err)
		}
		if !told && refused && refusal.Message != fault.Stopping {
			note("%s. This goes on when that has passed; Ctrl-C leaves.", refusal.Message)
		} else if !told {
			note("The daemon has gone. This goes on when one is back; Ctrl-C leaves.")
		}
		told = true
		select {
		case <-time.After(transcriptEvery):
		case <-ctx.Done():
		}
	}
}

func lookUntilLost(events *mcp.Subscription, every time.Duration, look func() (bool, error)) (done bool, err error) {
	stirred, lost := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(lost)
		for _, err := events.Next(); err == nil; _, err = events.Next() {
			select {
			case stirred <- struct{}{}:
			default:
			}
		}
	}()
	for {
		if done, err = look(); done || err != nil {
			return done, err
		}
		var due <-chan time.Time
		if every > 0 {
			due = time.After(every)
		}
		select {
		case <-stirred:
		case <-due:
		case <-lost:
			return false, nil
		}
	}
}

// leftByUser makes Ctrl-C a proper end for a command that has no other.
func leftByUser(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
