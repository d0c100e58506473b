package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// Support is what this machine's sandbox stops besides reading and writing files.
type Support struct {
	// Name is that of the mechanism, such as "Landlock ABI 6".
	Name string
	// Signals says that no outside process can be signalled. Otherwise that holds only for those that ran before the sandbox began.
	Signals bool
	// Sockets says that Unix sockets are allowed one by one. Otherwise a process may use all or none.
	Sockets bool
	// Ports says that Policy.OnlyPort is enforced.
	Ports bool
}

var probed struct {
	sync.Mutex
	passed  bool
	failure atomic.Pointer[error]
}

// LastFailure returns the error of the latest Probe, without trying anything. It is nil if there has been none.
func LastFailure() error {
	if failure := probed.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Probe returns an error unless the sandbox holds on this machine. Once it has, it is not tried again.
func Probe() error {
	probed.Lock()
	defer probed.Unlock()
	if probed.passed {
		return nil
	}
	err := try(func(dir string) *Policy {
		return &Policy{Hide: []string{dir}, Write: []string{filepath.Join(dir, "open")}}
	}, `echo a > open/file && ! read -r _ < hidden/file && ! (echo b > hidden/new) && ! (echo c >> hidden/file)`, (*Policy).Wrap)
	if err != nil {
		err = fmt.Errorf(`the sandbox does not work on this machine: %w; mend that, or set sandbox.mode to "off" to run agents with all of your rights`, err)
	}
	probed.passed = err == nil
	probed.failure.Store(&err)
	return err
}

// try runs a script that must succeed under a policy, in a new folder that has the folder open and the file hidden/file.
func try(policy func(dir string) *Policy, script string, wrap func(*Policy, *exec.Cmd) (func(), error)) error {
	dir, err := os.MkdirTemp("", "claude-flow-probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(os.Mkdir(filepath.Join(dir, "open"), 0o700), os.Mkdir(filepath.Join(dir, "hidden"), 0o700),
		os.WriteFile(filepath.Join(dir, "hidden", "file"), []byte("secret\n"), 0o600))
	if err != nil {
		return err
	}
	command := exec.Command("/bin/sh", "-c", script)
	command.Dir, command.Env = dir, []string{}
	release, err := wrap(policy(dir), command)
	if err != nil {
		return err
	}
	defer release()
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("a trial in it failed (%w: %s)", err, strings.Join(strings.Fields(string(out)), " "))
	}
	return nil
}
