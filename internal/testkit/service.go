package testkit

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// testersPath is from before Isolate. The scripts that start servers are given it.
var testersPath = os.Getenv("PATH")

// Service is a real server of one test's own, which that may stop and start again.
type Service struct {
	// Address is what its script printed, and Listens is its host and port.
	Address, Listens string

	t       testing.TB
	args    []string
	ready   func() bool
	running *exec.Cmd
}

// Postgres starts a PostgreSQL server that syncs what it commits.
func Postgres(t testing.TB) *Service {
	t.Helper()
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	Need(t, len(installed) > 0, "PostgreSQL from Debian, which scripts/install-packages installs")
	return newService(t, "postgres", func(dir string) bool {
		state, _ := os.ReadFile(filepath.Join(dir, "data/postmaster.pid"))
		return strings.Contains(string(state), "\nready")
	})
}

// Temporal starts Temporal's development server.
func Temporal(t testing.TB) *Service {
	t.Helper()
	program := filepath.Join(Root(), ".tools/bin/temporal")
	_, err := os.Stat(program)
	Need(t, err == nil, "Temporal, which scripts/install-tools installs")
	return newService(t, "temporal", func(string) bool { return true })
}

func newService(t testing.TB, script string, ready func(dir string) bool) *Service {
	dir, err := os.MkdirTemp("", "flow-"+script) //nolint:usetesting // not in the test's own folder, which a server that is not root could not reach
	OK(t, err)
	port := strconv.Itoa(LowPort(t))
	s := &Service{t: t, Listens: "127.0.0.1:" + port, args: []string{filepath.Join(Root(), "scripts", script), dir, port}, ready: func() bool { return ready(dir) }}
	t.Cleanup(func() { s.Stop(); os.RemoveAll(dir) })
	s.Start()
	return s
}

// Start returns once the server listens.
func (s *Service) Start() {
	s.t.Helper()
	s.running = exec.Command(s.args[0], s.args[1:]...)
	s.running.Env = []string{"PATH=" + testersPath, "HOME=" + s.args[1]}
	out, err := s.running.StdoutPipe()
	OK(s.t, err)
	OK(s.t, s.running.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	OK(s.t, err)
	s.Address = strings.TrimSpace(line)
	Eventually(s.t, s.args[0]+" listens", func() bool {
		conn, err := net.Dial("tcp", s.Listens)
		return err == nil && conn.Close() == nil && s.ready()
	})
}

// Stop ends the server with no time to tidy up, as a crash would.
func (s *Service) Stop() {
	if s.running != nil {
		_ = s.running.Process.Signal(syscall.SIGQUIT) // it may have ended
		_ = s.running.Wait()                          // which says that it was ended
		s.running = nil
	}
}

// LowPort returns a free port below those that the system hands out, so that it is still free when a server comes back to it.
func LowPort(t testing.TB) int {
	for {
		port := 10_000 + FreePort(t)%10_000
		if socket, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil && socket.Close() == nil {
			return port
		}
	}
}

// Relay passes connections on to a server. While it is held it passes nothing, as a network that has failed does.
type Relay struct {
	Address string
	gate    sync.RWMutex
}

// NewRelay serves a listener, which may be one with TLS.
func NewRelay(t testing.TB, listener net.Listener, target string) *Relay {
	r := &Relay{Address: listener.Addr().String()}
	t.Cleanup(func() { listener.Close() })
	pass := func(from, to net.Conn) {
		defer to.Close()
		_, _ = io.Copy(gated{to, &r.gate}, from) // either side may hang up
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			go pass(near, far)
			go pass(far, near)
		}
	}()
	return r
}

// Hold stops all traffic until release is called.
func (r *Relay) Hold() (release func()) {
	r.gate.Lock()
	return sync.OnceFunc(r.gate.Unlock)
}

type gated struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gated) Write(p []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.to.Write(p)
}
