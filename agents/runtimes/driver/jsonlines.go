package driver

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

// MaxLine is the longest line that an agent may print.
const MaxLine = 64 << 20

// MaxAnswer is the most of an agent's answer that is kept.
const MaxAnswer = 1 << 20

// RunJSONLines runs a CLI that takes the prompt on stdin and prints lines of JSON, and gives each to take.
// An error from take ends the program.
func RunJSONLines[Line any](ctx context.Context, job agents.Job, c proc.Command, take func(*Line) error) (proc.Result, error) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	stdout, feed := io.Pipe()
	read := make(chan error)
	go func() {
		failure := ReadJSONLines(stdout, job, filepath.Base(c.Path), take)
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

// ReadJSONLines gives each line of a program's output to take, until that fails. What is not JSON goes to the log as it is.
func ReadJSONLines[Line any](output io.Reader, job agents.Job, program string, take func(*Line) error) error {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, MaxLine)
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
