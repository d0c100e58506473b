package e2e_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// noteTree ends a check that has passed. It adds the id of the tree that was checked to the file whose name follows.
const noteTree = `git diff --quiet HEAD && git rev-parse 'HEAD^{tree}' >>`

// checkTips fails the test if a base was ever moved to a tree that is not in the file passed. It returns how often the base moved.
func (p *project) checkTips(base, passed string) int {
	p.t.Helper()
	noted, _ := os.ReadFile(passed) // no check may have passed yet
	tips := strings.Split(testkit.Git(p.t, p.dir, "reflog", "--format=%T %H", base), "\n")
	tips = tips[:len(tips)-1] // the oldest is the test's own
	for _, tip := range tips {
		if tree, commit, _ := strings.Cut(tip, " "); !strings.Contains(string(noted), tree) {
			p.t.Errorf("%s was at %s, on which no check has passed", base, commit)
		}
	}
	return len(tips)
}

// landedCommits returns, by task, the commits of a base. It fails the test unless each but the first has one parent, and a task of its own.
func (p *project) landedCommits(base string) map[string]string {
	p.t.Helper()
	commits := map[string]string{}
	for line := range strings.Lines(testkit.Git(p.t, p.dir, "log", "--min-parents=1", "--format=%H %P %(trailers:key=Task,valueonly,separator=%x20)", base)) {
		switch fields := strings.Fields(line); {
		case len(fields) != 3:
			p.t.Errorf("a commit of %s should have one parent and one task: %s", base, line)
		case commits[fields[2]] != "":
			p.t.Errorf("%s has landed twice on %s", fields[2], base)
		default:
			commits[fields[2]] = fields[0]
		}
	}
	return commits
}

// batchUnderWay returns the first task of a batch of several that has a lease, or nil.
func (c *crashRig) batchUnderWay(db *sql.DB) *taskdb.Row {
	for _, doc := range c.column(db, `SELECT tasks.doc FROM leases JOIN tasks ON tasks.id = leases.task_id WHERE leases.doc LIKE '%"batch":[%'`) {
		var task taskdb.Row
		testkit.OK(c.t, json.Unmarshal([]byte(doc), &task))
		return &task
	}
	return nil
}

func (c *crashRig) awaitBatch() (first *taskdb.Row) {
	db := c.database()
	defer db.Close()
	c.pollClosely("a batch has begun", func() bool {
		first = c.batchUnderWay(db)
		return first != nil
	})
	return first
}

// awaitBatchChecks returns at a random moment soon after a batch has begun.
func (c *crashRig) awaitBatchChecks() {
	c.awaitBatch()
	c.awaitRandomMoment()
}

// awaitBatchLanding returns as soon as the base of a batch has moved.
func (c *crashRig) awaitBatchLanding() {
	first := c.awaitBatch()
	if first == nil {
		return
	}
	reflog := ".git/logs/refs/heads/" + first.Git.Base
	before := c.read(reflog)
	c.pollClosely("its base has moved", func() bool { return c.read(reflog) != before })
}

// pollClosely is testkit.Eventually for a condition that holds only briefly. It also returns once the test has failed.
func (c *crashRig) pollClosely(what string, holds func() bool) {
	for deadline := time.Now().Add(testkit.Timeout); !c.t.Failed() && !holds(); <-time.After(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Errorf("gave up waiting until %s", what)
		}
	}
}

// countKilledBatch looks at what a kill has left. It reads a copy of SQLite's files, so that the next daemon is the one to recover them.
func (c *crashRig) countKilledBatch() {
	dir, err := os.MkdirTemp(c.marks, "store")
	testkit.OK(c.t, err)
	defer os.RemoveAll(dir)
	for _, name := range []string{"state.db", "state.db-wal"} {
		testkit.Write(c.t, dir, name, c.read(".claude-flow/state/"+name))
	}
	db := c.openStore(dir)
	defer db.Close()
	switch first := c.batchUnderWay(db); {
	case first == nil:
	case c.landedCommits(first.Git.Base)[first.ID] == "":
		c.killedBatches.beforeMove++
	default:
		c.killedBatches.afterMove++
	}
}

// pauseFunction defines pause, for a shell. If $SIGNALS has a file of the name given, it renames that to paused, and waits until that is gone. Otherwise it fails.
const pauseFunction = `pause() { mv "$SIGNALS/$1" "$SIGNALS/paused" 2>/dev/null && while [ -e "$SIGNALS/paused" ]; do sleep 0.02; done; }; `

func TestABatchThatIsKilledLandsOnceAndOnlyChecked(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	testkit.OK(t, err)
	bin, signals := t.TempDir(), t.TempDir()
	p := newProject(t, "SIGNALS="+signals, "CLAUDE_FLOW_SANDBOX_WRITE="+signals, "PATH="+bin+":"+os.Getenv("PATH"))
	testkit.Commit(t, p.dir, "notes", "")
	testkit.Write(t, bin, "git", fmt.Sprintf(`#!/bin/sh
%s
case "$*" in
	*'UTF-8 commit-tree'*'Task: '*) pause commit ;; # only the queue names an encoding
	*'merge --quiet --ff-only'*) pause before && exit 1; %s "$@" || exit; pause after; exit 0 ;;
esac
exec %[2]s "$@"`, pauseFunction, git))
	resume := func() { testkit.OK(t, os.RemoveAll(filepath.Join(signals, "paused"))) }
	defer resume() // a daemon does not stop while its git moves a branch
	pauseAt := func(point string, cause func()) {
		file := testkit.Write(t, signals, point, "")
		cause()
		testkit.Eventually(t, "it has paused at "+point, func() bool { _, err := os.Stat(file); return err != nil })
	}
	start := func() { p.must(plainBinary, "start", "--port", "0", "--detach") }

	start()
	for _, point := range []string{"checks", "before", "after"} { // the last two are of the base's move
		check := fmt.Sprintf(`%s [ ! -e %s1 -o ! -e %[2]s2 ] || pause checks || true; %s "$SIGNALS/passed"`, pauseFunction, point, noteTree)
		create := func(n int) string {
			return p.create("Add a file", `,"command":%s,"merge":true,"verify":[%s]`, fmt.Sprint("touch ", point, n), check)
		}
		pauseAt("commit", func() { create(0) }) // which keeps the queue busy while the batch gathers
		batch := []string{create(1), create(2), create(3)}
		for _, id := range batch {
			testkit.Eventually(t, "it waits to land", func() bool { return strings.Contains(p.task(id).Text("waitingOn"), "in its turn") })
		}
		pauseAt("checks", resume)
		if point != "checks" {
			pauseAt(point, resume)
		}
		p.crash()
		resume()
		atCrash := p.landedCommits("main")
		testkit.Equal(t, slices.ContainsFunc(batch, func(id string) bool { return atCrash[id] != "" }), point == "after")

		start()
		for _, id := range batch {
			task := p.wait(id)
			testkit.Equal(t, task.Text("verified")+" "+task.Text("changes.landed.commit"), "true "+p.landedCommits("main")[id])
			testkit.Equal(t, task.Column("attempts", "outcome"), []string{"completed"})
			testkit.Has(t, p.must(plainBinary, "tasks", "logs", id), "checked in a batch of 3 tasks")
		}
	}
	testkit.Equal(t, len(p.landedCommits("main")), 12)
	testkit.Equal(t, p.checkTips("main", filepath.Join(signals, "passed")), 6)
	testkit.Equal(t, testkit.Git(t, p.dir, "status", "--short")+testkit.Git(t, p.dir, "branch"), "* main")
	testkit.NoCheckouts(t, p.checkouts())
}
