package deliver_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// queue is a repository whose main has the file a, and a batch to land on it.
type queue struct {
	deliver.Batch
	t    *testing.T
	root string
	repo *checkout.Repo
	// judged counts the runs of the gates, which pass unless gates says otherwise.
	judged int
	gates  func(commit string) error
	log    strings.Builder
}

func newQueue(t *testing.T) *queue {
	t.Parallel()
	q := &queue{t: t, root: t.TempDir(), gates: func(string) error { return nil }}
	testkit.Commit(t, q.root, "a", "base")
	p := project.Project{Root: q.root, State: t.TempDir()}
	t.Cleanup(func() { testkit.NoCheckouts(t, p.Checkouts()) })
	q.repo = checkout.Open(p, os.Environ(), func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} })
	q.Style = deliver.Squash
	q.Judge = func(_ context.Context, _ *checkout.Tree, changes []*deliver.Change) error {
		q.judged++
		return q.gates(changes[len(changes)-1].Candidate.Commit)
	}
	q.Offer = func(context.Context, []*deliver.Change) error { return nil }
	return q
}

func (q *queue) git(args ...string) string { return testkit.Git(q.t, q.root, args...) }

// add puts in the batch a branch that starts at a revision, and has a failed try and then some files.
func (q *queue) add(name, start string, files ...string) *deliver.Change {
	branch := checkout.BranchPrefix + "task_" + name
	q.git("checkout", "--quiet", "-b", branch, start)
	testkit.Commit(q.t, q.root, files[0], "a failed try of "+name)
	testkit.Commit(q.t, q.root, files...)
	q.git("checkout", "--quiet", "main")
	c := &deliver.Change{
		Branch:  &checkout.TaskBranch{Repo: q.repo, Plan: checkout.Plan{Name: "task_" + name, Branch: branch, Base: checkout.Base{Name: "main"}}},
		Changes: tasks.Changes{Branch: branch, Commit: q.git("rev-parse", branch)}, Message: name, Log: &q.log,
		RunHook: func(ctx context.Context, _ *checkout.Tree, _ string, run checkout.RunHook) error {
			return run(proc.NewOwner(q.root).Context(ctx), os.Environ(), io.Discard)
		},
	}
	q.Changes = append(q.Changes, c)
	return c
}

// run runs the batch, or else one of some changes, and returns their results.
func (q *queue) run(changes ...*deliver.Change) (results []deliver.Result) {
	if changes != nil {
		q.Changes = changes
	}
	for _, c := range q.Changes {
		c.Result = deliver.Pending
	}
	q.Run(q.t.Context())
	for _, c := range q.Changes {
		results = append(results, c.Result)
	}
	return results
}

func (q *queue) subjects() string {
	return strings.ReplaceAll(q.git("log", "--format=%s", "main"), "\n", ", ")
}

type results = []deliver.Result

func TestABatchIsJudgedOnceAndLandsACommitForEachChange(t *testing.T) {
	q := newQueue(t)
	one, rival, _, same := q.add("one", "main", "a", "one"), q.add("rival", "main", "a", "rival"), q.add("two", "main", "b", "two"), q.add("same", "main", "b", "two")
	work := one.Changes.Commit
	q.gates = func(commit string) error {
		testkit.Equal(t, q.git("show", "main:a")+q.git("show", commit+":a")+q.git("show", commit+":b"), "baseonetwo")
		return nil
	}
	testkit.Equal(t, q.run(), results{deliver.Landed, deliver.LostRace, deliver.Landed, deliver.Landed})
	testkit.Equal(t, q.judged, 1)
	testkit.Equal(t, q.subjects(), "two, one, Change a")
	testkit.Equal(t, q.git("reflog", "--format=%H", "-n2", "main"), q.git("rev-parse", "main", "main~2"))
	testkit.Equal(t, one.Changes, tasks.Changes{
		Commit: q.git("rev-parse", "main~"), From: q.git("rev-parse", "main~2"), Files: []string{"a"}, Merged: true,
		Landed: &tasks.Landing{Commit: q.git("rev-parse", "main~"), Branch: "main", Work: work},
	})
	testkit.Equal(t, same.Changes.Landed.Commit, q.git("rev-parse", "main"))
	testkit.Fails(t, rival.Err, "its work conflicts with main in a")
	testkit.Equal(t, q.git("branch", "--format=%(refname:short)"), rival.Branch.Branch+"\nmain")
}

