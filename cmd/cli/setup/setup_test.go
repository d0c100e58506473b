package setup_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/cmd/cli/setup"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func read(t *testing.T, root, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, name))
	testkit.OK(t, err)
	return string(content)
}

func TestSettingsAreWrittenOnlyOnce(t *testing.T) {
	root := t.TempDir()
	for _, c := range []struct{ check, action string }{{"a && b", "created"}, {"other", "kept"}} {
		outcome, err := setup.WriteSettings(root, setup.Proposal{Verify: []string{c.check}})
		testkit.OK(t, err)
		testkit.Equal(t, outcome.Action, c.action)
		testkit.Has(t, read(t, root, outcome.File), `"a && b"`)
	}
}
