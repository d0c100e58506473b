package e2e_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/otlp/otlptest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const workersToken = "the-workers-token"

// fleet is a daemon whose attempts go to workers.
type fleet struct {
	*machine
	temporal    *testkit.Service
	origin, url string
}

// newFleet starts Temporal and the daemon. settings has more members for its settings file, each preceded by a comma.
func newFleet(t testing.TB, origin, settings string, env ...string) *fleet {
	testkit.NeedLinux(t)
	f := &fleet{temporal: testkit.Temporal(t), origin: origin}
	port := strconv.Itoa(testkit.FreePort(t))
	f.url, f.machine = "http://127.0.0.1:"+port, newMachine(t, origin, append([]string{useOriginRemote, "CLAUDE_FLOW_FLEET_TEMPORAL_ADDRESS=" + f.temporal.Address}, env...)...)
	testkit.Write(t, f.dir, "claude-flow.config.json", `{"coordination":{"leaseTime":"6s","retryDelay":"1ms"},
		"mcp":{"auth":{"enabled":true,"tokens":[{"token":"`+workersToken+`","name":"workers","permissions":["fleet.work"]}]}}`+settings+`}`)
	f.launch("start", "--port", port)
	return f
}

func (f *fleet) startWorker(places int, env ...string) *machine {
	return newMachine(f.t, f.origin, append(env, "CLAUDE_FLOW_URL="+f.url, "CLAUDE_FLOW_TOKEN="+workersToken)...).
		launch("worker", "--temporal", f.temporal.Address, "--places", strconv.Itoa(places))
}

// history returns all that Temporal knows of the attempts, with its payloads decoded.
func (f *fleet) history() (all string) {
	temporal := func(args ...string) string {
		out, err := exec.Command(testkit.Tool(f.t, "bin/temporal"), append(args, "--address", f.temporal.Address)...).CombinedOutput()
		testkit.OK(f.t, err)
		return string(out)
	}
	for _, id := range regexp.MustCompile(`task_\w+\.\d+\.\w+`).FindAllString(temporal("workflow", "list"), -1) {
		all += temporal("workflow", "show", "--detailed", "--workflow-id", id)
	}
	return all
}

const bridge = `name: bridge
tasks:
  - {id: base, description: Lay the foundation, runtime: claude, env: {DEPLOY_TOKEN: a-task-secret}}
  - {id: left, depends: [base], description: Build the left half, runtime: codex, verify: [cat base left], merge: true}
  - {id: right, depends: [base], description: Build the right half, runtime: claude, verify: [cat base right], merge: true}
  - {id: road, depends: [left, right], description: Pave the road, runtime: claude, verify: [cat road], merge: true}
`

