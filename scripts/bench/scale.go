package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"
)

// scaleLarge works in the cached store itself, which is too large to copy. Each trial adds a few hundred ended tasks to it.
func scaleLarge(ctx context.Context, t *trial) (readings, error) {
	root, err := t.largeStore(ctx)
	if err != nil {
		return nil, err
	}
	return t.scale(ctx, root, t.stored)
}

func scaleSmall(ctx context.Context, t *trial) (readings, error) {
	root := filepath.Join(t.dir, "project")
	if err := t.fill(ctx, root, smallStore); err != nil {
		return nil, err
	}
	return t.scale(ctx, root, smallStore)
}

func (t *trial) scale(ctx context.Context, root string, stored int) (read readings, err error) {
	read = readings{}
	if t.wanted["start"] {
		read["start"], err = medianOf(3, func(int) (time.Duration, error) {
			began := time.Now()
			s, err := t.startDaemon(ctx, root, false, t.profile)
			if err != nil {
				return 0, err
			}
			defer s.stop()
			return time.Since(began), nil
		})
	}
	if err == nil && (t.wanted["list"] || t.wanted["status"] || t.wanted["create"]) {
		err = t.whileBusy(ctx, root, false, func(s *server) error { return t.scaleCalls(s, stored, read) })
	}
	if err == nil && t.wanted["dispatch"] {
		err = t.whileBusy(ctx, root, true, func(s *server) error {
			s.agent = stampRuntime
			delays, err := t.dispatchDelays(ctx, s)
			if err == nil {
				read["dispatch"] = median(delays)
			}
			return err
		})
	}
	return read, err
}

// whileBusy measures a daemon on a filled store, once the agent with the long queue is running its task again.
func (t *trial) whileBusy(ctx context.Context, root string, hosted bool, measure func(*server) error) error {
	s, err := t.startDaemon(ctx, root, hosted, t.profile)
	if err != nil {
		return err
	}
	defer s.stop()
	if err := s.await(ctx, "running", 1); err != nil {
		return err
	}
	return measure(s)
}

func (t *trial) scaleCalls(s *server, stored int, read readings) (err error) {
	var made []createdTask
	for _, call := range []struct {
		name  string
		timed func(int) (time.Duration, error)
	}{
		{"list", func(int) (time.Duration, error) {
			var page struct {
				Tasks []struct{ ID string }
				Total int
			}
			took, err := s.control.timedCall("tasks/list", struct{}{}, &page)
			if err == nil && (len(page.Tasks) != 50 || page.Total < stored) {
				err = fmt.Errorf("tasks/list gave %d tasks of %d", len(page.Tasks), page.Total)
			}
			return took, err
		}},
		{"status", func(int) (time.Duration, error) {
			var answer status
			took, err := s.control.timedCall("system/status", struct{}{}, &answer)
			// A task that restarts have interrupted too often fails, and the next leaves the queue.
			if err == nil && answer.Tasks["queued"]+answer.Tasks["failed"] < stored/10 {
				err = fmt.Errorf("system/status counts %v", answer.Tasks)
			}
			return took, err
		}},
		{"create", func(i int) (time.Duration, error) {
			made = append(made, createdTask{})
			return s.control.timedCall("tasks/create", t.corpus.task(i, sleepRuntime), &made[i])
		}},
	} {
		if t.wanted[call.name] {
			if read[call.name], err = medianOf(t.calls/2, call.timed); err != nil {
				return err
			}
		}
	}
	for _, task := range made { // which proves that they exist, and keeps the queue at its length
		if err := s.control.call("tasks/cancel", task, nil); err != nil {
			return err
		}
	}
	return nil
}
