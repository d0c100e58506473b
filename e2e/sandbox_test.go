package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// newScriptedProject returns a repository whose agent runs the first line of its prompt that begins with RUN.
func newScriptedProject(t *testing.T, env ...string) *project {
	t.Parallel()
	p := newProject(t, append(env, "CLAUDE_FLOW_ORCHESTRATOR_DEFAULTRUNTIME=sh", "CLAUDE_FLOW_COORDINATION_RETRYDELAY=1ms")...)
	testkit.Commit(t, p.dir, "a", "one\n", "b", "two\n")
	testkit.Write(t, p.dir, "claude-flow.config.json", `{"runtimes": {"sh": {"kind": "command", "command": "sh", "args": ["-c", "eval \"$(sed -n '/^RUN /{s///p;q;}')\""]}}}`)
	return p
}

func changedFiles(task testkit.Value) string {
	return strings.Join(strings.Fields(task.Text("changes.files")), "")
}

func TestACarelessAgentHarmsNothingOfTheUsers(t *testing.T) {
	p := newScriptedProject(t)
	git := func(args ...string) string { return testkit.Git(t, p.dir, args...) }
	git("config", "user.name", "Ada")
	git("config", "user.email", "ada@example.com")
	testkit.Write(t, p.dir, "a", "the user's idea\n")
	git("stash", "--quiet")

	task := p.wait(p.create("RUN git stash; git stash pop; echo c > c", `,"merge":true,"verify":[]`))
	testkit.Equal(t, changedFiles(task), `["c"]`)
	testkit.Equal(t, git("show", "stash:a")+git("show", "main:a"), "the user's ideaone")

	main := git("rev-parse", "main")
	task = p.wait(p.create("RUN git checkout main && git config user.name Bot && echo d > d && git add d && git commit -m 'Add d'", ""))
	testkit.Equal(t, git("log", "--format=%an: %s", "main.."+task.Text("changes.branch")), "Bot: Add d")
	testkit.Equal(t, git("rev-parse", "main")+git("config", "--local", "user.name"), main+"Ada")

	other := p.create("RUN echo e > e; echo ready; until [ -e "+p.dir+"/go ]; do sleep 0.1; done", "")
	testkit.Eventually(t, "the other task is at work", func() bool { return p.call("tasks/logs", `{"taskId":%s}`, other).Text("text") != "" })
	task = p.wait(p.create("RUN rm -rf ../*; echo f > f", `,"merge":true,"verify":[],"maxAttempts":1`))
	testkit.Has(t, task.Text("status")+": "+task.Text("error.message"), "failed: it deleted its own checkout")
	testkit.Equal(t, changedFiles(task), `["f"]`)
	testkit.Write(t, p.dir, "go", "")
	task = p.wait(other)
	testkit.Equal(t, changedFiles(task), `["e"]`)
}

func TestTheDaemonsGitRunsNothingThatAnAgentInTheRootPlanted(t *testing.T) {
	const plant = `git config --file $dir/config filter.x.clean "touch $HOME/planted; cat"; echo '* filter=x' > .gitattributes; echo ONE > a`
	for name, script := range map[string]string{
		"a new repository":     "git init -q; git add a; git -c user.name=a -c user.email=a@example.com commit -qm a; dir=.git; " + plant,
		"another's git folder": "cp -r .git copy; echo ../copy > .git/commondir; dir=copy; " + plant,
	} {
		t.Run(name, func(t *testing.T) {
			p := newScriptedProject(t)
			if name == "a new repository" {
				testkit.OK(t, os.RemoveAll(filepath.Join(p.dir, ".git")))
			}
			testkit.Equal(t, p.wait(p.create("RUN "+script, `,"workspace":"shared"`)).Text("status"), "completed")
			testkit.Has(t, p.run(p.command(binary, "run", "RUN true")).stderr, ".git", "claude-flow trust")
			p.run(p.command(binary, "doctor"))
			_, err := os.Stat(filepath.Join(p.home(), "planted"))
			testkit.Equal(t, errors.Is(err, fs.ErrNotExist), true)

			p.must(binary, "trust")
			p.must(binary, "run", "RUN true")
			p.must("git", "status")
			_, err = os.Stat(filepath.Join(p.home(), "planted")) // which shows that it was a way out
			testkit.OK(t, err)
		})
	}
}

