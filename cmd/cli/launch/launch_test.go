package launch_test

import (
	"errors"
	"os"
	"testing"

	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// TestMain stands in for the daemon, since Start runs this same program. The last argument says how to behave.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "start" {
		m.Run()
		return
	}
	switch os.Args[len(os.Args)-1] {
	case "fail":
		launch.Reporter()(errors.New("the port is taken"))
	case "ready":
		launch.Reporter()(nil)
	}
}

func TestAFailedStartIsExplained(t *testing.T) {
	for behaviour, message := range map[string]string{
		"fail":  "the port is taken",
		"exit":  "the daemon ended as it started; its log is ",
		"ready": "the daemon ended as soon as it had started; its log is ",
	} {
		_, err := launch.Ensure(t.Context(), project.Project{Root: t.TempDir(), State: t.TempDir()}, behaviour)
		testkit.Fails(t, err, message)
	}
}

func TestARunningDaemonIsReused(t *testing.T) {
	p := project.Project{Root: t.TempDir(), State: t.TempDir()}
	lock, err := p.AcquireLock(t.Context())
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, lock.Release()) })
	testkit.OK(t, lock.Announce(project.Daemon{PID: os.Getpid(), Token: "first"}))

	d, err := launch.Ensure(t.Context(), p, "fail")
	testkit.OK(t, err)
	testkit.Equal(t, d.Token, "first")
}
