package deliver_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// handTools are the shell functions of these tests. `edit N TEXT` replaces a line of the file a.
const handTools = `set -e; W=claude-flow/task_1
export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=b GIT_COMMITTER_EMAIL=b@example.com GIT_EDITOR=true
edit() { sed "$1s/.*/$2/" a > a.new; mv a.new a; }
save() { git add -A; git commit -qm "${1:-Change}"; }
squash() { git merge -q --squash $W; save Squash; }
`

// byHand is a repository in which a person deals with a task's branch. The branch's first commit changes the lines 5 and 10 of a, and its second adds b.
type byHand struct {
	t        *testing.T
	root     string
	trace    string
	repo     *checkout.Repo
	detector *deliver.Detector
	watched  deliver.Watched
}

func newByHand(t *testing.T) *byHand {
	t.Parallel()
	h := &byHand{t: t, root: t.TempDir(), trace: filepath.Join(t.TempDir(), "trace")}
	ids := strings.Fields(h.run(`git init -q -b main; seq 20 > a; save; git checkout -qb $W; edit 5 five; edit 10 ten; save; echo b > b; save; git checkout -q main; git rev-parse main $W`))
	h.repo = checkout.Open(project.Project{Root: h.root, State: t.TempDir()}, append(os.Environ(), "GIT_TRACE="+h.trace), nil)
	h.detector = deliver.NewDetector(h.repo)
	h.watched = deliver.Watched{
		TaskID: "task_1", Base: checkout.Base{Name: "main"},
		Changes: tasks.Changes{Branch: checkout.BranchPrefix + "task_1", From: ids[0], Commit: ids[1], Files: []string{"a", "b"}},
	}
	return h
}