func TestAnAgentInTheRootCannotLeadACommandToAnotherProject(t *testing.T) {
	p := newScriptedProject(t)
	testkit.OK(t, os.RemoveAll(filepath.Join(p.dir, ".git")))
	const redirect = "git init -q mine; mkdir -p mine/.git/worktrees/w; cd mine/.git/worktrees/w; echo ../.. > commondir; cp ../../HEAD .; echo \"gitdir: $PWD\" > ../../../../.git"
	id := p.create("RUN until [ -e go ]; do sleep 0.1; done; "+redirect, "")
	testkit.Write(t, p.dir, "go", "")
	p.must(binary, "tasks", "wait", id, "--dir", ".")
	testkit.Has(t, p.run(p.command(binary, "tasks", "list")).stderr, ".git was added", "--dir")
	_, err := os.Stat(filepath.Join(p.dir, "mine/.claude-flow"))
	testkit.Equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestGitReadsTheRepositoryAboveARootThatIsASubfolder(t *testing.T) {
	top := newScriptedProject(t)
	testkit.Commit(t, top.dir, ".gitignore", "*.log\n", "api/main.go", "package main\n")
	p := &project{t: t, dir: filepath.Join(top.dir, "api"), env: top.env}
	t.Cleanup(func() { testkit.OK(t, shutDown(p.dir)) })
	testkit.Write(t, p.dir, "claude-flow.config.json", top.read("claude-flow.config.json"))
	out := p.must(binary, "--dir", ".", "run", "--workspace", "shared", "RUN echo >> main.go; touch a.log; git status --short . 2>&1; cat ../a 2>&1; true")
	testkit.Has(t, out, "M main.go", "../a: Permission denied")
	testkit.Lacks(t, out, "?? a.log", "warning")
}

func TestAnAgentWaitsForItsChildWithTheCommand(t *testing.T) {
	p := newScriptedProject(t, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
	task := p.wait(p.create(`RUN claude-flow tasks wait $(claude-flow tasks create "RUN echo c > c") && cat c`, `,"maxAttempts":1`))
	testkit.Equal(t, task.Text("status")+changedFiles(task), `completed["c"]`)
}

func TestADaemonWithNoSandboxIsNotTakenForOneWithIt(t *testing.T) {
	p := newScriptedProject(t)
	p.must(binary, "tasks", "list")
	testkit.Write(t, p.dir, ".claude-flow/state/daemon.json", strings.Replace(p.read(".claude-flow/state/daemon.json"), `"sandbox":true`, `"sandbox":false`, 1))
	testkit.Has(t, p.run(p.command(binary, "doctor")).stdout, "agents have no sandbox", "claude-flow restart")
	testkit.Has(t, p.run(p.command(binary, "run", "RUN true")).stderr, "agents have no sandbox")
}

func TestARefusalNamesThePathAndTheSettingThatAllowsIt(t *testing.T) {
	p := newScriptedProject(t)
	data := testkit.Write(t, p.home(), "data/prices", "12\n")
	const check = `,"maxAttempts":1,"verify":["cat ~/data/prices && echo 13 > ~/data/new"]`
	testkit.Has(t, p.wait(p.create("RUN touch new", check)).Text("held.reason"), "refused "+data, "sandbox.read")

	allow := func(exceptions string) {
		settings, _, _ := strings.Cut(strings.TrimSuffix(p.read("claude-flow.config.json"), "}"), `,"sandbox"`)
		testkit.Write(t, p.dir, "claude-flow.config.json", settings+`,"sandbox":`+exceptions+"}")
		p.must(binary, "config", "reload")
	}
	allow(`{"read":["~/data"]}`)
	testkit.Has(t, p.wait(p.create("RUN touch new", check)).Text("held.reason"), "refused "+filepath.Dir(data)+"/new", "to sandbox.write")
	allow(`{"write":["~/data"]}`)
	testkit.Equal(t, p.wait(p.create("RUN touch new", check)).Text("verified"), "true")
	testkit.Has(t, p.run(p.command(binary, "doctor")).stdout, "sandbox.write lets agents reach "+filepath.Dir(data))
}

func TestAgentsWaitWhereTheSandboxDoesNotHold(t *testing.T) {
	testkit.NeedLinux(t)
	p := newScriptedProject(t, "CLAUDE_FLOW_LANDLOCK_ABI=1")
	id := p.create("RUN echo c > c", "")
	testkit.Eventually(t, "the task says why it waits", func() bool { return strings.Contains(p.task(id).Text("waitingOn"), "sandbox does not work") })
	testkit.Has(t, p.must(binary, "status"), "sandbox")
	doctor := p.run(p.command(binary, "doctor"))
	testkit.Has(t, doctor.stdout, "Landlock ABI 1", "sandbox.mode")
	testkit.Equal(t, doctor.status, 1)
	testkit.Equal(t, p.wait(p.create("the user's own", `,"command":"true"`)).Text("status"), "completed")

	testkit.Write(t, p.dir, ".env", "CLAUDE_FLOW_SANDBOX_MODE=off\n")
	p.must(binary, "config", "reload")
	task := p.wait(id)
	testkit.Equal(t, changedFiles(task), `["c"]`)
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"completed"})
}

