package peer

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const (
	mark   = 1<<61 | 7
	nobody = 65534
)

// server accepts connections on every address of this machine.
type server struct {
	t        testing.TB
	listener net.Listener
	port     string
}

func listen(t testing.TB) server {
	listener, err := net.Listen("tcp", ":0")
	testkit.OK(t, err)
	t.Cleanup(func() { listener.Close() })
	return server{t, listener, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
}

func (s server) accept() net.Conn {
	conn, err := s.listener.Accept()
	testkit.OK(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func (s server) dial() (client *net.TCPConn, accepted net.Conn) {
	conn, err := net.Dial("tcp", "127.0.0.1:"+s.port)
	testkit.OK(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn.(*net.TCPConn), s.accept()
}

// shell connects from a new process, which lasts as long as the test.
func (s server) shell(host string, policy *sandbox.Policy, user *syscall.Credential) (pid int, accepted net.Conn) {
	command := exec.Command("bash", "-c", fmt.Sprintf("exec 5<>/dev/tcp/%s/%s; read -r <&5", host, s.port))
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Credential: user}
	release, err := policy.Wrap(command)
	testkit.OK(s.t, err)
	defer release()
	testkit.OK(s.t, command.Start())
	s.t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	return command.Process.Pid, s.accept()
}

func peerOf(conn net.Conn) Peer {
	return Identify(conn.LocalAddr().String(), conn.RemoteAddr().String())
}

func ends(conn net.Conn) (local, remote netip.AddrPort) {
	return netip.MustParseAddrPort(conn.LocalAddr().String()), netip.MustParseAddrPort(conn.RemoteAddr().String())
}

// ownHosts returns the addresses of this machine.
func ownHosts(t *testing.T) []string {
	hosts := []string{"127.0.0.2", "::ffff:127.0.0.1"}
	interfaces, err := net.Interfaces()
	testkit.OK(t, err)
	for _, i := range interfaces {
		addresses, err := i.Addrs()
		testkit.OK(t, err)
		for _, a := range addresses {
			address := netip.MustParsePrefix(a.String()).Addr()
			if address.IsLinkLocalUnicast() {
				address = address.WithZone(i.Name)
			}
			if i.Flags&net.FlagRunning != 0 {
				hosts = append(hosts, address.String())
			}
		}
	}
	return hosts
}

func TestASandboxIsKnownOnEveryLocalAddress(t *testing.T) {
	s := listen(t)
	for _, host := range ownHosts(t) {
		t.Log(host)
		_, inside := s.shell(host, &sandbox.Policy{Mark: mark}, nil)
		testkit.Equal(t, peerOf(inside), Peer{Kind: Sandboxed, Mark: mark})
		_, outside := s.shell(host, nil, nil)
		testkit.Equal(t, peerOf(outside), Peer{Kind: SameUser})

		local, remote := ends(inside)
		found, _ := findSocket(remote, local)
		listed, _ := searchSocketTables(remote, local)
		found.cgroup = 0
		testkit.Equal(t, listed, found)
	}
}

func TestAnotherUserOrMachineIsNotTheSameUser(t *testing.T) {
	testkit.Equal(t, Identify("127.0.0.1:3000", "198.51.100.7:40000"), Peer{Kind: Other}) // nothing is sent there
	testkit.Equal(t, Identify("[::1]:3000", "[2001:db8::7]:40000"), Peer{Kind: Other})
	testkit.Equal(t, Identify("@", "@"), Peer{Kind: Unknown})
	if os.Geteuid() != 0 {
		return // only root can be another user
	}
	_, conn := listen(t).shell("127.0.0.1", nil, &syscall.Credential{Uid: nobody, Gid: nobody})
	testkit.Equal(t, peerOf(conn), Peer{Kind: Other})
}

func TestAClosedSocketIsUnknown(t *testing.T) {
	s := listen(t)
	client, halfClosed := s.dial()
	testkit.OK(t, client.CloseWrite())
	testkit.Equal(t, peerOf(halfClosed), Peer{Kind: SameUser})

	client, closed := s.dial()
	testkit.OK(t, client.Close())
	testkit.Equal(t, peerOf(closed), Peer{Kind: Unknown})

	client, reset := s.dial()
	testkit.OK(t, client.SetLinger(0))
	testkit.OK(t, client.Close())
	testkit.Equal(t, peerOf(reset), Peer{Kind: Unknown})
}

func TestAListenerIsNotTakenForAPeer(t *testing.T) {
	testkit.Equal(t, Identify("127.0.0.1:"+listen(t).port, "127.0.0.1:"+listen(t).port), Peer{Kind: Unknown})
}

func TestASocketWithNoHolderIsUnknownWhileASandboxRuns(t *testing.T) {
	s := listen(t)
	s.shell("127.0.0.1", &sandbox.Policy{Mark: mark}, nil)
	client, conn := s.dial()

	// A socket that has been sent and not yet received is open, and in no process's table.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testkit.OK(t, err)
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	raw, err := client.SyscallConn()
	testkit.OK(t, err)
	testkit.OK(t, raw.Control(func(fd uintptr) { testkit.OK(t, unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(int(fd)), nil, 0)) }))
	testkit.OK(t, client.Close())
	testkit.Equal(t, peerOf(conn), Peer{Kind: Unknown})
}

func TestASandboxCannotHoldASocketOfAnotherUserOrCgroup(t *testing.T) {
	pid, conn := listen(t).shell("127.0.0.1", &sandbox.Policy{Mark: mark}, nil)
	local, remote := ends(conn)
	ours, _ := findSocket(local, remote)
	theirs, _ := findSocket(remote, local)
	cgroups := cgroupMount(ours)
	testkit.Equal(t, couldHold(pid, theirs, cgroups), true)
	testkit.Equal(t, couldHold(pid, socket{}, cgroups), true)

	otherUser, otherLogin := theirs, theirs
	otherUser.uid++
	otherLogin.cgroup++
	testkit.Equal(t, couldHold(pid, otherUser, cgroups), os.Geteuid() == 0)
	testkit.Equal(t, couldHold(pid, otherLogin, cgroups), cgroups == "")
	testkit.Equal(t, couldHold(pid, otherLogin, ""), true)
	t.Logf("the cgroups are in %q", cgroups)
}

func TestAProcessThatHasEndedHasNoAnswer(t *testing.T) {
	command := exec.Command("true")
	testkit.OK(t, command.Run())
	_, err := sandbox.MarkOf(command.Process.Pid)
	testkit.Fails(t, err, "process")
}

func BenchmarkIdentify(b *testing.B) {
	s := listen(b)
	_, conn := s.shell("127.0.0.1", nil, nil)
	b.Run("a process that has called before", func(b *testing.B) {
		for b.Loop() {
			peerOf(conn)
		}
	})
	b.Run("a new process", func(b *testing.B) {
		for b.Loop() {
			recent.list = nil
			peerOf(conn)
		}
	})
	b.Run("a search of every process", func(b *testing.B) {
		for b.Loop() {
			findHolder(socket{uid: os.Geteuid()})
		}
	})
	b.Run("another machine", func(b *testing.B) {
		for b.Loop() {
			Identify("127.0.0.1:3000", "198.51.100.7:40000")
		}
	})
}
