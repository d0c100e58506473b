package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestCurlAndMCPCallWhileAWebSocketWatches(t *testing.T) {
	t.Parallel()
	_, err := exec.LookPath("curl")
	testkit.Need(t, err == nil, "curl")
	p := newProject(t)
	address := strings.TrimPrefix(p.startWithPublicPort(), "http://")
	health := p.must("curl", address+"/rpc", "-d", `{"jsonrpc":"2.0","id":1,"method":"system/health"}`)
	testkit.Equal(t, testkit.Parse(health).Text("result.status"), "healthy")

	ws, response, err := websocket.DefaultDialer.Dial("ws://"+address+"/ws", nil)
	testkit.OK(t, err)
	defer response.Body.Close()
	defer ws.Close()
	agent := p.call("agents/spawn", `{"type":"researcher","name":"Research Assistant"}`)
	_, frame, err := ws.ReadMessage()
	testkit.OK(t, err)
	event := testkit.Parse(frame)
	testkit.Equal(t, event.Text("params.type")+" "+event.Text("params.subject"), "agent:spawned "+agent.Text("agentId"))
}

func TestCtrlCCancelsARun(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	p := newProject(t)
	testkit.Write(t, p.dir, "w.json", string(testkit.JSON(`{"name":"w","tasks":[{"id":"a","command":%s}]}`, testkit.HardToKill)))
	var stdout strings.Builder
	run := p.command(binary, "run", "w.json")
	run.Stdout = &stdout
	testkit.OK(t, run.Start())
	pids := testkit.AwaitPids(t, p.dir)
	testkit.OK(t, run.Process.Signal(os.Interrupt))
	testkit.Fails(t, run.Wait(), "exit status 1")
	testkit.Has(t, stdout.String(), "w cancelled")
	testkit.AllGone(t, pids)
}

func TestARunIsNotRepeatedWhenTheDaemonStopsAsItEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Write(t, p.dir, "w.yaml", `
name: w
tasks:
  - id: a
    command: |
      echo ran >> ran
      env -i "$(command -v claude-flow)" mcp-call system/stop`)
	for i := range 5 {
		p.must(binary, "run", "w.yaml")
		p.must(binary, "stop")
		testkit.Equal(t, strings.Count(p.read("ran"), "ran"), i+1)
	}
}

func TestAFollowerIsToldOnceOfAnOutage(t *testing.T) {
	t.Parallel()
	// As a daemon does whose database is away, this takes a subscriber and refuses its calls.
	var calls atomic.Int32
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ws" {
			if ws, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
				_, _, _ = ws.ReadMessage() // which ends when the client leaves
				ws.Close()
			}
		} else if calls.Add(1) <= 3 {
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32006,"message":"the database is away"}}`)
		} else {
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"task":{"status":"completed"}}}`)
		}
	}))
	defer daemon.Close()
	p := newProject(t)
	r := p.run(p.command(binary, "tasks", "wait", "7QK2MD", "--url", daemon.URL))
	testkit.Equal(t, r.status, 0)
	testkit.Equal(t, strings.Count(r.stderr, "the database is away"), 1)
}

func TestStopEndsWhatACrashLeft(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	p := newProject(t)
	p.call("tasks/create", `{"type":"t","description":"d","command":%s}`, testkit.HardToKill)
	pids := testkit.AwaitPids(t, p.dir)
	p.crash()
	testkit.Has(t, p.run(p.command(binary, "status")).stderr, "processes may be running")
	p.must(binary, "stop")
	testkit.AllGone(t, pids)
}

func TestABackgroundDaemonLeavesOnlyWhenNothingIsToCome(t *testing.T) {
	t.Parallel()
	p := newProject(t, "CLAUDE_FLOW_ORCHESTRATOR_IDLE_EXIT=1s", "CLAUDE_FLOW_COORDINATION_RETRY_DELAY=2s")
	// Each attempt, and the pause between them, is longer than the idle time.
	p.call("tasks/create", `{"type":"t","description":"d","command":"sleep 2; echo tried >> tries; false","maxAttempts":2}`)
	testkit.Eventually(t, "the daemon has left", func() bool { return p.daemonFile().String() == "" })
	testkit.Equal(t, p.read("tries"), "tried\ntried\n")
	testkit.Has(t, p.read(".claude-flow/state/daemon.log"), "idleExit")
}

func TestARestartAfterACrashOpensThePortAgain(t *testing.T) {
	t.Parallel()
	port := strconv.Itoa(testkit.FreePort(t))
	m := newMachine(t, "").launch("start", "--port", port)
	testkit.Fails(t, m.stopWith(syscall.SIGKILL), "killed")
	m.must(binary, "restart")
	testkit.Has(t, m.daemonFile().Text("public"), ":"+port)
	m.must(binary, "stop")
	m.must(binary, "restart")
	testkit.Equal(t, m.daemonFile().Text("public"), "")
}
