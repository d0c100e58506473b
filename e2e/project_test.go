package e2e_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
)

// defaultGC undoes the GOGC of scripts/test, for a test that measures memory.
const defaultGC = "GOGC=100"

// project is a folder to run programs in, with a HOME of its own. Its daemon is stopped when the test ends.
type project struct {
	t   testing.TB
	dir string
	env []string
}

func newProject(t testing.TB, env ...string) *project {
	t.Helper()
	p := &project{t: t, dir: filepath.Join(t.TempDir(), "shop"), env: slices.Concat(os.Environ(), []string{"HOME=" + t.TempDir()}, env)}
	testkit.OK(t, os.Mkdir(p.dir, 0o755))
	t.Cleanup(func() { testkit.OK(t, shutDown(p.dir)) })
	return p
}

// shutDown stops a folder's daemon, and reports a race or a panic in it.
func shutDown(dir string) error {
	if out, err := exec.Command(plainBinary, "stop", "--now", "--dir", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	if log, _ := os.ReadFile(filepath.Join(dir, ".claude-flow/state/daemon.log")); bytes.Contains(log, []byte("goroutine ")) {
		return errors.New(string(log))
	}
	return nil
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(p.t.Context(), 2*testkit.Timeout)
	p.t.Cleanup(cancel)
	c := exec.CommandContext(ctx, program, args...)
	c.Dir, c.Env = p.dir, p.env
	return c
}

type result struct {
	stdout, stderr string
	status         int
}

// run runs a command to its end, whatever its exit status.
func (p *project) run(c *exec.Cmd) result {
	p.t.Helper()
	var stdout, stderr strings.Builder
	c.Stdout, c.Stderr = &stdout, &stderr
	if err := c.Run(); c.ProcessState == nil {
		p.t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), c.ProcessState.ExitCode()}
}

// must runs a program that has to succeed, and returns its stdout.
func (p *project) must(program string, args ...string) string {
	p.t.Helper()
	r := p.run(p.command(program, args...))
	if r.status != 0 {
		p.t.Fatalf("%s %q: %+v", program, args, r)
	}
	return r.stdout
}

// clientBinary returns the program for a call that only sets a test up or looks at its result. That is the plain one, which starts
// five times faster, unless the call will start a daemon: a client starts its own program, and daemons run with the race detector.
func (p *project) clientBinary() string {
	if pid, err := strconv.Atoi(p.daemonFile().Text("pid")); err == nil && testkit.Alive(pid) {
		return plainBinary
	}
	return binary
}

// call calls a method through the command line, which starts a daemon if none runs. format and args are as for testkit.JSON.
func (p *project) call(method, format string, args ...any) testkit.Value {
	p.t.Helper()
	return testkit.Parse(p.must(p.clientBinary(), "mcp-call", method, string(testkit.JSON(format, args...))))
}

func (p *project) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(data)
}

// daemonFile returns the daemon's pid, URL and token, or an empty value if no daemon has written them.
func (p *project) daemonFile() testkit.Value {
	return testkit.Parse(p.read(".claude-flow/state/daemon.json"))
}

// crash kills the daemon with no warning.
func (p *project) crash() {
	p.t.Helper()
	pid, err := strconv.Atoi(p.daemonFile().Text("pid"))
	testkit.OK(p.t, err)
	testkit.OK(p.t, syscall.Kill(pid, syscall.SIGKILL))
	testkit.Eventually(p.t, "the daemon has died", func() bool { return p.run(p.command(binary, "status")).status == 1 })
}

// startWithPublicPort starts a daemon with a public port, and returns its URL.
func (p *project) startWithPublicPort() string {
	p.t.Helper()
	p.must(binary, "start", "--mcp-transport", "http", "--port", "0", "--detach")
	return p.daemonFile().Text("public")
}

