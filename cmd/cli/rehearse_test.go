package cli

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

// rehearsable returns a repository with some files committed, and a section orchestrator in its settings.
func rehearsable(t *testing.T, orchestrator string, files ...string) project.Project {
	t.Helper()
	testkit.NeedLinux(t)
	root := t.TempDir()
	testkit.Commit(t, root, append([]string{project.SettingsFile, `{"mcp": {"port": 0}, "orchestrator": ` + orchestrator + `}`}, files...)...)
	p, err := (&app{dir: root}).project(t.Context())
	testkit.OK(t, err)
	return p
}

// doctorVerify returns the rehearsal's findings, a line for each, and checks that it has left nothing.
func doctorVerify(t *testing.T, p project.Project, status int) string {
	t.Helper()
	before := testkit.Git(t, p.Root, "for-each-ref") + testkit.Git(t, p.Root, "status", "--porcelain", "--ignored")
	r := runCLI(t, "doctor", "--verify", "--json", "--dir", p.Root)
	if r.status != status {
		t.Fatalf("the status is %d, not %d: %s%s", r.status, status, r.stdout, r.stderr)
	}
	testkit.Equal(t, testkit.Git(t, p.Root, "for-each-ref")+testkit.Git(t, p.Root, "status", "--porcelain", "--ignored"), before)
	testkit.NoCheckouts(t, p.Checkouts())
	testkit.NoCheckouts(t, p.Outside("rehearsal"))
	var found []stepFinding
	testkit.OK(t, json.Unmarshal([]byte(r.stdout), &found))
	var lines []string
	for _, f := range found {
		if len(lines) > 0 || f.Check == "checkout" {
			lines = append(lines, strings.Join([]string{f.Status, f.Check, f.Message, f.Remedy, f.Output}, " | "))
		}
	}
	return strings.Join(lines, "\n")
}

func TestARehearsalRunsTheSetUpAndTheChecksOnTheBase(t *testing.T) {
	p := rehearsable(t, `{"worktreeSetup": ["cp a b"], "verify": ["grep committed b", "touch made && test -n \"$CLAUDE_FLOW_PORT\""]}`, "a", "committed")
	testkit.Write(t, p.Root, "a", "edited")
	got := doctorVerify(t, p, 0)
	testkit.Has(t, got, "ok | checkout | a checkout of main took", "ok | set-up | `cp a b` took", "ok | check | `grep committed b` took", "ok | check | `touch made")
	testkit.Lacks(t, got, "warning")
}

func TestARehearsalTriesThePreCommitHook(t *testing.T) {
	p := rehearsable(t, `{"verify": ["true"]}`)
	testkit.OK(t, os.Chmod(testkit.Write(t, p.Root, ".git/hooks/pre-commit", "no-such-linter"), 0o755))
	testkit.Has(t, doctorVerify(t, p, 0), "warning | check | the pre-commit hook has not judged", "no-such-linter", "ok | check | `true`")
}

func TestARehearsalSaysWhatWouldGoWrong(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes nine checkouts")
	}
	outside := testkit.Write(t, t.TempDir(), "outside", "")
	t.Setenv("DEPLOY_TOKEN", "hunter2-hunter2")
	for orchestrator, want := range map[string][]string{
		`{"worktreeSetup": ["echo no luck; (exit 3); true"], "verify": ["true"]}`: {"failed | set-up", "ended with status 3", "correct orchestrator.worktreeSetup", "no luck"},
		`{"verify": ["false", "true"]}`:                                           {"failed | check | `false` ended with status 1", "mend it on main", "If it needs your .env", "ok | check | `true`"},
		`{"verify": ["no-such-tool --all"]}`:                                      {"there is no program no-such-tool on PATH"},
		`{"verify": ["jest"]}`:                                                    {"installs the project's dependencies"},
		`{"verify": ["true", "echo > ` + outside + `"]}`:                          {"refused " + outside, "sandbox.write"},
		`{"verify": ["cat \"$PWD/config/local.json\""]}`:                          {`add ` + "`" + `cp -R "$CLAUDE_FLOW_ROOT/config/local.json" config` + "`"},
		`{"verify": [". ./.env"]}`:                                                {"only your own folder has .env"},
		`{"verify": [": ${DEPLOY_TOKEN:?}"]}`:                                     {"do not get DEPLOY_TOKEN", "orchestrator.passEnv"},
		`{"verify": ["sleep 600"], "taskTimeout": 900}`:                           {"failed | time", `"900s"`},

		`{"worktreeSetup": ["cp \"$CLAUDE_FLOW_ROOT/.env\" ."], "verify": ["cat .env; false"]}`: {"API_KEY=***"},
	} {
		p := rehearsable(t, orchestrator, "config/README", "")
		for name, content := range map[string]string{".env": "API_KEY=hunter3-hunter3", "config/local.json": "", "node_modules/.bin/jest": ""} {
			testkit.Write(t, p.Root, name, content)
		}
		got := doctorVerify(t, p, 1)
		testkit.Has(t, got, want...)
		testkit.Lacks(t, got, "hunter")
	}
}

