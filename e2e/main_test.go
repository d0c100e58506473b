package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// binary is the built program. These tests use it only as a user could.
var binary string

// plainBinary is the same without the race detector.
var plainBinary string

// These are read before testkit.Isolate clears the environment. chromium is empty if it is not installed.
// Only Chromium gets the tester's PATH, because its launcher is a shell script.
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
	if chromium, _ = exec.LookPath("chromium-headless-shell"); chromium == "" { // which starts with half the CPU time
		chromium, _ = exec.LookPath("chromium")
	}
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

// builtVariable names a program that another run of these tests has built.
const builtVariable = "FLOW_TEST_BINARY"

func build() error {
	if built := os.Getenv(builtVariable); built != "" {
		binary, plainBinary = built, built
		return nil
	}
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
