package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	editedFile = "notes.txt"
	// quickCheck costs next to nothing, so that the figures show what claude-flow adds.
	quickCheck = "test -s " + editedFile
	// timedRuns is how many runs of each kind a trial takes the median of.
	timedRuns = 3
)

// editSettings have an agent that adds a line to one file. The sandbox and all gates are on, as they are by default.
const editSettings = `{
	"mcp": {"port": 0},
	"orchestrator": {"maxConcurrentAgents": 100, "defaultRuntime": "edit", "verify": ["` + quickCheck + `"]},
	"runtimes": {"edit": {"kind": "command", "command": "sh", "args": ["-c", "echo $CLAUDE_FLOW_TASK_ID >> ` + editedFile + `"]}}
}`

// byHandScript does the same as a task, in the folder $1 and on the branch $2. It leaves its worktree behind.
const byHandScript = `git worktree add -q -b "$2" "$1" && (cd "$1" && echo "$2" >> ` + editedFile + ` && git commit -qam Edit && sh -c '` + quickCheck + `') && git merge -q --ff-only "$2"`

// inRepository starts our daemon in a new repository.
func (t *trial) inRepository(ctx context.Context, settings string, files int) (*server, error) {
	root, err := t.newRepository(ctx, settings, files)
	if err != nil {
		return nil, err
	}
	return t.startDaemon(ctx, root, false, t.profile)
}

// timeCommand times a command after what came before has reached the disk. It first waits a second, since git reads
// every file again that was written in the same second as its index.
func (t *trial) timeCommand(ctx context.Context, dir string, argv ...string) (printed string, took time.Duration, err error) {
	syscall.Sync()
	if err := sleep(ctx, time.Second); err != nil {
		return "", 0, err
	}
	began := time.Now()
	printed, err = output(t.command(ctx, dir, argv...))
	return printed, time.Since(began), err
}

// measureRun times `run --merge` after a first one has filled the pool. In the same repository it times the ways of doing that by hand.
func measureRun(files int) measurer {
	return func(ctx context.Context, t *trial) (read readings, err error) {
		s, err := t.inRepository(ctx, editSettings, files)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		root := s.cmd.Dir
		run := func(int) (time.Duration, error) {
			printed, took, err := t.timeCommand(ctx, root, t.binary, "run", "Add a line", "--merge")
			if err == nil && (!strings.Contains(printed, "completed, verified") || !strings.Contains(printed, "merged: "+editedFile)) {
				err = fmt.Errorf("the change has not landed: %s", tail(printed))
			}
			return took, err
		}
		byHand := func(name, script string) func(int) (time.Duration, error) {
			return func(i int) (time.Duration, error) {
				branch := fmt.Sprint(name, i)
				_, took, err := t.timeCommand(ctx, root, "sh", "-c", script, "sh", filepath.Join(t.dir, branch), branch)
				return took, err
			}
		}
		read = readings{}
		if _, err = t.git(ctx, root, "status"); err == nil {
			read["first"], err = medianOf(1, run)
		}
		if err == nil {
			read["run"], err = medianOf(timedRuns, run)
		}
		if err == nil && t.wanted["add"] {
			read["add"], err = medianOf(timedRuns, byHand("add", `git worktree add -q -b "$2" "$1"`))
		}
		if err == nil && t.wanted["script"] {
			read["script"], err = medianOf(timedRuns, byHand("script", byHandScript))
		}
		return read, err
	}
}

// measureAtOnce times one task, eight and eighty that are created together, until all are verified on their branches.
func measureAtOnce(ctx context.Context, t *trial) (readings, error) {
	s, err := t.inRepository(ctx, editSettings, smallRepository)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	pool, err := s.dialPool("/rpc")
	if err != nil {
		return nil, err
	}
	defer pool.close()
	total := 0
	together := func(n int) func(int) (time.Duration, error) {
		return func(int) (time.Duration, error) {
			syscall.Sync()
			if err := sleep(ctx, time.Second); err != nil { // as in timeCommand
				return 0, err
			}
			began := time.Now()
			err := pool.repeat(ctx, n, func(c *client, _ int) error {
				return c.call("tasks/create", taskSpec{Type: "bench", Description: "Add a line"}, nil)
			})
			if total += n; err == nil {
				err = s.await(ctx, "completed", total)
			}
			return time.Since(began), err
		}
	}
	if _, err := together(8)(0); err != nil { // it fills the pool
		return nil, err
	}
	read := readings{}
	for _, n := range []int{1, 8, 80} {
		if name := fmt.Sprint(n); t.wanted[name] && err == nil {
			read[name], err = medianOf(timedRuns, together(n))
		}
	}
	return read, err
}

// measureLog gives the rate at which `tasks logs` prints a log, its own start included.
func measureLog(megabytes float64) measurer {
	return func(ctx context.Context, t *trial) (readings, error) {
		s, err := startOurs(ctx, t)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		const line = "2026-01-01 12:00:00 ok  example.com/project/package  the test has passed in 0.012s\n"
		content := strings.Repeat(line, int(megabytes*1e6)/len(line))
		if err := os.WriteFile(filepath.Join(s.cmd.Dir, "output"), []byte(content), 0o644); err != nil {
			return nil, err
		}
		var task createdTask
		if err := s.control.call("tasks/create", taskSpec{Type: "bench", Description: "Print", Command: "cat output"}, &task); err != nil {
			return nil, err
		}
		if err := s.await(ctx, "completed", 1); err != nil {
			return nil, err
		}
		took, err := medianOf(timedRuns, func(int) (time.Duration, error) {
			file := filepath.Join(t.dir, "printed")
			_, took, err := t.timeCommand(ctx, s.cmd.Dir, "sh", "-c", `exec "$1" tasks logs "$2" > "$3"`, "sh", t.binary, task.TaskID, file)
			if printed, _ := os.ReadFile(file); err == nil && !strings.Contains(string(printed), content) {
				err = fmt.Errorf("it printed %d bytes of %d", len(printed), len(content))
			}
			return took, err
		})
		return readings{"time": took, "rate": megabytes / took * 1000}, err
	}
}
