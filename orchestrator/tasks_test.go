package orchestrator_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestACommandsResultIsWhatTheDaemonSaw(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	for fields, want := range map[string]map[string]string{
		`"command":"cat","input":{"a":"<b>"}`:                                             {"status": "completed", "verified": "false", "output.data.a": "<b>", "progress": "1"},
		`"command":"echo said; echo '{\"n\":1}' > $CLAUDE_FLOW_OUTPUT","verify":["true"]`: {"verified": "true", "output.text": "said\n", "output.data.n": "1"},
		`"command":"echo $A","env":{"A":"$(id); x"}`:                                      {"output.text": "$(id); x\n"},
		`"command":"echo oops >&2; exit 3","verify":["true"]`:                             {"status": "failed", "error.kind": "exit", "output.statusCode": "3", "error.message": "the command ended with status 3: oops", "checks": "[]"},
		`"command":"true","verify":["echo red; false","true"]`:                            {"status": "failed", "verified": "false", "error.kind": "verify", "checks.0.result.stdout": "red\n", "checks.1.passed": "true"},
		`"command":"echo nonsense > $CLAUDE_FLOW_OUTPUT"`:                                 {"status": "failed", "error.kind": "runtime"},
		`"command":"printf '{\"a\":\"caf\\351\"}'"`:                                       {"output.data": "{\"a\":\"caf\uFFFD\"}"},
		`"command":"false","maxAttempts":3`:                                               {"status": "failed", "attempts.2.outcome": "failed", "attempts.3": ""},
		`"command":"trap 'exit 0' TERM; sleep 600 & wait","timeout":"300ms"`:              {"status": "failed", "error.kind": "timeout", "output.statusCode": "124"},
		`"command":"true","verify":["sleep 600"],"timeout":"300ms"`:                       {"status": "failed", "verified": "false", "error.kind": "timeout"},
	} {
		task := d.wait(d.create(fields))
		for path, text := range want {
			if task.Text(path) != text {
				t.Errorf("%s: %s is %q, want %q", fields, path, task.Text(path), text)
			}
		}
	}
}

func TestCancelAndTimeoutLeaveNoProcess(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out the time between SIGTERM and SIGKILL")
	}
	t.Parallel()
	testkit.NeedLinux(t)
	d := open(t, `{}`)
	id := d.create(`"command":%s`, testkit.HardToKill)
	pids := testkit.AwaitPids(t, d.dir)
	testkit.Equal(t, d.call("tasks/cancel", `{"taskId":%s}`, id).Text("status"), "cancelled")
	testkit.AllGone(t, pids)
	testkit.Equal(t, d.task(id).Text("attempts.0.outcome"), "cancelled")

	testkit.OK(t, os.Remove(filepath.Join(d.dir, "pids")))
	id = d.create(`"command":%s,"timeout":"3s"`, testkit.HardToKill)
	pids = testkit.AwaitPids(t, d.dir)
	testkit.Equal(t, d.wait(id).Text("error.kind"), "timeout")
	testkit.AllGone(t, pids)
}

