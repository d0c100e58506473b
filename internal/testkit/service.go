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

// testersPath is PATH as it was before Isolate. The scripts that start servers need it.
var testersPath = os.Getenv("PATH")

// Service is a real server that belongs to one test, which may stop and restart it.
type Service struct {
	// Address is what a client is configured with, such as a URL. HostPort is the server's host and port.
	Address, HostPort string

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
	port := strconv.Itoa(FreePort(t))
	s := &Service{t: t, HostPort: "127.0.0.1:" + port, args: []string{filepath.Join(Root(), "scripts", script), dir, port}, ready: func() bool { return ready(dir) }}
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
		conn, err := net.Dial("tcp", s.HostPort)
		return err == nil && conn.Close() == nil && s.ready()
	})
}

// Stop ends the server without a clean shutdown, as a crash would.
func (s *Service) Stop() {
	if s.running != nil {
		_ = s.running.Process.Signal(syscall.SIGQUIT) // it may have ended
		_ = s.running.Wait()                          // its error only reports the signal
		s.running = nil
	}
}

// Relay is a TCP proxy. While it is held it forwards nothing and closes nothing, like a network partition.
type Relay struct {
	Address string
	gate    sync.RWMutex
}

// NewRelay forwards the connections of a listener, which may use TLS, to target.
func NewRelay(t testing.TB, listener net.Listener, target string) *Relay {
	r := &Relay{Address: listener.Addr().String()}
	t.Cleanup(func() { listener.Close() })
	pass := func(from, to net.Conn) {
		defer to.Close()
		_, _ = io.Copy(gatedWriter{to, &r.gate}, from) // either side may hang up
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			go pass(client, server)
			go pass(server, client)
		}
	}()
	return r
}

// Hold stops all traffic until release is called.
func (r *Relay) Hold() (release func()) {
	r.gate.Lock()
	return sync.OnceFunc(r.gate.Unlock)
}

type gatedWriter struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gatedWriter) Write(p []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.to.Write(p)
}
