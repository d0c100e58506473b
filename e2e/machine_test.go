package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

// machine is a project with a HOME and a clone of its own, and a daemon or a worker that is the test's child.
type machine struct {
	*project
	args    []string
	logFile string
	process *exec.Cmd
	// client is nil on a worker.
	client *mcp.Client
}

// newBareRepo returns a bare repository with the given files on main.
func newBareRepo(t testing.TB, files ...string) string {
	seed, origin := t.TempDir(), t.TempDir()
	testkit.Commit(t, seed, files...)
	testkit.Git(t, seed, "clone", "--quiet", "--bare", ".", origin)
	return origin
}

// newMachine starts nothing yet. It clones origin, unless that is empty.
func newMachine(t testing.TB, origin string, env ...string) *machine {
	m := &machine{project: newProject(t, env...), logFile: filepath.Join(t.TempDir(), "log")}
	if origin != "" {
		testkit.Git(t, m.dir, "clone", "--quiet", origin, ".")
		m.env = append(m.env, "CLAUDE_FLOW_TRUST=1")
	}
	t.Cleanup(func() {
		if m.process != nil {
			m.signal(syscall.SIGCONT)
			m.signal(syscall.SIGTERM)
			m.signal(syscall.SIGINT) // the second signal, which interrupts its attempts
			_ = m.process.Wait()     // the log tells how it ended
		}
		if log := m.log(); t.Failed() || strings.Contains(log, "goroutine ") {
			t.Errorf("the log of %s %s ends:\n%s", m.args, m.dir, log[max(0, len(log)-3000):])
		}
	})
	return m
}

func (m *machine) log() string {
	log, _ := os.ReadFile(m.logFile) // it may never have run
	return string(log)
}

// launch starts the program and waits until it is ready. With no arguments it reuses those of the last launch.
func (m *machine) launch(args ...string) *machine {
	m.t.Helper()
	if len(args) > 0 {
		m.args = args
	}
	log, err := os.OpenFile(m.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testkit.OK(m.t, err)
	defer log.Close()
	before := strings.Count(m.log(), "\tready\t")
	m.process = exec.Command(binary, m.args...)
	m.process.Dir, m.process.Env, m.process.Stderr = m.dir, m.env, log
	testkit.OK(m.t, m.process.Start())
	testkit.Eventually(m.t, m.args[0]+" is ready", func() bool {
		if m.args[0] == "worker" {
			return strings.Count(m.log(), "\tready\t") > before
		}
		return m.daemonFile().Text("pid") == strconv.Itoa(m.process.Process.Pid)
	})
	if m.args[0] != "worker" {
		m.client, err = mcp.NewClient(m.address().url, m.address().token)
		testkit.OK(m.t, err)
		m.t.Cleanup(m.client.Close)
	}
	return m
}

func (m *machine) startDaemon() *machine { return m.launch("start", "--port", "0") }

func (m *machine) address() address {
	return address{m.daemonFile().Text("url"), m.daemonFile().Text("token")}
}

func (m *machine) signal(s syscall.Signal) { _ = m.process.Process.Signal(s) } // it may have ended

// stopWith sends a signal, and waits for the program to end.
func (m *machine) stopWith(s syscall.Signal) error {
	m.signal(s)
	defer func() { m.process = nil }()
	return m.process.Wait()
}

// rpc makes a call that must succeed.
func (m *machine) rpc(method, format string, args ...any) testkit.Value {
	m.t.Helper()
	result, err := tryCall(m.t, m.client, method, format, args...)
	testkit.OK(m.t, err)
	return result
}

// awaitText waits until a field of a method's result holds some text.
func (m *machine) awaitText(method, params, path, text string) {
	m.t.Helper()
	var last string
	defer func() {
		if !strings.Contains(last, text) {
			m.t.Logf("the last answer had %q", last)
		}
	}()
	testkit.Eventually(m.t, method+" says "+text, func() bool {
		result, err := tryCall(m.t, m.client, method, params)
		if last = result.Text(path); err != nil {
			last = "error: " + errorKind(err)
		}
		return strings.Contains(last, text)
	})
}

func (m *machine) awaitTask(id, field, text string) {
	m.t.Helper()
	m.awaitText("tasks/status", string(testkit.JSON(`{"taskId":%s}`, id)), "task."+field, text)
}

// waitForFileCommand returns a shell command that waits for a file.
func waitForFileCommand(file string) string { return "until [ -e " + file + " ]; do sleep 0.1; done" }

// awaitFile returns what is in a file, once there is a whole line.
func awaitFile(t testing.TB, path string) (text string) {
	t.Helper()
	testkit.Eventually(t, path+" is written", func() bool {
		data, _ := os.ReadFile(path)
		text = string(data)
		return strings.HasSuffix(text, "\n")
	})
	return strings.TrimSpace(text)
}
