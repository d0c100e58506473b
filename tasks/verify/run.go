package verify

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// Run is how a task's checks went on one set of files.
type Run struct {
	Checks []CheckRun
	// Obstacle says why they could not all be run, such as a set-up that failed. There are then no Checks.
	Obstacle string
	TimedOut bool
	// Cached says that it was made for an earlier attempt.
	Cached bool `json:"-"`
}

// CheckRun is the last run of one check.
type CheckRun struct {
	tasks.Check
	Tests []results.Test
	// PortRefused says that it was stopped for listening on a fixed port, beside other checks.
	PortRefused bool `json:"-"`
	// Flaky says that it had failed the first time, and FlakyTests are those that did.
	Flaky      bool
	FlakyTests []results.Test
}

// Checker runs checks in one folder.
type Checker struct {
	// Run runs one. Unless it is to run alone, it may run beside those of other attempts. Secrets in its results are masked.
	Run func(ctx context.Context, line string, alone bool) (CheckRun, error)
	// Checkpoint returns what undoes the changes of the checks that follow. A formatter mends files as it fails, and would then pass.
	Checkpoint func(context.Context) (restore func() error, err error)
}

// RunAll runs each check, even after one has failed, so that the next attempt learns of every failure.
// It then repeats them up to the last that failed, since one may need what an earlier one built. The Run is never nil.
func (c Checker) RunAll(ctx context.Context, commands []string, log io.Writer) (*Run, error) {
	run := &Run{}
	if len(commands) == 0 {
		return run, nil
	}
	restore, err := c.Checkpoint(ctx)
	if err != nil {
		return run, err
	}
	repeat := 0
	for i, command := range commands {
		fmt.Fprintf(log, "verify: %s\n", command)
		check, err := c.Run(ctx, command, false)
		if err != nil {
			return run, err
		}
		if run.Checks = append(run.Checks, check); ctx.Err() != nil {
			return run, ctx.Err()
		}
		if !check.Passed {
			repeat = i + 1
		}
	}
	if repeat == 0 {
		return run, nil
	}
	if err := restore(); err != nil {
		return run, fmt.Errorf("cannot undo what the checks changed, to repeat them: %w", err)
	}
	for i, first := range run.Checks[:repeat] {
		fmt.Fprintf(log, "verify once more, and alone: %s\n", first.Command)
		second, err := c.Run(ctx, first.Command, true)
		if err != nil {
			return run, err
		}
		if run.Checks[i] = withFlakes(first, second); ctx.Err() != nil {
			return run, ctx.Err()
		}
	}
	return run, nil
}

// NewCheckRun returns the record of a check that has just run.
func NewCheckRun(line string, result proc.Result, tests []results.Test) CheckRun {
	return CheckRun{Check: tasks.Check{Command: line, Passed: result.StatusCode == 0, Result: tasks.CommandResult(result)}, Tests: tests}
}

// failedTests leaves out a test that the runner itself tried again, with success.
func (c CheckRun) failedTests() (failed []results.Test) {
	retried, seen := map[testID]bool{}, map[testID]bool{}
	for _, test := range c.Tests {
		if test.Status == results.Passed && c.Passed {
			retried[idOf(test)] = true
		}
	}
	for _, test := range c.Tests {
		if id := idOf(test); test.Status == results.Failed && !retried[id] && !seen[id] {
			failed, seen[id] = append(failed, test), true
		}
	}
	return failed
}

// failure returns the error for the first check that failed, or nil.
func (r *Run) failure() *tasks.Error {
	if i := slices.IndexFunc(r.Checks, func(c CheckRun) bool { return !c.Passed }); i >= 0 {
		return r.Checks[i].blame(r.Checks[i].failedTests())
	}
	return nil
}

// blame returns the error for a check in which some tests failed, or that failed with none.
func (c CheckRun) blame(failed []results.Test) *tasks.Error {
	message := "the check `" + text.FirstLine(c.Command, 200) + "` "
	if len(failed) == 0 {
		return &tasks.Error{Kind: tasks.KindVerify, Message: message + proc.Result(c.Result).ExitSummary()}
	}
	first := max(0, slices.IndexFunc(failed, func(test results.Test) bool { return test.Message != "" })) // a parent of subtests has none
	message += fmt.Sprintf("ended with status %d: %s failed", c.Result.StatusCode, nameOf(failed[first]))
	if said := strings.Join(strings.Fields(failed[first].Message), " "); said != "" {
		message += ": " + said
	}
	if others := slices.Delete(slices.Clone(failed), first, first+1); len(others) > 0 {
		message += "; so did " + enumerate(namesOf(others))
	}
	return &tasks.Error{Kind: tasks.KindVerify, Message: message}
}
