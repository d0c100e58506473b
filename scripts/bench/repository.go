package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// newRepository returns a project whose branch main has one commit: the settings, and some files of about 2 KB, twenty to a folder.
func (t *trial) newRepository(ctx context.Context, settings string, files int) (root string, err error) {
	root = filepath.Join(t.dir, "project")
	if err := os.MkdirAll(root, 0o755); err != nil {
		return "", err
	}
	for _, command := range []string{"init --initial-branch=main", "config user.name bench", "config user.email bench@example.com", "config gc.auto 0"} {
		if _, err := t.git(ctx, root, strings.Fields(command)...); err != nil {
			return "", err
		}
	}
	commit := bytes.NewBufferString("commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 5\nBegin\n")
	add := func(name, content string) {
		fmt.Fprintf(commit, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	add("claude-flow.config.json", settings)
	add(editedFile, "Notes\n")
	for i := range files {
		add(fmt.Sprintf("src/module%03d/package%02d/file%06d.txt", i/400, i/20%20, i), strings.Repeat(fmt.Sprintf("This is a line of the file with the number %d.\n", i), 40))
	}
	importer := t.command(ctx, root, "git", "fast-import", "--quiet")
	importer.Stdin = commit
	if _, err := output(importer); err != nil {
		return "", err
	}
	_, err = t.git(ctx, root, "reset", "--quiet", "--hard")
	return root, err
}

func (t *trial) git(ctx context.Context, root string, args ...string) (string, error) {
	return output(t.command(ctx, root, append([]string{"git"}, args...)...))
}
