package runtimes

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	maxLine = 64 << 20
	// maxShown is how much of a tool's input or result a transcript holds.
	maxShown = 2000
	// startingOver goes in the transcript when a conversation cannot be resumed.
	startingOver = "! the earlier conversation is gone, so this attempt starts a new one"
)

// runJSONLines runs a CLI that takes the prompt on stdin and prints lines of JSON, and gives each to take.
// An error from take ends the program.
func runJSONLines[Line any](ctx context.Context, job agents.Job, c proc.Command, take func(*Line) error) (proc.Result, error) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	stdout, feed := io.Pipe()
	read := make(chan error)
	go func() {
		failure := readJSONLines(stdout, job, filepath.Base(c.Path), take)
		abort()
		stdout.Close()
		read <- failure
	}()
	stderr := text.NewBuffer(8 << 10)
	c.Dir, c.Stdin, c.Stdout, c.Stderr = job.Dir, job.Prompt, feed, io.MultiWriter(stderr, job.Log)
	status, err := proc.Run(ctx, c)
	feed.Close()
	if failure := <-read; err == nil {
		err = failure
	}
	return proc.Result{StatusCode: status, Stderr: stderr.String()}, err
}

// readJSONLines gives each line of a program's output to take, until that fails. What is not JSON goes to the log as it is.
func readJSONLines[Line any](output io.Reader, job agents.Job, program string, take func(*Line) error) error {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		job.Report(agents.Progress{})
		if !json.Valid(lines.Bytes()) {
			fmt.Fprintln(job.Log, lines.Text())
			continue
		}
		var line Line
		// A field of another type, in a kind of line not used here, leaves the other fields decoded.
		_ = json.Unmarshal(lines.Bytes(), &line)
		if err := take(&line); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read the output of %s: %w", program, err)
	}
	return nil
}

// showCall writes a tool call to a transcript.
func showCall(log io.Writer, tool, input string) {
	fmt.Fprintf(log, "> %s %s\n", tool, text.Head(input, maxShown))
}

// showReturn writes what a tool returned to a transcript.
func showReturn(log io.Writer, said string, failed bool) {
	mark := "< "
	if failed {
		mark = "! "
	}
	fmt.Fprintln(log, mark+strings.ReplaceAll(text.Head(strings.TrimSpace(said), maxShown), "\n", "\n  "))
}

// withVendor returns job's environment on top of the variables of environ that vendor names, less those that drop names.
func withVendor(job agents.Job, environ, vendor, drop []string) []string {
	named := func(variable string, patterns []string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.Named(name, patterns)
	}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool { return !named(v, vendor) })
	return slices.DeleteFunc(append(env, job.Env...), func(v string) bool { return named(v, drop) })
}

// valueIn returns the value that a process with the environment env has for a variable.
func valueIn(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// askPerson is job.Ask, with the wait and a refusal in the transcript.
func askPerson(ctx context.Context, job agents.Job, tool string, input json.RawMessage) error {
	fmt.Fprintf(job.Log, "? %s waits for a person: claude-flow approvals list\n", text.Line(tool, 200))
	err := job.Ask(ctx, tool, input)
	if err != nil {
		fmt.Fprintf(job.Log, "! %v\n", err)
	}
	return err
}
