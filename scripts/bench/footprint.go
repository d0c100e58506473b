package main

import (
	"context"
	"syscall"
	"time"
)

// settleTime lets a daemon finish the work that the last call started.
const settleTime = 500 * time.Millisecond

// startUpTime is when a daemon has done all that it puts off as it starts, such as returning memory.
const startUpTime = 2 * time.Second

func measureIdle(ctx context.Context, t *trial) (readings, error) {
	s, err := startOurs(ctx, t)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	pid := s.cmd.Process.Pid
	if err := sleep(ctx, startUpTime); err != nil {
		return nil, err
	}
	began := time.Now()
	before, err := cpuTime(pid)
	if err != nil {
		return nil, err
	}
	if err := sleep(ctx, 8*t.window); err != nil {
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

func settledKiB(ctx context.Context, pid int) (float64, error) {
	if err := sleep(ctx, settleTime); err != nil {
		return 0, err
	}
	return residentKiB(pid)
}

const runningAtOnce = 500

// measureAttempts gives each attempt a real process, since its pipes and threads are part of what it costs the daemon.
func measureAttempts(ctx context.Context, t *trial, s *server, pool clientPool) (readings, error) {
	pid := s.cmd.Process.Pid
	if err := s.spawnAgent(sleepRuntime, runningAtOnce); err != nil {
		return nil, err
	}
	before, err := settledKiB(ctx, pid)
	if err != nil {
		return nil, err
	}
	if err := pool.repeat(ctx, runningAtOnce, t.createTasks(sleepRuntime)); err != nil {
		return nil, err
	}
	err = pollUntil(ctx, "every attempt's process", 100*time.Millisecond, func() (bool, error) { return len(children(pid)) >= runningAtOnce, nil })
	if err != nil {
		return nil, err
	}
	after, err := settledKiB(ctx, pid)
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
}
