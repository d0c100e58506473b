package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// calls are what the test's own program tries inside a sandbox, on the test's folder and processes. Each says whether it should be refused at an ABI.
var calls = map[string]struct {
	try     func() error
	refused func(abi int) bool
}{
	"truncate":         {func() error { return os.Truncate("readable", 0) }, always},
	"open to truncate": {func() error { _, err := os.OpenFile("readable", os.O_RDONLY|os.O_TRUNC, 0); return err }, always},
	"make a device":    {func() error { return unix.Mknod("work/null", unix.S_IFCHR|0o600, int(unix.Mkdev(1, 3))) }, always},
	"raw socket":       {func() error { _, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_TCP); return err }, always},
	"change the mark":  {func() error { return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: 1, Max: 1}) }, always},
	"signal the test":  {func() error { return unix.Kill(os.Getppid(), 0) }, always},
	"with junk in the pid's high bits": {func() error {
		_, _, errno := unix.Syscall(unix.SYS_KILL, uintptr(os.Getppid())|1<<32, 0, 0)
		return errnoOrNil(errno)
	}, always},
	"outside socket": {func() error { _, err := net.Dial("unix", "stream"); return err }, always},
	"outside socket by a pair": {func() error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: "datagrams"})
	}, always},
	"own socket": {func() error {
		listener, err := net.Listen("unix", "work/own")
		if err == nil {
			defer listener.Close()
			_, err = net.Dial("unix", "work/own")
		}
		return err
	}, func(abi int) bool { return abi < abiSockets }},
	"fixed port": {func() error { return listen(os.Getenv("OTHER_PORT")) }, func(abi int) bool { return abi >= abiPorts }},
	"own port":   {func() error { return errors.Join(listen(os.Getenv("OWN_PORT")), listen("0")) }, never},
	"stream pair": {func() error {
		_, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		return err
	}, never},
	"move a file":  {func() error { return errors.Join(os.MkdirAll("work/a/b", 0o700), os.Rename("work/a/b", "work/b")) }, never},
	"a terminal":   {func() error { _, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0); return err }, never},
	"read a limit": {func() error { return unix.Prlimit(os.Getppid(), unix.RLIMIT_CORE, nil, &unix.Rlimit{}) }, never},
	"signal a child": {func() error {
		child := exec.Command("/bin/sh", "-c", "kill -STOP $$")
		if err := child.Start(); err != nil {
			return err
		}
		return child.Process.Kill()
	}, never},
}

func always(int) bool { return true }
func never(int) bool  { return false }

func errnoOrNil(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func listen(port string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err == nil {
		err = listener.Close()
	}
	return err
}

// TestInside is the program that TestWhatEachKernelStops runs.
func TestInside(*testing.T) {
	if os.Getenv("OWN_PORT") == "" {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		fmt.Printf("%s refused: %t\n", name, calls[name].try() != nil)
	}
}

func TestWhatEachKernelStops(t *testing.T) {
	newest, err := landlockABI()
	testkit.Need(t, err == nil, "Landlock")
	original := landlockABI
	defer func() { landlockABI = original }()
	for _, abi := range []int{2, 3, 4, 6, newest} {
		abi = min(abi, newest)
		landlockABI = func() (int, error) { return abi, nil }
		dir := t.TempDir()
		testkit.Write(t, dir, "readable", "content")
		work := filepath.Dir(testkit.Write(t, dir, "work/file", ""))
		stream, err := net.Listen("unix", dir+"/stream")
		testkit.OK(t, err)
		datagrams, err := net.ListenPacket("unixgram", dir+"/datagrams")
		testkit.OK(t, err)

		port := testkit.FreePort(t)
		command := exec.Command(os.Args[0], "-test.run=^TestInside$")
		command.Dir, command.Env = dir, []string{"OWN_PORT=" + strconv.Itoa(port), "OTHER_PORT=" + strconv.Itoa(testkit.FreePort(t)), "GORACE=atexit_sleep_ms=0"}
		out := run(t, &Policy{Write: append([]string{work}, devices...), OnlyPort: port}, command)
		for name, call := range calls {
			if want := fmt.Sprintf("\n%s refused: %t\n", name, call.refused(abi)); !strings.Contains("\n"+out, want) {
				t.Errorf("at ABI %d, want %s", abi, strings.TrimSpace(want))
			}
		}
		testkit.OK(t, errors.Join(stream.Close(), datagrams.Close()))
	}
}

func run(t *testing.T, p *Policy, command *exec.Cmd) string {
	t.Helper()
	release, err := p.Wrap(command)
	testkit.OK(t, err)
	defer release()
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestASocketInTheSettingsIsReached(t *testing.T) {
	testkit.Need(t, Probe() == nil, "Landlock")
	dir := t.TempDir()
	stream, err := net.Listen("unix", dir+"/stream")
	testkit.OK(t, err)
	defer stream.Close()
	command := exec.Command(os.Args[0], "-test.run=^TestInside$")
	command.Dir, command.Env = dir, []string{"OWN_PORT=0", "OTHER_PORT=0", "GORACE=atexit_sleep_ms=0"}
	testkit.Has(t, run(t, &Policy{Write: devices, Sockets: []string{dir + "/stream"}}, command), "outside socket refused: false")
}

func TestACoveredFolderCannotBeMovedIntoView(t *testing.T) {
	testkit.Need(t, CanCover(), "the right to make namespaces")
	root := t.TempDir()
	state := filepath.Dir(testkit.Write(t, root, "tool/state/token", "CANARY"))
	p := &Policy{Write: []string{root}, Cover: []string{state}}
	for _, script := range []string{"mv tool moved; mv tool/state moved; rm -rf tool; true", "cat tool/state/token moved/state/token moved/token; true"} {
		command := exec.Command("/bin/sh", "-c", script)
		command.Dir = root
		testkit.Lacks(t, run(t, p, command), "CANARY")
	}
	_, err := os.Stat(filepath.Join(state, "token"))
	testkit.OK(t, err)
}

func TestTheLauncherDoesNotGetTheCommandsVariables(t *testing.T) {
	testkit.Need(t, Probe() == nil, "Landlock")
	command := exec.Command("/bin/sh", "-c", `echo "$LD_LIBRARY_PATH $1"`, "sh", "two words")
	command.Env = []string{"LD_LIBRARY_PATH=./lib"}
	testkit.Equal(t, run(t, &Policy{}, command), "./lib two words\n")
	testkit.Lacks(t, strings.Join(command.Env, " "), "LD_")
}
