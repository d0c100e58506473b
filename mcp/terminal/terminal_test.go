package terminal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func openTerminal(t *testing.T, pool *Pool, shell string) *Terminal {
	t.Helper()
	terminal, err := pool.Open(t.Context(), shellCommand(t, shell), 1)
	testkit.OK(t, err)
	return terminal
}

func shellCommand(t *testing.T, shell string) proc.Command {
	return proc.Command{Path: shell, Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func newPool(t *testing.T) *Pool {
	pool := NewPool(t.TempDir())
	t.Cleanup(pool.Close)
	return pool
}

func TestAShellKeepsItsStateThroughBadAndInterruptedCommands(t *testing.T) {
	t.Parallel()
	const anyOutput = "*"
	for _, shell := range []string{"/bin/sh", "bash"} {
		t.Run(filepath.Base(shell), func(t *testing.T) {
			t.Parallel()
			terminal := openTerminal(t, newPool(t), shell)
			for _, step := range []struct {
				script, output string
				status         int
			}{
				{"test -t 0 && test -t 1 && printf terminal", "terminal", 0},
				{"mkdir sub; cd sub; touch file; A=second; false", "", 1},
				{"echo 'unclosed", anyOutput, 2},
				{"echo before; cat", anyOutput, proc.TimeoutStatus},
				{`sh -c 'trap "" INT; stty raw; sleep 600'`, anyOutput, proc.TimeoutStatus},
				{"echo $A " + strings.Repeat("x", 10000) + " | cut -c1-8; ls >&2", "second x\nfile\n", 0},
				{"exit 7", anyOutput, 7},
			} {
				timeout := testkit.Timeout
				if step.status == proc.TimeoutStatus {
					timeout = 300 * time.Millisecond
				}
				result, err := terminal.Run(t.Context(), step.script, timeout, func() {})
				testkit.OK(t, err)
				if result.StatusCode != step.status || step.output != anyOutput && result.Stdout != step.output {
					t.Errorf("%.60s: got %q and status %d, want %q and %d", step.script, result.Stdout, result.StatusCode, step.output, step.status)
				}
			}
			_, err := terminal.Run(t.Context(), "true", testkit.Timeout, func() {})
			testkit.Fails(t, err, "closed before this command's turn")
		})
	}
}

func TestACancelledCommandLeavesTheQueueInOrder(t *testing.T) {
	t.Parallel()
	terminal := openTerminal(t, newPool(t), "/bin/sh")
	enqueue := func(ctx context.Context, script string) <-chan string {
		queued, outcome := make(chan struct{}), make(chan string, 1)
		go func() {
			result, err := terminal.Run(ctx, script, testkit.Timeout, func() { close(queued) })
			outcome <- fmt.Sprintf("%s|%v", result.Stdout, err)
		}()
		<-queued
		return outcome
	}
	ctx, cancel := context.WithCancel(t.Context())
	first := enqueue(t.Context(), "until [ -e gate ]; do sleep 0.01; done; A=1")
	second := enqueue(ctx, "A=${A}2")
	third := enqueue(t.Context(), "printf ${A}3")
	cancel()
	testkit.Equal(t, <-second, "|context canceled")
	testkit.Write(t, terminal.Info().Cwd, "gate", "")
	testkit.Equal(t, <-first, "|<nil>")
	testkit.Equal(t, <-third, "13|<nil>")
}

func TestOnlyOpenTerminalsCountTowardsTheLimit(t *testing.T) {
	t.Parallel()
	pool := newPool(t)
	_, err := pool.Open(t.Context(), shellCommand(t, "false"), 1)
	testkit.Fails(t, err, "POSIX shell")

	terminal := openTerminal(t, pool, "/bin/sh")
	_, err = pool.Open(t.Context(), shellCommand(t, "/bin/sh"), 1)
	testkit.Fails(t, err, "terminal.poolSize")

	id := terminal.Info().ID
	found, err := pool.Get(id[len(id)-6:])
	testkit.OK(t, err)
	testkit.Equal(t, found.Info().ID, id)
	terminal.Close()
	_, err = pool.Get(id)
	testkit.Fails(t, err, "there is no open terminal")
	testkit.Equal(t, pool.List(), []Info{})
}

func TestCommandsOutsideATerminalAreLimited(t *testing.T) {
	t.Parallel()
	pool := newPool(t)
	command := shellCommand(t, "/bin/sh")
	command.Args = []string{"-c", "echo $$ > new; mv new pids; exec sleep 600"}
	testkit.NeedLinux(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := pool.Run(ctx, command, 1)
		ended <- err
	}()
	pids := testkit.AwaitPids(t, command.Dir)
	_, err := pool.Run(t.Context(), shellCommand(t, "true"), 1)
	testkit.Fails(t, err, "terminal.poolSize")

	cancel()
	testkit.Equal(t, <-ended, context.Canceled)
	testkit.AllGone(t, pids)
	_, err = pool.Run(t.Context(), shellCommand(t, "true"), 1)
	testkit.OK(t, err)
}
