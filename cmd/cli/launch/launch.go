// Package launch starts a daemon as a process of its own, and waits for one to end.
//
// The daemon is this same program, run as `start` in a new session. It says through a pipe that it is ready, or why it
// cannot start, so the user sees that error and need not look in a log. Start at Ensure; Reporter is the daemon's end.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
)

// Flag tells `start` that Start launched it: the parent holds the start lock, and waits for the Reporter's message.
const Flag = "launched"

const (
	reportFD = 3
	ready    = "ready"
)

// Start runs `claude-flow start` with more arguments, apart from this process
// and its terminal, and returns once it is ready. The caller holds the project's start lock.
func Start(ctx context.Context, p project.Project, args ...string) (*project.Daemon, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot start the daemon: %w", err)
	}
	log, err := p.OpenLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	report, childEnd, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("cannot start the daemon: %w", err)
	}
	defer report.Close()
	daemon := exec.CommandContext(context.WithoutCancel(ctx), self, append([]string{"start", "--" + Flag, "--dir", p.Root, "--data-dir", p.State}, args...)...)
	// The daemon must not inherit our stdout or stderr: their reader would block until the daemon exits.
	daemon.Dir, daemon.Stderr, daemon.ExtraFiles = p.Root, log, []*os.File{childEnd}
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Nor may it inherit any other descriptor, such as a script's lock file.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	err = daemon.Start()
	childEnd.Close()
	if err != nil {
		return nil, fmt.Errorf("cannot start the daemon: %w", err)
	}
	go func() { _ = daemon.Wait() }() // so that it leaves no zombie under a long-lived client

	defer context.AfterFunc(ctx, func() { report.Close() })()
	message, err := io.ReadAll(report)
	switch {
	case err != nil:
		return nil, cmp.Or(ctx.Err(), err)
	case len(message) == 0:
		return nil, fmt.Errorf("the daemon ended as it started; its log is %s", log.Name())
	case string(message) != ready:
		return nil, errors.New(string(message))
	}
	d, err := p.Daemon(ctx)
	if d == nil && err == nil {
		err = fmt.Errorf("the daemon ended as soon as it had started; its log is %s", log.Name())
	}
	return d, err
}

// Reporter returns the function by which a launched daemon tells its parent how its start went. Call it before starting any process.
func Reporter() func(error) {
	syscall.CloseOnExec(reportFD)
	parent := os.NewFile(reportFD, "report")
	return func(err error) {
		defer parent.Close()
		if err != nil {
			fmt.Fprint(parent, err)
		} else {
			fmt.Fprint(parent, ready)
		}
	}
}

// Ensure returns the project's daemon, starting one with Start if none runs. Of many callers at once, one starts it and all share it.
func Ensure(ctx context.Context, p project.Project, args ...string) (*project.Daemon, error) {
	if d, err := p.Daemon(ctx); d != nil || err != nil {
		return d, err
	}
	release, err := p.LockStart(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if d, err := p.Daemon(ctx); d != nil || err != nil {
		return d, err
	}
	return Start(ctx, p, args...)
}

// WaitForExit returns once a daemon has released its project.
func WaitForExit(ctx context.Context, p project.Project, ending *project.Daemon) error {
	for {
		if d, err := p.Daemon(ctx); d == nil || d.Token != ending.Token {
			return err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
