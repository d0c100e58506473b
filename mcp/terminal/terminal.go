package terminal

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
)

const (
	// startTimeout is how long a shell gets to answer its first command, and interruptTimeout how long to return to its prompt after Ctrl-C.
	startTimeout     = 10 * time.Second
	interruptTimeout = 2 * time.Second

	// setUp stops the terminal from echoing and from adding carriage returns, and keeps our commands out of the user's history.
	setUp = "stty -echo -onlcr; unset HISTFILE PROMPT_COMMAND; PS1= PS2="
)

// Info describes a terminal.
type Info struct {
	ID        string    `json:"id" jsonschema:"Its id"`
	Shell     string    `json:"shell" jsonschema:"The shell that runs in it"`
	Cwd       string    `json:"cwd" jsonschema:"Where it started"`
	Busy      bool      `json:"busy" jsonschema:"A command is running"`
	CreatedAt time.Time `json:"createdAt" jsonschema:"When it was opened"`
}

// Terminal is a shell on a PTY.
type Terminal struct {
	info   Info
	dir    string
	master *os.File
	stop   context.CancelFunc
	ended  chan struct{} // closed once the shell and all that it started are gone
	status int           // the shell's exit status, once it has ended
	err    error

	// group is the shell's process group, and mode the terminal's settings at its prompt.
	group int
	mode  *term.State

	current atomic.Pointer[execution]
	last    atomic.Pointer[chan struct{}] // closed when the last queued command has ended
}

func (p *Pool) start(ctx context.Context, shell proc.Command) (*Terminal, error) {
	t := &Terminal{
		info:  Info{ID: store.NewID("term"), Shell: shell.Path, Cwd: shell.Dir, CreatedAt: time.Now().UTC().Truncate(time.Millisecond)},
		ended: make(chan struct{}),
	}
	t.dir = filepath.Join(p.dir, t.info.ID)
	owner, release, err := proc.MakeOwner(t.dir)
	if err == nil {
		t.master, shell.TTY, err = openPTY()
	}
	if err != nil {
		release()
		return nil, fault.Wrap(err, "cannot open a terminal")
	}
	if filepath.Base(shell.Path) == "bash" {
		shell.Args = []string{"--norc", "--noediting"}
	}
	lifetime, stop := context.WithCancel(owner.Context(context.WithoutCancel(ctx)))
	t.stop = stop
	read := make(chan struct{})
	go func() {
		defer close(read)
		t.read()
	}()
	go func() {
		defer close(t.ended)
		t.status, t.err = proc.Run(lifetime, shell)
		shell.TTY.Close()
		_ = t.master.SetReadDeadline(time.Now().Add(interruptTimeout)) // it may be closed already
		<-read
		t.master.Close()
		release()
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if result, err := t.run(ctx, setUp); err != nil || result.StatusCode != 0 || t.HasEnded() {
		t.Close()
		return nil, fault.New(fault.Invalid, "cannot use %s: %v; choose a POSIX shell such as sh or bash", shell.Path, cmp.Or(t.err, err, errors.New("it did not answer as one")))
	}
	t.group = t.foregroundGroup()
	t.withFD(func(fd int) { t.mode, _ = term.GetState(fd) })
	return t, nil
}

// openPTY returns a master that does not block, so that closing it ends a read and hangs the shell up.
func openPTY() (master, tty *os.File, err error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	_ = pty.Setsize(blocking, &pty.Winsize{Rows: 50, Cols: 200}) // programs cope without a size
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, nil, errors.Join(err, tty.Close())
	}
	return os.NewFile(uintptr(fd), "pty"), tty, nil
}

func (t *Terminal) foregroundGroup() (group int) {
	t.withFD(func(fd int) { group, _ = unix.IoctlGetInt(fd, unix.TIOCGPGRP) })
	return group
}

// withFD calls use with the master's descriptor, unless the master is closed.
func (t *Terminal) withFD(use func(fd int)) {
	if raw, err := t.master.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// Info describes the terminal.
func (t *Terminal) Info() Info {
	info := t.info
	info.Busy = t.current.Load() != nil
	return info
}

// HasEnded reports whether the shell is gone.
func (t *Terminal) HasEnded() bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}

// Close ends the shell and all that it started.
func (t *Terminal) Close() {
	t.stop()
	t.master.Close()
	<-t.ended
}