func TestThreeWorkersLandAWorkflowThroughAKillAndARestart(t *testing.T) {
	t.Parallel()
	model, marks, collector := testkit.NewModel(t), t.TempDir(), otlptest.New(t)
	f := newFleet(t, newBareRepo(t, "README", "a bridge\n"), `,"runtimes":`+string(testkit.Runtimes(model.ClaudeWithKey(), model.Codex())), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	var workers []*machine
	for i := range 3 {
		workers = append(workers, f.startWorker(1, fmt.Sprint("WORKER=", i), "CLAUDE_FLOW_SANDBOX_WRITE="+marks))
	}
	for marker, shell := range map[string]string{
		"Lay the foundation":   "echo stone > base",
		"Build the left half":  "echo $WORKER > " + marks + "/left; " + waitForFileCommand(marks+"/go-left") + "; cp base left",
		"Build the right half": "echo $WORKER >> " + marks + "/right; " + waitForFileCommand(marks+"/go-right") + "; cp base right",
		"Pave the road":        "cat left right > road",
	} {
		model.On(marker+"\n", func(turn testkit.Turn) reply { return nextReply(turn, reply{Shell: shell}, done) })
	}
	run := f.rpc("workflow/execute", `{"filePath":%s}`, testkit.Write(t, f.dir, "bridge.yaml", bridge)).At("run")
	ids := run.Column("tasks", "taskId")

	victim, err := strconv.Atoi(awaitFile(t, marks+"/right"))
	testkit.OK(t, err)
	awaitFile(t, marks+"/left")
	orphans := processesOf(ids[2])
	testkit.Fails(t, workers[victim].stopWith(syscall.SIGKILL), "killed")
	testkit.Fails(t, f.stopWith(syscall.SIGKILL), "killed")
	f.launch()
	testkit.Eventually(t, "another worker has the right half", func() bool { return strings.Contains(awaitFile(t, marks+"/right"), "\n") })
	workers[victim].launch()
	testkit.AllGone(t, orphans)

	// The left half ends while there is no daemon, and its worker reports to the next.
	testkit.OK(t, f.stopWith(syscall.SIGTERM))
	testkit.Write(t, marks, "go-left", "")
	testkit.Eventually(t, "its work is pushed", func() bool { return testkit.Git(t, f.origin, "for-each-ref", "refs/claude-flow/"+ids[1]) != "" })
	f.launch()
	testkit.Write(t, marks, "go-right", "")

	var outcomes []string
	for _, id := range ids {
		task := f.wait(id)
		outcomes = append(outcomes, task.Text("status")+" "+task.Text("verified")+" "+strings.Join(task.Column("attempts", "outcome"), ","))
		testkit.Has(t, task.Text("attempts.0.node"), "worker_")
	}
	testkit.Equal(t, outcomes, []string{"completed false completed", "completed true completed", "completed true interrupted,completed", "completed true completed"})
	testkit.Equal(t, testkit.Git(t, f.origin, "show", "main:road"), "stone\nstone")
	testkit.Equal(t, f.task(ids[2]).Text("attempts.0.error.message"), "its worker stopped answering")
	testkit.Has(t, f.must(binary, "tasks", "logs", ids[3]), "cat left right > road", "verify: cat road", "merge: claude-flow/")
	testkit.Has(t, f.must(binary, "tasks", "diff", ids[0]), "+stone")
	testkit.Equal(t, f.task(ids[3]).Text("usage.inputTokens"), "200")
	testkit.Equal(t, strings.Count(f.must(binary, "status"), "1 place; claude, codex"), 3)
	for _, w := range workers {
		testkit.NoCheckouts(t, w.checkouts())
		testkit.Equal(t, testkit.Git(t, w.dir, "branch"), "* main")
	}
	traced := childSpans(t, collector, awaitSpan(collector, ids[1], "task")) // the left half, which outlived two daemons
	testkit.Equal(t, spanNames(childSpans(t, collector, traced[0])), allStages)
	testkit.Has(t, traced[0].Text("claude_flow.worker.id"), "worker_")
	history := f.history()
	testkit.Has(t, history, ids[0]+".1.", "maximumAttempts: 1")
	testkit.Lacks(t, history, "a-task-secret", "foundation", "dummy-key", "cfa_", workersToken, "stone")
}

func TestAWorkerChecksABatchAndLeavesOutItsFaultyTask(t *testing.T) {
	t.Parallel()
	f, marks := newFleet(t, newBareRepo(t, "README", ""), ""), t.TempDir()
	workers := []*machine{f.startWorker(1, "CLAUDE_FLOW_SANDBOX_WRITE="+marks), f.startWorker(1, "CLAUDE_FLOW_SANDBOX_WRITE="+marks)}
	create := func(name, check string, merge bool) string {
		return f.create(name, `,"command":%s,"workspace":"worktree","verify":[%s],"merge":%s,"maxAttempts":1`, "touch "+name, check, merge)
	}
	// The first task's check occupies the queue and one worker, once it has the other's work.
	first := create("first", "[ ! -e first -o ! -e other ] || { echo > "+marks+"/holding; "+waitForFileCommand(marks+"/go")+"; }", false)
	f.wait(first)
	f.wait(create("other", "true", true))
	f.rpc("tasks/merge", `{"taskId":%s}`, first)
	awaitFile(t, marks+"/holding")
	var ids []string
	for _, task := range [][2]string{{"a", "true"}, {"b", "ls"}, {"faulty", "[ ! -e faulty -o ! -e a ]"}, {"c", "true"}} {
		ids = append(ids, create(task[0], task[1], true))
		f.awaitTask(ids[len(ids)-1], "waitingOn", "in its turn")
	}
	testkit.Write(t, marks, "go", "")

	var statuses []string
	for _, id := range ids {
		task := f.wait(id)
		statuses = append(statuses, task.Text("status")+" "+task.Text("verified"))
	}
	testkit.Equal(t, statuses, []string{"completed true", "completed true", "failed false", "completed true"})
	testkit.Equal(t, strings.Fields(testkit.Git(t, f.origin, "ls-tree", "--name-only", "main")), []string{"README", "a", "b", "c", "first", "other"})
	testkit.Has(t, f.must(binary, "tasks", "logs", ids[0]), "a batch of 4 tasks", "a batch of 2 tasks")
	for _, w := range workers {
		testkit.NoCheckouts(t, w.checkouts())
	}
}

func TestCancellingEndsProcessesOnAWorkerAndAnOutageIsShown(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "", `,"runtimes":{"special":{"kind":"command","command":"./special"}}`)
	id := f.create("d", `,"command":%s`, "echo begun; "+testkit.HardToKill)
	f.awaitTask(id, "waitingOn", "no worker is running")
	f.awaitText("system/health", `{}`, "components.workers.message", "no worker is running")
	w := f.startWorker(2)
	pids := testkit.AwaitPids(t, w.dir)
	f.awaitText("tasks/logs", string(testkit.JSON(`{"taskId":%s}`, id)), "text", "begun") // while it still runs
	testkit.Equal(t, f.rpc("tasks/cancel", `{"taskId":%s}`, id).Text("status"), "cancelled")
	testkit.AllGone(t, pids)

	// A task goes only to a worker that has its runtime.
	id = f.create("d", `,"runtime":"special"`)
	f.awaitTask(id, "waitingOn", "no worker has the runtime special")
	other := f.startWorker(1)
	testkit.Write(t, other.dir, "special.new", "#!/bin/sh\npwd; env")
	testkit.OK(t, os.Rename(other.dir+"/special.new", other.dir+"/special"))
	output := f.wait(id).Text("output.text")
	testkit.Has(t, output, other.dir+"\n", "CLAUDE_FLOW_URL="+f.url)
	testkit.Lacks(t, output, workersToken)

	f.temporal.Stop()
	f.awaitText("system/health", `{}`, "components.temporal.message", "cannot be reached")
	f.awaitText("system/health", `{}`, "components.workers.message", "takes no work: the Temporal server")
	id = f.create("d", `,"command":"true"`)
	testkit.Has(t, f.task(id).Text("waitingOn")+f.rpc("system/health", `{}`).Text("status"), "Temporal", "cannot be reached", "degraded")
	f.temporal.Start()
	testkit.Equal(t, f.wait(id).Column("attempts", "outcome"), []string{"completed"})
	f.awaitText("system/health", `{}`, "status", "healthy")

	// A worker that is told to stop lets its attempt end.
	testkit.OK(t, other.stopWith(syscall.SIGTERM))
	id = f.create("d", `,"command":%s`, "echo now > begun; "+waitForFileCommand("go"))
	awaitFile(t, w.dir+"/begun")
	w.signal(syscall.SIGTERM)
	f.awaitText("system/status", `{}`, "nodes.0.draining", "true")
	testkit.Write(t, w.dir, "go", "")
	testkit.Equal(t, f.wait(id).Column("attempts", "outcome"), []string{"completed"})
	testkit.OK(t, w.process.Wait())
	w.process = nil
	testkit.Equal(t, f.rpc("system/status", `{}`).Text("nodes"), "")
}

