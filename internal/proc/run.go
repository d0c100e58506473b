// Package proc runs programs and ends everything they start.
//
// A process group is not enough for that, since a child can leave it with
// setsid and be orphaned. So every process carries its Owner's mark, which
// children inherit, and which still identifies them after the daemon has crashed.
//
// Put an Owner in a context, and call Run or Capture with that. Sweep ends what a crash left.
// If the context has a sandbox.Policy too, the processes run under it.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// startScript holds a new process until it has been marked, and exits if the daemon dies first.
const startScript = `read -r _ <&3 || exit 125; exec "$@" 3<&-`

// drainTime is how long more output is awaited once the tree has ended, since a
// process that escaped, or that we may not signal, may hold a pipe open.
const drainTime = 2 * time.Second

// Command is a program to run.
type Command struct {
	Path           string
	Args           []string
	Dir            string
	Env            []string
	Stdin          string
	Stdout, Stderr io.Writer
	// Input, if set, replaces Stdin and is streamed. Run closes it, which must unblock a pending Read.
	Input io.ReadCloser
	// TTY, if set, is the program's terminal, and takes the place of the three streams.
	TTY *os.File
}

// Run runs c for the Owner in ctx and returns its exit status, which is 128
// plus the signal's number if one killed it. When Run returns, because c exited or ctx
// ended, none of the owner's processes is left. The error is for a program that could not start.
func Run(ctx context.Context, c Command) (status int, err error) {
	if c.Input == nil {
		c.Input = io.NopCloser(strings.NewReader(c.Stdin))
	}
	closeInput := sync.OnceFunc(func() { c.Input.Close() })
	defer closeInput()
	owner, ok := ctx.Value(ownerKey{}).(Owner)
	if !ok {
		return 0, errors.New("a process needs an owner")
	}
	path, err := c.resolve()
	if err != nil {
		return 0, err
	}
	var p pipes
	defer p.close()
	stdin, stdout, stderr, hold := p.open(true), p.open(false), p.open(false), p.open(true)
	if p.err != nil {
		return 0, fmt.Errorf("cannot create a pipe: %w", p.err)
	}
	files := []*os.File{stdin.child, stdout.child, stderr.child, hold.child}
	if c.TTY != nil {
		files[0], files[1], files[2] = c.TTY, c.TTY, c.TTY
	}
	process, err := owner.start(ctx, &exec.Cmd{
		Path: "/bin/sh", Args: append([]string{"sh", "-c", startScript, "sh", path}, c.Args...),
		Dir: c.Dir, Env: append(slices.Clip(c.Env), owner.Env()),
		Stdin: files[0], Stdout: files[1], Stderr: files[2], ExtraFiles: files[3:],
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: c.TTY != nil},
	})
	if errors.Is(err, syscall.E2BIG) {
		return 0, errors.New("the command or one of its variables is longer than the system allows; pass large values as input")
	} else if err != nil {
		return 0, err
	}
	p.closeChildEnds()
	hold.feed(strings.NewReader("\n"))

	var copying sync.WaitGroup
	copying.Go(func() { stdin.feed(c.Input) })
	copying.Go(func() { stdout.drain(c.Stdout) })
	copying.Go(func() { stderr.drain(c.Stderr) })

	terminate := sync.OnceFunc(func() { owner.terminate(process.Pid) })
	stopWatching := context.AfterFunc(ctx, terminate)
	awaitExit(process)
	state, err := process.Wait()
	stopWatching()
	terminate()
	closeInput()
	p.setDeadline(time.Now().Add(drainTime))
	copying.Wait()
	if err != nil {
		return 0, err
	}
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), nil
	}
	return state.ExitCode(), nil
}

// start starts a process with o's mark, under the sandbox.Policy in ctx if there is one.
func (o Owner) start(ctx context.Context, command *exec.Cmd) (*os.Process, error) {
	policy := sandbox.From(ctx).Changed(func(p *sandbox.Policy) { p.Mark = o.tag })
	release, err := policy.Wrap(command)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := command.Start(); err != nil {
		return nil, err
	}
	if policy == nil { // a sandbox sets the mark itself, so that it cannot be changed
		o.mark(command.Process.Pid)
	}
	return command.Process, nil
}

// resolve returns the program's path, after checking that the command can be started.
func (c Command) resolve() (string, error) {
	if strings.Contains(c.Path, "/") && !filepath.IsAbs(c.Path) {
		c.Path = filepath.Join(c.Dir, c.Path)
	}
	path, err := exec.LookPath(c.Path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the working directory %s does not exist", c.Dir)
	}
	for _, variable := range c.Env {
		if name, value, _ := strings.Cut(variable, "="); strings.Contains(value, "\x00") {
			return "", fmt.Errorf("the variable %s holds a NUL character, which no variable can; pass the value as input", name)
		}
	}
	return path, nil
}
