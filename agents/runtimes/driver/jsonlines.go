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

// RunJSONLines runs a CLI that prints lines of JSON in the job's folder, and passes each line to handle.
// An error from handle stops the program.
func RunJSONLines[Line any](ctx context.Context, job agents.Job, c proc.Command, handle func(*Line) error) (proc.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdout, stdoutWriter := io.Pipe()
	readDone := make(chan error)
	go func() {
		readErr := ReadJSONLines(stdout, job, filepath.Base(c.Path), handle)
		cancel()
		stdout.Close()
		readDone <- readErr
	}()
	stderr := text.NewBuffer(8 << 10)
	c.Dir = job.Dir
	c.Stdout, c.Stderr = stdoutWriter, io.MultiWriter(stderr, job.Log)
	status, err := proc.Run(ctx, c)
	stdoutWriter.Close()
	if readErr := <-readDone; err == nil {
		err = readErr
	}
	return proc.Result{StatusCode: status, Stderr: stderr.String()}, err
}

// ReadJSONLines passes each line of a program's output to handle, until handle fails. Lines that are not JSON go to the log.
func ReadJSONLines[Line any](output io.Reader, job agents.Job, program string, handle func(*Line) error) error {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, MaxLine)
	for lines.Scan() {
		job.Report(agents.Progress{})
		if !json.Valid(lines.Bytes()) {
			fmt.Fprintln(job.Log, lines.Text())
			continue
		}
		var line Line
		// Kinds of line that are not used here may have fields of other types. The remaining fields are still decoded.
		_ = json.Unmarshal(lines.Bytes(), &line)
		if err := handle(&line); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot read the output of %s: %w", program, err)
	}
	return nil
}
