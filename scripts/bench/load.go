package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const clients = 64

// clientPool is a closed-loop load generator: each client sends its next request when its last is answered.
type clientPool []*client

// requestFunc sends the i-th request of a load, and checks its response.
type requestFunc func(c *client, i int) error

func (s *server) dialPool(path string) (clientPool, error) {
	var pool clientPool
	for range clients {
		c, err := s.dial(path)
		if err != nil {
			pool.close()
			return nil, err
		}
		pool = append(pool, c)
	}
	return pool, nil
}

func (pool clientPool) close() {
	for _, c := range pool {
		c.close()
	}
}

// drive sends requests while more returns true, and returns how many succeeded.
func (pool clientPool) drive(ctx context.Context, more func(i int) bool, send requestFunc) (int, error) {
	var next, done atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	for _, c := range pool {
		group.Go(func() error {
			for groupCtx.Err() == nil {
				i := int(next.Add(1)) - 1
				if !more(i) {
					return nil
				}
				if err := send(c, i); err != nil {
					return err
				}
				done.Add(1)
			}
			return groupCtx.Err()
		})
	}
	err := group.Wait()
	return int(done.Load()), err
}

func (pool clientPool) repeat(ctx context.Context, n int, send requestFunc) error {
	_, err := pool.drive(ctx, func(i int) bool { return i < n }, send)
	return err
}

// rate returns the requests a second over a window, and the total number sent, warm-up included.
func (pool clientPool) rate(ctx context.Context, window time.Duration, send requestFunc) (read readings, total int, err error) {
	for _, span := range []time.Duration{window / 8, window} {
		began := time.Now()
		n, err := pool.drive(ctx, func(int) bool { return time.Since(began) < span }, send)
		if err != nil {
			return nil, 0, err
		}
		read, total = readings{"rate": float64(n) / time.Since(began).Seconds()}, total+n
	}
	return read, total, nil
}

// createTasks returns a requestFunc that creates a task for an agent. The requests are encoded ahead, outside the timing.
func (t *trial) createTasks(agent string) requestFunc {
	bodies, want := make([][]byte, len(t.corpus.questions)), []byte(`"taskId":"`)
	for i := range bodies {
		bodies[i] = request("tasks/create", t.corpus.task(i, agent))
	}
	return func(c *client, i int) error { return c.check(bodies[i%len(bodies)], want) }
}

// measurer is what a side does in a trial.
type measurer = func(context.Context, *trial) (readings, error)

func withLoad(start starter, path string, measure func(context.Context, *trial, *server, clientPool) (readings, error)) measurer {
	return func(ctx context.Context, t *trial) (readings, error) {
		s, err := start(ctx, t)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		pool, err := s.dialPool(path)
		if err != nil {
			return nil, err
		}
		defer pool.close()
		return measure(ctx, t, s, pool)
	}
}
