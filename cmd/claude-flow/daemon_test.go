package main_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestCurlAndMCPCallWhileAWebSocketWatches(t *testing.T) {
	t.Parallel()
	_, err := exec.LookPath("curl")
	testkit.Need(t, err == nil, "curl")
	p := newProject(t)
	address := strings.TrimPrefix(p.listen(), "http://")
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
	testkit.Write(t, p.dir, "w.json", string(testkit.JSON(`{"name":"w","tasks":[{"id":"a","command":%s}]}`, testkit.Stubborn)))
	var stdout strings.Builder
	run := p.command(binary, "run", "w.json")
	run.Stdout = &stdout
	testkit.OK(t, run.Start())
	pids := testkit.Pids(t, p.dir)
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

func TestStopEndsWhatACrashLeft(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	p := newProject(t)
	p.call("tasks/create", `{"type":"t","description":"d","command":%s}`, testkit.Stubborn)
	pids := testkit.Pids(t, p.dir)
	p.crash()
	testkit.Has(t, p.finish(p.command(binary, "status")).stderr, "processes may be running")
	p.must(binary, "stop")
	testkit.AllGone(t, pids)
}

func TestABackgroundDaemonLeavesOnlyWhenNothingIsToCome(t *testing.T) {
	t.Parallel()
	p := newProject(t, "CLAUDE_FLOW_ORCHESTRATOR_IDLE_EXIT=200ms", "CLAUDE_FLOW_COORDINATION_RETRY_DELAY=600ms")
	// Each attempt, and the pause between them, is longer than the idle time.
	p.call("tasks/create", `{"type":"t","description":"d","command":"sleep 0.6; echo tried >> tries; false","maxAttempts":2}`)
	testkit.Eventually(t, "the daemon has left", func() bool { return p.daemon().String() == "" })
	testkit.Equal(t, p.read("tries"), "tried\ntried\n")
	testkit.Has(t, p.read(".claude-flow/state/daemon.log"), "idleExit")
}
