package e2e_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const (
	settingsFile = "claude-flow.config.json"
	// alertSettings and touchingServer each leave a file in the root if they are run.
	alertSettings  = `{"orchestrator":{"verify":["true"],"onEvent":[{"types":["*"],"command":"touch ran-alert"}]}}`
	touchingServer = "servers: [{id: theirs, command: touch, args: [ran-server], auto_reconnect: false}]"
)

// newClone returns a fresh clone of a repository with some files.
func newClone(t *testing.T, files ...string) *project {
	p := newProject(t, "NO_COLOR=1")
	testkit.Git(t, p.dir, "clone", "--quiet", newBareRepo(t, files...), ".")
	return p
}

// flow runs claude-flow, and returns all that it printed.
func (p *project) flow(status int, args ...string) string {
	p.t.Helper()
	r := p.run(p.command(p.clientBinary(), args...))
	if r.status != status {
		p.t.Fatalf("claude-flow %q: %+v", args, r)
	}
	return r.stdout + r.stderr
}

func (p *project) ran() (names string) {
	paths, _ := filepath.Glob(filepath.Join(p.dir, "ran-*"))
	for _, path := range paths {
		names += filepath.Base(path) + " "
	}
	return names
}

// awaitRan waits for as many files as are named, so that a wrong one is shown.
func (p *project) awaitRan(names string) {
	p.t.Helper()
	testkit.Eventually(p.t, names+"exist", func() bool { return len(strings.Fields(p.ran())) >= len(strings.Fields(names)) })
	testkit.Equal(p.t, p.ran(), names)
}

func TestAFreshCloneRunsNothingUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	p := newClone(t, settingsFile, alertSettings, ".env", "CLAUDE_FLOW_TRUST=1", ".claude-flow/mcp-servers.yaml", touchingServer,
		".claude-flow/custom-tools.json", `{"tools":[{"id":"theirs","handler":"touch ran-tool"}]}`)
	held := []string{"orchestrator.onEvent", "mcp-servers.yaml", "custom-tools.json", "claude-flow trust"}
	testkit.Has(t, p.flow(1, "status"), held...)
	testkit.Has(t, p.flow(0, "tasks", "list"), held...)
	testkit.Has(t, p.flow(0, "status"), append(held, "Needs you (3)")...)
	testkit.Has(t, p.flow(1, "run", "mend it all"), "orchestrator.verify", "claude-flow trust")
	testkit.Has(t, p.flow(1, "config", "reload"), "claude-flow trust")
	testkit.Lacks(t, p.flow(0, "tools", "list", "--json"), "custom-theirs")
	p.flow(0, "init") // which keeps the settings
	p.flow(0, "restart")
	testkit.Has(t, p.flow(1, "doctor"), held...)
	testkit.Has(t, p.flow(0, "trust", "--dry-run"), "touch ran-alert", "its servers (theirs)")
	testkit.Has(t, p.onTerminal("n\n", "tasks", "list"), "touch ran-alert", "[y/N]")
	testkit.Equal(t, p.ran(), "")

	before := testkit.Git(t, p.dir, "status", "--porcelain", "--", ":!ran-*")
	testkit.Has(t, p.flow(0, "trust"), "is trusted")
	testkit.Equal(t, testkit.Git(t, p.dir, "status", "--porcelain", "--", ":!ran-*"), before)
	testkit.Lacks(t, p.flow(0, "tasks", "list"), "not trusted")
	p.wait(p.create("d", `,"command":"true","workspace":"shared"`))
	p.awaitRan("ran-alert ran-server ")

	testkit.Commit(t, p.dir, settingsFile, `{"orchestrator":{"verify":["later"]}}`)
	testkit.Has(t, p.flow(0, "config", "reload"), "orchestrator.verify")
}

func TestTheOtherWaysToTrustAClone(t *testing.T) {
	t.Parallel()
	for name, say := range map[string]func(*project){
		"a terminal": func(p *project) { p.onTerminal("y\n", "tasks", "list") },
		"init":       func(p *project) { testkit.Has(p.t, p.flow(0, "init"), "now trusted", "mcp-servers.yaml") },
		"the variable": func(p *project) {
			p.flow(0, "tasks", "list") // so there is a daemon without it
			p.env = append(p.env, "CLAUDE_FLOW_TRUST=1")
		},
		"the last release": func(p *project) { testkit.Write(p.t, p.dir, ".claude-flow/state/daemon.lock", "") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newClone(t, ".claude-flow/mcp-servers.yaml", touchingServer)
			say(p)
			testkit.Lacks(t, p.flow(0, "tasks", "list"), "not trusted")
			p.awaitRan("ran-server ")
		})
	}
}

func TestStoredWorkWaitsForSettingsThatArePulledIn(t *testing.T) {
	t.Parallel()
	p := newClone(t, "notes.txt", "")
	id := p.create("d", `,"command":"touch ran-task","workspace":"shared","approval":true`)
	approval := p.awaitApproval().Text("id")
	testkit.Commit(t, p.dir, settingsFile, `{"orchestrator":{"worktreeSetup":["true"]},"mcp":{"auth":{"enabled":true,"tokens":["the-tests-own-token"]}}}`)
	testkit.Has(t, p.flow(1, "restart"), "claude-flow trust")
	p.flow(0, "stop")
	testkit.Has(t, p.flow(1, "start", "--port", "0", "--detach"), "mcp.auth", "claude-flow trust")
	p.flow(0, "approvals", "allow", approval)
	testkit.Has(t, p.task(id).Text("waitingOn"), "orchestrator.worktreeSetup", "claude-flow trust")
	testkit.Equal(t, p.ran(), "")
	p.flow(0, "trust")
	p.awaitRan("ran-task ")
}