func TestAWarningGoesToTheChangeOfABatchThatCausedIt(t *testing.T) {
	q := newQueue(t)
	const list = "- [%s] one\n\n- [%s] two\n\n- [%s] three\n"
	testkit.Commit(t, q.root, "TODO.md", fmt.Sprintf(list, " ", " ", " "))
	var logs [3]strings.Builder
	q.add("one", "main", "TODO.md", fmt.Sprintf(list, "x", " ", " ")).Log = &logs[0]
	q.add("two", "main", "TODO.md", fmt.Sprintf(list, " ", "x", " ")).Log = &logs[1]
	q.add("three", "main", "TODO.md", fmt.Sprintf(list, " ", " ", "x")).Log = &logs[2]
	testkit.Write(t, q.root, "TODO.md", "- [ ] one\n- [ ] reworded\n- [ ] three\n")

	testkit.Equal(t, q.run(), results{deliver.Landed, deliver.Landed, deliver.Landed})
	testkit.Has(t, logs[1].String(), `warning: the commit ticks "two"`, "tick it there too")
	testkit.Lacks(t, logs[0].String()+logs[2].String(), "warning")
	content, err := os.ReadFile(filepath.Join(q.root, "TODO.md"))
	testkit.OK(t, err)
	testkit.Equal(t, string(content), "- [x] one\n- [ ] reworded\n- [x] three\n")
}

func TestNothingOfABatchThatFailsLands(t *testing.T) {
	q := newQueue(t)
	one, _, two := q.add("one", "main", "a", "one"), q.add("rival", "main", "a", "rival"), q.add("two", "main", "b", "two")
	q.gates = func(string) error { return errors.New("a test failed") }
	testkit.Equal(t, q.run(), results{deliver.Split, deliver.Again, deliver.Split})
	testkit.Equal(t, q.run(one), results{deliver.Rejected})
	testkit.Commit(t, q.root, "c", "")
	testkit.Equal(t, q.run(two), results{deliver.LostRace})
	testkit.Fails(t, two.Err, "once merged with main, a test failed")
	testkit.Equal(t, q.subjects()+two.Passed.Commit, "Change c, Change a")
}

func TestConflictingWorkIsNotJudged(t *testing.T) {
	q := newQueue(t)
	q.add("one", "main", "a", "one")
	testkit.Commit(t, q.root, "a", "other")
	testkit.Equal(t, q.run(), results{deliver.LostRace})
	testkit.Equal(t, q.judged, 0)
}

func TestABaseThatMovesDuringTheChecksIsJudgedAgain(t *testing.T) {
	q := newQueue(t)
	q.add("one", "main", "a", "one")
	q.gates = func(string) error {
		if q.judged == 1 {
			testkit.Commit(t, q.root, "b", "the user's")
		}
		return nil
	}
	testkit.Equal(t, q.run(), results{deliver.Landed})
	testkit.Equal(t, q.judged, 2)
	testkit.Equal(t, q.subjects(), "one, Change b, Change a")
}

func TestAMergeThatWasBlockedIsNotJudgedAgain(t *testing.T) {
	q := newQueue(t)
	one, _ := q.add("one", "main", "a", "one"), q.add("two", "main", "b", "two")
	testkit.Write(t, q.root, "a", "an edit of the user's")
	testkit.Equal(t, q.run(), results{deliver.Alone, deliver.Alone})
	testkit.Equal(t, q.run(one), results{deliver.Blocked})
	testkit.Fails(t, one.Err, "overwritten")
	one.Recover(t.Context())
	testkit.Equal(t, one.Changes.Merged, false)

	q.git("checkout", "a")
	testkit.Equal(t, q.run(one), results{deliver.Landed})
	testkit.Equal(t, q.judged, 2)
}

func TestWorkThatLandedBeforeACrashDoesNotLandAgain(t *testing.T) {
	q := newQueue(t)
	one, two := q.add("one", "main", "a", "one"), q.add("two", "main", "b", "two")
	before := []tasks.Changes{one.Changes, two.Changes}
	q.run()
	after := []tasks.Changes{one.Changes, two.Changes}
	for i, c := range q.Changes {
		c.Changes = before[i]
		q.git("branch", c.Branch.Branch, c.Changes.Commit)
	}
	testkit.Commit(t, q.root, "a", "later", "b", "later")
	one.Recover(t.Context())
	testkit.Equal(t, q.run(two), results{deliver.Landed})
	testkit.Equal(t, []tasks.Changes{one.Changes, two.Changes}, after)
	testkit.Equal(t, q.subjects()+q.git("branch"), "Change a, two, one, Change a* main")
}

func TestNothingLandsOnceItsLeaseIsLost(t *testing.T) {
	q := newQueue(t)
	q.add("one", "main", "a", "one")
	q.Offer = func(context.Context, []*deliver.Change) error { return errors.New("lost") }
	testkit.Equal(t, q.run(), results{deliver.Blocked})
	testkit.Equal(t, q.subjects(), "Change a")
}

