package testkit

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// utilities are the only programs on the PATH that Isolate sets.
const utilities = `sh basename bash cat chmod cksum cmp cp curl cut date dirname env find git grep gzip head id ln ls mkdir mkfifo mount mv prlimit ps
	rm sed seq setsid sleep sort stty tail tar tee test tini touch tr true false tty uname unshare wc yes echo printf`

// machinePath is the PATH before Isolate.
var machinePath = os.Getenv("PATH")

// Program returns the path of a program of the machine, such as git-lfs, which Isolate leaves off the PATH. It skips the test if there is none.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, found := lookUp(name)
	Need(t, found, name+", which scripts/install-packages installs")
	return path
}

func lookUp(name string) (path string, found bool) {
	for _, dir := range filepath.SplitList(machinePath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, true
		}
	}
	return "", false
}

// Isolate gives this process a throwaway HOME, a PATH of plain utilities, and no
// other variable of the tester's. So no daemon that a test starts can find their agent CLI, login or keys.
func Isolate(dir string) error {
	bin, home := filepath.Join(dir, "bin"), filepath.Join(dir, "home")
	err := errors.Join(os.MkdirAll(bin, 0o755), os.MkdirAll(home, 0o755))
	for name := range strings.FieldsSeq(utilities) {
		if path, missing := exec.LookPath(name); missing == nil {
			err = errors.Join(err, os.Symlink(path, filepath.Join(bin, name)))
		}
	}
	if git := os.Getenv("FLOW_TEST_GIT"); git != "" { // another than the machine's, such as the oldest that is accepted
		err = errors.Join(err, os.Remove(filepath.Join(bin, "git")), os.Symlink(git, filepath.Join(bin, "git")))
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !strings.HasPrefix(name, "FLOW_TEST_") && !slices.Contains([]string{"TMPDIR", "GOCOVERDIR", "GOGC"}, name) {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return errors.Join(err, os.Setenv("PATH", bin), os.Setenv("HOME", home), os.Setenv("GIT_CEILING_DIRECTORIES", os.TempDir()),
		os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0"))
}

// Main is a TestMain that runs the tests after Isolate.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "flow-test")
	if err == nil {
		err = Isolate(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	os.RemoveAll(dir)
	os.Exit(status)
}

// HardToKill is a shell command that starts three processes, writes their pids to the file "pids", and waits. The first has a session
// of its own. So has the second, which is also an orphan with an empty environment. The third is an ordinary child.
const HardToKill = `setsid sleep 600 & a=$!
b=$(env -i "$(command -v setsid)" "$(command -v sleep)" 600 >/dev/null 2>&1 & echo $!)
sleep 600 & echo $a $b $! > pids.new; mv pids.new pids; wait`

// AwaitPids waits for the file that HardToKill writes in dir, and returns its pids.
func AwaitPids(t testing.TB, dir string) (pids []int) {
	t.Helper()
	Eventually(t, "the command has written its pids", func() bool {
		data, err := os.ReadFile(filepath.Join(dir, "pids"))
		for field := range strings.FieldsSeq(string(data)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
		return err == nil
	})
	for _, pid := range pids {
		if !Alive(pid) {
			t.Fatalf("process %d of %v never ran", pid, pids)
		}
	}
	return pids
}

// NeedLinux skips a test that looks at processes through /proc.
func NeedLinux(t testing.TB) {
	t.Helper()
	_, err := exec.LookPath("setsid")
	Need(t, err == nil && Alive(os.Getpid()), "Linux, with setsid")
}

// Alive reports whether a process exists and is not a zombie.
func Alive(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// AllGone fails the test if any of the processes is alive.
func AllGone(t testing.TB, pids []int) {
	t.Helper()
	for _, pid := range pids {
		if Alive(pid) {
			t.Errorf("process %d of %v is still alive", pid, pids)
		}
	}
}
