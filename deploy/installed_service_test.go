//go:build installed

package deploy_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// userManager is a real `systemd --user` of an account, on a machine that systemd need not have booted.
// It and the account's commands get an empty /run, so neither reaches the machine's own systemd.
type userManager struct {
	*account
	cgroups []string
	process *exec.Cmd
}

func newUserManager(t *testing.T) *userManager {
	t.Helper()
	if os.Getuid() != 0 {
		t.Skip("only root can give another user a cgroup")
	}
	m := &userManager{account: newAccount(t)}
	for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd"} {
		if _, err := os.Stat(mount + "/cgroup.procs"); err == nil {
			m.cgroups = append(m.cgroups, filepath.Join(mount, "flow-trial-"+strconv.Itoa(os.Getpid())))
		}
	}
	for _, name := range []string{"systemctl", "loginctl"} {
		testkit.OK(t, os.Symlink(testkit.Program(t, name), filepath.Join(os.Getenv("PATH"), name)))
	}
	m.env = append(m.env, "XDG_RUNTIME_DIR=/run/flow-trial")
	t.Cleanup(m.shutDown)
	m.boot()
	return m
}

func (m *userManager) boot() {
	m.t.Helper()
	const script = `mount -t tmpfs tmpfs /run; mkdir -p /run/systemd/system; install -d -m 700 -o nobody /run/flow-trial
		for cgroup; do mkdir "$cgroup"; chown -R nobody "$cgroup"; echo $$ >"$cgroup/cgroup.procs"; done
		exec setpriv --reuid nobody --regid nogroup --clear-groups /lib/systemd/systemd --user`
	m.process = exec.Command("unshare", append([]string{"--mount", "sh", "-ec", script, "sh"}, m.cgroups...)...)
	m.process.Env, m.process.Stderr = []string{"HOME=" + m.home, "XDG_RUNTIME_DIR=/run/flow-trial", "PATH=/usr/bin:/bin"}, os.Stderr
	testkit.OK(m.t, m.process.Start())
	pid := strconv.Itoa(m.process.Process.Pid)
	testkit.Eventually(m.t, "systemd has begun", func() bool {
		name, _ := os.ReadFile("/proc/" + pid + "/comm")
		return string(name) == "systemd\n"
	})
	m.enter = []string{testkit.Program(m.t, "nsenter"), "--mount", "--target", pid, "--wd=.", "--setuid", strconv.Itoa(nobody), "--setgid", strconv.Itoa(nobody)}
	m.await("systemctl --user is-active default.target")
}

func (m *userManager) shutDown() {
	m.enter = nil
	testkit.OK(m.t, m.process.Process.Signal(syscall.SIGTERM))
	_ = m.process.Wait() // a cgroup that is not empty cannot be removed, which shows what is left
	for _, cgroup := range m.cgroups {
		var folders []string
		testkit.OK(m.t, filepath.WalkDir(cgroup, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				folders = append(folders, path)
			}
			return err
		}))
		for _, folder := range slices.Backward(folders) {
			testkit.Eventually(m.t, folder+" is empty", func() bool { return os.Remove(folder) == nil })
		}
	}
}

func (a *account) await(script string) {
	a.t.Helper()
	testkit.Eventually(a.t, script, func() bool { return a.command(a.project, script).Run() == nil })
}

// unit is the name of the project's unit, in a shell.
const unit = `"$(basename ~/.config/systemd/user/claude-flow-*.service)"`

func (m *userManager) show(property string) string {
	return strings.TrimSpace(m.sh("systemctl --user show --value --property=" + property + " " + unit))
}

