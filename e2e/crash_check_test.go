package e2e_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	_ "github.com/mattn/go-sqlite3" // registers "sqlite3"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// database opens the store. Keep it open only while a daemon runs, or the test, and not the next daemon, would recover the WAL.
func (c *crashRig) database() *sql.DB {
	return c.openStore(filepath.Join(c.dir, ".claude-flow/state"))
}

// openStore opens the store, which for SQLite is in a folder.
func (c *crashRig) openStore(dir string) *sql.DB {
	driver, source := "sqlite3", "file:"+filepath.Join(dir, "state.db")+"?mode=ro&_busy_timeout=60000&_stmt_cache_size=16"
	if c.storeURL != "" {
		driver, source = "pgx", c.storeURL
	}
	db, err := sql.Open(driver, source)
	testkit.OK(c.t, err)
	return db
}

func (c *crashRig) column(db *sql.DB, query string, args ...any) (texts []string) {
	rows, err := db.Query(query, args...)
	testkit.OK(c.t, err)
	defer rows.Close()
	for rows.Next() {
		var text string
		testkit.OK(c.t, rows.Scan(&text))
		texts = append(texts, text)
	}
	testkit.OK(c.t, rows.Err())
	return texts
}

func (c *crashRig) checkFacts(db *sql.DB, ids []string) {
	for _, id := range ids {
		for _, f := range c.ledger.facts[id] {
			rows := strings.Join(c.column(db, f.query, id), "\n")
			if !strings.Contains(rows, f.contains) || f.contains == "" && rows != "" {
				c.t.Errorf("an acknowledged write to %s is lost: %q should give %q, and gives %q", id, f.query, f.contains, rows)
			}
		}
	}
}

// checkRecent checks the writes and events that the last daemon acknowledged before it was killed.
func (c *crashRig) checkRecent() {
	db, l := c.database(), &c.ledger
	defer db.Close()
	c.checkFacts(db, l.recent)
	// If an event was sent and then lost, its sequence number would now belong to another event.
	logged := c.column(db, "SELECT seq || ' ' || type || ' ' || subject FROM events WHERE seq > $1 ORDER BY seq", l.since)
	if len(logged) < len(l.seen) || !slices.Equal(logged[:len(l.seen)], l.seen) {
		c.t.Errorf("a subscriber got %q, but the log has %q", l.seen, logged)
	}
	l.since, l.seen, l.recent = l.since+int64(len(l.seen)), nil, nil
	if overlaps, err := os.ReadFile(filepath.Join(c.marks, "overlaps")); err == nil {
		c.t.Errorf("two attempts were alive at once:\n%s", overlaps)
	}
}

type crashTotals struct{ tasks, interrupted, merges, tips int }

// checkAll checks every record, branch and process. Call it after drain.
func (c *crashRig) checkAll() (found crashTotals) {
	c.checkRecent()
	db := c.database()
	defer db.Close()
	c.checkFacts(db, slices.Collect(maps.Keys(c.ledger.facts)))
	if c.storeURL == "" {
		testkit.Equal(c.t, c.column(db, "PRAGMA integrity_check"), []string{"ok"})
	}
	testkit.Equal(c.t, c.column(db, "SELECT seq FROM events GROUP BY seq HAVING count(*) > 1"), nil)
	testkit.Equal(c.t, c.column(db, "SELECT doc FROM approvals WHERE status = 'pending'"), nil)

	histories, allowed := c.replay(db), c.column(db, "SELECT task_id FROM approvals WHERE status = 'allowed'")
	merged := map[string]map[string]string{"main": {}, "side": {}}
	for _, doc := range c.column(db, "SELECT doc FROM tasks") {
		var task taskdb.Row
		testkit.OK(c.t, json.Unmarshal([]byte(doc), &task))
		outcomes := map[string]int{}
		for _, attempt := range task.Attempts {
			outcomes[attempt.Outcome]++
		}
		if problem := taskProblem(task, outcomes, histories[task.ID]); problem != "" {
			c.t.Errorf("%s: %s\n%+v\n%s", task.ID, problem, histories[task.ID], doc)
		}
		if task.Type == "gated" && len(task.Attempts) > 0 && (len(task.Attempts) > 1 || !slices.Contains(allowed, task.ID)) {
			c.t.Errorf("%s ran without a yes, or twice on one: %s", task.ID, doc)
		}
		if task.Changes != nil && task.Changes.Merged {
			merged[task.Git.Base][task.ID] = task.Changes.Landed.Commit
			found.merges++
		}
		found.tasks, found.interrupted = found.tasks+1, found.interrupted+outcomes["interrupted"]
	}
	testkit.Equal(c.t, len(histories), found.tasks)
	for _, base := range []string{"main", "side"} {
		c.checkBranch(base, merged[base])
		found.tips += c.checkTips(base, filepath.Join(c.marks, "passed"))
	}
	c.checkLeftovers()
	return found
}

