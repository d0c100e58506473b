package main

import (
	"cmp"
	"context"
	"syscall"
	"time"
)

// settle is the time for a daemon to finish what the last call began.
const settle = 500 * time.Millisecond

func idle(ctx context.Context, t *trial) (readings, error) {
	s, err := startOurs(ctx, t)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	pid := s.cmd.Process.Pid
	if err := pause(ctx, settle); err != nil {
		return nil, err
	}
	began := time.Now()
	before, err := cpuTime(pid)
	if err := cmp.Or(err, pause(ctx, 8*t.window)); err != nil {
		return nil, err
	}
	after, err := cpuTime(pid)
	if err != nil {
		return nil, err
	}
	share := float64(after-before) / float64(time.Since(began))
	resident, err := residentKiB(pid)
	if err != nil {
		return nil, err
	}
	return readings{"cpu": 100 * share, "memory": resident / 1024}, s.expect("queued", 0) // it still answers
}

const runningAtOnce = 500

// attempts gives each attempt a real process, since its pipes and threads are part of what it costs the daemon.
func attempts(ctx context.Context, t *trial) (readings, error) {
	return loaded(startOurs, "/rpc", func(ctx context.Context, t *trial, s *server, all crowd) (readings, error) {
		pid := s.cmd.Process.Pid
		if err := cmp.Or(s.spawnAgent(sleepRuntime, runningAtOnce), pause(ctx, settle)); err != nil {
			return nil, err
		}
		before, err := residentKiB(pid)
		if err != nil {
			return nil, err
		}
		if err := all.repeat(ctx, runningAtOnce, t.creating(sleepRuntime)); err != nil {
			return nil, err
		}
		err = until(ctx, "every attempt's process", 100*time.Millisecond, func() (bool, error) { return len(children(pid)) >= runningAtOnce, nil })
		if err := cmp.Or(err, pause(ctx, settle)); err != nil {
			return nil, err
		}
		after, err := residentKiB(pid)
		if err != nil {
			return nil, err
		}
		if err := s.expect("running", runningAtOnce); err != nil {
			return nil, err
		}
		if t.profile == "" { // an orderly stop of so many attempts takes longer than the measure, and only a profile needs one
			for _, each := range append([]int{pid}, children(pid)...) {
				_ = syscall.Kill(each, syscall.SIGKILL)
			}
		}
		return readings{"memory": (after - before) / runningAtOnce}, nil
	})(ctx, t)
}
