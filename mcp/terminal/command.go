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

// execution is one command's run. The shell prints a random marker before and after it, which the output cannot contain.
type execution struct {
	marker string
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
			e.handleLine(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (e *execution) handleLine(line []byte) {
	rest, marked := strings.CutPrefix(string(line), e.marker)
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

// Run runs a script in the terminal's shell, after the scripts queued before it. The shell keeps its directory and variables.
// queued is called once the script has its place in the queue. A terminal has one stream, so all output is Stdout.
func (t *Terminal) Run(ctx context.Context, script string, limit time.Duration, queued func()) (proc.Result, error) {
	finished := make(chan struct{})
	previous := t.last.Swap(&finished)
	queued()
	if previous != nil {
		select {
		case <-*previous:
		case <-ctx.Done():
			go func() { <-*previous; close(finished) }()
			return proc.Result{}, ctx.Err()
		}
	}
	defer close(finished)
	if t.HasEnded() {
		return proc.Result{}, fault.New(fault.NotFound, "%s closed before this command's turn", t.info.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return t.run(ctx, script)
}

func (t *Terminal) run(ctx context.Context, script string) (proc.Result, error) {
	e := &execution{marker: rand.Text(), output: text.NewBuffer(maxOutput), status: make(chan int, 1)}
	t.current.Store(e)
	defer t.current.Store(nil)
	// A file, since a terminal takes only short lines and the command may read the terminal itself.
	file := filepath.Join(t.dir, "command")
	if err := os.WriteFile(file, []byte(script+"\n"), 0o600); err != nil {
		return proc.Result{}, fault.Wrap(err, "cannot pass the command to the shell")
	}
	start := time.Now()
	var result proc.Result
	t.sendLine(`printf '\n%%s\n' %s; command . %s; printf '\n%%s %%d\n' %[1]s $?`, e.marker, shellquote.Join(file))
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
	result.Stdout = e.output.String()
	if !t.HasEnded() {
		result.Stdout = strings.TrimSuffix(strings.TrimSuffix(result.Stdout, "\n"), "\r") // the line break before the marker
	}
	result.Truncated = e.output.Truncated()
	result.Duration = time.Since(start).Round(time.Millisecond).Seconds()
	return result, nil
}

// sendLine sends the shell a line. If the shell is gone, t.ended says so.
func (t *Terminal) sendLine(format string, args ...any) { fmt.Fprintf(t.master, format+"\n", args...) }

// interrupt sends Ctrl-C, and then kills the foreground process group. If the shell does not return to its prompt, the terminal is closed.
func (t *Terminal) interrupt(e *execution) {
	fmt.Fprint(t.master, "\x03")
	// A program that was killed may have left the terminal in a mode of its own, and the Ctrl-C unread.
	defer t.sendLine("")
	defer t.withFD(func(fd int) {
		if t.mode != nil {
			_ = term.Restore(fd, t.mode) // it fails only on a terminal that is closed
		}
	})
	const polls = 40 // which are counted, so that a stall of the daemon takes no time from the shell
	poll := time.NewTicker(interruptTimeout / polls)
	defer poll.Stop()
	for i := range polls {
		select {
		case <-e.status:
			return
		case <-poll.C:
		}
		if group := t.foregroundGroup(); group == t.group {
			t.sendLine(`printf '\n%%s 0\n' %s`, e.marker)
		} else if group > 1 && i >= polls/4 {
			_ = unix.Kill(-group, unix.SIGKILL) // only a process of this terminal's session can be in its foreground
		}
	}
	t.Close()
}