func TestWorkThatBuildsOnSquashedWorkDoesNotConflictWithIt(t *testing.T) {
	q := newQueue(t)
	one := q.add("one", "main", "a", "one")
	two := q.add("two", one.Branch.Branch, "a", "two")
	work := one.Changes.Commit
	two.Unlanded = map[string]string{"task_one": work, "task_other": strings.Repeat("1", 40)}
	q.run(one)
	testkit.Equal(t, q.run(two), results{deliver.LostRace})
	two.Branch.Squashes = []checkout.Squash{{Commit: one.Changes.Landed.Commit, Work: one.Changes.Landed.Work}}
	testkit.Equal(t, q.run(two), results{deliver.Landed})
	testkit.Equal(t, q.subjects()+q.git("show", "main:a")+q.git("replace"), "two, one, Change atwo")
	testkit.Equal(t, two.Included, map[string]string{"task_one": work})
}

func TestTheStyleMergeKeepsTheAttemptsCommits(t *testing.T) {
	q := newQueue(t)
	q.Style = deliver.MergeCommit
	one := q.add("one", "main", "a", "one")
	work := one.Changes.Commit
	q.run()
	testkit.Equal(t, q.git("log", "--first-parent", "--format=%s", "main"), "one\nChange a")
	testkit.Equal(t, q.git("rev-parse", "main^2")+one.Changes.Commit, work+work)
}

func TestTheCommitMsgHookRefusesOrChangesEachMessage(t *testing.T) {
	q := newQueue(t)
	bad, _ := q.add("bad", "main", "a", "one"), q.add("good", "main", "b", "two")
	hook := testkit.Write(t, q.root, ".git/hooks/commit-msg", "#!/bin/sh\ngrep -q good .git/COMMIT_EDITMSG || { echo say good; exit 1; }\nprintf '\\nChange-Id: 7\\n' >> \"$1\"\n")
	testkit.OK(t, os.Chmod(hook, 0o700))
	testkit.Equal(t, q.run(), results{deliver.Rejected, deliver.Landed})
	testkit.Fails(t, bad.Err, "the commit-msg hook ended with status 1: say good")
	testkit.Equal(t, q.git("log", "-1", "--format=%B", "main"), "good\n\nChange-Id: 7\n")
}

