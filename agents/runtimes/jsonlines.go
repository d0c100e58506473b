package runtimes

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// maxLine is the longest line that an agent may print.
const maxLine = 64 << 20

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
