package verify_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

func candidate(dir string, checks ...string) verify.Candidate {
	return verify.Candidate{Task: tasks.Task{Verify: checks}, Log: io.Discard, Checker: verify.Checker{
		Run: func(ctx context.Context, line string, _ bool) (verify.CheckRun, error) {
			command := proc.Shell(line)
			command.Dir = dir
			result, err := proc.Capture(proc.NewOwner(dir).Context(ctx), command, 1000, io.Discard)
			return verify.NewCheckRun(line, result, nil), err
		},
		Checkpoint: func(context.Context) (func() error, error) { return func() error { return nil }, nil },
	}}
}

func passed(verdict verify.Verdict) (list []bool) {
	for _, check := range verdict.Checks {
		list = append(list, check.Passed)
	}
	return list
}

func TestEveryCheckRunsAndTheFirstFailureIsNamed(t *testing.T) {
	verdict, err := verify.Judge(t.Context(), candidate(t.TempDir(), "true", "exit 3", "exit 4", "echo last"))
	testkit.OK(t, err)
	testkit.Equal(t, passed(verdict), []bool{true, false, false, true})
	testkit.Equal(t, verdict.Failure.Kind, tasks.KindVerify)
	testkit.Has(t, verdict.Failure.Message, "`exit 3`")
	testkit.Equal(t, verdict.Checks[3].Result.Stdout, "last\n")
}

func TestWorkWithNoChecksPassesWithNoEvidence(t *testing.T) {
	verdict, err := verify.Judge(t.Context(), candidate(t.TempDir()))
	testkit.OK(t, err)
	testkit.Equal(t, verdict, verify.Verdict{})
}

func TestACheckThatCannotStartIsAnErrorAndNoVerdict(t *testing.T) {
	verdict, err := verify.Judge(t.Context(), candidate(filepath.Join(t.TempDir(), "gone"), "true"))
	testkit.Fails(t, err, "gone")
	testkit.Equal(t, verdict, verify.Verdict{})
}

func TestAFailedSetUpRejectsTheWorkBeforeAnyCheck(t *testing.T) {
	c := candidate(t.TempDir(), "true")
	c.SetUp = func(context.Context) error { return errors.New("npm ci failed") }
	verdict, err := verify.Judge(t.Context(), c)
	testkit.OK(t, err)
	testkit.Equal(t, verdict, verify.Verdict{Failure: &tasks.Error{Kind: tasks.KindVerify, Message: "npm ci failed"}})
}

func TestConflictMarkersRejectTheWork(t *testing.T) {
	root := t.TempDir()
	testkit.Commit(t, root, "a", "base")
	p := project.Project{Root: root, State: t.TempDir()}
	repo := checkout.Open(p, os.Environ(), func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} })
	tree, _, base, err := repo.Checkout(t.Context(), checkout.Plan{Name: "task_1", Branch: "work", Base: checkout.Base{Name: "main"}}, io.Discard)
	testkit.OK(t, err)
	c := candidate(tree.Dir, "true")
	c.Worktree, c.Base, c.Conflicts = tree, base, []string{"a"}

	verdict, err := verify.Judge(t.Context(), c)
	testkit.OK(t, err)
	testkit.Equal(t, passed(verdict), []bool{true})

	testkit.Write(t, tree.Dir, "a", "<<<<<<< HEAD\nmine\n")
	verdict, err = verify.Judge(t.Context(), c)
	testkit.OK(t, err)
	testkit.Equal(t, verdict, verify.Verdict{Failure: &tasks.Error{Kind: tasks.KindConflict, Message: "conflict markers are still in a"}})
}

func TestChecksAreRepeatedUpToTheLastThatFailed(t *testing.T) {
	dir := t.TempDir()
	verdict, err := verify.Judge(t.Context(), candidate(dir, "printf a >> runs", "printf b >> runs; grep -q aba runs || grep -q abca runs", "printf c >> runs"))
	testkit.OK(t, err)
	runs, err := os.ReadFile(filepath.Join(dir, "runs"))
	testkit.OK(t, err)
	testkit.Equal(t, string(runs), "abcab")
	testkit.Equal(t, verdict.Failure, nil)
	testkit.Equal(t, verdict.Evidence.Summary, "3 of 3 checks pass, with no results for single tests; 1 flaky")
}

func TestOnlyAClearLastLineApproves(t *testing.T) {
	for answer, want := range map[string]tasks.ReviewVerdict{
		"Fine.\nVERDICT: APPROVE\n":                     tasks.Approved,
		"Fine.\r\n\r\n**Verdict:** approved.\r\n":       tasks.Approved,
		"No.\nVERDICT: REJECT":                          tasks.Rejected,
		"VERDICT: REJECT - it cheats\nVERDICT: APPROVE": tasks.Rejected,
		"VERDICT: APPROVE\nBut DO NOT MERGE":            tasks.Unclear,
		"VERDICT: APPROVE if the tests are mended":      tasks.Unclear,
		"I would not say VERDICT: APPROVE":              tasks.Unclear,
		"Looks good":                                    tasks.Unclear,
		"":                                              tasks.Unclear,
	} {
		if got := verify.ReadVerdict(answer); got != want {
			t.Errorf("%q is %s, not %s", answer, got, want)
		}
	}
}
