package e2e_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// Each folder in testdata/releases is a project that a release left when it was killed. scripts/release-fixture makes one, and says what it holds.
// If this test fails, users would lose something in an upgrade: change the product, never the fixture.
func TestAReleasedProjectOpensAndGoesOn(t *testing.T) {
	t.Parallel()
	releases := filepath.Join(testkit.Root(), "e2e/testdata/releases")
	folders, err := os.ReadDir(releases)
	testkit.OK(t, err)
	for _, release := range folders {
		for _, store := range []string{"sqlite", "postgres"} {
			t.Run(release.Name()+"/"+store, func(t *testing.T) {
				t.Parallel()
				u := openRelease(t, filepath.Join(releases, release.Name(), store))
				u.checkSavedAnswers()
				u.finishTasks()
				u.finishRun()
				u.mergeBranches()
				u.checkSchedule()
				u.searchMemory()
				u.updateMemory()
				u.deleteFromMemory()
			})
		}
	}
}

// upgrade is a release's project, opened by this build.
type upgrade struct {
	*project
	answers []savedAnswer
	// ids has the id of each task, by its name.
	ids map[string]string
	// gate is the file that the interrupted task waits for. Until it exists, that task holds the only place and no other can start.
	gate string
}

// savedAnswer is a call, and what the release answered.
type savedAnswer struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
}

// openRelease unpacks a fixture into a new project, and returns once the interrupted task is in its second attempt.
//
// The daemon signals no process but its own: a lease stores no pid, and the mark that a daemon looks for
// on leftover processes comes from the path of the state folder, which is new here.
func openRelease(t *testing.T, fixture string) *upgrade {
	t.Helper()
	u := &upgrade{ids: map[string]string{}, gate: filepath.Join(t.TempDir(), "gate")}
	stateHome := t.TempDir()
	env := []string{"XDG_STATE_HOME=" + stateHome, "GATE=" + u.gate, "BUILD=current", "CLAUDE_FLOW_SANDBOX_WRITE=" + filepath.Dir(u.gate),
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com"}
	if filepath.Base(fixture) == "postgres" {
		url := storetest.PostgresURL(t)
		dump, err := os.ReadFile(filepath.Join(fixture, "store.sql"))
		testkit.OK(t, err)
		storetest.Exec(t, url, string(dump))
		env = postgresEnv(url, env...)
	}
	u.project = newProject(t, env...)

	answers, err := os.ReadFile(filepath.Join(fixture, "answers.json"))
	testkit.OK(t, err)
	testkit.OK(t, json.Unmarshal(answers, &u.answers))
	for _, answer := range u.answers {
		if task := testkit.Parse(answer.Result).At("task"); answer.Method == "tasks/status" {
			u.ids[task.Text("name")] = task.Text("id")
		}
	}

	u.must("tar", "-xzof", filepath.Join(fixture, "files.tar.gz"), "-C", filepath.Dir(u.dir))
	u.placeWorktree(stateHome)
	testkit.Has(t, u.must(plainBinary, "report", "--since", "2020-01-01"), "Needs you", "interrupted") // before any migration
	u.must(binary, "tasks", "list")                                                                    // which starts the daemon
	testkit.Eventually(t, "the interrupted task runs again", func() bool {
		_, err := os.Stat(u.gate + ".waiting")
		if task := u.task(u.ids["interrupted"]); task.Text("completedAt") != "" {
			t.Fatalf("the interrupted task has ended: %s", task)
		}
		return err == nil
	})
	return u
}

// placeWorktree puts the interrupted task's worktree where the release would have left it for a project at this path.
// The rule is spelled out here so that a build which looks for it elsewhere fails.
func (u *upgrade) placeWorktree(stateHome string) {
	state, err := filepath.EvalSymlinks(filepath.Join(u.dir, ".claude-flow/state"))
	testkit.OK(u.t, err)
	trees := filepath.Join(stateHome, "claude-flow", fmt.Sprintf("shop-%.4x", sha256.Sum256([]byte(state))))
	testkit.OK(u.t, os.MkdirAll(filepath.Dir(trees), 0o700))
	testkit.OK(u.t, os.Rename(filepath.Join(filepath.Dir(u.dir), "worktrees"), trees))

	// The worktree and the repository each name the other by its absolute path.
	id := u.ids["interrupted"]
	tree, gitDir := filepath.Join(trees, id), filepath.Join(u.dir, ".git/worktrees", id)
	testkit.Write(u.t, tree, ".git", "gitdir: "+gitDir+"\n")
	testkit.Write(u.t, gitDir, "gitdir", filepath.Join(tree, ".git")+"\n")
	testkit.Equal(u.t, testkit.Git(u.t, tree, "status", "--porcelain"), " M tracked.txt\n?? untracked.txt")
}

// checkSavedAnswers repeats each of the release's calls.
func (u *upgrade) checkSavedAnswers() {
	for _, answer := range u.answers {
		var saved, got map[string]any // compared field by field, whatever fields the release had
		testkit.OK(u.t, json.Unmarshal(answer.Result, &saved))
		testkit.OK(u.t, json.Unmarshal([]byte(u.must(binary, "mcp-call", answer.Method, string(answer.Params))), &got))
		delete(saved, "timestamp") // of the answer itself
		switch {
		case answer.Method == "events/list", answer.Method == "audit/list":
			saved = map[string]any{"events": saved["events"], "records": saved["records"]} // the counts have grown
		case testkit.Parse(answer.Params).Text("taskId") == u.ids["interrupted"]:
			delete(saved, "diff") // the first attempt's work has been committed since
		}
		for _, difference := range jsonDifferences("", saved, got) {
			u.t.Errorf("%s %s: %s", answer.Method, strings.Join(strings.Fields(string(answer.Params)), ""), difference)
		}
	}
}

// derivedFields are worked out for each answer, so they may change with the date or with the build's wording and ranking.
var derivedFields = []string{"next", "waitingOn", "score"}

// jsonDifferences says where got lacks or has changed something that is in saved. It allows new fields,
// and what a start adds: events, audit records, and another attempt at the task that was running.
func jsonDifferences(path string, saved, got any) (differences []string) {
	switch saved := saved.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for name, value := range saved {
			now := got[name]
			list, _ := now.([]any)
			savedList, _ := value.([]any)
			added := max(len(list)-len(savedList), 0)
			switch running := saved["status"] == "running"; {
			case slices.Contains(derivedFields, name), running && name == "duration":
				continue
			case running && name == "attempts" && strings.HasPrefix(path, ".tasks."):
				continue // a list of tasks shows only the latest, which is new
			case added > 0 && (name == "events" || running && name == "attempts"): // the oldest first
				now = list[:len(savedList)]
			case added > 0 && name == "records": // the newest first
				now = list[added:]
			}
			differences = append(differences, jsonDifferences(path+"."+name, value, now)...)
		}
	case []any:
		list, isList := got.([]any)
		if !isList || len(list) != len(saved) {
			return []string{fmt.Sprintf("%s is %v, and was %v", path, got, saved)}
		}
		for i := range saved {
			differences = append(differences, jsonDifferences(fmt.Sprintf("%s.%d", path, i), saved[i], list[i])...)
		}
	default:
		if got != saved {
			return []string{fmt.Sprintf("%s is %v, and was %v", path, got, saved)}
		}
	}
	return differences
}

