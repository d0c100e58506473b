package e2e_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
)

// tmpfsLauncher returns a launcher that mounts a tmpfs with the given options on the state folder.
// It hides other processes too, or a daemon that cannot see its caller would take it for one of other tests' sandboxes.
func (p *project) tmpfsLauncher(options string) []string {
	p.t.Helper()
	testkit.Need(p.t, p.run(p.command("sh", "-c", "unshare -Urmpf --mount-proc true")).status == 0, "Linux, with unshare and user namespaces")
	return []string{"unshare", "-Urmpf", "--mount-proc", "sh", "-c", `mkdir -p .claude-flow/state && mount -t tmpfs -o ` + options + ` none .claude-flow/state && exec "$@"`, "sh"}
}

func TestOnAFullDiskWritesFailClearlyAndThenResume(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	daemon, client := p.startInForeground(binary, p.tmpfsLauncher("size=16m")...)
	must := func(method, format string, args ...any) testkit.Value {
		t.Helper()
		result, err := tryCall(t, client, method, format, args...)
		testkit.OK(t, err)
		return result
	}
	id := must("tasks/create", `{"type":"t","description":"d","command":"touch begun; until [ -e gate ]; do sleep 0.1; done; echo done; echo ran >> runs"}`).Text("taskId")
	testkit.Eventually(t, "it has begun", func() bool { _, err := os.Stat(p.dir + "/begun"); return err == nil })
	filler := fmt.Sprintf("/proc/%d/root%s/.claude-flow/state/filler", daemon.Process.Pid, p.dir)
	testkit.Fails(t, os.WriteFile(filler, make([]byte, 16<<20), 0o600), "no space")

	testkit.Write(t, p.dir, "gate", "")
	testkit.Eventually(t, "it has run", func() bool { return p.read("runs") != "" })
	for range 10 { // which is more than it takes to open a circuit breaker
		_, err := tryCall(t, client, "memory/store", `{"content":"refused"}`)
		testkit.Fails(t, err, "disk is full", "make room")
		refusal, _ := errors.AsType[*mcp.Error](err)
		testkit.Equal(t, refusal.Kind, "unavailable")
	}
	testkit.Equal(t, must("tasks/status", `{"taskId":%s}`, id).Text("task.status"), "running")
	testkit.Has(t, must("system/health", `{}`).String(), `"unhealthy"`, "disk is full")

	testkit.OK(t, os.Remove(filler))
	must("memory/store", `{"content":"kept"}`)
	testkit.Equal(t, must("memory/query", `{}`).Column("entries", "content"), []string{"kept"})
	task := must("tasks/wait", `{"taskId":%s}`, id).At("task")
	testkit.Equal(t, task.Text("status")+" "+task.Text("output.text")+p.read("runs"), "completed done\nran\n")
	testkit.Equal(t, must("system/health", `{}`).Text("status"), "healthy")
}

func TestAReadOnlyStateFolderIsNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	launcher := p.tmpfsLauncher("ro")
	r := p.run(p.command(launcher[0], append(launcher[1:], binary, "tasks", "list")...))
	testkit.Equal(t, r.status, 1)
	testkit.Has(t, r.stderr, "state folder", "read-only", "--data-dir")
}

func TestADamagedDatabaseIsNeverTakenForANewOne(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(path string, content []byte) error{
		"deleted":   func(path string, _ []byte) error { return os.Remove(path) },
		"emptied":   func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short": func(path string, content []byte) error { return os.Truncate(path, int64(len(content)/2)) },
		"text":      func(path string, _ []byte) error { return os.WriteFile(path, []byte("not a database\n"), 0o600) },
		"overwritten": func(path string, content []byte) error {
			copy(content[8192:], bytes.Repeat([]byte{0xAA}, len(content)))
			return os.WriteFile(path, content, 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.must(binary, "memory", "store", "worth keeping")
			p.must(binary, "backup", "saved.db")
			p.must(binary, "stop")
			const database = ".claude-flow/state/state.db"
			testkit.OK(t, damage(filepath.Join(p.dir, database), []byte(p.read(database))))
			damaged := p.read(database)
			for _, command := range []string{"memory query", "status", "doctor"} {
				r := p.run(p.command(binary, strings.Fields(command)...))
				testkit.Equal(t, r.status, 1)
				testkit.Has(t, r.stdout+r.stderr, "claude-flow restore")
			}
			testkit.Equal(t, p.run(p.command(binary, "backup", "saved.db")).status, 1)
			testkit.Equal(t, p.read(database) == damaged, true)
			p.must(binary, "restore", "saved.db")
			testkit.Has(t, p.must(binary, "memory", "query"), "worth keeping")
		})
	}
}

