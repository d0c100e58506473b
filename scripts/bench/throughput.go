package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// polled is how many tasks the clients of tasks/status ask about, in turn.
const polled = 1000

func statusOurs(ctx context.Context, t *trial) (readings, error) {
	return statuses(startOurs, func(c *client, i int) (string, error) {
		var task created
		err := c.call("tasks/create", t.corpus.task(i, externalRuntime), &task)
		return task.TaskID, err
	})(ctx, t)
}

func statusEcho(ctx context.Context, t *trial) (readings, error) {
	return statuses(startPeer(echoRole), func(_ *client, i int) (string, error) { return fmt.Sprintf("task_%026d", i), nil })(ctx, t)
}

func statuses(start starter, newID func(c *client, i int) (string, error)) measurer {
	return loaded(start, "/rpc", func(ctx context.Context, t *trial, _ *server, all crowd) (readings, error) {
		var bodies, wants [polled][]byte
		err := all.repeat(ctx, polled, func(c *client, i int) error {
			id, err := newID(c, i)
			bodies[i], wants[i] = request("tasks/status", created{id}), []byte(`"`+id+`"`)
			return err
		})
		if err != nil {
			return nil, err
		}
		read, _, err := all.rate(ctx, t.window, func(c *client, i int) error { return c.check(bodies[i%polled], wants[i%polled]) })
		return read, err
	})
}

const protocolVersion = "2025-11-25"

var (
	initialize = request("initialize", map[string]any{
		"protocolVersion": protocolVersion, "capabilities": struct{}{}, "clientInfo": map[string]string{"name": "bench", "version": "1"},
	})
	initialized = []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
)

// toolCalls gives each client a session, in which it calls systemInfo.
func toolCalls(start starter) measurer {
	return loaded(start, "/mcp", func(ctx context.Context, t *trial, _ *server, all crowd) (readings, error) {
		for _, c := range all {
			if err := c.check(initialize, []byte(protocolVersion)); err != nil {
				return nil, err
			}
			c.head += "Mcp-Session-Id: " + c.session + "\r\nMcp-Protocol-Version: " + protocolVersion + "\r\n"
			if _, err := c.post(initialized); err != nil {
				return nil, err
			}
		}
		want := []byte(`"defaultRuntime":"external"`)
		var id atomic.Int64 // a session may use an id only once
		read, _, err := all.rate(ctx, t.window, func(c *client, _ int) error {
			return c.check(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"systemInfo","arguments":{}}}`, 1+id.Add(1)), want)
		})
		return read, err
	})
}

func creations(start starter) measurer {
	return loaded(start, "/rpc", func(ctx context.Context, t *trial, s *server, all crowd) (readings, error) {
		read, total, err := all.rate(ctx, t.window, t.creating(s.agent))
		if err != nil {
			return nil, err
		}
		return read, s.expect("queued", total)
	})
}

// looped has a peer insert by itself, which shows how much of its figure is the cost of HTTP.
func looped(start starter) measurer {
	return loaded(start, "/rpc", func(_ context.Context, t *trial, s *server, _ crowd) (readings, error) {
		var n int
		took, err := s.control.time(loopMethod, loop{t.window, t.corpus.task(0, s.agent)}, &n)
		if err != nil {
			return nil, err
		}
		return readings{"rate": float64(n) / took.Seconds()}, s.expect("queued", n)
	})
}

// lives counts the tasks that the store has as completed. The clock stops at 95%, since River holds its last few back for up to 250 ms.
func lives(start starter) measurer {
	return loaded(start, "/rpc", func(ctx context.Context, t *trial, s *server, all crowd) (readings, error) {
		began := time.Now()
		if err := all.repeat(ctx, t.lives, t.creating(s.agent)); err != nil {
			return nil, err
		}
		if err := s.await(ctx, "completed", t.lives-t.lives/20); err != nil {
			return nil, err
		}
		counts, err := s.counts()
		if err != nil {
			return nil, err
		}
		rate := float64(counts["completed"]) / time.Since(began).Seconds()
		return readings{"rate": rate}, s.await(ctx, "completed", t.lives)
	})
}
