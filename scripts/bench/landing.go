package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	readyChanges = 30
	// rivalA and rivalB are the files of the two changes that pass alone and fail together.
	rivalA, rivalB = "change-09", "change-20"
)

// landingSettings give each change an agent at once. That agent adds the file that its task names, and the check takes a fixed time.
const landingSettings = `{
	"mcp": {"port": 0},
	"orchestrator": {"maxConcurrentAgents": %d, "defaultRuntime": "add", "verify": [%q]},
	"runtimes": {"add": {"kind": "command", "command": "sh", "args": ["-c", "while read -r line; do case $line in *change-*) echo done > change-${line##*change-}; exit; esac; done"]}}
}`

// measureLanding times some changes from the creation of the first task to the end of the last, in units of one check.
// With rivals, two of them pass alone and fail together.
func measureLanding(rivals bool) func(context.Context, *trial) (readings, error) {
	return func(ctx context.Context, t *trial) (readings, error) {
		check := fmt.Sprintf("sleep %g", t.check.Seconds())
		if rivals {
			check += fmt.Sprintf("; [ ! -e %s ] || [ ! -e %s ]", rivalA, rivalB)
		}
		s, err := t.inRepository(ctx, fmt.Sprintf(landingSettings, readyChanges, check), 0)
		if err != nil {
			return nil, err
		}
		defer s.stop()

		start := time.Now()
		for i := range readyChanges {
			spec := map[string]any{"type": "bench", "description": fmt.Sprintf("Add change-%02d", i), "merge": true, "maxAttempts": 1}
			if err := s.control.call("tasks/create", spec, nil); err != nil {
				return nil, err
			}
		}
		completed, err := s.awaitEnded(ctx, readyChanges, waitTimeout+2*readyChanges*t.check)
		if err != nil {
			return nil, err
		}
		took := time.Since(start)

		files, err := t.git(ctx, s.cmd.Dir, "ls-tree", "--name-only", "main")
		if err != nil {
			return nil, err
		}
		landed := strings.Count(files, "change-")
		if landed != completed || !rivals && landed != readyChanges || rivals && strings.Contains(files, rivalA) == strings.Contains(files, rivalB) {
			return nil, fmt.Errorf("%d tasks completed, and main has %q", completed, strings.Fields(files))
		}
		return readings{"time": float64(took) / float64(t.check), "left": float64(readyChanges - landed)}, nil
	}
}

// awaitEnded returns, once n tasks have ended, how many of them completed.
func (s *server) awaitEnded(ctx context.Context, n int, limit time.Duration) (completed int, err error) {
	for deadline := time.Now().Add(limit); ; {
		counts, err := s.counts()
		if err != nil || counts["completed"]+counts["failed"] == n {
			return counts["completed"], err
		}
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("after %s the tasks are %v", limit, counts)
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return 0, err
		}
	}
}
