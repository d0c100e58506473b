package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The runtimes of the agents that the measures spawn. Each agent is named after its runtime.
const (
	externalRuntime = "external" // its tasks stay queued
	sleepRuntime    = "sleep"    // a real process that outlasts the measure
	noopRuntime     = "noop"     // added through the Go API
	stampRuntime    = "stamp"    // the same, but it prints when it started
)

// settings raise the rate, session and concurrency limits. The short shutdownTimeout avoids a wait for sleeping attempts.
const settings = `{
	"mcp": {"port": 0, "maxSessions": 10000, "loadBalancer": {"maxRequestsPerSecond": 10000000, "globalRequestsPerSecond": 10000000}},
	"orchestrator": {"maxConcurrentAgents": 1000, "shutdownTimeout": "10ms"},
	"runtimes": {"sleep": {"kind": "command", "command": "sh", "args": ["-c", "exec sleep 600"]}}
}`

// workers is how many tasks an agent runs at once, where a measure does not say.
const workers = 128

// server is our daemon, a peer or a limit, in a process of its own.
type server struct {
	*process
	address, token string
	agent          string
	// control is for the calls that set up and check a measurement.
	control *client
}

// starter starts a server in an empty folder.
type starter func(context.Context, *trial) (*server, error)

func (s *server) stop() {
	if s.control != nil {
		s.control.close()
	}
	s.process.stop()
}

func startPeer(role string, args ...string) starter {
	return func(ctx context.Context, t *trial) (*server, error) {
		p, err := t.spawn(t.command(ctx, t.dir, append([]string{t.self, serveCommand, role}, args...)...))
		if err != nil {
			return nil, err
		}
		s := &server{process: p, token: "unchecked", agent: externalRuntime} // so that its requests look like ours
		if s.address, err = p.readLine(); err == nil {
			s.control, err = s.dial("/rpc")
		}
		if err != nil {
			s.stop()
			return nil, err
		}
		return s, nil
	}
}

var startOurs = startWith(externalRuntime)

// startWith starts our daemon with one agent.
func startWith(runtime string) starter {
	return func(ctx context.Context, t *trial) (*server, error) {
		root, err := t.newProject()
		if err != nil {
			return nil, err
		}
		s, err := t.startDaemon(ctx, root, runtime == noopRuntime || runtime == stampRuntime, t.profile)
		if err != nil {
			return nil, err
		}
		s.agent = runtime
		if err := s.spawnAgent(runtime, workers); err != nil {
			s.stop()
			return nil, err
		}
		return s, nil
	}
}

func (t *trial) newProject() (root string, err error) {
	root = filepath.Join(t.dir, "project")
	return root, writeSettings(root)
}

func writeSettings(root string) error {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, "claude-flow.config.json"), []byte(settings), 0o644)
}

// startDaemon runs the real binary, unless a runtime or a profile needs the Go API. It returns once a call has been answered.
func (t *trial) startDaemon(ctx context.Context, root string, hosted bool, profiles string) (*server, error) {
	argv := []string{t.binary, "start"}
	if profiles != "" {
		t.profiled++
		argv = []string{t.self, serveCommand, daemonRole, filepath.Join(profiles, fmt.Sprintf("%s.%d.%d.pprof", t.side.name, t.repeat, t.profiled))}
	} else if hosted {
		argv = []string{t.self, serveCommand, daemonRole}
	}
	p, err := t.spawn(t.command(ctx, root, argv...))
	if err != nil {
		return nil, err
	}
	s := &server{process: p}
	err = pollUntil(ctx, "the daemon to start", 200*time.Microsecond, func() (bool, error) { return s.readAddress(root) })
	if err == nil {
		s.control, err = s.dial("/rpc")
	}
	if err == nil {
		err = s.control.call("system/info", struct{}{}, nil)
	}
	if err != nil {
		s.stop()
		return nil, p.withLog(err)
	}
	return s, nil
}

// readAddress reads the daemon's address and token, once it has published them.
func (s *server) readAddress(root string) (bool, error) {
	select {
	case <-s.ended:
		return false, errors.New("the daemon ended as it started")
	default:
	}
	var daemon struct {
		PID        int
		URL, Token string
	}
	text, err := os.ReadFile(filepath.Join(root, ".claude-flow", "state", "daemon.json"))
	if err != nil || json.Unmarshal(text, &daemon) != nil || daemon.PID != s.cmd.Process.Pid {
		return false, nil
	}
	s.address, s.token = strings.TrimPrefix(daemon.URL, "http://"), daemon.Token
	return true, nil
}

func (s *server) spawnAgent(runtime string, atOnce int) error {
	return s.control.call("agents/spawn", map[string]any{"type": "researcher", "name": runtime, "runtime": runtime, "maxConcurrentTasks": atOnce}, nil)
}

// status is the part of system/status that the peers imitate.
type status struct {
	Tasks map[string]int `json:"tasks"`
}

func (s *server) counts() (map[string]int, error) {
	var answer status
	err := s.control.call("system/status", struct{}{}, &answer)
	return answer.Tasks, err
}

// expect checks that the store holds what was acknowledged.
func (s *server) expect(state string, n int) error {
	counts, err := s.counts()
	if err == nil && counts[state] != n {
		err = fmt.Errorf("%d tasks should be %s, but the store has %v", n, state, counts)
	}
	return err
}

// await returns once the store has n tasks in a state.
func (s *server) await(ctx context.Context, state string, n int) error {
	return pollUntil(ctx, fmt.Sprintf("%d tasks to be %s", n, state), 10*time.Millisecond, func() (bool, error) {
		counts, err := s.counts()
		return counts[state] >= n, err
	})
}
