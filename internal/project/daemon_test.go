package project_test

import (
	"os/exec"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestALockThatOutlivesItsDaemonIsWaitedFor(t *testing.T) {
	p := project.Project{Root: t.TempDir(), State: t.TempDir()}
	dead := exec.Command("true")
	testkit.OK(t, dead.Run())
	lock, err := p.AcquireLock(t.Context())
	testkit.OK(t, err)
	testkit.OK(t, lock.Announce(project.Daemon{PID: dead.Process.Pid}))
	time.AfterFunc(50*time.Millisecond, func() { _ = lock.Release() })
	d, err := p.Daemon(t.Context())
	testkit.OK(t, err)
	testkit.Equal(t, d, nil)
}