// create creates a task and returns its id. fields has more JSON members, each preceded by a comma.
func (p *project) create(description, fields string, args ...any) string {
	p.t.Helper()
	return p.call("tasks/create", `{"type":"t","description":%s`+fields+`}`, append([]any{description}, args...)...).Text("taskId")
}

func (p *project) task(id string) testkit.Value {
	p.t.Helper()
	return p.call("tasks/status", `{"taskId":%s}`, id).At("task")
}

// wait returns a task once it has ended, or its work is held.
func (p *project) wait(id string) testkit.Value {
	p.t.Helper()
	// The first wait is short, since a task that is held already does not end it.
	for _, timeout := range append([]string{"3s"}, slices.Repeat([]string{"45s"}, 8)...) {
		if result := p.call("tasks/wait", `{"taskId":%s,"timeout":%s}`, id, timeout); result.Text("done") == "true" || result.Text("task.held.taskId") == id {
			return result.At("task")
		}
	}
	p.t.Fatalf("the task did not end: %s", p.task(id))
	return testkit.Value{}
}

// awaitApproval waits for an approval, and returns the newest.
func (p *project) awaitApproval() (approval testkit.Value) {
	p.t.Helper()
	testkit.Eventually(p.t, "an approval is pending", func() bool {
		approval = testkit.Parse(p.must(p.clientBinary(), "approvals", "list", "--json")).At("0")
		return approval.Text("id") != ""
	})
	return approval
}

// startInForeground starts a daemon as the test's child, and waits until it is ready. launcher is a command that wraps it, such as prlimit.
func (p *project) startInForeground(program string, launcher ...string) (*exec.Cmd, *mcp.Client) {
	p.t.Helper()
	port, log := strconv.Itoa(testkit.FreePort(p.t)), text.NewBuffer(1<<20)
	args := slices.Concat(launcher, []string{program, "start", "--port", port})
	daemon := exec.CommandContext(p.t.Context(), args[0], args[1:]...)
	daemon.Dir, daemon.Stderr = p.dir, log
	daemon.Env = append(p.env, "CLAUDE_FLOW_MCP_AUTH_ENABLED=true", "CLAUDE_FLOW_MCP_AUTH_TOKENS=the-tests-own-token")
	daemon.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // since the launcher may fork
	daemon.Cancel = func() error { return syscall.Kill(-daemon.Process.Pid, syscall.SIGTERM) }
	testkit.OK(p.t, daemon.Start())
	client, err := mcp.NewClient("http://127.0.0.1:"+port, "the-tests-own-token")
	testkit.OK(p.t, err)
	p.t.Cleanup(func() {
		client.Close()
		_ = daemon.Wait() // which the test may have done
		testkit.Lacks(p.t, log.String(), "goroutine ")
	})
	testkit.Eventually(p.t, "the daemon answers", func() bool { return strings.Contains(log.String(), "\tready\t") })
	return daemon, client
}

func tryCall(t testing.TB, client *mcp.Client, method, format string, args ...any) (result testkit.Value, err error) {
	err = client.Call(t.Context(), method, testkit.JSON(format, args...), &result.Raw)
	return result, err
}

// processesOf returns the processes that have a task's id in their environment.
func processesOf(ids ...string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		environ, _ := os.ReadFile(file)
		if slices.ContainsFunc(ids, func(id string) bool { return bytes.Contains(environ, []byte("CLAUDE_FLOW_TASK_ID="+id)) }) {
			pid, _ := strconv.Atoi(strings.Split(file, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (p *project) home() string { return p.getenv("HOME") }

func (p *project) getenv(name string) (last string) {
	for _, variable := range p.env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			last = value
		}
	}
	return last
}

// checkouts is a pattern for the folders that hold the checkouts of the project's daemon or workers.
func (p *project) checkouts() string {
	return filepath.Join(cmp.Or(p.getenv("XDG_STATE_HOME"), p.home()+"/.local/state"), "claude-flow", filepath.Base(p.dir)+"-"+strings.Repeat("[0-9a-f]", 8))
}
