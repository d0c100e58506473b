package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// binary is the built program. These tests use it only as a user could.
var binary string

// plainBinary is the same without the race detector.
var plainBinary string

// These are found before the tests shut out the tester's environment. chromium is empty if there is none.
// Its launcher is a script, which alone is given the tester's PATH.
var chromium, testersPath, goRoot, goCache, goFlags string

func TestMain(m *testing.M) {
	// Many of these tests wait for a lease or a timer, so more of them than there are cores run at once, unless -parallel is given.
	// The few that keep every core busy by themselves do not call t.Parallel.
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2)); err != nil {
		log.Fatal(err)
	}
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped under -short: these tests build the programs, and run them with real clients and servers")
		return
	}
	testersPath = os.Getenv("PATH")
	chromium, _ = exec.LookPath("chromium")
	goEnv, _ := exec.Command("go", "env", "-json", "GOROOT", "GOCACHE", "GOFLAGS").Output() // build reports a go that does not run
	goRoot, goCache, goFlags = testkit.Parse(goEnv).Text("GOROOT"), testkit.Parse(goEnv).Text("GOCACHE"), testkit.Parse(goEnv).Text("GOFLAGS")
	dir, err := os.MkdirTemp("", "flow-test")
	if err == nil {
		binary = filepath.Join(dir, "bin", "claude-flow")
		err = errors.Join(os.Chmod(dir, 0o755), build(), testkit.Isolate(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	os.RemoveAll(dir)
	os.Exit(status)
}

func build() error {
	packages := []string{"-o", filepath.Dir(binary) + "/", "../cmd/claude-flow", "../cmd/claude-flow-fleet"}
	builds := [][]string{append([]string{"build"}, packages...)}
	plainBinary = binary
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		plainBinary += "-plain"
		builds = [][]string{append([]string{"build", "-race"}, packages...), {"build", "-race=false", "-o", plainBinary, "../cmd/claude-flow"}}
	}
	for _, args := range builds {
		if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	return nil
}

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
	ctx, cancel := context.WithTimeout(p.t.Context(), 2*testkit.Patience)
	p.t.Cleanup(cancel)
	c := exec.CommandContext(ctx, program, args...)
	c.Dir, c.Env = p.dir, p.env
	return c
}

type result struct {
	stdout, stderr string
	status         int
}

func (p *project) finish(c *exec.Cmd) result {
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
	r := p.finish(p.command(program, args...))
	if r.status != 0 {
		p.t.Fatalf("%s %q: %+v", program, args, r)
	}
	return r.stdout
}

// clientBinary returns the program for a call that only sets a test up or looks at its result. That is the plain one, which starts
// five times faster, unless the call will start a daemon: a client starts its own program, and daemons run with the race detector.
func (p *project) clientBinary() string {
	if pid, err := strconv.Atoi(p.daemon().Text("pid")); err == nil && testkit.Alive(pid) {
		return plainBinary
	}
	return binary
}

func (p *project) call(method, format string, args ...any) testkit.Value {
	p.t.Helper()
	return testkit.Parse(p.must(p.clientBinary(), "mcp-call", method, string(testkit.JSON(format, args...))))
}

func (p *project) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(data)
}

func (p *project) daemon() testkit.Value {
	return testkit.Parse(p.read(".claude-flow/state/daemon.json"))
}

// crash kills the daemon with no warning.
func (p *project) crash() {
	p.t.Helper()
	pid, err := strconv.Atoi(p.daemon().Text("pid"))
	testkit.OK(p.t, err)
	testkit.OK(p.t, syscall.Kill(pid, syscall.SIGKILL))
	testkit.Eventually(p.t, "the daemon has died", func() bool { return p.finish(p.command(binary, "status")).status == 1 })
}

// listen starts a daemon with a public port, and returns its URL.
func (p *project) listen() string {
	p.t.Helper()
	p.must(binary, "start", "--mcp-transport", "http", "--port", "0", "--detach")
	return p.daemon().Text("public")
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(testkit.Root(), "examples"))
			env.Setenv("PORT", strconv.Itoa(testkit.FreePort(t)))
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			env.Defer(func() {
				if err := shutDown(env.WorkDir); err != nil {
					t.Error(err)
				}
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// keep sets a variable to what a pattern's group matches in the last stdout.
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("nothing matches %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			// exits runs claude-flow, and checks its exact status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err, status := ts.Exec(binary, args[1:]...), 0
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("the status is %d (%v)", status, err)
				}
			},
		},
	})
}
