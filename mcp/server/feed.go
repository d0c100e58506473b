package server

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
)

const (
	subscribeMethod = "events/subscribe"
	eventMethod     = "notifications/event"
)

// subscription is the input of events/subscribe, and the query of /ws.
type subscription struct {
	Types events.Filter `json:"types,omitempty" max:"100"`
	// Since is the number of the last event that the client has. Without it, events begin now.
	Since *int64 `json:"since,omitempty" min:"0"`
}

var subscriptionSchema = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[subscription]()) })

// eventFeed sends one connection its events. It keeps only a position in the event log, so a slow client costs no memory.
type eventFeed struct {
	mu         sync.Mutex // guards the fields below; while a sender runs, it alone uses types and seq
	subscribed bool
	types      events.Filter
	seq        int64
	stop       func() // ends the sender and waits for it; nil if none runs
}

func (c *conn) subscribe(params json.RawMessage) (json.RawMessage, error) {
	params, err := schema.CheckParams(subscriptionSchema(), params)
	if err != nil {
		return nil, err
	}
	var sub subscription
	if err := json.Unmarshal(params, &sub); err != nil {
		return nil, err
	}
	since, err := c.setFeed(sub)
	return jsonrpc.Raw(struct {
		Since     int64     `json:"since"`
		Timestamp time.Time `json:"timestamp"`
	}{since, time.Now().UTC().Truncate(time.Millisecond)}), err
}

// setFeed changes the subscription, from the next resumeFeed on. It returns the number of the event after which sending begins.
func (c *conn) setFeed(sub subscription) (int64, error) {
	if err := fault.Problems(sub.Types.Problems()); err != nil {
		return 0, err
	}
	now, err := c.server.Bus.LastSeq(c.ctx)
	if err != nil {
		return 0, err
	}
	if sub.Since != nil && *sub.Since > now {
		return 0, fault.New(fault.Conflict, "since is %d, but this daemon's last event is %d; subscribe without it", *sub.Since, now)
	}
	if sub.Since != nil {
		if err := c.server.Bus.CheckRetained(c.ctx, *sub.Since); err != nil {
			return 0, err
		}
	}
	f := &c.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	c.drainFeed(now)
	f.subscribed = true
	f.types = sub.Types
	f.seq = now
	if sub.Since != nil {
		f.seq = *sub.Since
	}
	return f.seq, nil
}

// resumeFeed starts the sender. It is called after each reply, so that the reply to events/subscribe precedes its events.
func (c *conn) resumeFeed() {
	f := &c.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.subscribed || f.stop != nil {
		return
	}
	ctx, cancel := context.WithCancel(c.ctx)
	done := make(chan struct{})
	f.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		if err := c.sendEvents(ctx, math.MaxInt64); ctx.Err() == nil {
			c.drop(err) // the client must not take silence for no events
		}
	}()
}

// closeFeed sends the events that have happened so far, if flush is set, and no more.
func (c *conn) closeFeed(flush bool) {
	var upTo int64
	if flush {
		upTo, _ = c.server.Bus.LastSeq(context.WithoutCancel(c.ctx)) // if the store fails there is nothing to send
	}
	c.feed.mu.Lock()
	defer c.feed.mu.Unlock()
	c.drainFeed(upTo)
	c.feed.subscribed = false
}

// drainFeed stops the sender, and sends the remaining events through the number upTo. The caller holds feed.mu.
func (c *conn) drainFeed(upTo int64) {
	f := &c.feed
	if f.stop != nil {
		f.stop()
		f.stop = nil
	}
	if f.subscribed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), writeTimeout)
		defer cancel()
		_ = c.sendEvents(ctx, upTo) // the connection is lost, which its reader will find
	}
}

func (c *conn) sendEvents(ctx context.Context, upTo int64) error {
	f, caller := &c.feed, auth.From(c.ctx)
	for f.seq < upTo && ctx.Err() == nil {
		batch, err := c.server.Bus.Next(ctx, f.seq)
		if err == nil && batch[0].Seq > f.seq+1 { // it has fallen behind the retention, or a number was not used
			err = c.server.Bus.CheckRetained(ctx, f.seq)
		}
		if err != nil {
			return err
		}
		for _, e := range batch {
			if e.Seq > upTo || ctx.Err() != nil {
				return ctx.Err()
			}
			if f.types.Match(e.Event) && caller.Can(e.Permission()) {
				if err := c.send(slices.Concat([]byte(`{"jsonrpc":"2.0","method":"`+eventMethod+`","params":`), e.JSON(), []byte("}"))); err != nil {
					return err
				}
			}
			f.seq = e.Seq
		}
	}
	return ctx.Err()
}