// delegator has two children write a file each, on its first attempt, and then waits to be told to go on. It ends by ticking another's box.
const delegator = `#!/bin/sh
task=$(grep -m1 -x -e child1 -e child2 -e parent)
[ "$task" = parent ] || { echo "$WORKER" > "$task"; exit; }
if [ ! -e "$MARKS/delegated" ]; then
  for name in child1 child2; do
    id=$(claude-flow mcp-call tasks/create "{\"type\":\"t\",\"description\":\"$name\"}" | grep -o -m1 'task_[0-9A-Z]*' | head -1)
    until claude-flow mcp-call tasks/wait "{\"taskId\":\"$id\"}" | grep -q '"done": *true'; do :; done
  done
  cat child1 child2 > "$MARKS/delegated"
  sleep 600
fi
echo "$WORKER" > parent
sed -i 's/. . other/[x] other/' TODO.md
`

func TestChildrenRunBesideTheirParentAndOutliveItsWorker(t *testing.T) {
	t.Parallel()
	const list = "- [ ] parent\n- [ ] other\n"
	marks := t.TempDir()
	f := newFleet(t, newBareRepo(t, "agent", delegator, "TODO.md", list), `,"runtimes":{"r":{"kind":"command","command":"./agent"}},"orchestrator":{"defaultRuntime":"r"}`)
	var workers []*machine
	for i := range 2 {
		workers = append(workers, f.startWorker(1, fmt.Sprint("WORKER=", i), "MARKS="+marks, "CLAUDE_FLOW_SANDBOX_WRITE="+marks))
	}
	id := f.rpc("tasks/import", `{"path":"TODO.md","checklist":"- [ ] parent","options":{"merge":true,"verify":["cat child1 child2 parent"]}}`).Text("items.0.taskId")
	var where []string
	testkit.Eventually(t, "both children have ended", func() bool {
		where = strings.Fields(awaitFile(t, marks+"/delegated"))
		return len(where) == 2
	})
	first := slices.Index([]string{"0", "1"}, where[0])
	testkit.Equal(t, where[1], where[0])
	testkit.Fails(t, workers[first].stopWith(syscall.SIGKILL), "killed")
	testkit.Equal(t, f.wait(id).Text("changes.merged"), "true")
	testkit.Equal(t, testkit.Git(t, f.origin, "show", "main:child1", "main:child2", "main:parent"), fmt.Sprintf("%d\n%[1]d\n%d", first, 1-first))
	testkit.Equal(t, testkit.Git(t, f.origin, "show", "main:TODO.md"), "- [x] parent\n- [ ] other")
	testkit.Equal(t, testkit.Git(t, f.origin, "for-each-ref", "refs/claude-flow"), "")
	workers[first].launch() // which ends what it left
	testkit.Equal(t, processesOf(id), nil)
}

