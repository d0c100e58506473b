package fleet

import (
	"fmt"
	"path/filepath"
	"testing"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

func TestOnlyAFinalAnswerOfTheDaemonIsARefusal(t *testing.T) {
	for kind, want := range map[fault.Kind]bool{fault.Conflict: true, fault.Forbidden: true, fault.Unavailable: false, fault.Internal: false} {
		testkit.Equal(t, isRefusal(fault.New(kind, "no")), want)
	}
	testkit.Equal(t, isRefusal(nil), false)
}

func TestADaemonThatIsDownIsUnavailable(t *testing.T) {
	daemon, err := mcp.NewClient(fmt.Sprint("http://127.0.0.1:", testkit.FreePort(t)), "")
	testkit.OK(t, err)
	defer daemon.Close()
	_, err = call[cluster.WorkerSettings](t.Context(), daemon, "fleet/join", cluster.JoinRequest{})
	testkit.Equal(t, fault.From(err).Kind, fault.Unavailable)
}

func TestAWorkflowThatHasEndedIsNotRetried(t *testing.T) {
	testkit.OK(t, ignoreEnded(serviceerror.NewNotFound("gone")))
	testkit.OK(t, ignoreEnded(&temporal.WorkflowExecutionError{}))
	testkit.Fails(t, ignoreEnded(serviceerror.NewUnavailable("down")), "down")
}

func TestTLSFilesAreReadFromTheRootAndChecked(t *testing.T) {
	root := t.TempDir()
	testkit.Write(t, root, "ca.pem", "not a certificate")
	for file, want := range map[string]string{"ca.pem": "holds no PEM certificate", "missing.pem": filepath.Join(root, "missing.pem")} {
		_, err := newConnection(config.Temporal{TLSEnabled: true, TLSCAFile: file}, root)
		testkit.Fails(t, err, "cannot use the TLS files", want)
	}
}
