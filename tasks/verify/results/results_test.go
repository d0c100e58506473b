package results_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// project is a checkout, and the environment of its checks.
type project struct {
	t   *testing.T
	top string
	env []string
	// confined has checks run in a sandbox, in which they can write only the checkout and their temporary folder.
	confined bool
}

// newProject takes pairs of a file's name and its content.
func newProject(t *testing.T, files ...string) *project {
	t.Parallel()
	p := &project{t: t, top: t.TempDir(), env: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}}
	p.write(files...)
	return p
}

func (p *project) write(files ...string) {
	for file := range slices.Chunk(files, 2) {
		testkit.Write(p.t, p.top, file[0], file[1])
	}
}

// use puts a program's folder first in PATH.
func (p *project) use(program string) *project {
	p.env[0] = "PATH=" + filepath.Dir(program) + ":" + strings.TrimPrefix(p.env[0], "PATH=")
	return p
}

type outcome struct {
	t              *testing.T
	status         int
	stdout, stderr string
	tests          []results.Test
}

// run runs a check, and collects its tests. The temporary folder has a space in its name, which every hook must quote.
func (p *project) run(check string) outcome {
	p.t.Helper()
	temp := filepath.Join(p.t.TempDir(), "the tmp")
	scratch := filepath.Join(temp, "scratch")
	testkit.OK(p.t, os.MkdirAll(scratch, 0o755))
	c, err := results.Start(scratch, p.top)
	testkit.OK(p.t, err)
	o := p.execute(check, c.Env(append(slices.Clip(p.env), "TMPDIR="+temp)), c.Stdout(), c.Stderr())
	o.tests = c.Tests()
	return o
}

func (p *project) execute(check string, env []string, copyOut, copyErr io.Writer) outcome {
	p.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("/bin/sh", "-c", check)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.top, env, io.MultiWriter(&stdout, copyOut), io.MultiWriter(&stderr, copyErr)
	if p.confined {
		policy := &sandbox.Policy{Hide: []string{"/dev"}, Write: []string{filepath.Dir(p.top), "/dev/null"}}
		release, err := policy.Wrap(cmd)
		testkit.OK(p.t, err)
		defer release()
	}
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		testkit.OK(p.t, err)
	}
	return outcome{t: p.t, status: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

// varying matches what differs between two runs: numbers such as times, and the frames of a stack.
var varying = regexp.MustCompile(`(?m) \(\d+ ?ms\)| +\d+ms$|\(cached\)|0x[0-9a-f]+|\d[\d.:]*( ?m?s)?|^\s+at .*\n|^ +Duration .*`)

// runUnchanged is run, and also requires the status and the output of a run with no collector.
func (p *project) runUnchanged(check string) outcome {
	p.t.Helper()
	plain, o := p.execute(check, p.env, io.Discard, io.Discard), p.run(check)
	show := func(o outcome) string {
		return fmt.Sprintf("status %d\n%s", o.status, varying.ReplaceAllString(o.stdout+"\n-- stderr\n"+o.stderr, ""))
	}
	if show(o) != show(plain) {
		p.t.Errorf("%s\n-- with a collector: %s\n-- without: %s", check, show(o), show(plain))
	}
	return o
}

// want requires exactly these tests, in any order. Each is "status suite | name", and may end in " | " and a part of the message.
func (o outcome) want(lines ...string) {
	o.t.Helper()
	left := slices.Clone(o.tests)
	for _, line := range lines {
		fields := append(strings.SplitN(line, " | ", 3), "")
		i := slices.IndexFunc(left, func(t results.Test) bool {
			return string(t.Status)+" "+t.Suite == fields[0] && t.Name == fields[1] && strings.Contains(t.Message, fields[2])
		})
		if i < 0 {
			o.t.Errorf("missing: %s", line)
			continue
		}
		left = slices.Delete(left, i, i+1)
	}
	for _, t := range left {
		o.t.Errorf("unexpected: %s %s | %s | %q", t.Status, t.Suite, t.Name, t.Message)
	}
	if o.t.Failed() {
		o.t.Fatalf("status %d\n%.4000s\n%.4000s", o.status, o.stdout, o.stderr)
	}
}

func TestACheckWithNoRunnerHasNoTests(t *testing.T) {
	o := newProject(t).runUnchanged(`echo "running 1 test"; echo "test a ... ok"; echo "--- PASS: TestA (0.00s)"; exit 3`)
	testkit.Equal(t, o.tests, nil)
}

func TestOnlyAProgramInPathGetsAShimAndTheUsersValuesStay(t *testing.T) {
	p := newProject(t, "bin/go", "#!/bin/sh\n")
	scratch := t.TempDir()
	c, err := results.Start(scratch, p.top)
	testkit.OK(t, err)
	given := []string{"PATH=/old", "PYTHONPATH=/redirect", "NODE_OPTIONS=--no-warnings", "PATH=" + p.top + "/bin"}
	env := strings.Join(c.Env(given), "\n") + "\n"
	testkit.Has(t, env, "PATH="+scratch+"/shims/go:"+p.top+"/bin\n", ":/redirect\n", " --no-warnings\n")
	testkit.Lacks(t, env, "GOFLAGS", "/old")
	testkit.Equal(t, given[0], "PATH=/old")
}

func TestAVersionManagerThatSearchesPathDoesNotLoop(t *testing.T) {
	p := newProject(t, "real/node", "#!/bin/sh\necho real\n",
		"manager/node", "#!/bin/sh\nexec \"$(PATH=$(echo \"$PATH\" | sed 's|[^:]*/manager:||'); command -v node)\"\n")
	p.use(p.top + "/real/node").use(p.top + "/manager/node")
	testkit.Equal(t, p.run("node").stdout, "real\n")
}

func TestDamagedRecordsYieldWhatCanBeRead(t *testing.T) {
	p := newProject(t)
	outside := testkit.Write(t, t.TempDir(), "records", `{"id":"1","suite":"s","name":"outside","status":"passed"}`)
	p.write("records", `{"id":"1","suite":"s","name":"whole","status":"passed"}
not JSON
{"id":"2","suite":"s","name":"odd","status":"odd"}
{"id":"3","suite":"s","name":"long","status":"failed","message":"`+strings.Repeat("x", 5000)+`"}
{"id":"4","suite":"s","name":"half","sta`)
	o := p.run(`cp records "$TMPDIR/scratch/reports/a" && cd "$TMPDIR/scratch" && mkfifo reports/b claude-flow-pytest.xml && ln -s ` + outside + ` reports/c`)
	o.want("passed s | whole", "failed s | long | xxx")
	testkit.Equal(t, len(o.tests[1].Message) < 520, true)

	p.run(`cd "$TMPDIR" && mv scratch moved && mkfifo scratch`).want()
	p.run(`mkdir -p other/reports && cp records other/reports && rm -r "$TMPDIR/scratch" && ln -s "$PWD/other" "$TMPDIR/scratch"`).want()
}
