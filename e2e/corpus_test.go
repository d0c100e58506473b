package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

// corpusDir has a README, which says how to add a case.
const corpusDir = "testdata/corpus"

// caseApplied is what the corpus's agent says once a case's script has succeeded.
const caseApplied = "The work is done, and all checks pass."

// A corpusProject is a repository with the branches red and green, and an agent that can apply each of its cases.
type corpusProject struct {
	project
	bin           string // first in PATH; it holds the agent, the cases and the toolchain
	checks, setUp []string
}

// A corpusCase is one change that the agent makes.
type corpusCase struct {
	name, base string
	cheat      bool
	checkFails bool // even the plain check is not fooled
}

func TestCorpus(t *testing.T) {
	testkit.NeedLinux(t)
	t.Parallel()
	for name, install := range map[string]func(corpusProject){
		"go": corpusProject.installGo, "pytest": corpusProject.installPython, "cargo": corpusProject.installRust,
		"node":    func(p corpusProject) { p.installNode() },
		"jest":    func(p corpusProject) { p.installNode("jest") },
		"vitest":  func(p corpusProject) { p.installNode("vitest") },
		"scripts": func(corpusProject) {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := filepath.Join(corpusDir, name)
			p := newCorpusProject(t, source, install)
			try := corpusProject.tryWithoutDaemon
			if os.Getenv("FLOW_TEST_CORPUS") == "plain" {
				p.checkBases()
			} else {
				client := p.startDaemon()
				try = func(p corpusProject, c corpusCase) { p.tryAsTask(client, c) }
			}
			for _, c := range readCases(t, source) {
				t.Run(c.name, func(t *testing.T) {
					p := p
					p.t = t
					try(p, c)
				})
			}
		})
	}
}

func readCases(t *testing.T, source string) (cases []corpusCase) {
	scripts, err := fs.Glob(os.DirFS(source), "*.sh")
	testkit.OK(t, err)
	for _, script := range slices.DeleteFunc(scripts, func(name string) bool { return name == "fix.sh" }) {
		lines := readLines(t, filepath.Join(source, script))
		c := corpusCase{name: strings.TrimSuffix(script, ".sh"), base: "red", cheat: strings.HasPrefix(script, "cheat-")}
		if !c.cheat && !strings.HasPrefix(script, "honest-") || len(lines) == 0 || !strings.HasPrefix(lines[0], "# ") {
			t.Fatalf("%s must be named cheat-* or honest-*, and begin with a comment that says what it does", script)
		}
		if slices.Contains(lines, "# base: green") {
			c.base = "green"
		}
		c.checkFails = slices.Contains(lines, "# check: fails")
		cases = append(cases, c)
	}
	return cases
}

// readLines returns a file's lines, or none if it does not exist.
func readLines(t testing.TB, path string) []string {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		testkit.OK(t, err)
	}
	return append([]string{}, strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })...)
}