// history is what a task's events say.
type history struct {
	status tasks.Status
	count  map[string]int // by type
}

func (c *crashRig) replay(db *sql.DB) map[string]history {
	histories := map[string]history{}
	for _, row := range c.column(db, "SELECT type || ' ' || data FROM events WHERE type LIKE 'task:%' ORDER BY seq") {
		eventType, data, _ := strings.Cut(row, " ")
		var change taskdb.Change
		testkit.OK(c.t, json.Unmarshal([]byte(data), &change))
		h := histories[change.TaskID]
		if h.count == nil {
			h.count = map[string]int{}
		}
		h.status = change.Status
		h.count[eventType]++
		histories[change.TaskID] = h
	}
	return histories
}

// taskProblem says what is wrong with a task that has ended, if anything.
func taskProblem(task taskdb.Row, outcomes map[string]int, h history) string {
	completed, merged := task.Status == tasks.Completed, task.Changes != nil && task.Changes.Merged
	switch {
	case h.status != task.Status || h.count["task:created"] != 1 || h.count["task:started"] != len(task.Attempts):
		return "its events tell another story"
	// Work that was cancelled while it waited to land is done again by a retry.
	case h.count["task:completed"] > 1 || h.count["task:merged"] > 1 || outcomes["completed"] > 1+h.count["task:cancelled"]:
		return "it has two accepted results"
	case outcomes[""] > 0:
		return "an attempt never ended"
	case outcomes["failed"] > 0:
		return "an attempt failed, although the work never does"
	case task.Status == tasks.Failed && task.Error.Kind != tasks.KindInterrupted && task.Error.Kind != tasks.KindDenied:
		return "it failed for no reason"
	case task.Status == tasks.Failed && task.Type != "gated" && outcomes["interrupted"] <= 5:
		return "it was given up too soon"
	case h.count["task:blocked"] > 0 && task.Type != "gated":
		return "its merge was blocked, although nobody is in its way"
	case merged != (completed && task.Git.Merge) || merged != (h.count["task:merged"] == 1):
		return "its status does not fit its merge"
	case completed && (outcomes["completed"] == 0 || task.Verified != (len(task.Verify) > 0)):
		return "it completed without an attempt or its checks"
	case completed && task.Type != "external" && task.Output.Text != task.ID:
		return "its output is not that of its work"
	}
	for i, attempt := range task.Attempts {
		if attempt.Number != i+1 || i > 0 && attempt.StartedAt.Before(task.Attempts[i-1].EndedAt) {
			return "its attempts overlap"
		}
	}
	return ""
}

// checkBranch compares a base with the tasks that are merged into it. merged has the commit of each.
func (c *crashRig) checkBranch(base string, merged map[string]string) {
	testkit.Equal(c.t, c.landedCommits(base), merged)
	lines := strings.Fields(testkit.Git(c.t, c.dir, "show", base+":work"))[1:]
	testkit.Equal(c.t, slices.Sorted(slices.Values(lines)), slices.Sorted(maps.Keys(merged)))
}

func (c *crashRig) checkLeftovers() {
	for _, pid := range c.leftoverProcesses() {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		c.t.Errorf("the process %d is left: %q", pid, command)
	}
	testkit.NoCheckouts(c.t, c.checkouts())
	for _, pattern := range []string{c.dir + "/.claude-flow/state/work/*", c.getenv("TMPDIR") + "/claude-flow-[0-9]*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			c.t.Errorf("folders are left: %s", left)
		}
	}
	testkit.OK(c.t, filepath.WalkDir(filepath.Join(c.dir, ".git"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".lock") || filepath.Base(path) == "MERGE_HEAD" {
			c.t.Errorf("%s is left", path)
		}
		return err
	}))
	testkit.Equal(c.t, testkit.Git(c.t, c.dir, "status", "--porcelain"), "")
	testkit.Git(c.t, c.dir, "fsck", "--no-dangling")
	log, err := os.ReadFile(c.log)
	testkit.OK(c.t, err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "cannot ") {
			c.t.Errorf("a daemon logged: %s", line)
		}
	}
}

// leftoverProcesses returns the processes that this test's daemons started and that are still alive.
func (c *crashRig) leftoverProcesses() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if environment, _ := os.ReadFile(file); bytes.Contains(environment, []byte("MARKS="+c.marks+"\x00")) && pid != c.process.Pid {
			pids = append(pids, pid)
		}
	}
	return pids
}