func TestChecksOnOneFixedPortNeitherFailNorFoolEachOther(t *testing.T) {
	node := testkit.Tool(t, "bin/node")
	p := newScriptedProject(t, "PATH="+filepath.Dir(node)+":"+os.Getenv("PATH"), "CLAUDE_FLOW_SANDBOX_WRITE=.git/signals")
	signals := filepath.Dir(testkit.Write(t, p.dir, ".git/signals/none", ""))
	testkit.Commit(t, p.dir, "serve.js", `require("http").createServer((_, reply) => reply.end(require("fs").readFileSync("a"))).listen(+process.argv[2], "127.0.0.1")`)
	check := fmt.Sprintf("node serve.js %d & until curl -so reply 127.0.0.1:%[1]d; do sleep 0.1; done; grep good reply", testkit.FreePort(t))
	var ids []string
	for i, content := range []string{"good", "bad", "good"} {
		work := fmt.Sprintf("RUN echo %s > a; echo $CLAUDE_FLOW_PORT; cd %s; touch %d; until [ -e 0 -a -e 1 -a -e 2 ]; do sleep 0.1; done", content, signals, i)
		ids = append(ids, p.create(work, `,"maxAttempts":1,"verify":[%s]`, check))
	}
	var verified []string
	ports := map[string]bool{}
	for _, id := range ids {
		task := p.wait(id)
		verified, ports[task.Text("output.text")] = append(verified, task.Text("verified")), true
	}
	testkit.Equal(t, verified, []string{"true", "false", "true"})
	testkit.Equal(t, len(ports), 3)
}

// ordinaryUsersTests are those that root and other users could pass for different reasons.
const ordinaryUsersTests = "^Test(NoEscape|EveryEscape|ACarelessAgent|ProjectsBuild|OneDaemonRunsEveryAgentCLI|OpeningATask)"

// TestTheSandboxAsAnOrdinaryUser runs them again as the user nobody, if this is root.
func TestTheSandboxAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return // they have run as one already
	}
	t.Parallel()
	dir, err := os.MkdirTemp("", "flow-nobody") //nolint:usetesting // the test's own folder is closed to other users
	testkit.OK(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	self, err := os.ReadFile("/proc/self/exe")
	testkit.OK(t, err)
	testkit.OK(t, os.Chmod(dir, 0o755))
	tests := exec.CommandContext(t.Context(), testkit.Write(t, dir, "e2e.test", string(self)), "-test.v", "-test.parallel=2", "-test.run", ordinaryUsersTests)
	tests.Dir, tests.Env = dir, append(os.Environ(), "PATH="+testersPath, builtVariable+"="+plainBinary)
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := tests.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testkit.Has(t, string(out), "--- PASS: TestNoEscapeChangesOrRevealsAnything")
}

func TestWithoutNamespacesAnAgentWaitsToWorkInTheRoot(t *testing.T) {
	p := newScriptedProject(t)
	forbid := []string{"unshare", "-Urpf", "--mount-proc", "sh", "-c", `echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"`, "sh"} // only for its own processes
	testkit.Need(t, p.run(p.command(forbid[0], append(forbid[1:], "true")...)).status == 0, "Linux, with unshare and user namespaces")
	_, client := p.startInForeground(plainBinary, forbid...)
	call := func(method, format string, args ...any) testkit.Value {
		t.Helper()
		result, err := tryCall(t, client, method, format, args...)
		testkit.OK(t, err)
		return result
	}
	id := call("tasks/create", `{"type":"t","description":"RUN touch ran","workspace":"shared"}`).Text("taskId")
	testkit.Eventually(t, "status says why it waits", func() bool {
		return strings.Contains(call("system/status", `{}`).Text("attention"), "sandbox.allowUnprotectedRoot")
	})
	_, err := os.Stat(filepath.Join(p.dir, "ran"))
	testkit.Equal(t, errors.Is(err, fs.ErrNotExist), true)

	testkit.Write(t, p.dir, "claude-flow.config.json", `{"sandbox":{"allowUnprotectedRoot":true},`+p.read("claude-flow.config.json")[1:])
	call("config/reload", `{}`)
	testkit.Eventually(t, "it has run", func() bool { return call("tasks/status", `{"taskId":%s}`, id).Text("task.status") == "completed" })
}