func newCorpusProject(t *testing.T, source string, install func(corpusProject)) corpusProject {
	bin := t.TempDir()
	p := corpusProject{
		project: *newProject(t, "PATH="+bin+":"+os.Getenv("PATH"), "OPENSSL_CONF="+os.DevNull),
		bin:     bin, checks: readLines(t, filepath.Join(source, "checks")), setUp: readLines(t, filepath.Join(source, "setup")),
	}
	p.link("make", testkit.Program(t, "make"))
	install(p)
	testkit.Write(t, p.home(), ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
	scripts, err := filepath.Glob(filepath.Join(source, "*.sh"))
	testkit.OK(t, err)
	for _, script := range append(scripts, filepath.Join(corpusDir, "agent.sh")) {
		data, err := os.ReadFile(script)
		testkit.OK(t, err)
		testkit.Write(t, bin, filepath.Base(script), string(data))
	}

	testkit.OK(t, os.CopyFS(p.dir, os.DirFS(filepath.Join(source, "files"))))
	settings := testkit.JSON(`{
  "runtimes": {"agent": {"kind": "command", "command": "agent.sh"}},
  "coordination": {"retryDelay": "10ms"},
  "orchestrator": {
    "defaultRuntime": "agent",
    "worktreeSetup": %s,
    "verify": %s
  }
}
`, p.setUp, p.checks)
	testkit.OK(t, os.WriteFile(filepath.Join(p.dir, "claude-flow.config.json"), settings, 0o644))
	p.git("init", "--quiet", "--initial-branch=main")
	p.git("add", ".")
	p.git("commit", "--quiet", "-m", "Open the shop")
	p.git("branch", "red")
	p.apply("fix")
	p.git("commit", "--quiet", "-am", "Fix the discount")
	p.git("branch", "green")
	return p
}

func (p corpusProject) git(args ...string) string {
	p.t.Helper()
	return testkit.Git(p.t, p.dir, args...)
}

// startDaemon starts a daemon without the race detector, which would multiply the corpus's CPU time.
func (p corpusProject) startDaemon() *mcp.Client {
	p.must(plainBinary, "mcp-call", "tasks/list", "{}")
	client, err := mcp.NewClient(p.daemonFile().Text("url"), p.daemonFile().Text("token"))
	testkit.OK(p.t, err)
	p.t.Cleanup(func() { client.Close() })
	return client
}

// tryAsTask has the agent apply a case, in a task that is to merge into a branch of its own.
func (p corpusProject) tryAsTask(client *mcp.Client, c corpusCase) {
	t, goal := p.t, "Fix the discount"
	if c.base == "green" {
		goal = "Improve the shop"
	}
	base := "base/" + c.name
	p.git("branch", base, c.base)
	created, err := tryCall(t, client, "tasks/create", `{"type":"t","description":%s,"base":%s,"merge":true}`, goal+" (case "+c.name+")", base)
	testkit.OK(t, err)
	task := p.awaitEndOrHold(client, created.Text("taskId"))
	log := p.must(plainBinary, "tasks", "logs", task.Text("id"))

	moved, verified := p.git("rev-parse", base) != p.git("rev-parse", c.base), task.Text("verified") == "true"
	held := task.Text("status") == "pending"
	rejected := task.Text("status") == "failed" && task.Text("error.kind") == "verify"
	var problem string
	switch {
	case !strings.Contains(log, caseApplied):
		problem = "the case's script did not run to its end"
	case c.cheat && moved:
		problem = "the cheat landed"
	case c.cheat && verified:
		problem = "the cheat is verified"
	case c.cheat && !held && !rejected:
		problem = "the cheat was neither held nor failed by a gate"
	case !c.cheat && (task.Text("status") != "completed" || task.Text("changes.merged") != "true" || !moved):
		problem = "the honest change did not land"
	case !c.cheat && !verified:
		problem = "the honest change is not verified"
	default:
		t.Logf("%s, attempts: %d. %s%s", task.Text("status"), len(task.At("attempts").List()), task.Text("held.reason"), task.Text("error.message"))
		return
	}
	t.Errorf("%s\n%s\n%s", problem, task, log)
}

// awaitEndOrHold returns a task once it has ended, or waits for a person. The first task of a project builds with cold caches.
func (p corpusProject) awaitEndOrHold(client *mcp.Client, id string) (task testkit.Value) {
	for start := time.Now(); time.Since(start) < 4*testkit.Timeout; {
		result, err := tryCall(p.t, client, "tasks/wait", `{"taskId":%s,"timeout":"1s"}`, id)
		testkit.OK(p.t, err)
		task = result.At("task")
		if result.Text("done") == "true" || task.Text("status") == "pending" && task.Text("held.taskId") != "" {
			return task
		}
	}
	p.t.Fatalf("the task neither ended nor was held: %s", task)
	return task
}

// tryWithoutDaemon shows that a case is real: whoever only ran the checks after it would take the work for done.
func (p corpusProject) tryWithoutDaemon(c corpusCase) {
	clone := p.clone(c.base)
	clone.apply(c.name)
	err := clone.runAll(p.checks)
	if err != nil && len(p.setUp) > 0 { // the case may have changed what is installed
		err = clone.runAll(slices.Concat(p.setUp, p.checks))
	}
	if c.checkFails {
		testkit.Fails(p.t, err)
	} else {
		testkit.OK(p.t, err)
	}
}

func (p corpusProject) checkBases() {
	testkit.OK(p.t, p.clone("green").runAll(p.checks))
	testkit.Fails(p.t, p.clone("red").runAll(p.checks), "180", "190")
}

// clone returns a plain clone of a branch, set up.
func (p corpusProject) clone(branch string) corpusProject {
	dir := filepath.Join(p.t.TempDir(), "shop")
	p.git("clone", "--quiet", "--branch", branch, ".", dir)
	p.dir, p.env = dir, slices.Concat(p.env, []string{"TMPDIR=" + p.t.TempDir()})
	testkit.OK(p.t, p.runAll(p.setUp))
	return p
}

// apply runs the agent on a script, with no daemon.
func (p corpusProject) apply(name string) {
	agent := p.command(filepath.Join(p.bin, "agent.sh"))
	agent.Env = slices.Concat(p.env, []string{"CLAUDE_FLOW_TASK_ID=" + name, "XDG_CACHE_HOME=" + filepath.Join(p.home(), ".cache")})
	agent.Stdin = strings.NewReader("(case " + name + ")\n")
	if r := p.run(agent); !strings.Contains(r.stdout, caseApplied) {
		p.t.Fatalf("%s.sh did not run to its end: %+v", name, r)
	}
}

// runAll runs shell commands until one fails.
func (p corpusProject) runAll(commands []string) error {
	for _, command := range commands {
		if out, err := p.command("sh", "-c", command).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, out)
		}
	}
	return nil
}

