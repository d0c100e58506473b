package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

func measureDispatch(start starter) measurer {
	return func(ctx context.Context, t *trial) (readings, error) {
		s, err := start(ctx, t)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		delays, err := t.dispatchDelays(ctx, s)
		if err != nil {
			return nil, err
		}
		return readings{"p50": median(delays), "p99": quantile(delays, 0.99)}, nil
	}
}

// dispatchDelays creates tasks one at a time, and returns the milliseconds from each request to the time that its runtime printed.
func (t *trial) dispatchDelays(ctx context.Context, s *server) ([]float64, error) {
	before, err := s.counts()
	if err != nil {
		return nil, err
	}
	// The pauses let the previous task end, and vary so that they do not synchronize with a poller.
	jitter := rand.New(rand.NewPCG(1, 1))
	delays := make([]float64, 1+t.calls/2)
	for i := range delays {
		if err := sleep(ctx, 5*time.Millisecond+time.Duration(jitter.Int64N(int64(20*time.Millisecond)))); err != nil {
			return nil, err
		}
		var task createdTask
		sent := time.Now()
		if err := s.control.call("tasks/create", t.corpus.task(i, s.agent), &task); err != nil {
			return nil, err
		}
		line, err := s.readLine()
		if err != nil {
			return nil, err
		}
		var id string
		var started int64
		if _, err := fmt.Sscan(line, &id, &started); err != nil || id != task.TaskID {
			return nil, fmt.Errorf("%s was created, but the runtime said %q", task.TaskID, line)
		}
		delays[i] = millis(time.Unix(0, started).Sub(sent))
	}
	return delays[1:], s.await(ctx, "completed", before["completed"]+len(delays)) // the first is a warm-up
}

// printStartTime is called by a runtime as a task starts, and prints the line that dispatchDelays reads.
func printStartTime(taskID string) {
	fmt.Println(taskID, time.Now().UnixNano())
}