func TestAServiceOutlivesACrashAndAReboot(t *testing.T) {
	m := newUserManager(t)
	m.project = filepath.Join(m.home, `a "shop's" 100%h $HOME ${A} \ ; é`)
	m.env = append(m.env, "PROJECT="+m.project, "GREETING=two\nlines $HOME %h \"", "SHOP_TOKEN=a-Secret-4f9x2", "CLAUDE_FLOW_ORCHESTRATOR_IDLE_EXIT=1s")
	testkit.OK(t, m.command(m.home, `mkdir "$PROJECT"`).Run())
	m.sh(`mkdir -p .claude-flow/workflows
		echo '{name: tick, tasks: [{id: tick, command: "echo \"$GREETING:$PATH\" >tick; mv tick ticked"}]}' >.claude-flow/workflows/tick.yaml
		claude-flow workflow schedule tick "@every 2s"`)
	awaitTick := func() {
		t.Helper()
		m.sh("rm -f ticked")
		m.await(`test "$(cat ticked)" = "$GREETING:$PATH"`)
		testkit.Has(t, m.sh("claude-flow status"), "pid "+m.show("MainPID")+", no public port, as the service claude-flow-a_shop_s")
	}

	printed := m.sh("claude-flow service install") // it takes over from the background daemon
	testkit.Has(t, printed, "These hold secrets: SHOP_TOKEN.", "sudo loginctl enable-linger")
	if strings.Contains(printed, "attempts running") {
		m.sh("claude-flow restart")
	}
	awaitTick()
	testkit.Equal(t, m.sh("grep -rls a-Secret-4f9x2 ~ | while read -r file; do ls -l \"$file\" | cut -c1-10; done"), "-rw-------\n")
	testkit.Equal(t, m.sh("claude-flow service print"), m.sh("cat ~/.config/systemd/user/"+unit))
	testkit.Has(t, m.sh("claude-flow logs"), "ready")

	m.sh("kill -KILL " + m.show("MainPID"))
	testkit.Eventually(t, "systemd has started it again", func() bool { return m.show("NRestarts") == "1" })
	awaitTick()

	m.shutDown()
	m.boot()
	awaitTick()

	m.env = append(m.env, "GREETING=another")
	m.sh("claude-flow restart")
	awaitTick()

	m.sh("claude-flow stop")
	testkit.Eventually(t, "it stays stopped", func() bool { return m.show("SubState") == "dead" })
	m.sh("claude-flow run tick")
	awaitTick()

	m.sh("claude-flow service uninstall")
	testkit.Equal(t, m.sh("systemctl --user list-units --all --plain --no-legend 'claude-flow*'; find ~/.config ~/.local -name 'claude-flow-a_shop*'; claude-flow stop"), "No daemon is running.\n")
}

func TestAServiceWaitsForABusyDaemonAndSaysWhyItCannotStart(t *testing.T) {
	m := newUserManager(t)
	port := strconv.Itoa(testkit.FreePort(t))
	m.sh(`claude-flow mcp-call tasks/create '{"type":"t","description":"d","command":"touch began; until [ -e gate ]; do sleep 0.1; done; echo once >>ended"}'`)
	m.await("test -e began")
	testkit.Has(t, m.sh("claude-flow service install --port "+port), "attempts running", "after `claude-flow restart`")
	m.sh("systemctl --user start " + unit) // as at a boot
	m.await("claude-flow logs | grep -q 'cannot take over'")
	m.sh("touch gate")
	m.await("claude-flow status | grep -q ':" + port + ", as the service'")
	testkit.Equal(t, m.sh("cat ended"), "once\n")

	m.sh(`claude-flow stop; echo '{"mcp":' >claude-flow.config.json`)
	testkit.Has(t, m.sh("! claude-flow memory store a"), "claude-flow.config.json")
	m.sh("claude-flow stop; rm claude-flow.config.json")
	testkit.Equal(t, m.show("ActiveState") == "activating", false)

	m.sh("CLAUDE_FLOW_MCP_AUTH_ENABLED=true CLAUDE_FLOW_MCP_AUTH_TOKENS=a-long-enough-token-0f3k2 claude-flow restart; claude-flow stop")
	testkit.Has(t, m.sh("! claude-flow restart"), "the service has mcp.auth or TLS on")
}

func TestAServiceTakesAChecklistToAReport(t *testing.T) {
	m := newUserManager(t)
	m.installClaude(m.checklistModel())
	m.sh("claude-flow service install")
	m.importChecklist()
	m.checkReport()
	testkit.Has(t, m.sh("claude-flow status"), "as the service")
}
