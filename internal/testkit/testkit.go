// Package testkit is what the tests of several packages share. The product does not import it.
package testkit

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Timeout is how long a test waits for something that should happen at once. It bounds only a failing test.
const Timeout = 2 * time.Minute

// Need skips a test whose requirement is missing. If FLOW_TEST_NO_SKIP is set, it fails the test instead.
func Need(t testing.TB, present bool, what string) {
	t.Helper()
	switch {
	case present:
	case os.Getenv("FLOW_TEST_NO_SKIP") != "":
		t.Fatalf("this test may not be skipped here, and needs %s", what)
	default:
		t.Skipf("needs %s", what)
	}
}

// Root returns the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Tool returns a path under .tools, such as "bin/node". Tests never use a client or an agent CLI from anywhere else.
// Under -short it skips the test.
func Tool(t testing.TB, path string) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("runs %s, which takes seconds to start", filepath.Base(path))
	}
	path = filepath.Join(Root(), ".tools", path)
	_, err := os.Stat(path)
	Need(t, err == nil, "Node and the npm packages, which scripts/install-tools installs")
	return path
}

// QuickNode returns a Node for a test that starts it hundreds of times. That is the machine's, if it is version 20 or later:
// conda-forge's build, which Tool may return, has no start-up snapshot and takes four times as long to start.
func QuickNode(t testing.TB) string {
	t.Helper()
	installed := Tool(t, "bin/node")
	if node, found := lookUp("node"); found {
		if path, err := exec.Command(node, "-e", `if (parseInt(process.versions.node) >= 20) process.stdout.write(process.execPath)`).Output(); err == nil && len(path) > 0 {
			return string(path)
		}
	}
	return installed
}

// Backoff waits between two polls. The longer ago the first one was, the longer it waits, since a poll may start a process or call a daemon.
func Backoff(first time.Time) {
	<-time.After(min(10*time.Millisecond+time.Since(first)/8, 300*time.Millisecond))
}

// Eventually polls until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); Backoff(start) {
		if time.Since(start) > Timeout {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Write puts a file in a folder, creating its parent folders, and returns its path.
func Write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	syscall.ForkLock.RLock() // a child forked meanwhile would hold the file open for writing, and it could then not be run
	err := os.WriteFile(path, []byte(content), 0o755)
	syscall.ForkLock.RUnlock()
	OK(t, err)
	return path
}

// givenPorts has the ports that FreePort has returned.
var givenPorts sync.Map

// FreePort returns a loopback port that nothing listens on, and another each time.
// It is below the ephemeral range, so that no connection takes it meanwhile, nor a server on port 0.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := 10_000 + rand.IntN(10_000)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		if socket, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil && socket.Close() == nil {
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}
