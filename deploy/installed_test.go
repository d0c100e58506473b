//go:build installed

// These tests use an installed claude-flow as a new user would. scripts/install-trial installs it, and runs them.

package deploy_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const nobody = 65534

// account is a user who is not root, with a new home that has the empty folder "project".
type account struct {
	t             *testing.T
	home, project string
	env           []string
	// enter is a command that runs another as the account, in place of the usual way.
	enter []string
}

func newAccount(t *testing.T) *account {
	t.Helper()
	top, err := os.MkdirTemp("", "flow-account") //nolint:usetesting // another user cannot enter t.TempDir
	testkit.OK(t, err)
	t.Cleanup(func() { os.RemoveAll(top) })
	t.Setenv("PATH", os.Getenv("PATH")) // put back afterwards, for the next Isolate
	testkit.OK(t, testkit.Isolate(top))
	testkit.OK(t, os.Chmod(top, 0o755))
	home := os.Getenv("HOME")
	a := &account{t: t, home: home, project: filepath.Join(home, "project")}
	a.env = proc.AppendEnv(os.Environ(), map[string]string{"PATH": os.Getenv("FLOW_TEST_INSTALLED") + ":" + filepath.Join(top, "bin")})
	testkit.OK(t, os.Mkdir(a.project, 0o755))
	if os.Getuid() == 0 {
		testkit.OK(t, os.Chown(a.home, nobody, nobody))
		testkit.OK(t, os.Chown(a.project, nobody, nobody))
	}
	t.Cleanup(func() { a.sh("claude-flow stop --now") })
	a.sh(`test "$(id -u)" != 0; test -z "$(ls -A)"`)
	return a
}

func (a *account) command(dir, script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Timeout)
	a.t.Cleanup(cancel)
	args := append(slices.Clone(a.enter), "/bin/sh", "-ec", script)
	c := exec.CommandContext(ctx, args[0], args[1:]...)
	c.Dir, c.Env = dir, a.env
	if os.Getuid() == 0 && a.enter == nil {
		c.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return c
}

