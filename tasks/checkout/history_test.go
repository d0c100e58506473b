package checkout_test

import (
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func TestHistoryIsReadWhateverTheNamesMessagesAndSettings(t *testing.T) {
	t.Parallel()
	root, base := t.TempDir(), checkout.Base{Name: "main"}
	const odd = "0 odd\nname"
	testkit.Commit(t, root, odd, "a\x00\n2\n3\n4\n5\n")
	for _, setting := range []string{"color.ui=always", "log.decorate=full", "diff.external=false", "log.diffMerges=cc", "core.abbrev=8"} {
		key, value, _ := strings.Cut(setting, "=")
		testkit.Git(t, root, "config", key, value)
	}
	history := checkout.Open(project.Project{Root: root, State: t.TempDir()}, os.Environ(), nil).History()
	read := func() []checkout.LoggedCommit {
		tips, err := history.Tips(t.Context(), []checkout.Base{base})
		testkit.OK(t, err)
		line, err := history.Line(t.Context(), base, tips[base.Ref()])
		testkit.OK(t, err)
		return line
	}
	testkit.Equal(t, len(read()), 1)
	testkit.Git(t, root, "commit", "--allow-empty", "-m", ":100644 100644 a b M\n\nThis reverts commit abcdef12.")
	testkit.Commit(t, root, odd, "b\x00\n2\n3\n4\n5\n")
	testkit.Commit(t, root, odd, "b\x00\n2\n3\n4\nfive\n")

	line := read()
	testkit.Equal(t, len(line), 4)
	testkit.Equal(t, len(line[1].Files), 0)
	testkit.Equal(t, line[1].Reverts, []string{"abcdef12"})
	testkit.Equal(t, line[2].Parents, []string{line[1].ID})
	change, later := line[2].Files[0], line[3].Files[0].New
	testkit.Equal(t, change.Name, odd)
	has, err := history.Gives(t.Context(), change, later, later)
	testkit.OK(t, err)
	testkit.Equal(t, has, false) // a binary file has no lines to compare

	testkit.Git(t, root, "reset", "--hard", "HEAD~2")
	testkit.Equal(t, len(read()), 2)
}
