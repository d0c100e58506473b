package setup_test

import (
	"os"
	"path/filepath"
	"strings"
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

func TestChecksAreProposedFromTheProjectsFiles(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		files         files
		verify, setup string
	}{
		{files{}, "", ""},
		{files{"go.mod": "", "Cargo.toml": "", "Makefile": "test:"}, "go test ./...; cargo test", ""},
		{files{"Makefile": "all:\ntest: all"}, "make test", ""},
		{files{"Makefile": "all:"}, "", ""},
		{files{"yarn.lock": "", "package.json": `{"scripts":{"test":"jest"}}`}, "yarn test", "yarn install --frozen-lockfile"},
		{files{"package-lock.json": "", "package.json": `{"scripts":{"test":"echo no test specified"}}`}, "", "npm ci"},
		{files{"Gemfile": "gem 'rspec'"}, "bundle exec rspec", "bundle install"},
	} {
		root := t.TempDir()
		for name, content := range c.files {
			testkit.Write(t, root, name, content)
		}
		got := setup.Propose(t.Context(), root)
		testkit.Equal(t, strings.Join(got.Verify, "; "), c.verify)
		testkit.Equal(t, strings.Join(got.WorktreeSetup, "; "), c.setup)
	}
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