func TestPriorityThenAgeDecidesTheOrder(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"maxConcurrentAgents":1},"runtimes":{"log":{"kind":"command","command":"sh","args":["-c","echo $NAME >> order"]}}}`)
	d.awaitStatus(d.create(`"command":%s`, waitForGate), "running")
	last := d.create(`"command":"echo low >> order","priority":1`)
	d.create(`"command":"echo older >> order"`)
	d.create(`"runtime":"log","env":{"NAME":"newer"}`)
	d.create(`"runtime":"log","env":{"NAME":"high"},"priority":9`)
	testkit.Has(t, d.task(last).Text("waitingOn"), "maxConcurrentAgents")
	d.openGate()
	d.wait(last)
	testkit.Equal(t, d.read("order"), "high\nolder\nnewer\nlow\n")
}

func TestFailureCancelsDependentsAndRetryRevivesThem(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	first := d.create(`"command":%s,"name":"first"`, waitForGate+"; test -e mended")
	tolerated := d.create(`"command":"false","allowFailure":true`)
	second := d.create(`"command":"true","dependencies":[%s]`, strings.ToLower(first[len(first)-6:]))
	third := d.create(`"command":"true","dependencies":[%s,%s]`, second, tolerated)
	testkit.Has(t, d.task(second).Text("waitingOn"), `"first"`, first)
	d.openGate()
	testkit.Equal(t, d.wait(third).Text("error.kind"), "dependency")
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "taskId"), []string{first})
	testkit.Has(t, d.mustFail("conflict", "tasks/retry", `{"taskId":%s}`, second), "retry that one")

	testkit.Write(t, d.dir, "mended", "")
	d.call("tasks/retry", `{"taskId":%s}`, first)
	testkit.Equal(t, d.wait(third).Text("status"), "completed")
	testkit.Equal(t, d.call("system/status", `{}`).Text("attention"), "[]")
	d.mustFail("conflict", "tasks/retry", `{"taskId":%s}`, first)
}

func TestBackOffDoublesAndSaysSo(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, func(o *orchestrator.Options) { o.Settings["coordination.retryDelay"] = "100ms" })
	var task tasks.Task
	testkit.OK(t, json.Unmarshal(d.wait(d.create(`"command":"false","maxAttempts":3`)).Raw, &task))
	for i, least := range []time.Duration{100 * time.Millisecond, 200 * time.Millisecond} {
		if pause := task.Attempts[i+1].StartedAt.Sub(task.Attempts[i].EndedAt); pause < least {
			t.Errorf("pause %d was only %s", i+1, pause)
		}
	}
	d = open(t, `{}`, func(o *orchestrator.Options) { o.Settings["coordination.retryDelay"] = "1h" })
	id := d.create(`"command":"false","maxAttempts":2`)
	testkit.Eventually(t, "it says why it waits", func() bool { return strings.Contains(d.task(id).Text("waitingOn"), "the next can start at") })
}

func TestAnIdempotencyKeyMakesOneTask(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	var callers sync.WaitGroup
	ids := make([]string, 16)
	for i := range ids {
		callers.Go(func() { ids[i] = d.create(`"command":"echo ran >> ran","idempotencyKey":"once"`) })
	}
	callers.Wait()
	testkit.Equal(t, len(slices.Compact(ids)), 1)
	d.wait(ids[0])
	testkit.Equal(t, d.read("ran"), "ran\n")
}

func TestBadTasksAreRefusedAndLeaveNothing(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"taskQueueSize":1}}`)
	for fields, want := range map[string][2]string{
		`"dependencies":["nowhere"]`: {"not_found", "no task"},
		`"assignToAgent":"nobody"`:   {"not_found", "no agent"},
		`"runtime":"nope"`:           {"invalid", "no runtime"},
		`"runtime":"claude"`:         {"unavailable", "npm install"},
		`"verify":[" "]`:             {"invalid", "must not be"},
		`"command":""`:               {"invalid", "must not be"},
		`"env":{"A=B":"c"}`:          {"invalid", "env cannot hold"},
		`"priority":11,"comand":"x"`: {"invalid", "Unknown field: comand"},
	} {
		testkit.Has(t, d.mustFail(want[0], "tasks/create", `{"type":"t","description":"d",`+fields+`}`), want[1])
	}
	testkit.Equal(t, d.call("tasks/list", `{}`).Text("total"), "0")

	waiting := d.call("tasks/create", `{"type":"t","description":"d"}`)
	testkit.Has(t, waiting.Text("warnings"), "no agent CLI")
	testkit.Equal(t, d.call("system/status", `{}`).Text("attention.0.kind"), "stuck")
	testkit.Has(t, d.mustFail("unavailable", "tasks/create", `{"type":"t","description":"d"}`), "taskQueueSize")
}

func TestLogsAndLists(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	id := d.create(`"command":"seq 5000; false","maxAttempts":2`)
	once := d.wait(id).Text("output.text")
	var all string
	for page := (value{Raw: params(`{"cursor":"1:0","more":true}`)}); page.Text("more") == "true"; {
		page = d.call("tasks/logs", `{"taskId":%s,"cursor":%s}`, id, page.Text("cursor"))
		all += page.Text("text")
	}
	testkit.Equal(t, all == once+once, true)
	testkit.Equal(t, d.call("tasks/logs", `{"taskId":%s,"tail":2}`, id).Text("text"), "4999\n5000\n")
	d.mustFail("not_found", "tasks/logs", `{"taskId":%s,"attempt":3}`, id)

	d.wait(d.create(`"command":"true"`))
	list := d.call("tasks/list", `{"status":"failed"}`)
	testkit.Equal(t, list.Column("tasks", "id"), []string{id})
	testkit.Has(t, list.Text("tasks.0.output.text"), "more bytes")
	list = d.call("tasks/list", `{"limit":1,"offset":1}`)
	testkit.Equal(t, []string{list.Text("count"), list.Text("total"), list.Text("tasks.0.id")}, []string{"1", "2", id})
}

func TestAStopInterruptsAndTheNextDaemonCarriesOn(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"shutdownTimeout":1}}`)
	again, once := d.create(`"command":%s`, waitForGate), d.create(`"command":%s,"onInterrupt":"fail"`, waitForGate)
	d.awaitStatus(once, "running")
	testkit.OK(t, d.Close(t.Context()))
	d.openGate()
	d = reopen(t, d.dir)
	testkit.Equal(t, d.wait(again).Column("attempts", "outcome"), []string{"interrupted", "completed"})
	testkit.Equal(t, d.wait(once).Text("error.kind"), "interrupted")
}

func TestAGracefulStopLetsAttemptsFinish(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"maxConcurrentAgents":1}}`)
	running, queued := d.create(`"command":%s`, waitForGate), d.create(`"command":"touch started"`)
	d.awaitStatus(running, "running")
	closed := make(chan error)
	go func() { closed <- d.Close(t.Context()) }()
	testkit.Eventually(t, "it drains", func() bool { return strings.Contains(d.log.String(), "waiting for running attempts") })
	d.openGate()
	testkit.OK(t, <-closed)
	_, err := os.Stat(filepath.Join(d.dir, "started"))
	testkit.Fails(t, err)
	d = reopen(t, d.dir)
	testkit.Equal(t, d.task(running).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, d.wait(queued).Text("status"), "completed")
}

func TestADaemonWhoseStateVanishesAsksToStop(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	testkit.OK(t, os.Remove(filepath.Join(d.dir, ".claude-flow/state/daemon.lock")))
	<-d.Done()
	testkit.Has(t, d.log.String(), "lock file")
}
