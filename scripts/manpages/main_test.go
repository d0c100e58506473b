package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/cmd/cli"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAPageShowsHelpAsItIs(t *testing.T) {
	command := &cobra.Command{Use: "pack FILE", Short: "Pack it", Long: ".env is read\n\nSo is C:\\new *x*", Example: "  pack '~/a' -n 2"}
	command.Flags().IntP("number", "n", 3, "how many")
	command.Flags().Bool("inner", false, "")
	command.Flag("inner").Hidden = true
	var page strings.Builder
	testkit.OK(t, writePage(&page, command))
	got := page.String()
	testkit.Has(t, got, "\\&.env is read\n", `C:\\new *x*`, `\(aq\(ti/a\(aq \-n 2`, `\fB\-n\fP, \fB\-\-number\fP=3`, "how many", ".SH EXIT STATUS", "3 if work is left waiting")
	testkit.Lacks(t, got, "inner")
}

func TestThePackagesGetTheirFiles(t *testing.T) {
	dir := t.TempDir()
	testkit.OK(t, write(dir, cli.Tree()))
	for _, name := range []string{
		"man1/claude-flow.1.gz", "man1/claude-flow-start.1.gz", "man1/claude-flow-tasks-merge.1.gz",
		"completions/claude-flow.bash", "completions/claude-flow.zsh", "completions/claude-flow.fish",
	} {
		_, err := os.Stat(filepath.Join(dir, name))
		testkit.OK(t, err)
	}
}