func TestAFrozenDaemonTakesNoTimeFromItsTasks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.must(binary, "agents", "spawn", "w", "--runtime", "external")
	id := p.create("d", "")
	claim := p.call("tasks/claim", `{"agentId":"w","lease":"10s"}`)
	quick := p.create("d", `,"timeout":"12s","command":"until [ -e gate ]; do sleep 0.1; done"`)
	p.wait(p.create("d", `,"command":"true"`)) // by when the dispatcher has seen the lease
	pid, err := strconv.Atoi(p.daemonFile().Text("pid"))
	expires := claim.Time(t, "leaseExpiresAt")
	testkit.OK(t, errors.Join(err, syscall.Kill(pid, syscall.SIGSTOP)))
	testkit.Write(t, p.dir, "gate", "")
	stoppedInTime := time.Now().Before(expires)
	testkit.Eventually(t, "the lease is long past its time", func() bool { return time.Since(expires) > 3*time.Second })
	testkit.OK(t, syscall.Kill(pid, syscall.SIGCONT))
	if stoppedInTime {
		p.wait(p.create("d", `,"command":"true"`))
		p.must(binary, "tasks", "complete", id, "--lease-token", claim.Text("leaseToken"))
		testkit.Equal(t, p.task(id).Column("attempts", "outcome"), []string{"completed"})
		testkit.Equal(t, p.wait(quick).Text("status"), "completed")
	}
}

func TestStatusGivesUpOnAFrozenDaemon(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.call("system/info", `{}`)
	pid, err := strconv.Atoi(p.daemonFile().Text("pid"))
	testkit.OK(t, err)
	testkit.OK(t, syscall.Kill(pid, syscall.SIGSTOP))
	r := p.run(p.command(binary, "status"))
	testkit.OK(t, syscall.Kill(pid, syscall.SIGCONT))
	testkit.Equal(t, r.status, 1)
	testkit.Has(t, r.stderr, "has not answered", "kill -CONT "+strconv.Itoa(pid))
}

func TestWhatADeletedDatabaseHeldIsRescued(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"state.db", "state.db-wal"} {
		p := newProject(t)
		p.must(binary, "memory", "store", "worth keeping")
		testkit.OK(t, os.Remove(filepath.Join(p.dir, ".claude-flow/state", file)))
		refused := p.run(p.command(binary, "memory", "store", "too late"))
		testkit.Has(t, refused.stderr, file+" has been deleted")
		testkit.Has(t, p.must(binary, "status"), "Needs you (1)", "has been deleted")
		p.must(binary, "stop", "--now")
		p.must(binary, "restore", regexp.MustCompile("restore (.+)`").FindStringSubmatch(refused.stderr)[1])
		testkit.Equal(t, p.call("memory/query", `{}`).Column("entries", "content"), []string{"worth keeping"})
	}
}

func TestSIGTERMLetsWorkEndAndRequeuesTheRest(t *testing.T) {
	t.Parallel()
	p := newProject(t, "CLAUDE_FLOW_ORCHESTRATOR_SHUTDOWN_TIMEOUT=5s", "CLAUDE_FLOW_ORCHESTRATOR_MAX_CONCURRENT_AGENTS=2")
	daemon, _ := p.startInForeground(binary)
	quick := p.create("d", `,"command":"echo quick >> begun; until [ -e gate ]; do sleep 0.1; done"`)
	slow := p.create("d", `,"command":"echo slow >> begun; test -e again || sleep 600"`)
	later := p.create("d", `,"command":"echo later >> begun"`)
	testkit.Eventually(t, "two have begun", func() bool { return len(strings.Fields(p.read("begun"))) == 2 })

	testkit.OK(t, daemon.Process.Signal(syscall.SIGTERM))
	testkit.Eventually(t, "it is stopping", func() bool {
		return strings.Contains(daemon.Stderr.(*text.Buffer).String(), "waiting for running attempts")
	})
	testkit.Write(t, p.dir, "gate", "")
	testkit.OK(t, daemon.Wait())
	testkit.Lacks(t, p.read("begun"), "later")
	testkit.Equal(t, len(processesOf(quick, slow)), 0)

	testkit.Write(t, p.dir, "again", "")
	for id, outcomes := range map[string][]string{quick: {"completed"}, slow: {"interrupted", "completed"}, later: {"completed"}} {
		testkit.Equal(t, p.wait(id).Column("attempts", "outcome"), outcomes)
	}
}
