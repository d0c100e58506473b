package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// shellAgentSettings has an agent that runs the first line of its prompt that begins with "do:".
const shellAgentSettings = `{"runtimes": {"r": {"kind": "command", "command": "sh", "args": ["-c", "grep ^do: | sed -n 1p | cut -c4- | sh"]}},
	"orchestrator": {"defaultRuntime": "r"}, "coordination": {"retryDelay": "1ms", "maxRetries": 1}}`

// projectWithMake returns a project that has make in its PATH, and a shell for an agent.
func projectWithMake(t *testing.T, files ...string) *project {
	t.Parallel()
	bin := t.TempDir()
	testkit.OK(t, os.Symlink(testkit.Program(t, "make"), filepath.Join(bin, "make")))
	p := newProject(t, "PATH="+os.Getenv("PATH")+":"+bin)
	testkit.Commit(t, p.dir, files...)
	testkit.Write(t, p.dir, "claude-flow.config.json", shellAgentSettings)
	return p
}

// typeIn runs the program in a folder, as a shell that has changed to it would.
func (p *project) typeIn(dir string, args ...string) result {
	c := p.command(plainBinary, args...)
	c.Dir, c.Env = dir, append(c.Env, "PWD="+dir)
	return p.run(c)
}

func TestChecksRunWhereTheyWereTyped(t *testing.T) {
	p := projectWithMake(t, "Makefile", "test:\n\ttrue\n", "services/api/Makefile", "test:\n\tgrep good state\n", "services/api/state", "good")
	api := filepath.Join(p.dir, "services/api")

	r := p.typeIn(api, "run", "do: echo broken > services/api/state", "--verify", "make test", "--merge")
	testkit.Equal(t, r.status, 1)
	testkit.Has(t, r.stderr+r.stdout, "grep good state")
	testkit.Equal(t, p.read("services/api/state"), "good")

	if r = p.typeIn(api, "run", "do: echo goodness > services/api/state", "--verify", "make test && test -e state", "--merge"); r.status != 0 {
		t.Fatalf("%+v", r)
	}
	testkit.Equal(t, p.read("services/api/state"), "goodness\n")

	linked, alias := filepath.Join(t.TempDir(), "linked"), filepath.Join(t.TempDir(), "alias")
	testkit.Git(t, p.dir, "worktree", "add", "-q", "-b", "other", linked)
	testkit.OK(t, os.Symlink(api, alias))
	for _, c := range []struct{ dir, flags, want string }{
		{p.dir, "", ""}, {alias, "", "services/api"}, {linked + "/services", "", "services"}, {linked + "/services", "--dir " + p.dir, "services"},
		{api, "--dir " + p.dir, "services/api"}, {t.TempDir(), "--dir " + p.dir, ""}, {api, "--directory .", "."},
	} {
		r := p.typeIn(c.dir, append([]string{"tasks", "create", "--command", "pwd -P"}, strings.Fields(c.flags)...)...)
		task := p.wait(strings.TrimSpace(r.stdout))
		testkit.Equal(t, task.Text("directory"), c.want)
		testkit.Has(t, task.At("output").Text("text"), filepath.Join("shop", c.want)+"\n")
	}
	for _, outside := range []string{"..", "/etc", "a/../../b"} {
		testkit.Has(t, p.typeIn(api, "tasks", "create", "--command", "true", "--directory", outside).stderr, "directory must be a path from the project's root")
	}

	parent := p.typeIn(api, "tasks", "create", "do: "+plainBinary+" tasks create 'a child' --json")
	testkit.Equal(t, p.wait(strings.TrimSpace(parent.stdout)).At("output").At("data").Text("directory"), "services/api")

	steps := testkit.Write(t, t.TempDir(), "steps.yaml", "name: steps\ntasks:\n- {id: a, directory: services/api, command: test -e state}\n- {id: b, command: test -e services}\n")
	testkit.Equal(t, p.typeIn(api, "run", steps).status, 0)
}

func TestATaskFindsTheCallersProgramsOrSaysToRestart(t *testing.T) {
	p := projectWithMake(t, "Makefile", "test:\n\tlinter\n")
	withPrograms := func(files ...string) *project {
		bin := t.TempDir()
		for i := 0; i < len(files); i += 2 {
			testkit.Write(t, bin, files[i], "#!/bin/sh\n"+files[i+1]+"\n")
		}
		return &project{t: t, dir: p.dir, env: append(p.env[:len(p.env):len(p.env)], "PATH="+bin+":"+p.getenv("PATH"))}
	}
	run := []string{"run", "do: touch a", "--verify", "make test"}
	missing := p.typeIn(p.dir, run...)
	testkit.Has(t, missing.stdout, "linter is not in the daemon's PATH")
	testkit.Lacks(t, missing.stderr, "attempt 2")

	withPrograms("linter", "true").must(plainBinary, run...)
	pid := p.daemonFile().Text("pid")
	p.must(plainBinary, run...) // a shorter PATH takes nothing away
	testkit.Equal(t, p.daemonFile().Text("pid"), pid)

	busy := p.create("wait", `,"command":"sleep 600"`)
	testkit.Eventually(t, "it runs", func() bool { return p.task(busy).Text("status") == "running" })
	before := p.must(plainBinary, "tasks", "list")
	for _, shell := range []*project{withPrograms("linter", "echo another version"), withPrograms("sh", "exit 1")} {
		r := shell.typeIn(p.dir, run...)
		testkit.Equal(t, r.status, 1)
		testkit.Has(t, r.stderr, "would not get this shell's", "`claude-flow restart`")
	}
	testkit.Equal(t, strings.Count(p.must(plainBinary, "tasks", "list"), "\n"), strings.Count(before, "\n"))

	r := withPrograms("unrelated", "true").typeIn(p.dir, run...)
	testkit.Equal(t, r.status, 0)
	testkit.Has(t, r.stderr, "do not get this shell's unrelated")
	testkit.Equal(t, p.daemonFile().Text("pid"), pid)
}