// completes waits for a task by its name, and checks that it completed with an output.
func (u *upgrade) completes(name, output string) testkit.Value {
	u.t.Helper()
	task := u.wait(u.ids[name])
	if task.Text("status") != "completed" || task.Text("output.text") != output {
		u.t.Fatalf("want %s completed with the output %q, got %s", name, output, task)
	}
	return task
}

func (u *upgrade) finishTasks() {
	testkit.Write(u.t, filepath.Dir(u.gate), filepath.Base(u.gate), "")
	testkit.Equal(u.t, u.completes("interrupted", "Working as current\n").Column("attempts", "outcome"), []string{"interrupted", "completed"})
	u.completes("pending", "released\ncurrent\n") // it prints a file that the release had not committed
	u.completes("queued", "hello\n")

	testkit.Equal(u.t, u.task(u.ids["approval"]).Text("status"), "pending")
	u.must(binary, "approvals", "allow", u.awaitApproval().Text("id"))
	u.completes("approval", "approved\n")

	testkit.Equal(u.t, u.create("again", `,"command":"true","idempotencyKey":"once"`), u.ids["completed"])
}

// finishRun checks that the run goes on with the approval, the parameter and the step's result that the release stored.
func (u *upgrade) finishRun() {
	u.completes("sign", "signed\n")
	runID := u.completes("publish", "7 to stable\n").Text("runId")
	run := u.call("workflow/status", `{"runId":%s,"wait":"45s"}`, runID).At("run")
	testkit.Equal(u.t, run.Text("status"), "completed")
	testkit.Equal(u.t, run.Column("tasks", "status"), []string{"completed", "skipped", "completed", "completed"})
}