func TestAnAgentOnAWorkerAsksAPerson(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t).On("Make a file", testkit.InOrder(reply{Shell: "touch made"}, done))
	f := newFleet(t, "", `,"runtimes":`+strings.Replace(string(testkit.Runtimes(model.ClaudeWithKey())), `"command":`, `"permissions":"ask","command":`, 1))
	w := f.startWorker(1)
	id := f.create("Make a file", "")
	approval := f.awaitApproval()
	testkit.Has(t, approval.Text("arguments"), "touch made")
	f.rpc("approvals/decide", `{"approvalId":%s,"allow":true}`, approval.Text("id"))
	testkit.Equal(t, f.wait(id).Text("status"), "completed")
	_, err := os.Stat(filepath.Join(w.dir, "made"))
	testkit.OK(t, err)
}

func TestAWorkerReachesTemporalByTLSAndSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	f := newFleet(t, newBareRepo(t, "a", ""), "")
	issuer := httptest.NewTLSServer(nil) // for its certificate, which is good for 127.0.0.1
	issuer.Close()
	secure := &tls.Config{Certificates: issuer.TLS.Certificates, NextProtos: []string{"h2"}, ClientAuth: tls.RequireAnyClientCert}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", secure)
	testkit.OK(t, err)
	front := testkit.NewRelay(t, listener, f.temporal.HostPort)
	key, err := x509.MarshalPKCS8PrivateKey(secure.Certificates[0].PrivateKey)
	testkit.OK(t, err)

	w := newMachine(t, f.origin, "CLAUDE_FLOW_URL="+f.url)
	testkit.Write(t, w.dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	testkit.Write(t, w.dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	refusal := func(args ...string) string {
		return w.run(w.command(binary, append([]string{"worker"}, args...)...)).stderr
	}
	testkit.Has(t, refusal("--token", workersToken), "needs Temporal's address")
	// The daemon's part of the settings names a variable that the worker does not have.
	testkit.Write(t, w.dir, "claude-flow.config.json", `{"store":{"url":"${DATABASE_URL}"},
		"fleet":{"temporal":{"address":"`+front.Address+`","tlsEnabled":true,"tlsCaFile":"cert.pem","tlsCertFile":"cert.pem","tlsKeyFile":"key.pem"}}}`)
	testkit.Has(t, refusal("--token", "another"), "the token is missing or wrong")
	testkit.Git(t, w.dir, "remote", "rename", "origin", "upstream")
	testkit.Has(t, refusal("--token", workersToken), "must be able to push to the remote origin")
	testkit.Git(t, w.dir, "remote", "rename", "upstream", "origin")
	testkit.Git(t, w.dir, "remote", "set-url", "origin", newBareRepo(t, "another", "project"))
	testkit.Has(t, refusal("--token", workersToken), "another repository than the daemon's")
	testkit.Git(t, w.dir, "remote", "set-url", "origin", f.origin)
	testkit.Write(t, f.dir, ".git/hooks/pre-commit", "#!/bin/sh\n")
	testkit.Has(t, refusal("--token", workersToken), "lacks (pre-commit)")
	testkit.Write(t, w.dir, ".git/hooks/pre-commit", "#!/bin/sh\n")
	testkit.Git(t, f.dir, "config", "commit.gpgSign", "true") // and the worker has no key
	w.launch("worker", "--token", workersToken)
	testkit.Has(t, refusal("--token", workersToken), "a worker already runs")
	testkit.Has(t, f.wait(f.create("d", `,"command":"touch b","merge":true,"verify":[]`)).Text("attempts.0.warnings"), "its commit is unsigned")
	testkit.Equal(t, f.wait(f.create("d", `,"command":"pwd"`)).Text("output.text"), w.dir+"\n")
}

func TestAWorkerThatIsCutOffOrRefusedHoldsNoWork(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "", `,"runtimes":{"r":{"kind":"command","command":"env","env":{"DSN":"${DSN}"}}}`, "DSN=postgres://app:a-runtime-secret@db/x")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	network := testkit.NewRelay(t, listener, strings.TrimPrefix(f.url, "http://"))
	w := newMachine(t, "", "CLAUDE_FLOW_URL=http://"+network.Address, "CLAUDE_FLOW_TOKEN="+workersToken).launch("worker", "--temporal", f.temporal.Address)
	testkit.Has(t, f.must(binary, "tasks", "logs", f.wait(f.create("d", `,"runtime":"r"`)).Text("id")), "DSN=***")

	id := f.create("d", `,"command":%s`, "[ -e pids ] || { "+testkit.HardToKill+"; }")
	pids := testkit.AwaitPids(t, w.dir)
	release := network.Hold()
	defer release()
	testkit.Eventually(t, "the attempt is ended", func() bool { return !slices.ContainsFunc(pids, testkit.Alive) })
	release()
	task := f.wait(id)
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"interrupted", "completed"})
	testkit.Has(t, task.Text("attempts.0.error.message"), "its worker cannot reach the daemon")

	id = f.create("d", `,"command":%s`, "echo now > begun; "+waitForFileCommand("go"))
	awaitFile(t, w.dir+"/begun")
	testkit.Write(t, f.dir, "claude-flow.config.json", strings.Replace(f.read("claude-flow.config.json"), workersToken, "a-token-that-is-new", 1))
	f.must(binary, "config", "reload")
	testkit.Write(t, w.dir, "go", "")
	f.awaitTask(id, "attempts.0.outcome", "interrupted")
	f.awaitTask(id, "waitingOn", "no worker is running")
}