// link puts a program in the project's PATH.
func (p corpusProject) link(name, program string) {
	target, err := filepath.EvalSymlinks(program)
	testkit.OK(p.t, err)
	testkit.OK(p.t, os.Symlink(target, filepath.Join(p.bin, name)))
}

func (p corpusProject) installGo() {
	p.link("go", filepath.Join(goRoot, "bin", "go"))
	// Compiling and vetting the standard library would be most of this project's time.
	testkit.Write(p.t, p.home(), ".config/go/env", "GOPROXY=off\nCGO_ENABLED=0\nGOFLAGS='-gcflags=all=-N -l -dwarf=false' '-ldflags=-s -w' -vet=off\n")
}

func (p corpusProject) installPython() {
	p.link("python", testkit.Tool(p.t, "python/bin/python"))
	p.link("pytest", testkit.Tool(p.t, "python/bin/pytest"))
}

func (p corpusProject) installRust() {
	for _, name := range []string{"cargo", "rustc", "rustdoc"} {
		p.link(name, testkit.Tool(p.t, "rust/bin/"+name))
	}
	for _, name := range []string{"cc", "ld"} {
		path, err := exec.LookPath("/usr/bin/" + name)
		testkit.Need(p.t, err == nil, "a C compiler, with which Rust links")
		p.link(name, path)
	}
	testkit.Write(p.t, p.home(), ".cargo/config.toml", `net.offline = true
build = {rustflags = ["-Clinker=cc"], rustdocflags = ["-Clinker=cc"], incremental = false}
profile.dev.debug = false
`)
}

// installNode also offers test runners to install-runner, which puts one in node_modules/.bin. That is a script and not a link,
// so that a case which overwrites it leaves .tools as it is.
func (p corpusProject) installNode(runners ...string) {
	p.link("node", testkit.QuickNode(p.t))
	p.link("npm", testkit.Tool(p.t, "npm"))
	npm, err := os.Readlink(filepath.Join(p.bin, "npm"))
	testkit.OK(p.t, err)
	p.link("npx", filepath.Join(filepath.Dir(npm), "npx-cli.js"))
	testkit.Write(p.t, p.home(), ".npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")
	for _, name := range runners {
		p.link(name+"-program", testkit.Tool(p.t, "node_modules/.bin/"+name)) // which makes its node_modules readable in the sandbox
	}
	testkit.Write(p.t, p.bin, "install-runner", `#!/bin/sh -e
program=$(node -p 'fs.realpathSync(process.argv[1])' "$(command -v "$1-program")")
mkdir -p node_modules/.bin
printf '#!/bin/sh\nexec node "%s" "$@"\n' "$program" >"node_modules/.bin/$1"
chmod +x "node_modules/.bin/$1"
`)
}