func TestARehearsalPassesOnTheCheckoutsNotes(t *testing.T) {
	p := rehearsable(t, `{"verify": ["echo Ran 0 tests"]}`, ".gitmodules", "[submodule \"lib\"]\n\tpath = lib\n\turl = "+filepath.Join(t.TempDir(), "gone")+"\n")
	testkit.Git(t, p.Root, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",lib")
	testkit.Git(t, p.Root, "commit", "-qm", "Add a submodule")
	testkit.Has(t, doctorVerify(t, p, 0), "warning | checkout | ", "lib", "seems to run no tests")
}

func TestARehearsalNeedsTrustAndACommit(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "ran")
	p := rehearsable(t, `{"verify": ["touch `+marker+`"]}, "sandbox": {"mode": "off"}`)
	testkit.Git(t, p.Root, "remote", "add", "origin", t.TempDir())
	testkit.Has(t, doctorVerify(t, p, 1), "nothing was rehearsed", "claude-flow trust")
	_, err := os.Stat(marker)
	testkit.Equal(t, os.IsNotExist(err), true)

	r := runCLI(t, "doctor", "--verify", "--dir", t.TempDir())
	testkit.Has(t, r.stdout, "git has no commit")
	testkit.Equal(t, r.status, 1)
}

func TestAnInterruptedRehearsalLeavesNothing(t *testing.T) {
	signals := t.TempDir()
	p := rehearsable(t, string(testkit.JSON(`{"verify": [%s]}, "sandbox": {"write": [%s]}`, "cd "+signals+"\n"+testkit.HardToKill, signals)))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	a, ended := &app{dir: p.Root, json: true}, make(chan error)
	go func() {
		_, err := a.rehearse(ctx, p)
		ended <- err
	}()
	pids := testkit.AwaitPids(t, signals)

	swept, err := proc.Sweep(p.WorkDir()) // as a daemon does when it starts
	testkit.OK(t, err)
	testkit.Equal(t, swept, 0)
	_, err = (&app{dir: p.Root, json: true}).runRehearsal(t.Context(), p)
	testkit.Fails(t, err, "another rehearsal")

	interrupt()
	testkit.Equal(t, <-ended, errInterrupted)
	testkit.AllGone(t, pids)
	testkit.NoCheckouts(t, p.Checkouts())
	testkit.NoCheckouts(t, p.Outside("rehearsal"))
}

func TestARehearsalRemovesWhatAKilledOneLeft(t *testing.T) {
	p := rehearsable(t, `{"verify": ["true"]}`)
	testkit.Write(t, p.Outside("rehearsal"), "task_KILLED/output.json", "")
	testkit.Write(t, p.Checkouts(), "task_KILLED/file", "")
	doctorVerify(t, p, 0)
}

func TestACheckThatRunsNoTestsIsToldFromOneThatRunsSome(t *testing.T) {
	for output, none := range map[string]bool{
		"?   \tx/a\t[no test files]\nok  \tx/b\t0.1s [no tests to run]\n": true,
		"?   \tx/a\t[no test files]\nok  \tx/b\t(cached)\n":               false,
		"running 0 tests\ntest result: ok. 0 passed; 0 failed":            true,
		"test result: ok. 10 passed\nrunning 0 tests\n":                   false,
		"\x1b[34mℹ tests 0\x1b[39m\n":                                     true,
		"# tests 0\n# tests 2\n":                                          false,
		"  10 passing (3ms)":                                              false,
		"":                                                                false,
	} {
		testkit.Equal(t, ranNoTests(attempt.Step{Output: output}), none)
	}
}

func TestSlowChecksLeaveAnAgentLittleTime(t *testing.T) {
	d := diagnosis{settings: config.Default(), Rehearsal: &attempt.Rehearsal{
		SetUp: &attempt.Step{Took: 10 * time.Minute}, Checks: []attempt.Step{{Command: "make", Took: 25 * time.Minute}},
	}}
	found := d.findings()
	testkit.Equal(t, found[2].Seconds, 1500)
	testkit.Equal(t, found[3].finding, finding{"time", "warning", "all this took 35m0s of an attempt's 1h0m0s, which leaves an agent little time", "raise orchestrator.taskTimeout"})
}
