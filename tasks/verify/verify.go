// Package verify decides whether a task's work is good enough to keep.
//
// A Gate judges one thing, and has a file of its own. The same gates run twice: after an attempt's work is
// committed, and on that work merged with its base before it lands. To add a gate, write its file and list it in gates.
//
// A gate rejects the work, or notes in its evidence what only a person can judge. docs/verified.md has the rules as users see them.
package verify

import (
	"context"
	"io"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// gates run in this order, until one fails.
var gates = []Gate{
	limitsGate{},
	conflictsGate{},
	setupGate{},
	secretsGate{},
	hooksGate{},
	ignoredGate{checks: checksGate{}},
	testsGate{},
	folderGate{},
	batchGate{},
	protectedGate{},
	concernsGate{},
	reviewGate{},
}

// gatesAgain are for work whose checks have been judged on the very same files and base.
var gatesAgain = []Gate{limitsGate{}, secretsGate{}, protectedGate{}, concernsGate{}, reviewGate{}}

// Gate judges a Candidate. A Verdict with a Failure blames the work. An error says that the gate could not judge it.
type Gate interface {
	Judge(context.Context, Candidate) (Verdict, error)
}

// Candidate is the work to be judged.
type Candidate struct {
	Task tasks.Task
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
	// Checker runs the task's checks in the work's folder.
	Checker Checker
	// Env returns their environment, which depends on what the set-up has made.
	Env func() ([]string, error)
	// Comparison is nil for work that is not compared with a base: it has no branch, or is judged through its parent.
	Comparison *Comparison
	// Folder is nil except for an agent's work that has checks and no branch.
	Folder *Folder
	Log    io.Writer

	found *found
}

// found is what gates leave for later ones.
type found struct {
	// run is that of the checks on the work.
	run    *Run
	checks []tasks.Check
	// compared says that the run has been compared with the base, and has no failure of its own.
	compared bool
	// passesOnBase says that the checks pass without the work too.
	passesOnBase bool
	// failOnBase are the checks that do not. addedAndPassed counts the work's new tests that pass.
	failOnBase     []string
	addedAndPassed int
	evidence       tasks.Evidence
	mended         []string
}

// Verdict is what gates found. The zero value is a pass.
type Verdict struct {
	// Failure is why the work does not pass. Next says who is shown it.
	Failure *tasks.Error
	Next    Next

	// The fields below are set only by Judge.
	Checks []tasks.Check
	// Evidence is nil if the work was rejected before its tests had been compared with the base's.
	Evidence *tasks.Evidence
	// Mended are those of Comparison.AcceptedFailures that no longer fail on the base.
	Mended []string
	// Failed are the tests, and the checks with none, that have failed on these files.
	Failed []results.Test
	// FailOnBase are the checks that fail without the work. It is nil if they were not compared this time.
	FailOnBase []string
	// Run is set with Evidence. It has no checks unless they were run this time.
	Run *Run
}

// Next says what is to become of work that does not pass.
type Next int

// What can become of it.
const (
	// Reject uses up an attempt.
	Reject Next = iota
	// TellAgent lets the agent undo or explain what would hold its work, at no cost in attempts.
	TellAgent
	// Hold leaves it to a person.
	Hold
)

// Judge runs the gates until one fails.
func Judge(ctx context.Context, c Candidate) (verdict Verdict, err error) {
	list, f := gates, &found{run: &Run{}}
	if c.found = f; c.Comparison != nil && c.Comparison.AlreadyChecked {
		list, f.checks, f.evidence, f.compared = gatesAgain, c.Task.Checks, *c.Task.Evidence, true
		f.evidence.Review, f.passesOnBase = nil, f.evidence.NoChange
	}
	for i := 0; i < len(list) && err == nil && verdict.Failure == nil; i++ {
		verdict, err = list[i].Judge(ctx, c)
	}
	verdict.Checks, verdict.Mended, verdict.Failed, verdict.FailOnBase = f.checks, f.mended, f.run.everFailed(), f.failOnBase
	if !f.compared || c.Comparison == nil && len(f.checks) == 0 {
		return verdict, err
	}
	f.evidence.Summary, verdict.Evidence, verdict.Run = summarize(&f.evidence, f.checks), &f.evidence, f.run
	if reason := c.concerns(); reason != "" && err == nil && verdict.Failure == nil {
		verdict.Failure, verdict.Next = &tasks.Error{Kind: tasks.KindVerify, Message: reason}, Hold
	}
	return verdict, err
}