func TestACommitIsSignedIfThatNeedsNoPrompt(t *testing.T) {
	_, missing := exec.LookPath("ssh-keygen")
	testkit.Need(t, missing == nil, "ssh-keygen")
	q := newQueue(t)
	var changes []*deliver.Change
	for i := range 3 {
		changes = append(changes, q.add(fmt.Sprint(i), "main", fmt.Sprint(i), ""))
	}
	q.git("config", "commit.gpgSign", "yes")
	q.git("config", "gpg.format", "ssh")
	for i, passphrase := range []string{"", "needs a prompt"} {
		key := filepath.Join(t.TempDir(), "key")
		testkit.OK(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", key).Run())
		q.git("config", "user.signingKey", key)
		testkit.Equal(t, q.run(changes[i]), results{deliver.Landed})
		testkit.Equal(t, strings.Contains(q.git("cat-file", "commit", "main"), "SSH SIGNATURE"), passphrase == "")
		testkit.Equal(t, strings.Contains(q.log.String(), "its commit is unsigned"), passphrase != "")
	}
	testkit.OK(t, os.Chmod(testkit.Write(t, q.root, "sign", "#!/bin/sh\ntouch ran"), 0o700))
	q.git("config", "gpg.ssh.program", "./sign")
	q.run(changes[2])
	testkit.Has(t, q.log.String(), "gpg.ssh.program names a file of the project")
	testkit.Equal(t, q.git("status", "--short"), "?? sign")
}

// addRemote makes a change land on a new remote, which it returns.
func (q *queue) addRemote(c *deliver.Change) string {
	remote := q.t.TempDir()
	testkit.Git(q.t, remote, "init", "--bare")
	q.git("remote", "add", "origin", remote)
	q.git("push", "--quiet", "origin", "main")
	c.Branch.Base.Remote = "origin"
	return remote
}

func TestAPullRequestKeepsOneCommitUntilSomeoneAddsToIt(t *testing.T) {
	q := newQueue(t)
	c := q.add("one", "main", "a", "one")
	remote := q.addRemote(c)
	q.Pull = &deliver.Pull{Branch: "claude-flow/say-one"}
	onBranch := func(branch string, change func()) {
		q.git("checkout", "--quiet", branch)
		change()
		q.git("checkout", "--quiet", "main")
	}
	subjects := func() string { return testkit.Git(t, remote, "log", "--format=%s", q.Pull.Branch) }
	testkit.Equal(t, q.run(), results{deliver.Pushed})
	testkit.Equal(t, q.run(), results{deliver.Pushed})
	testkit.Equal(t, q.judged, 1)
	onBranch(c.Branch.Branch, func() { testkit.Commit(t, q.root, "a", "mended") })
	testkit.Equal(t, q.run(), results{deliver.Pushed})
	testkit.Equal(t, subjects()+testkit.Git(t, remote, "show", q.Pull.Branch+":a", "main:a"), "one\nChange amendedbase")

	onBranch(c.Candidate.Commit, func() {
		testkit.Commit(t, q.root, "theirs", "")
		q.git("push", "--quiet", "origin", "HEAD:"+q.Pull.Branch)
	})
	testkit.Equal(t, q.run(), results{deliver.Overtaken})
	for _, content := range []string{"again", "and again"} {
		onBranch(c.Branch.Branch, func() {
			q.git("merge", "--quiet", "--no-edit", "-Xours", "origin/"+q.Pull.Branch)
			testkit.Commit(t, q.root, "a", content)
		})
		testkit.Equal(t, q.run(), results{deliver.Pushed})
	}
	testkit.Equal(t, subjects(), "one\none\nChange theirs\none\nChange a")
}

func TestAProtectedBaseGetsTheBranchPushedInstead(t *testing.T) {
	q := newQueue(t)
	c := q.add("one", "main", "a", "one")
	remote := q.addRemote(c)
	testkit.OK(t, os.Chmod(testkit.Write(t, remote, "hooks/update", "#!/bin/sh\n[ $1 != refs/heads/main ] || { echo GH006: Protected branch update failed; exit 1; }"), 0o700))
	testkit.Equal(t, q.run(), results{deliver.Blocked})
	testkit.Fails(t, c.Err, deliver.UsePullRequest)
	testkit.Equal(t, testkit.Git(t, remote, "rev-parse", c.Branch.Branch), c.Changes.Commit)
}

func TestAPushThatLandsAndReportsAnErrorLandsOnce(t *testing.T) {
	q := newQueue(t)
	c := q.add("one", "main", "a", "one")
	remote := q.addRemote(c)
	q.git("config", "remote.origin.receivepack", `f() { git receive-pack "$@"; exit 1; }; f`)
	testkit.Equal(t, q.run(), results{deliver.Landed})
	testkit.Equal(t, *c.Changes.Landed, tasks.Landing{Commit: testkit.Git(t, remote, "rev-parse", "main"), Branch: "main", Work: c.Candidate.Work})
}

func TestWorkLandsNoCommitsOfItsBasesTwin(t *testing.T) {
	q := newQueue(t)
	testkit.Commit(t, q.root, "unpushed", "")
	c := q.add("one", "main", "a", "one")
	testkit.Git(t, q.addRemote(c), "update-ref", "refs/heads/main", "main~")
	c.Twin = &checkout.Base{Name: "main"}
	testkit.Equal(t, q.run(), results{deliver.Blocked})
	testkit.Fails(t, c.Err, "push those first")

	q.git("push", "--quiet", "origin", "main")
	q.git("reset", "--quiet", "--hard", "main~")
	c.Branch.Base.Remote, c.Twin = "", &checkout.Base{Name: "main", Remote: "origin"}
	testkit.Equal(t, q.run(), results{deliver.Blocked})
	testkit.Fails(t, c.Err, "origin/main that your main lacks")
	q.git("merge", "--quiet", "origin/main")
	testkit.Equal(t, q.run(), results{deliver.Landed})
}

func TestPushSendsTheBranchOrSaysWhyNot(t *testing.T) {
	q := newQueue(t)
	c, remote := q.add("one", "main", "a", "one"), t.TempDir()
	c.Branch.Base.Remote = "origin"
	q.git("remote", "add", "origin", remote)
	testkit.Fails(t, deliver.Push(t.Context(), c.Branch, "an earlier commit", nil), deliver.ErrUnjudged.Error())
	testkit.Fails(t, deliver.Push(t.Context(), c.Branch, c.Changes.Commit, nil), "cannot push "+c.Branch.Branch+" to origin")
	testkit.Git(t, remote, "init", "--bare")
	testkit.OK(t, deliver.Push(t.Context(), c.Branch, c.Changes.Commit, nil))
	testkit.Equal(t, testkit.Git(t, remote, "rev-parse", c.Branch.Branch), c.Changes.Commit)
}
