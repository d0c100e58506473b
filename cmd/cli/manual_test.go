package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

var update = flag.Bool("update", false, "write the generated part of docs/commands.md")

// generatedMarker ends the written part of docs/commands.md.
const generatedMarker = "<!-- The rest is made from the commands' help by: go test ./cmd/cli -run Manual -update -->\n"

func TestTheManualIsCurrent(t *testing.T) {
	path := filepath.Join(testkit.Root(), "docs", "commands.md")
	got, err := os.ReadFile(path)
	testkit.OK(t, err)
	written, _, found := strings.Cut(string(got), generatedMarker)
	if !found {
		t.Fatalf("docs/commands.md lacks the line %s", generatedMarker)
	}
	want := written + generatedMarker + commandReference()
	if *update {
		testkit.OK(t, os.WriteFile(path, []byte(want), 0o644))
	} else if string(got) != want {
		t.Error("docs/commands.md is stale; run: go test ./cmd/cli -run Manual -update")
	}
}

func commandReference() string {
	cobra.EnableCommandSorting = false
	root := Tree()
	var page strings.Builder
	page.WriteString("\n## All commands\n\n| Command | Purpose |\n|---|---|\n")
	for _, command := range root.Commands() {
		if command.IsAvailableCommand() {
			fmt.Fprintf(&page, "| [`%s`](#%[1]s) | %s |\n", command.Name(), command.Short)
		}
	}
	fmt.Fprintf(&page, "\nEvery command takes these flags:\n\n```text\n%s```\n", root.PersistentFlags().FlagUsages())
	for _, command := range root.Commands() {
		writeHelp(&page, "##", command)
	}
	return page.String()
}

// writeHelp writes a section with a command's help, or one for each of its subcommands.
func writeHelp(page *strings.Builder, heading string, command *cobra.Command) {
	if !command.IsAvailableCommand() {
		return
	}
	fmt.Fprintf(page, "\n%s %s\n", heading, strings.TrimPrefix(command.CommandPath(), "claude-flow "))
	if command.HasSubCommands() && command.Name() != "completion" { // its subcommands are cobra's
		if command.Long != "" {
			fmt.Fprintf(page, "\n```text\n%s\n```\n", strings.TrimSpace(command.Long))
		}
		for _, child := range command.Commands() {
			writeHelp(page, heading+"#", child)
		}
		return
	}
	fmt.Fprintf(page, "\n```text\n%s %s\n\n%s\n\nExamples:\n%s\n",
		command.Parent().CommandPath(), command.Use, strings.TrimSpace(cmp.Or(command.Long, command.Short+".")), command.Example)
	if flags := command.LocalFlags(); flags.HasAvailableFlags() {
		fmt.Fprintf(page, "\nFlags:\n%s", flags.FlagUsages())
	}
	page.WriteString("```\n")
}
