package e2e_test

import (
	"fmt"
	"net"
	neturl "net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const useOriginRemote = "CLAUDE_FLOW_ORCHESTRATOR_REMOTE=origin"

func TestAfterAFreezeBothAttemptsPushAndOneCounts(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	url, origin, marks := storetest.PostgresURL(t), newBareRepo(t, "by", "nobody\n"), t.TempDir()
	first := newMachine(t, origin, postgresEnv(url, useOriginRemote, "CLAUDE_FLOW_SANDBOX_WRITE="+marks, "ME=first")...).startDaemon()
	id := first.create("d", `,"workspace":"worktree","command":%s`, "echo $ME | tee by "+marks+"/$ME; "+waitForFileCommand(marks+"/go"))
	awaitFile(t, marks+"/first")
	second := newMachine(t, origin, postgresEnv(url, useOriginRemote, "CLAUDE_FLOW_SANDBOX_WRITE="+marks, "ME=second")...).startDaemon()
	first.signal(syscall.SIGSTOP)
	awaitFile(t, marks+"/second")
	testkit.Write(t, marks, "go", "")
	testkit.Equal(t, second.wait(id).Column("attempts", "outcome"), []string{"interrupted", "completed"})
	first.signal(syscall.SIGCONT)
	testkit.Eventually(t, "the first has reported", func() bool { return strings.Contains(first.log(), "its result does not count") })

	branch := "claude-flow/" + id
	for ref, by := range map[string]string{"refs/" + branch + "/1": "first", "refs/" + branch + "/2": "second", branch: "second"} {
		testkit.Equal(t, testkit.Git(t, origin, "show", ref+":by"), by)
	}
	// The daemon that lost it shows what the other did, and lands that.
	testkit.Has(t, first.must(binary, "tasks", "diff", id), "+second")
	testkit.Equal(t, first.rpc("tasks/logs", `{"taskId":%s}`, id).Text("text"), "second\n")
	testkit.OK(t, second.stopWith(syscall.SIGTERM))
	first.rpc("tasks/merge", `{"taskId":%s}`, id)
	testkit.Equal(t, first.wait(id).Text("changes.merged")+" "+testkit.Git(t, origin, "show", "main:by"), "true second")
	testkit.Equal(t, testkit.Git(t, origin, "for-each-ref", "--format=%(refname)", "refs/claude-flow"), "refs/"+branch+"/1") // which is the only copy
	testkit.Equal(t, testkit.Git(t, first.dir, "branch")+testkit.Git(t, second.dir, "branch"), "* main* main")
}

func TestWorkOnABranchIsOpenedAndRetriedThroughAnotherDaemon(t *testing.T) {
	t.Parallel()
	url, origin := storetest.PostgresURL(t), newBareRepo(t, "work", "start\n")
	first := newMachine(t, origin, postgresEnv(url, useOriginRemote)...).startDaemon()
	id := first.wait(first.create("d", `,"workspace":"worktree","command":"echo agent >> work"`)).Text("id")
	testkit.OK(t, first.stopWith(syscall.SIGTERM))

	second := newMachine(t, origin, postgresEnv(url, useOriginRemote, "SHELL="+testkit.Write(t, t.TempDir(), "shell", "#!/bin/sh\necho person >> work\n"))...).startDaemon()
	second.must(binary, "tasks", "open", id)
	testkit.OK(t, second.stopWith(syscall.SIGTERM))

	first.launch().rpc("tasks/retry", `{"taskId":%s}`, id)
	branch := first.wait(id).Text("changes.branch")
	testkit.Equal(t, testkit.Git(t, origin, "show", branch+":work"), "start\nagent\nperson\nagent")

	laptop := t.TempDir()
	testkit.Git(t, laptop, "clone", "--quiet", "--branch", branch, origin, ".")
	testkit.Write(t, laptop, "more", "from a laptop\n")
	testkit.Git(t, laptop, "add", "more")
	testkit.Git(t, laptop, "commit", "--quiet", "-m", "Add more")
	testkit.Git(t, laptop, "push", "--quiet")
	first.rpc("tasks/merge", `{"taskId":%s}`, id)
	testkit.Equal(t, first.wait(id).Text("changes.files.0"), "more")
	testkit.Equal(t, testkit.Git(t, origin, "show", "main:more")+testkit.Git(t, origin, "for-each-ref", "refs/claude-flow"), "from a laptop")
}

func TestBudgetsApprovalsAndAlertsHoldAcrossDaemons(t *testing.T) {
	t.Parallel()
	url, alerts := storetest.PostgresURL(t), filepath.Join(t.TempDir(), "alerts")
	settings := string(testkit.JSON(`{"runtimes":{"r":{"kind":"command","command":"cat"}},
		"orchestrator":{"defaultRuntime":"r","dailyBudget":3,"onEvent":[{"types":["task:completed"],"command":%s}]}}`, "cat >> "+alerts))
	var daemons []*machine
	for range 2 {
		m := newMachine(t, "", postgresEnv(url)...)
		testkit.Write(t, m.dir, "claude-flow.config.json", settings)
		daemons = append(daemons, m.startDaemon())
	}
	a, b := daemons[0], daemons[1]
	testkit.Equal(t, len(b.rpc("system/status", `{}`).At("nodes").List()), 2)

	// An attempt that reports no usage is charged its reservation.
	for i := range 8 {
		daemons[i%2].rpc("tasks/create", `{"type":"t","description":"d","budget":{"usd":1}}`)
	}
	b.awaitText("system/status", `{}`, "attention.0.kind", "budget")
	a.awaitText("system/status", `{}`, "tasks.completed", "3")
	testkit.Equal(t, a.rpc("system/status", `{}`).Text("tasks.queued"), "5")

	gated := a.create("d", `,"command":"true","approval":true`)
	b.rpc("approvals/decide", `{"approvalId":%s,"allow":true}`, b.awaitApproval().Text("id"))
	testkit.Equal(t, a.wait(gated).Text("status"), "completed")
	testkit.Eventually(t, "the last alert is given", func() bool { return strings.Contains(awaitFile(t, alerts), gated) })

	// The daemon that gave the alerts leaves, and the other goes on where it was.
	testkit.OK(t, a.stopWith(syscall.SIGTERM))
	last := b.create("d", `,"command":"true"`)
	testkit.Eventually(t, "the other gives the next", func() bool { return strings.Contains(awaitFile(t, alerts), last) })
	testkit.Equal(t, strings.Count(awaitFile(t, alerts), `"type":"task:completed"`), 5)
}

func TestASilentPostgreSQLIsShownEndsAttemptsAndIsOutlived(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	postgres := testkit.Postgres(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	network := testkit.NewRelay(t, listener, postgres.HostPort)
	m := newMachine(t, "", postgresEnv(strings.Replace(postgres.Address, postgres.HostPort, network.Address, 1))...).startDaemon()
	running := m.create("d", `,"command":%s`, "[ -e pids ] || { "+testkit.HardToKill+"; }")
	waiting := m.create("d", `,"command":"env","dependencies":[%s]`, running)
	pids := testkit.AwaitPids(t, m.dir)

	release := network.Hold()
	defer release()
	testkit.Eventually(t, "the attempt is ended", func() bool { return !testkit.Alive(pids[0]) && !testkit.Alive(pids[1]) && !testkit.Alive(pids[2]) })
	m.awaitText("system/health", `{}`, "components.store.message", "PostgreSQL cannot be reached")
	m.awaitTask(waiting, "waitingOn", "PostgreSQL cannot be reached")
	_, err = tryCall(t, m.client, "memory/store", `{"content":"c"}`)
	testkit.Equal(t, errorKind(err), "unavailable")
	testkit.Has(t, m.run(m.command(binary, "status")).stderr, "PostgreSQL cannot be reached")

	release()
	testkit.Equal(t, m.wait(running).Column("attempts", "outcome"), []string{"interrupted", "completed"})
	password := strings.TrimPrefix(strings.Split(postgres.Address, "@")[0], "postgres://flow:")
	testkit.Lacks(t, m.wait(waiting).String()+m.rpc("config/get", `{}`).String()+m.log(), password)
	m.awaitText("system/health", `{}`, "status", "healthy")
}

func TestTimeIsTheDatabases(t *testing.T) {
	t.Parallel()
	url := storetest.PostgresURL(t)
	storetest.Exec(t, url, `CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT pg_catalog.clock_timestamp() + interval '5 hours' $$`)
	m := newMachine(t, "", postgresEnv(url+",pg_catalog")...).startDaemon()
	m.rpc("agents/spawn", `{"type":"t","name":"outsider","runtime":"external"}`)
	id := m.create("d", `,"assignToAgent":"outsider"`)
	expires := m.rpc("tasks/claim", `{"agentId":"outsider","lease":"1s"}`).Time(t, "leaseExpiresAt")
	testkit.Equal(t, time.Until(expires).Round(time.Hour), 5*time.Hour)
	m.awaitTask(id, "attempts.0.outcome", "interrupted") // in a second, and not in five hours
	testkit.Equal(t, m.wait(m.create("d", `,"command":"test -e once || ! touch once","maxAttempts":2`)).Text("status"), "completed")
}

func TestDaemonsShareARepositoryOnlyThroughARemote(t *testing.T) {
	t.Parallel()
	url, origin := storetest.PostgresURL(t), newBareRepo(t, "a", "")
	newMachine(t, origin, postgresEnv(url)...).startDaemon()
	second := newMachine(t, origin, postgresEnv(url, useOriginRemote)...)
	testkit.Has(t, second.run(second.command(binary, "start", "--port", "0")).stderr, "set orchestrator.remote for both")
	third := newMachine(t, origin, postgresEnv(url, useOriginRemote, "CLAUDE_FLOW_FLEET_TEMPORAL_ADDRESS=127.0.0.1:"+strconv.Itoa(testkit.FreePort(t)))...)
	testkit.Has(t, third.run(third.command(binary, "start", "--port", "0")).stderr, "only one of the two has workers")
}

func TestAWrongStoreURLIsExplained(t *testing.T) {
	t.Parallel()
	taken := storetest.PostgresURL(t)
	storetest.Exec(t, taken, "CREATE TABLE tasks (theirs INTEGER)")
	wrong := func(change func(*neturl.URL)) string {
		u, err := neturl.Parse(taken)
		testkit.OK(t, err)
		change(u)
		return u.String()
	}
	for url, want := range map[string]string{
		taken: "another program's tables",
		wrong(func(u *neturl.URL) { u.Path = "/missing" }):                         "create it",
		wrong(func(u *neturl.URL) { u.User = neturl.UserPassword("nobody", "x") }): "refused the login",
	} {
		p := newProject(t, postgresEnv(url)...)
		testkit.Has(t, p.run(p.command(binary, "start", "--port", "0")).stderr, want)
	}
}

func TestAProjectMovesToPostgreSQLAndBack(t *testing.T) {
	t.Parallel()
	url, fixture := storetest.PostgresURL(t), filepath.Join(testkit.Root(), "e2e/testdata/format-1.db")
	p := newProject(t)
	testkit.Write(t, p.dir, ".claude-flow/workflows/ship.yaml", ship)
	p.must(binary, "restore", fixture)
	for i := range 120 { // which is more than one batch of rows
		p.call("memory/store", `{"content":%s,"key":%s}`, fmt.Sprint("note\x00", i), fmt.Sprint("k", i))
	}
	state := func(p *project) (all string) {
		for method, part := range map[string]string{"tasks/list": "tasks", "agents/list": "agents", "memory/query": "entries", "approvals/list": "approvals"} {
			all += fmt.Sprintln(method, p.call(method, `{"limit":1000}`).At(part))
		}
		lines := strings.Split(all, "\n")
		slices.Sort(lines)
		return strings.Join(lines, "\n") + p.call("memory/query", `{"search":"parsers"}`).Text("entries") + p.call("memory/query", `{"key":%s}`, "k7").Text("entries.0.content")
	}
	before, backup, onSQLite := state(p), filepath.Join(t.TempDir(), "backup.db"), p.env
	testkit.Has(t, before, "takes tabs", "note\x007")
	p.must(binary, "backup", backup)
	p.must(binary, "stop")

	p.env = append(slices.Clip(p.env), "CLAUDE_FLOW_STORE_URL="+url)
	testkit.Has(t, p.run(p.command(binary, "memory", "query")).stderr, "store.url is empty", "claude-flow restore")
	p.must(binary, "restore", backup)
	testkit.Has(t, p.run(p.command(binary, "status")).stdout, "Needs you (3)")
	testkit.Equal(t, state(p), before)
	testkit.Has(t, p.run(p.command(binary, "restore", backup)).stderr, "already holds tasks")
	testkit.Has(t, p.run(p.command(binary, "doctor")).stdout, "PostgreSQL answers", "running as pid")
	testkit.Has(t, p.run(p.command(binary, "backup", "missing/x.db")).stderr, "cannot be written")

	// A shell that lacks the variable never falls back on what was left behind.
	forgetful := &project{t, p.dir, onSQLite}
	for _, args := range [][]string{{"backup", backup}, {"restart"}, {"doctor"}, {"stop"}, {"status"}, {"tasks", "list"}} {
		if r := forgetful.run(forgetful.command(binary, args...)); args[0] != "stop" {
			testkit.Has(t, r.stdout+r.stderr, "state is in PostgreSQL, and store.url is not set")
			testkit.Equal(t, r.status, 1)
		}
	}

	// What was under way goes on, and comes back.
	p.must(binary, "approvals", "allow", p.awaitApproval().Text("id"))
	run := p.call("workflow/status", `{}`).Text("runs.0.id")
	testkit.Equal(t, p.call("workflow/status", `{"runId":%s,"wait":"45s"}`, run).Text("run.status")+" "+p.read("published"), "completed 7\n")
	logged, after := p.wait(p.create("d", `,"command":"echo on PostgreSQL"`)).Text("id"), state(p)
	p.must(binary, "backup", backup)
	p.must(binary, "stop")
	p.env = onSQLite
	p.must(binary, "restore", backup)
	testkit.Equal(t, state(p), after)
	testkit.Equal(t, p.must(binary, "tasks", "logs", logged), "on PostgreSQL\n")
}

func TestUnmergedWorkSurvivesTheMoveBack(t *testing.T) {
	t.Parallel()
	origin, backup := newBareRepo(t, "work", "start\n"), filepath.Join(t.TempDir(), "backup.db")
	shared := newMachine(t, origin, postgresEnv(storetest.PostgresURL(t), useOriginRemote)...).startDaemon()
	id := shared.wait(shared.create("d", `,"workspace":"worktree","command":"echo agent >> work"`)).Text("id")
	shared.must(binary, "backup", backup)

	alone := newMachine(t, "", useOriginRemote)
	testkit.Git(t, alone.dir, "clone", "--quiet", "--no-local", "--single-branch", origin, ".")
	alone.must(binary, "restore", backup)
	alone.startDaemon().rpc("tasks/merge", `{"taskId":%s}`, id)
	testkit.Equal(t, alone.wait(id).Text("changes.merged")+" "+testkit.Git(t, origin, "show", "main:work"), "true start\nagent")
}

func TestASharedWorkflowNeverReplacesALaterEdit(t *testing.T) {
	t.Parallel()
	const file = ".claude-flow/workflows/greet.json"
	url := storetest.PostgresURL(t)
	a, b := newMachine(t, "", postgresEnv(url)...).startDaemon(), newMachine(t, "", postgresEnv(url)...).startDaemon()
	seen := func(m *machine) string { return m.rpc("workflow/list", `{}`).Text("workflows.0.description") }
	save := func(description string) {
		a.rpc("workflow/create", `{"name":"greet","description":%s,"tasks":[{"id":"a","command":"true"}],"savePath":%s}`, description, file)
	}
	for _, description := range []string{"first", "second"} {
		save(description)
		testkit.Equal(t, seen(b), description)
	}
	save("third")
	for _, m := range []*machine{a, b} {
		path := testkit.Write(t, m.dir, file, `{"name":"greet","description":"edited","tasks":[{"id":"a","command":"true"}]}`)
		testkit.OK(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second))) // beyond what the clocks can differ by
		testkit.Equal(t, seen(m), "edited")
	}
}

func TestADaemonThatJoinsLiftsNoPause(t *testing.T) {
	t.Parallel()
	url := storetest.PostgresURL(t)
	join := func() *machine {
		m := newMachine(t, "", postgresEnv(url)...)
		testkit.Write(t, m.dir, "claude-flow.config.json", `{"runtimes":{"r":{"kind":"command","command":"false"}},"mcp":{"loadBalancer":{"circuitBreakerThreshold":1}}}`)
		return m.startDaemon()
	}
	first := join()
	first.create("d", `,"runtime":"r","maxAttempts":1`)
	first.awaitText("agents/list", `{}`, "agents.0.status", "paused")
	testkit.Equal(t, join().rpc("agents/list", `{}`).Text("agents.0.status"), "paused")
}
