package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// The tests' PATH has no systemctl. deploy/installed_service_test.go has the tests with a real systemd.
func TestAServiceWithNoManager(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	m := newMachine(t, "")
	m.must(binary, "memory", "store", "a")
	pid := m.daemonFile().Text("pid")
	testkit.Has(t, m.run(m.command(binary, "service", "install")).stderr, "your systemd does not answer")
	testkit.Has(t, m.run(m.command(binary, "service", "install", "--port", "x")).stderr, "mcp.port")
	testkit.Equal(t, m.daemonFile().Text("pid"), pid)
	testkit.Has(t, m.run(m.command(binary, "service", "uninstall")).stderr, "has no service")
	odd := filepath.Join(m.dir, "a\nExecStartPre=b")
	testkit.OK(t, os.Mkdir(odd, 0o755))
	testkit.Has(t, m.run(m.command(binary, "service", "print", "--dir", odd)).stderr, "control character")

	// The unit's command takes over from the background daemon, with the saved variables.
	record := regexp.MustCompile(`"--service" "(.*)"`).FindStringSubmatch(m.must(binary, "service", "print"))[1]
	testkit.Write(t, filepath.Dir(record), filepath.Base(record), `{"env":{"GREETING":"saved"}}`)
	m.launch("start", "--service", record)
	testkit.Equal(t, m.wait(m.create("a test", `,"command":"echo $GREETING"`)).Text("output.text"), "saved\n")
	testkit.Has(t, m.must(binary, "status"), "pid "+strconv.Itoa(m.process.Process.Pid)+", no public port, as the service")
	m.must(binary, "stop")
	testkit.OK(t, m.process.Wait()) // or the manager would start it again
	m.process = nil

	testkit.Has(t, m.run(m.command(binary, "memory", "store", "c")).stderr, "its daemon runs in the background for now")
	m.must(binary, "service", "uninstall")
	_, err := os.Stat(record)
	testkit.Equal(t, os.IsNotExist(err), true)
}
