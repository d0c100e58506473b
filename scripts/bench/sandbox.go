package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	checksPerTask = 100
	sandboxTasks  = 5
)

// measureSandbox returns what the sandbox adds to starting a process: the time of a check that does nothing, with it on and off.
func measureSandbox(ctx context.Context, t *trial) (readings, error) {
	on, err := t.checkTime(ctx, "on")
	if err != nil {
		return nil, err
	}
	off, err := t.checkTime(ctx, "off")
	return readings{"added": on - off}, err
}

// checkTime returns the milliseconds for each check of an agent's task, from its creation to its end.
// The project is outside git, where the sandbox has the most to do: it also mounts over the state folder.
func (t *trial) checkTime(ctx context.Context, mode string) (float64, error) {
	root := filepath.Join(t.dir, mode)
	if err := os.MkdirAll(root, 0o755); err != nil {
		return 0, err
	}
	settings := fmt.Sprintf(`{"mcp": {"port": 0}, "sandbox": {"mode": %q}, "runtimes": {"true": {"kind": "command", "command": "sh", "args": ["-c", ":"]}}}`, mode)
	if err := os.WriteFile(filepath.Join(root, "claude-flow.config.json"), []byte(settings), 0o644); err != nil {
		return 0, err
	}
	s, err := t.startDaemon(ctx, root, false, "")
	if err != nil {
		return 0, err
	}
	defer s.stop()
	spec := struct {
		Type        string   `json:"type"`
		Description string   `json:"description"`
		Runtime     string   `json:"runtime"`
		Verify      []string `json:"verify"`
	}{"bench", "nothing", "true", slices.Repeat([]string{":"}, checksPerTask)}
	perTask, err := medianOf(sandboxTasks, func(int) (time.Duration, error) {
		var task createdTask
		var ended struct{ Task struct{ Verified bool } }
		start := time.Now()
		if err := s.control.call("tasks/create", spec, &task); err != nil {
			return 0, err
		}
		if err := s.control.call("tasks/wait", map[string]string{"taskId": task.TaskID}, &ended); err != nil {
			return 0, err
		} else if !ended.Task.Verified {
			return 0, fmt.Errorf("the checks of %s did not pass", task.TaskID)
		}
		return time.Since(start), nil
	})
	return perTask / checksPerTask, err
}
