package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const clients = 64

// crowd is the load generator: each client sends its next request when its last is answered.
type crowd []*client

// step makes the i-th request of a load, and checks its answer.
type step func(c *client, i int) error

func (s *server) gather(path string) (crowd, error) {
	var all crowd
	for range clients {
		c, err := s.dial(path)
		if err != nil {
			all.close()
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func (all crowd) close() {
	for _, c := range all {
		c.close()
	}
}

// drive takes steps for as long as more allows, and returns how many.
func (all crowd) drive(ctx context.Context, more func(i int) bool, take step) (int, error) {
	var next, done atomic.Int64
	group, live := errgroup.WithContext(ctx)
	for _, c := range all {
		group.Go(func() error {
			for live.Err() == nil {
				i := int(next.Add(1)) - 1
				if !more(i) {
					return nil
				}
				if err := take(c, i); err != nil {
					return err
				}
				done.Add(1)
			}
			return live.Err()
		})
	}
	err := group.Wait()
	return int(done.Load()), err
}

func (all crowd) repeat(ctx context.Context, n int, take step) error {
	_, err := all.drive(ctx, func(i int) bool { return i < n }, take)
	return err
}

// rate returns the steps a second over a window, and how many were taken with those that warmed the server up.
func (all crowd) rate(ctx context.Context, window time.Duration, take step) (read readings, total int, err error) {
	for _, span := range []time.Duration{window / 8, window} {
		began := time.Now()
		n, err := all.drive(ctx, func(int) bool { return time.Since(began) < span }, take)
		if err != nil {
			return nil, 0, err
		}
		read, total = readings{"rate": float64(n) / time.Since(began).Seconds()}, total+n
	}
	return read, total, nil
}

// creating returns the step that creates a task for an agent.
func (t *trial) creating(agent string) step {
	body, want := t.corpus.creations(agent), []byte(`"taskId":"`)
	return func(c *client, i int) error { return c.check(body(i), want) }
}

// measurer is what a side does in a trial.
type measurer = func(context.Context, *trial) (readings, error)

// loaded returns a measurer that has a server and a crowd connected to it.
func loaded(start starter, path string, measure func(context.Context, *trial, *server, crowd) (readings, error)) measurer {
	return func(ctx context.Context, t *trial) (readings, error) {
		s, err := start(ctx, t)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		all, err := s.gather(path)
		if err != nil {
			return nil, err
		}
		defer all.close()
		return measure(ctx, t, s, all)
	}
}
