package deliver_test

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

const branch = checkout.BranchPrefix + "task_1"

// newMerge returns the merge of a branch that changes the file a, with main checked out. judged counts its runs of the gates.
func newMerge(t *testing.T) (m *deliver.Merge, root string, judged *int) {
	t.Parallel()
	root, judged = t.TempDir(), new(int)
	testkit.Commit(t, root, "a", "base")
	testkit.Git(t, root, "checkout", "-b", branch)
	testkit.Commit(t, root, "a", "work")
	testkit.Git(t, root, "checkout", "main")
	p := project.Project{Root: root, State: t.TempDir()}
	t.Cleanup(func() { testkit.NoCheckouts(t, p.Checkouts()) })
	return &deliver.Merge{
		Branch: &checkout.TaskBranch{
			Repo: checkout.Open(p, os.Environ(), func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} }),
			Plan: checkout.Plan{Name: "task_1", Branch: branch, Base: checkout.Base{Name: "main"}},
		},
		Changes: tasks.Changes{Branch: branch, Commit: testkit.Git(t, root, "rev-parse", branch)},
		Message: "Merge it", Log: io.Discard,
		Judge: func(context.Context, *checkout.Tree, checkout.MergeCandidate) error { *judged++; return nil },
	}, root, judged
}

func TestWorkThatFailsTheGatesDoesNotLand(t *testing.T) {
	m, root, _ := newMerge(t)
	m.Judge = func(context.Context, *checkout.Tree, checkout.MergeCandidate) error {
		return errors.New("a test failed")
	}
	_, err := m.Run(t.Context())
	testkit.Fails(t, err, "once merged with main, a test failed")
	testkit.Equal(t, testkit.Git(t, root, "show", "main:a"), "base")
	testkit.Equal(t, m.Passed.Commit, "")
}

func TestConflictingWorkIsNotJudged(t *testing.T) {
	m, root, judged := newMerge(t)
	testkit.Commit(t, root, "a", "other")
	_, err := m.Run(t.Context())
	testkit.Fails(t, err, "its work conflicts with main in a")
	testkit.Equal(t, *judged, 0)
}

func TestABaseThatMovesDuringTheChecksIsJudgedAgain(t *testing.T) {
	m, root, judged := newMerge(t)
	m.Judge = func(context.Context, *checkout.Tree, checkout.MergeCandidate) error {
		if *judged++; *judged == 1 {
			testkit.Commit(t, root, "b", "the user's")
		}
		return nil
	}
	landed, err := m.Run(t.Context())
	testkit.OK(t, err)
	testkit.Equal(t, *judged, 2)
	testkit.Equal(t, landed.Merged && landed.Branch == "", true)
	testkit.Equal(t, testkit.Git(t, root, "rev-parse", "main"), m.Passed.Commit)
	testkit.Equal(t, testkit.Git(t, root, "show", "main:a")+" "+testkit.Git(t, root, "show", "main:b"), "work the user's")
}

func TestAMergeThatWasBlockedIsNotJudgedAgain(t *testing.T) {
	m, root, judged := newMerge(t)
	testkit.Write(t, root, "a", "an edit of the user's")
	_, err := m.Run(t.Context())
	testkit.Fails(t, err, "overwritten")
	testkit.Equal(t, deliver.Recover(t.Context(), m.Branch, m.Changes), nil)

	testkit.Git(t, root, "checkout", "a")
	_, err = m.Run(t.Context())
	testkit.OK(t, err)
	testkit.Equal(t, *judged, 1)
}

func TestRecoverFindsWorkThatLandedBeforeACrash(t *testing.T) {
	m, root, _ := newMerge(t)
	testkit.Git(t, root, "merge", branch)
	testkit.Equal(t, deliver.Recover(t.Context(), m.Branch, m.Changes), &tasks.Changes{Commit: m.Changes.Commit, Merged: true})
	testkit.Lacks(t, testkit.Git(t, root, "branch"), branch)
}

func TestPushSendsTheBranchOrSaysWhyNot(t *testing.T) {
	m, root, _ := newMerge(t)
	remote := t.TempDir()
	m.Branch.Base.Remote = "origin"
	testkit.Git(t, root, "remote", "add", "origin", remote)
	testkit.Fails(t, deliver.Push(t.Context(), m.Branch, "an earlier commit", nil), deliver.ErrUnjudged.Error())
	testkit.Fails(t, deliver.Push(t.Context(), m.Branch, m.Changes.Commit, nil), "cannot push "+branch+" to origin")
	testkit.Git(t, remote, "init", "--bare")
	testkit.OK(t, deliver.Push(t.Context(), m.Branch, m.Changes.Commit, nil))
	testkit.Equal(t, testkit.Git(t, remote, "rev-parse", branch), m.Changes.Commit)
}