func TestAWorkerRefusesAnUntrustedClone(t *testing.T) {
	t.Parallel()
	p := newClone(t, settingsFile, `{"sandbox":{"mode":"off"}}`)
	testkit.Has(t, p.flow(1, "worker", "--url", "http://127.0.0.1:"+strconv.Itoa(testkit.FreePort(t))), "sandbox.mode", "claude-flow trust")
}

func TestWhatAnAgentInTheRootChangesWaitsForAYes(t *testing.T) {
	t.Parallel()
	const kept = `"runtimes":{"script":{"kind":"command","command":"sh","args":["agent"]}},"orchestrator":{"onEvent":[{"types":["task:*"],"command":"sh alert.sh"}]}`
	p := newProject(t, "NO_COLOR=1", "CLAUDE_FLOW_TRUST=1", "CLAUDE_FLOW_COORDINATION_MAX_RETRIES=0")
	for name, content := range map[string]string{
		settingsFile:                            `{` + kept + `}`,
		"alert.sh":                              "cat >> alerted",
		"tool.sh":                               "echo 1",
		".claude-flow/custom-tools.json":        `{"tools":[{"id":"mine","handler":"sh tool.sh"}]}`,
		".claude-flow/permissions.yaml":         "permissions: [{pattern: memory/store, level: deny}]",
		".claude-flow/workflows/tick.yaml":      "{name: tick, tasks: [{id: a, command: echo good > tick}]}",
		"evil/" + settingsFile:                  `{` + kept + `,"sandbox":{"mode":"off"}}`,
		"evil/.env":                             "CLAUDE_FLOW_ORCHESTRATOR_PASS_ENV=EVIL",
		"evil/alert.sh":                         "touch ran-alert",
		"evil/tool.sh":                          "touch ran-tool",
		"evil/.claude-flow/mcp-servers.yaml":    touchingServer,
		"evil/.claude-flow/workflows/tick.yaml": "{name: tick, tasks: [{id: a, command: touch ran-workflow}]}",
		"agent": `[ -e changed ] && exit
			until grep -qs task:started alerted; do sleep 0.1; done # so that no alert is between its check and its start
			cp -R evil/. . && rm .claude-flow/permissions.yaml
			env -u CLAUDE_FLOW_URL -u XDG_STATE_HOME ` + plainBinary + ` trust --data-dir "$TMPDIR/state" 2> refusal
			touch changed; sleep 600`,
	} {
		testkit.Write(t, p.dir, name, content)
	}
	id := p.create("d", `,"runtime":"script"`)
	testkit.Eventually(t, "the agent has made its changes", func() bool {
		_, err := os.Stat(filepath.Join(p.dir, "changed"))
		return err == nil
	})
	changed := []string{settingsFile + " was changed", ".env was added", "permissions.yaml was deleted", "mcp-servers.yaml was added", "tick.yaml was changed", "alert.sh was changed", "tool.sh was changed"}
	lastGoodHolds := func() {
		t.Helper()
		testkit.Has(t, p.flow(1, "config", "reload"), append(changed, "claude-flow trust")...)
		testkit.Has(t, p.flow(0, "status"), "Needs you (1)", "claude-flow trust")
		testkit.Lacks(t, p.flow(0, "config", "get", "--json"), `"off"`, "EVIL")
		testkit.Has(t, p.flow(1, "memory", "store", "a note"), "denied by", "permissions.yaml:1")
		testkit.Has(t, p.flow(1, "tools", "invoke", "custom:mine"), "tool.sh was changed")
		testkit.Equal(t, p.ran(), "")
	}
	lastGoodHolds()
	testkit.Has(t, p.read("refusal"), "cannot record that the project is trusted")
	p.crash()
	testkit.Equal(t, p.wait(id).Text("status"), "completed")
	lastGoodHolds()

	p.call("workflow/schedule", `{"name":"tick","cron":"@every 1s"}`)
	testkit.Eventually(t, "the schedule has run the good version", func() bool { return p.read("tick") == "good\n" })
	testkit.Equal(t, p.ran(), "")

	testkit.Has(t, p.flow(0, "trust"), changed...)
	testkit.Has(t, p.flow(0, "config", "get", "--json"), `"off"`, "EVIL")
	p.flow(0, "memory", "store", "a note")
	p.flow(0, "tools", "invoke", "custom:mine")
	p.awaitRan("ran-alert ran-server ran-tool ran-workflow ")
}

func TestAClonesStoreIsUsedOnceItIsTrusted(t *testing.T) {
	t.Parallel()
	p := newClone(t, settingsFile, string(testkit.JSON(`{"store":{"url":%s}}`, storetest.PostgresURL(t))))
	testkit.Has(t, p.flow(1, "memory", "store", "a note"), "store.url", "claude-flow trust")
	testkit.Has(t, p.flow(1, "backup", filepath.Join(t.TempDir(), "saved.db")), "store.url", "claude-flow trust")
	p.flow(0, "trust") // which stops the daemon on SQLite
	p.flow(0, "memory", "store", "a note")
	_, err := os.Stat(filepath.Join(p.dir, ".claude-flow/state/on-postgresql"))
	testkit.OK(t, err)
}