func (h *byHand) run(script string) string {
	h.t.Helper()
	command := exec.Command("sh", "-c", handTools+script)
	command.Dir = h.root
	out, err := command.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// tag returns the commit of a tag, or "" if there is none.
func (h *byHand) tag(name string) string {
	return h.run("git rev-parse -q --verify " + name + " || true")
}

// look records what is noticed, as the daemon does, and returns the landing.
func (h *byHand) look(others ...deliver.Watched) tasks.Landing {
	h.t.Helper()
	found, err := h.detector.Look(h.t.Context(), append(others, h.watched))
	testkit.OK(h.t, err)
	for _, noticed := range found {
		h.watched.Changes.Merged, h.watched.Changes.Landed = true, &noticed.Landing
	}
	return *cmp.Or(h.watched.Changes.Landed, &tasks.Landing{})
}

// processes returns how often a look runs git.
func (h *byHand) processes(others ...deliver.Watched) int {
	testkit.OK(h.t, os.WriteFile(h.trace, nil, 0o600))
	h.look(others...)
	trace, err := os.ReadFile(h.trace)
	testkit.OK(h.t, err)
	return strings.Count(string(trace), "built-in: git")
}

func TestWorkHasLandedOnlyIfTheBaseHasAllOfIt(t *testing.T) {
	// The tag landed marks the commit to be found, and work the commit whose change that is, if it is not the task's.
	for name, script := range map[string]string{
		"fast-forward":       `git merge -q $W; git tag landed; edit 5 later; save`,
		"merge and conflict": `edit 5 mine; save; git merge -q $W || edit 5 both; save; git tag landed; edit 1 later; save`,
		"merge of a merge":   `git checkout -qb next; git merge -q --no-ff $W; git checkout -q main; git merge -q --no-ff next; git tag landed`,
		"squash":             `edit 1 'one\nmore'; save; squash; git tag landed; edit 6 later; rm b; save; git branch -qD $W`,
		"rebase":             `edit 15 moved; save; git cherry-pick main..$W; git tag landed`,
		"added to":           `git checkout -q $W; edit 5 mine; save; git tag work; git checkout -q main; squash; git tag landed`,
		"added to, merged":   `git checkout -q $W; edit 5 mine; save; git tag work; git checkout -q main; git merge -q --no-ff $W; git tag landed`,
		"added to since":     `squash; git tag landed; git checkout -q $W; edit 1 mine; save`,
		"one commit of two":  `git cherry-pick $W~`,
		"one line of two":    `edit 5 five; echo b > b; save "Task: task_1"`,
		"other lines":        `edit 5 five; edit 15 ten; echo b > b; save`,
		"other white space":  `edit 5 five; edit 10 '  ten'; echo b > b; save`,
		"never all at once":  `git cherry-pick $W~; edit 5 5; save; git cherry-pick $W`,
		"branch reset":       `edit 1 mine; save; git branch -f $W main`,
	} {
		t.Run(name, func(t *testing.T) {
			h := newByHand(t)
			h.run(script)
			var want tasks.Landing
			if landed := h.tag("landed"); landed != "" {
				want = tasks.Landing{Commit: landed, Branch: "main", Work: cmp.Or(h.tag("work"), h.watched.Changes.Commit), ByHand: true}
			}
			testkit.Equal(t, h.look(), want)
		})
	}
}

func TestLandedWorkIsRevertedOnlyIfAllOfItIsUndone(t *testing.T) {
	const conflict = `squash; L=$(git rev-parse HEAD); edit 5 later; save; `
	const resolve = `git revert $L || { git checkout -q HEAD a; edit 5 resolved; edit 10 10; git add a; git revert --continue; }; `
	// The tag revert marks the commit to be found.
	for name, script := range map[string]string{
		"merge":              `git merge -q --no-ff $W; git revert -m 1 HEAD; git tag revert`,
		"edited message":     `squash; edit 1 later; save; git revert -n HEAD~; save Oops; git tag revert; edit 2 later; save`,
		"conflict":           conflict + resolve + `git tag revert`,
		"pull request":       conflict + `git checkout -qb undo; ` + resolve + `git checkout -q main; git merge -q --no-ff undo; git tag revert`,
		"commit by commit":   `git merge -q $W; git revert HEAD HEAD~; git tag revert`,
		"one commit of two":  `git merge -q $W; git revert HEAD`,
		"only a claim":       `squash; edit 1 later; save "This reverts commit $(git rev-parse HEAD)."`,
		"a different change": `squash; edit 5 later; rm b; save`,
		"back again":         conflict + resolve + `git revert HEAD`,
	} {
		t.Run(name, func(t *testing.T) {
			h := newByHand(t)
			h.run(script)
			landing := h.look()
			testkit.Equal(t, landing.ByHand, true)
			testkit.Equal(t, landing.RevertedBy, h.tag("revert"))
		})
	}
}

func TestEachRevertIsFollowedAndAResetChangesNothing(t *testing.T) {
	h := newByHand(t)
	h.run(`squash; git tag landed`)
	landed := h.look()
	h.run(`git revert HEAD; git tag first`)
	testkit.Equal(t, h.look().RevertedBy, h.tag("first"))
	h.run(`git revert HEAD`)
	testkit.Equal(t, h.look(), landed)
	h.detector = deliver.NewDetector(h.repo)
	testkit.Equal(t, h.look(), landed)
	h.run(`git revert HEAD; git tag second`)
	testkit.Equal(t, h.look().RevertedBy, h.tag("second"))
	h.run(`git reset -q --hard landed`)
	testkit.Equal(t, h.look(), landed)

	h.run(`git reset -q --hard landed~; git cherry-pick $W~ $W`)
	testkit.Equal(t, h.look(), landed)
	h.run(`git revert HEAD HEAD~`)
	testkit.Equal(t, h.look(), landed)
}

func TestTheLandingOfAnEarlierReleaseIsFound(t *testing.T) {
	h := newByHand(t)
	h.run(`git merge -q --no-ff $W; git branch -qd $W; git tag landed; git revert -m 1 HEAD`)
	h.watched.Changes.Merged, h.watched.Changes.Branch = true, ""
	testkit.Equal(t, h.look(), tasks.Landing{Commit: h.tag("landed"), Branch: "main", Work: h.watched.Changes.Commit, RevertedBy: h.tag("main")})
}

func TestALookRunsGitOnlyForWhatCouldMatch(t *testing.T) {
	h := newByHand(t)
	testkit.Equal(t, h.processes(), 1)
	h.run(`echo c > c; save`)
	testkit.Equal(t, h.processes(), 2)
	testkit.Equal(t, h.processes(), 1)
	h.run(`edit 1 mine; save`)
	testkit.Equal(t, h.processes(), 3) // the third lists the work's own change, once

	h.run(`squash`)
	other := deliver.Watched{TaskID: "task_2", Base: h.watched.Base, Changes: tasks.Changes{Merged: true, Landed: &tasks.Landing{Commit: h.tag("main")}}}
	testkit.Equal(t, h.processes(other), 2)
	testkit.Equal(t, h.watched.Changes.Merged, false)
}
