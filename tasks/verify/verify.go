// Package verify decides whether a task's work is good enough to keep.
//
// A Gate judges one thing, and has a file of its own. The same gates run twice: after an attempt's work is
// committed, and on that work merged with its base before it lands. To add a gate, write its file and list it in gates.
package verify

import (
	"context"
	"io"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// gates run in this order, until one fails.
var gates = []Gate{
	limitsGate{},
	conflictsGate{},
	setupGate{},
	secretsGate{},
	hooksGate{},
	ignoredGate{checks: checksGate{}},
}

// Gate judges a Candidate. A Verdict with a Failure blames the work. An error says that the gate could not judge it.
type Gate interface {
	Judge(context.Context, Candidate) (Verdict, error)
}

// Candidate is the work to be judged.
type Candidate struct {
	Task tasks.Task
	// Dir is the folder that the work was done in.
	Dir string
	// Worktree has the work as its HEAD, and Base is the commit to compare that with. Both are empty for work in the project's own folder.
	Worktree *checkout.Tree
	Base     string
	// Landing says that the work has been merged with its base, and lands if it passes.
	Landing bool
	// Conflicts are the files that had conflict markers when the work began.
	Conflicts []string
	// SetUp runs orchestrator.worktreeSetup. It is nil unless the worktree still needs that.
	SetUp func(context.Context) error
	// ChangedBySetUp are the committed files that the set-up changed before the work too. It is nil if that is not known.
	ChangedBySetUp []string
	// FindLeaks returns the secrets that the work's commits add. It is nil for work in the project's own folder.
	FindLeaks func(context.Context) (checkout.Leaks, error)
	// Run runs a command line in the work's folder, with the task's environment. Secrets in its output are masked.
	Run func(ctx context.Context, line string) (proc.Result, error)
	// Env returns that environment, which depends on what the set-up has made.
	Env func() ([]string, error)
	Log io.Writer
}

// Verdict is what gates found. The zero value is a pass.
type Verdict struct {
	// Failure is why the work is rejected. The next attempt's agent is shown it.
	Failure *tasks.Error
	// Checks are the evidence that the task's record keeps. A completed task that has any is verified.
	Checks []tasks.Check
}

// Judge runs the gates until one fails, and returns the checks of all that ran.
func Judge(ctx context.Context, candidate Candidate) (total Verdict, err error) {
	for _, gate := range gates {
		verdict, err := gate.Judge(ctx, candidate)
		total.Failure, total.Checks = verdict.Failure, append(total.Checks, verdict.Checks...)
		if err != nil || verdict.Failure != nil {
			return total, err
		}
	}
	return total, nil
}
