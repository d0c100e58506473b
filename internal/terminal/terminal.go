package terminal

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// startTime is how long a shell gets to answer its first command, and settleTime how long to come back after Ctrl-C.
	startTime  = 10 * time.Second
	settleTime = 2 * time.Second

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
	status int           // the shell's, once it has ended
	err    error

	current atomic.Pointer[exchange]
}

// exchange is one command. The shell prints a mark before and after it, which no output can foresee.
type exchange struct {
	mark   string
	begun  bool // used only by the reader
	output *text.Buffer
	status chan int
}

func (p *Pool) start(ctx context.Context, shell proc.Command) (*Terminal, error) {
	t := &Terminal{
		info:  Info{ID: store.NewID("term"), Shell: shell.Path, Cwd: shell.Dir, CreatedAt: time.Now().UTC().Truncate(time.Millisecond)},
		ended: make(chan struct{}),
	}
	life, dir, err := p.own(context.WithoutCancel(ctx), t.info.ID)
	if err == nil {
		t.master, shell.TTY, err = openPTY()
	}
	if t.dir = dir; err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if filepath.Base(shell.Path) == "bash" {
		shell.Args = []string{"--norc", "--noediting"}
	}
	life, t.stop = context.WithCancel(life)
	read := make(chan struct{})
	go func() {
		defer close(read)
		t.read()
	}()
	go func() {
		defer close(t.ended)
		t.status, t.err = proc.Run(life, shell)
		shell.TTY.Close()
		_ = t.master.SetReadDeadline(time.Now().Add(settleTime)) // it may be closed already
		<-read
		t.master.Close()
		os.RemoveAll(dir)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	if result, err := t.Run(ctx, setUp); err != nil || result.StatusCode != 0 || t.hasEnded() {
		t.Close()
		return nil, fault.New(fault.Invalid, "cannot use %s: %v; choose a POSIX shell such as sh or bash", shell.Path, cmp.Or(t.err, err, errors.New("it did not answer as one")))
	}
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

// read hands output to the command that is running. Between commands it is dropped, so that a background job never blocks.
func (t *Terminal) read() {
	reader := bufio.NewReader(t.master)
	for {
		line, err := reader.ReadSlice('\n')
		if e := t.current.Load(); e != nil {
			e.take(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (e *exchange) take(line []byte) {
	rest, marked := strings.CutPrefix(string(line), e.mark)
	status, err := strconv.Atoi(strings.TrimSpace(rest))
	switch {
	case !marked && e.begun:
		_, _ = e.output.Write(line)
	case marked && err != nil:
		e.begun = true
	case marked:
		e.begun = false
		select {
		case e.status <- status:
		default:
		}
	}
}

// Run runs a script in the terminal's shell, which keeps its directory and variables. A terminal has
// one stream, so all output is Stdout. When ctx ends the command gets Ctrl-C, and if that does not stop it the terminal is closed.
func (t *Terminal) Run(ctx context.Context, script string) (proc.Result, error) {
	e := &exchange{mark: rand.Text(), output: text.NewBuffer(maxOutput), status: make(chan int, 1)}
	if !t.current.CompareAndSwap(nil, e) {
		return proc.Result{}, fault.New(fault.Conflict, "%s is running a command; wait for it, or use another terminal", t.info.ID)
	}
	defer t.current.Store(nil)
	// A file, since a terminal takes only short lines and the command may read the terminal itself.
	file := filepath.Join(t.dir, "command")
	if err := os.WriteFile(file, []byte(script+"\n"), 0o600); err != nil {
		return proc.Result{}, err
	}
	start := time.Now()
	var result proc.Result
	t.typeIn(`printf '\n%%s\n' %s; command . %s; printf '\n%%s %%d\n' %[1]s $?`, e.mark, shellquote.Join(file))
	select {
	case result.StatusCode = <-e.status:
	case <-t.ended:
		result.StatusCode = t.status
	case <-ctx.Done():
		t.interrupt(e)
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return result, ctx.Err()
		}
		result.StatusCode, result.TimedOut = proc.TimeoutStatus, true
	}
	if result.Stdout = e.output.String(); !t.hasEnded() {
		result.Stdout = strings.TrimSuffix(strings.TrimSuffix(result.Stdout, "\n"), "\r") // the line break before the mark
	}
	result.Truncated, result.Duration = e.output.Truncated(), time.Since(start).Round(time.Millisecond).Seconds()
	return result, nil
}

// typeIn sends the shell a line. If the shell is gone, t.ended says so.
func (t *Terminal) typeIn(format string, args ...any) { fmt.Fprintf(t.master, format+"\n", args...) }

func (t *Terminal) interrupt(e *exchange) {
	fmt.Fprint(t.master, "\x03")
	// The command may swallow a line as it dies, so the shell is asked until it answers.
	ask, giveUp := time.NewTicker(50*time.Millisecond), time.After(settleTime)
	defer ask.Stop()
	for {
		select {
		case <-ask.C:
			t.typeIn(`printf '\n%%s 0\n' %s`, e.mark)
		case <-e.status:
			return
		case <-giveUp:
			t.Close()
			return
		}
	}
}

// Info describes the terminal.
func (t *Terminal) Info() Info {
	info := t.info
	info.Busy = t.current.Load() != nil
	return info
}

func (t *Terminal) hasEnded() bool {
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
