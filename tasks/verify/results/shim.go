package results

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// shimVariable makes this executable the shim for a program. hooks/shim.sh sets it.
const shimVariable = "CLAUDEFLOW_TEST_SHIM"

// A shim runs as the package is initialised, so that any program which links it can be one, a test or an embedder too.
func init() {
	program := os.Getenv(shimVariable)
	if program == "" {
		return
	}
	os.Unsetenv(shimVariable)
	scratch, args := os.Getenv(scratchVariable), os.Args[1:]
	switch program {
	case "go":
		runGo(scratch, args)
	case "cargo":
		runCargo(scratch, args)
	case libtestShim:
		runTestBinary(scratch, args)
	case rustdocShim:
		runRustdoc(scratch, args)
	}
	exitUnstarted(fmt.Errorf("there is no shim for %q", program))
}

// command prepares to run a program as a shell would, with this process's input and output.
func command(program string, args, env []string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil
	}
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// replaceProcess executes a program in place of the shim. It does not return.
func replaceProcess(program string, args, env []string) {
	cmd := command(program, args, env)
	if cmd.Err != nil {
		exitUnstarted(cmd.Err)
	}
	exitUnstarted(syscall.Exec(cmd.Path, cmd.Args, env))
}

// run runs a command to its end, and passes on the signals that ask a process to stop.
func run(cmd *exec.Cmd) *os.ProcessState {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP)
	if err := cmd.Start(); err != nil {
		exitUnstarted(err)
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s)
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		exitUnstarted(err)
	}
	return cmd.ProcessState
}

// exitLike ends the shim as its program ended. It does not return.
func exitLike(state *os.ProcessState) {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		// Go's runtime would handle many signals itself, and print its own stack.
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", status.Signal(), 128+status.Signal())}, nil)
		syscall.Exit(128 + int(status.Signal()))
	}
	syscall.Exit(state.ExitCode())
}

// exitUnstarted ends the shim with a shell's status for a program that it can't find.
func exitUnstarted(err error) {
	fmt.Fprintln(os.Stderr, err)
	syscall.Exit(127)
}

// lingerTime is how long a shim waits for output from processes that a test left running.
const lingerTime = 3 * time.Second

// maxLine is far more than a line of any runner's own.
const maxLine = 64 << 10

// lineWriter calls handle with each line, its newline included. A line longer than maxLine comes in pieces.
type lineWriter struct {
	handle  func(line string)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if w.partial = append(w.partial, line...); line[len(line)-1] == '\n' || len(w.partial) > maxLine {
			w.flush()
		}
	}
	return len(p), nil
}

// flush handles a last line that has no newline.
func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.handle(string(w.partial))
		w.partial = w.partial[:0]
	}
}

// excerpt keeps the start of some text, enough for a message.
type excerpt struct{ text string }

func (e *excerpt) add(s string) {
	const room = 4 * maxMessage // paths are shortened later
	e.text += s[:min(len(s), max(0, room-len(e.text)))]
}
