// Command manpages writes the man pages and the shell completions of claude-flow into a folder, for its packages.
// It is a separate program, so that the product does not link this code.
//
//	go run ./scripts/manpages DIR
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/claudeflow/claude-flow/cmd/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages DIR")
	}
	cobra.EnableCommandSorting = false // as in --help
	if err := write(os.Args[1], cli.Tree()); err != nil {
		log.Fatal(err)
	}
}

func write(dir string, root *cobra.Command) error {
	man, completions := filepath.Join(dir, "man1"), filepath.Join(dir, "completions")
	if err := errors.Join(os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755)); err != nil {
		return err
	}
	script := filepath.Join(completions, root.Name())
	return errors.Join(
		writePages(man, root),
		root.GenBashCompletionFileV2(script+".bash", true),
		root.GenZshCompletionFile(script+".zsh"),
		root.GenFishCompletionFile(script+".fish", true),
	)
}

// writePages writes the compressed man page of a command, and those of the commands below it.
func writePages(dir string, command *cobra.Command) error {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	name := strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1.gz"
	err := errors.Join(writePage(zip, command), zip.Close(), os.WriteFile(filepath.Join(dir, name), packed.Bytes(), 0o644))
	for _, child := range children(command) {
		err = errors.Join(err, writePages(dir, child))
	}
	return err
}

func children(command *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(command.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

// escapeMarkdown keeps help as it is written, since cobra reads it as Markdown.
var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "*", `\*`, "`", "\\`").Replace

// adjustRoff turns off hyphenation, starts an indented line on a new line, and escapes what roff would typeset so that it cannot be pasted into a shell.
var adjustRoff = strings.NewReplacer(".SH NAME", ".nh\n.ad l\n.SH NAME", "\n\t", "\n.br\n\t", "\n ", "\n.br\n ",
	`\-`, `\-`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`)

func writePage(out io.Writer, command *cobra.Command) error {
	command.DisableAutoGenTag = true
	command.Long = escapeMarkdown(cmp.Or(command.Long, command.Short+".")) + "\n"
	for _, child := range children(command) {
		command.Long += "\n- **" + child.Name() + "**: " + escapeMarkdown(child.Short)
	}
	command.Long += "\n\n# EXIT STATUS\n0 for success, 1 if the work or the call failed, 2 for wrong usage, and 3 if work is left waiting for a person."
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escapeMarkdown(flag.Usage) })
	var page strings.Builder
	if err := doc.GenMan(command, &doc.GenManHeader{Source: "claude-flow", Manual: "claude-flow manual"}, &page); err != nil {
		return err
	}
	_, err := adjustRoff.WriteString(out, page.String())
	return err
}
