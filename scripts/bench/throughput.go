package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// polledTasks is how many tasks the clients of tasks/status ask about, in turn.
const polledTasks = 1000

func (t *trial) createQueued(c *client, i int) (string, error) {
	var task createdTask
	err := c.call("tasks/create", t.corpus.task(i, externalRuntime), &task)
	return task.TaskID, err
}

func (*trial) fakeTaskID(_ *client, i int) (string, error) { return fmt.Sprintf("task_%026d", i), nil }

func measureStatus(start starter, newID func(t *trial, c *client, i int) (string, error)) measurer {
	return withLoad(start, "/rpc", func(ctx context.Context, t *trial, _ *server, pool clientPool) (readings, error) {
		var bodies, wants [polledTasks][]byte
		err := pool.repeat(ctx, polledTasks, func(c *client, i int) error {
			id, err := newID(t, c, i)
			bodies[i], wants[i] = request("tasks/status", createdTask{id}), []byte(`"`+id+`"`)
			return err
		})
		if err != nil {
			return nil, err
		}
		read, _, err := pool.rate(ctx, t.window, func(c *client, i int) error { return c.check(bodies[i%polledTasks], wants[i%polledTasks]) })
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

// measureToolCalls gives each client a session, in which it calls systemInfo.
func measureToolCalls(start starter) measurer {
	return withLoad(start, "/mcp", func(ctx context.Context, t *trial, _ *server, pool clientPool) (readings, error) {
		for _, c := range pool {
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
		read, _, err := pool.rate(ctx, t.window, func(c *client, _ int) error {
			return c.check(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"systemInfo","arguments":{}}}`, 1+id.Add(1)), want)
		})
		return read, err
	})
}

func measureCreate(start starter) measurer {
	return withLoad(start, "/rpc", func(ctx context.Context, t *trial, s *server, pool clientPool) (readings, error) {
		read, total, err := pool.rate(ctx, t.window, t.createTasks(s.agent))
		if err != nil {
			return nil, err
		}
		return read, s.expect("queued", total)
	})
}

// measureInsertLoop has a peer insert in a loop of its own, which shows how much of its figure is the cost of HTTP.
func measureInsertLoop(start starter) measurer {
	return withLoad(start, "/rpc", func(_ context.Context, t *trial, s *server, _ clientPool) (readings, error) {
		var n int
		took, err := s.control.timedCall(loopMethod, loop{t.window, t.corpus.task(0, s.agent)}, &n)
		if err != nil {
			return nil, err
		}
		return readings{"rate": float64(n) / took.Seconds()}, s.expect("queued", n)
	})
}

// measureLifecycles times tasks from creation to completion. The clock stops at 95%, since River delays its last few
// by up to 250 ms.
func measureLifecycles(start starter) measurer {
	return withLoad(start, "/rpc", func(ctx context.Context, t *trial, s *server, pool clientPool) (readings, error) {
		began := time.Now()
		if err := pool.repeat(ctx, t.lifecycles, t.createTasks(s.agent)); err != nil {
			return nil, err
		}
		if err := s.await(ctx, "completed", t.lifecycles-t.lifecycles/20); err != nil {
			return nil, err
		}
		counts, err := s.counts()
		if err != nil {
			return nil, err
		}
		rate := float64(counts["completed"]) / time.Since(began).Seconds()
		return readings{"rate": rate}, s.await(ctx, "completed", t.lifecycles)
	})
}