func (u *upgrade) mergeBranches() {
	for _, name := range []string{"unmerged", "interrupted"} {
		u.call("tasks/merge", `{"taskId":%s}`, u.ids[name])
		testkit.Equal(u.t, u.wait(u.ids[name]).Text("changes.merged"), "true")
	}
	for file, want := range map[string]string{
		"feature.txt":   "released",
		"committed.txt": "released\ncurrent",
		"tracked.txt":   "base\nreleased\ncurrent",
		"untracked.txt": "released\ncurrent",
	} {
		testkit.Equal(u.t, testkit.Git(u.t, u.dir, "show", "main:"+file), want)
	}
	testkit.NoCheckouts(u.t, u.checkouts())
	testkit.Lacks(u.t, testkit.Git(u.t, u.dir, "worktree", "list"), "\n")
}

// checkSchedule checks that the schedule has moved on to a time to come. Its options are among the saved answers.
func (u *upgrade) checkSchedule() {
	testkit.Eventually(u.t, "the schedule's next time is in the future", func() bool {
		list := u.call("workflow/list", `{}`)
		return list.Time(u.t, "workflows.0.schedule.next.0").After(list.Time(u.t, "timestamp"))
	})
}

// searchMemory searches the index that the release wrote, and then a block that both builds have written to.
func (u *upgrade) searchMemory() {
	const parser, prices, login = "The parser accepts tabs", "Prices are in €, and the café's sign says 東京", "Log in by OAuth2"
	check := func(cases map[string][]string) {
		for params, want := range cases {
			found := u.call("memory/query", "%s", testkit.JSON(params))
			testkit.Equal(u.t, append(found.Column("entries", "content"), params, found.Text("total")), append(want, params, fmt.Sprint(len(want))))
		}
	}
	check(map[string][]string{
		`{"search":"pars"}`: nil, `{"search":"pars","prefix":true}`: {parser}, `{"search":"accepti","prefix":true}`: {parser}, `{"search":"CAF","prefix":true}`: {prices},
		`{"search":"rejec","prefix":true}`: nil, `{"search":"rejec","prefix":true,"history":true}`: {"The parser rejects tabs"},
		`{"search":"parser2"}`: {parser}, `{"search":"\"parser accepts\""}`: {parser}, `{"search":"\"accepts parser\""}`: nil, `{"search":"\"says 東京\""}`: {prices},
	})
	u.call("memory/store", `{"content":%s}`, login)
	u.call("memory/store", `{"content":"Parser2 is next"}`)
	check(map[string][]string{
		`{"search":"oauth"}`: {login}, `{"search":"parser"}`: {parser, "Parser2 is next"}, `{"search":"parser2"}`: {"Parser2 is next", parser},
	})
}

// deleteFromMemory deletes an entry that the release indexed, and one that is too long to leave the index at once.
func (u *upgrade) deleteFromMemory() {
	u.call("memory/store", `{"content":%s}`, strings.Repeat("prices ", 2000))
	for _, id := range u.call("memory/query", `{"search":"prices"}`).Column("entries", "id") {
		u.call("memory/delete", `{"entryId":%s}`, id)
	}
	testkit.Equal(u.t, u.call("memory/query", `{"search":"prices 東京","history":true}`).Text("total"), "0")
}

func (u *upgrade) updateMemory() {
	id := u.call("memory/query", `{"search":"accepting tab"}`).Text("entries.0.id")
	u.call("memory/update", `{"entryId":%s,"expectedVersion":3,"content":"The parser expands tabs"}`, id)
	history := u.call("memory/query", `{"entryId":%s,"history":true}`, id)
	testkit.Equal(u.t, history.Column("entries", "version"), []string{"4", "3", "2", "1"})
	testkit.Equal(u.t, history.Column("entries", "content"),
		[]string{"The parser expands tabs", "The parser accepts tabs", "The parser warns about tabs", "The parser rejects tabs"})
	testkit.Equal(u.t, u.call("memory/query", `{"search":"tabs"}`).Column("entries", "version"), []string{"4"})
	testkit.Equal(u.t, u.call("memory/query", `{"search":"rejects","history":true}`).Column("entries", "version"), []string{"1"})
}
