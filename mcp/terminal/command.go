package terminal

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// exchange is one command. The shell prints a mark before and after it, which no output can foresee.
type exchange struct {
	mark   string
	begun  bool // used only by the reader
	output *text.Buffer
	status chan int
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

// Run runs a script in the terminal's shell, which keeps its directory and variables, after those that came before it.
// inLine is called once it has its place. A terminal has one stream, so all output is Stdout.
func (t *Terminal) Run(ctx context.Context, script string, limit time.Duration, inLine func()) (proc.Result, error) {
	over := make(chan struct{})
	before := t.last.Swap(&over)
	inLine()
	if before != nil {
		select {
		case <-*before:
		case <-ctx.Done():
			go func() { <-*before; close(over) }()
			return proc.Result{}, ctx.Err()
		}
	}
	defer close(over)
	if t.HasEnded() {
		return proc.Result{}, fault.New(fault.NotFound, "%s closed before this command's turn", t.info.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return t.run(ctx, script)
}

func (t *Terminal) run(ctx context.Context, script string) (proc.Result, error) {
	e := &exchange{mark: rand.Text(), output: text.NewBuffer(maxOutput), status: make(chan int, 1)}
	t.current.Store(e)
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
	if result.Stdout = e.output.String(); !t.HasEnded() {
		result.Stdout = strings.TrimSuffix(strings.TrimSuffix(result.Stdout, "\n"), "\r") // the line break before the mark
	}
	result.Truncated, result.Duration = e.output.Truncated(), time.Since(start).Round(time.Millisecond).Seconds()
	return result, nil
}

// typeIn sends the shell a line. If the shell is gone, t.ended says so.
func (t *Terminal) typeIn(format string, args ...any) { fmt.Fprintf(t.master, format+"\n", args...) }

// interrupt presses Ctrl-C, and then kills what still has the terminal. If the shell does not come back, the terminal is closed.
func (t *Terminal) interrupt(e *exchange) {
	fmt.Fprint(t.master, "\x03")
	// A program that was killed may have left the terminal in a mode of its own, and the Ctrl-C unread.
	defer t.typeIn("")
	defer t.control(func(fd int) {
		if t.mode != nil {
			_ = term.Restore(fd, t.mode) // it fails only on a terminal that is closed
		}
	})
	begin, look := time.Now(), time.NewTicker(50*time.Millisecond)
	defer look.Stop()
	for time.Since(begin) < settleTime {
		select {
		case <-e.status:
			return
		case <-look.C:
		}
		if group := t.foreground(); group == t.group {
			t.typeIn(`printf '\n%%s 0\n' %s`, e.mark)
		} else if group > 1 && time.Since(begin) > settleTime/4 {
			_ = unix.Kill(-group, unix.SIGKILL) // only a process of this terminal's session can be in its foreground
		}
	}
	t.Close()
}
