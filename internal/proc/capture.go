package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
)

// TimeoutStatus is the status of a command that ran out of time, as with timeout(1).
const TimeoutStatus = 124

// Result is how a command went.
type Result struct {
	Stdout     string  `json:"stdout" jsonschema:"Its standard output"`
	Stderr     string  `json:"stderr" jsonschema:"Its standard error"`
	StatusCode int     `json:"statusCode" jsonschema:"Its exit status; 124 after a time-out"`
	Duration   float64 `json:"duration" jsonschema:"Seconds that it ran"`
	TimedOut   bool    `json:"timedOut" jsonschema:"It was ended at its time limit"`
	Truncated  bool    `json:"truncated" jsonschema:"The middle of its output was left out"`
}

// Capture runs a command, keeps up to limit bytes of each of its streams, and copies both to log.
// A stream for which c has a writer is copied there instead.
func Capture(ctx context.Context, c Command, limit int, log io.Writer) (Result, error) {
	stdout, stderr := text.NewBuffer(limit), text.NewBuffer(limit)
	c.Stdout, c.Stderr = io.MultiWriter(stdout, cmp.Or(c.Stdout, log)), io.MultiWriter(stderr, cmp.Or(c.Stderr, log))
	start := time.Now()
	status, err := Run(ctx, c)
	result := Result{
		Stdout: stdout.String(), Stderr: stderr.String(), StatusCode: status,
		Duration:  time.Since(start).Round(time.Millisecond).Seconds(),
		TimedOut:  errors.Is(ctx.Err(), context.DeadlineExceeded),
		Truncated: stdout.Truncated() || stderr.Truncated(),
	}
	if result.TimedOut {
		result.StatusCode = TimeoutStatus
	}
	return result, err
}

// ExitSummary describes a failed program, with its status and last line of output, as the end of a sentence.
func (r Result) ExitSummary() string {
	ending := fmt.Sprintf("ended with status %d", r.StatusCode)
	if said := cmp.Or(text.LastLine(r.Stderr, 300), text.LastLine(r.Stdout, 300)); said != "" {
		ending += ": " + said
	}
	return ending
}
