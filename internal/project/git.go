package project

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// InRepository reports whether git could find a repository from a folder. It is far cheaper than asking git.
func InRepository(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return err == nil
		}
	}
}

// gitRoots returns the repository's main work tree, whose daemon all its work trees share, and the current work tree.
func gitRoots(ctx context.Context) (main, here string) {
	wd, _ := resolve(".")
	if os.Getenv("GIT_DIR") == "" && !InRepository(wd) {
		return ".", "."
	}
	if head, err := os.Stat(".git/HEAD"); err == nil && head.Mode().IsRegular() && os.Getenv("GIT_DIR") == "" {
		// The usual case, which needs no git process.
		return wd, wd
	}
	out, err := exec.CommandContext(ctx, "git", "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir").Output()
	if err != nil {
		return ".", "."
	}
	here, common, _ := strings.Cut(strings.TrimSuffix(string(out), "\n"), "\n")
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common), here
	}
	return here, here // a submodule, or a work tree of a bare repository
}

// TreeHeader is the HTTP header in which a local client sends its LinkedTree, URL-escaped.
const TreeHeader = "Claude-Flow-Tree"
