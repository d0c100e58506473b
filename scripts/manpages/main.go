// Command manpages writes the man pages and the shell completions of claude-flow into a folder, for its packages.
// It is a separate program, so that the product does not link this code.
//
//	go run ./scripts/manpages DIR
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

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

func writePages(dir string, command *cobra.Command) error {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // only a wrong level fails
	_, err := zip.Write([]byte(page(command)))
	err = errors.Join(err, zip.Close(), os.WriteFile(filepath.Join(dir, pageName(command)+".1.gz"), packed.Bytes(), 0o644))
	for _, child := range children(command) {
		err = errors.Join(err, writePages(dir, child))
	}
	return err
}