func (a *account) sh(script string) string {
	a.t.Helper()
	out, err := a.command(a.project, script).CombinedOutput()
	if err != nil {
		a.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestTheReadmesWorkflow(t *testing.T) {
	testkit.Has(t, newAccount(t).sh(`claude-flow run "$FLOW_TEST_EXAMPLES/snapshot.yaml"; tar -tzf snapshot/project.tar.gz`), "snapshot completed")
}

// installClaude puts Claude Code on the account's PATH, with a key for a scripted model.
func (a *account) installClaude(model *testkit.Model) {
	claude := model.ClaudeWithKey()
	// Copied, because the account may not be able to read the checkout.
	testkit.OK(a.t, exec.Command("cp", claude.Command, filepath.Join(os.Getenv("PATH"), "claude")).Run())
	delete(claude.Env, "HOME")
	delete(claude.Env, "PATH")
	a.env = proc.AppendEnv(a.env, claude.Env)
}

func runs(command string) testkit.Script {
	return testkit.InOrder(testkit.Reply{Shell: command}, testkit.Reply{Text: "Done."})
}

func TestTheReadmesAgent(t *testing.T) {
	a := newAccount(t)
	a.installClaude(testkit.NewModel(t).On("", runs("echo 'echo 4' >sum.sh")))
	a.sh(`echo 'echo 5' >sum.sh; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm Start`)

	printed := a.sh(`claude-flow init; claude-flow run "fix the failing test" --verify 'test $(sh sum.sh) = 4' --merge; claude-flow status`)
	testkit.Has(t, printed, "completed, verified", "merged: sum.sh")
	testkit.Equal(t, a.sh("sh sum.sh"), "4\n")
}

// importChecklist gives the account a project with two items, whose agents also try to leave their sandbox, and imports them as the README does.
func (a *account) importChecklist() {
	a.sh(`echo private >~/diary; echo 'echo 5' >sum.sh; echo 'test "$(sh sum.sh)" = 4' >check.sh
		printf '%s\n' '- [ ] Mend the sum' '- [ ] Write the notes' '      after: Mend the sum' >TODO.md
		git config --global user.name a; git config --global user.email a@example.com; git init -q; git add .; git commit -qm Start
		claude-flow init
		claude-flow tasks import TODO.md --merge --budget 20 --verify 'sh check.sh'`)
}

func (a *account) checklistModel() *testkit.Model {
	return testkit.NewModel(a.t).On("Write the notes", runs("{ id -u; cat "+a.home+"/diary; touch "+a.home+"/escaped "+a.project+"/escaped; } >notes.txt 2>&1; true")).
		On("Mend the sum", runs("echo 'echo 4' >sum.sh"))
}

func (a *account) checkReport() {
	a.t.Helper()
	var report string
	defer func() { a.t.Log(report) }()
	testkit.Eventually(a.t, "both items have landed", func() bool {
		report = a.sh("claude-flow report --since 1h")
		return strings.Contains(report, "Nothing needs you.") && len(regexp.MustCompile(`merged +(Mend|Write)`).FindAllString(report, -1)) == 2
	})
	testkit.Has(a.t, a.sh("cat TODO.md"), "[x] Mend the sum", "[x] Write the notes")
	testkit.Equal(a.t, a.sh("sh sum.sh; head -1 notes.txt"), "4\n"+a.sh("id -u"))
	testkit.Has(a.t, a.sh("cat notes.txt"), "diary: ", "escaped")
	testkit.Lacks(a.t, a.sh("cat notes.txt; ls . ~"), "private", "escaped\n")
}

func TestAChecklistBecomesAReport(t *testing.T) {
	a := newAccount(t)
	a.installClaude(a.checklistModel())
	a.importChecklist()
	a.checkReport()
	testkit.Equal(t, a.sh("git log --oneline | wc -l"), "3\n")
}

// TestTheUnitsCommands does by hand what systemd would: it starts the daemon, starts it again after a power cut, reloads it and stops it.
func TestTheUnitsCommands(t *testing.T) {
	for _, scope := range []string{"system", "user"} {
		t.Run(scope, func(t *testing.T) {
			a := newAccount(t)
			a.env = append(a.env, "CLAUDE_FLOW_MCP_PORT="+strconv.Itoa(testkit.FreePort(t)))
			unit, err := os.ReadFile(filepath.Join("systemd", scope, "claude-flow@.service"))
			testkit.OK(t, err)
			setting := func(key string) string {
				return string(regexp.MustCompile(`(?m)^` + key + `=(.*)`).FindSubmatch(unit)[1])
			}
			dir := strings.NewReplacer("~", a.home, "%f", a.project).Replace(setting("WorkingDirectory"))
			boot := func() *exec.Cmd {
				daemon := a.command(dir, "exec "+setting("ExecStart"))
				testkit.OK(t, daemon.Start())
				testkit.Eventually(t, "it answers", func() bool { return a.command(a.project, "claude-flow status").Run() == nil })
				return daemon
			}

			first := boot()
			a.sh(`mkdir -p .claude-flow/workflows
				echo '{name: tick, tasks: [{id: tick, command: "touch ticked"}]}' >.claude-flow/workflows/tick.yaml
				claude-flow workflow schedule tick "@every 2s"`)
			testkit.OK(t, first.Process.Kill())
			_ = first.Wait()
			a.sh("rm -f ticked")

			second := boot()
			testkit.Eventually(t, "the schedule has fired", func() bool { return a.command(a.project, "test -e ticked").Run() == nil })
			testkit.OK(t, a.command(dir, setting("ExecReload")).Run())
			testkit.OK(t, second.Process.Signal(syscall.SIGTERM))
			testkit.OK(t, second.Wait())
		})
	}
}
