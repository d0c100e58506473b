package project

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// InRepository reports whether git could find a repository from a folder. It is far cheaper than asking git.
func InRepository(dir string) bool { return GitTop(dir) != "" }

// GitTop returns the nearest folder that has a .git, from dir upwards, or "".
func GitTop(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// IsDamaged reports whether the .git in a folder has objects, and yet git would pass over it as no repository.
func IsDamaged(top string) bool {
	if _, err := os.Stat(filepath.Join(top, ".git", "objects")); err != nil || top == "" {
		return false
	}
	head, _ := os.ReadFile(filepath.Join(top, ".git", "HEAD"))
	_, noRefs := os.Stat(filepath.Join(top, ".git", "refs"))
	isCommit := len(head) >= 40 && len(bytes.Trim(head[:40], "0123456789abcdef")) == 0
	return noRefs != nil || !isCommit && !bytes.HasPrefix(head, []byte("ref:"))
}

// NoRepository is what git says, in English, if it has found no repository. Any other failure is about one that it has found.
const NoRepository = "not a git repository (or any"

// gitRoots returns the repository's main work tree, whose daemon all its work trees share, and the current work tree.
func gitRoots(ctx context.Context) (main, here string) {
	wd, _ := resolve(".")
	top := GitTop(wd)
	if os.Getenv("GIT_DIR") == "" {
		if top == "" {
			return ".", "."
		}
		if head, err := os.Stat(".git/HEAD"); err == nil && head.Mode().IsRegular() || IsDamaged(top) {
			// The first is the usual case, which needs no git process.
			return top, top
		}
	}
	command := exec.CommandContext(ctx, "git", "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-dir")
	command.Env = append(os.Environ(), "LC_ALL=C")
	out, err := command.Output()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && (top == "" || bytes.Contains(exit.Stderr, []byte(NoRepository))) {
		return ".", "."
	}
	lines := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if err != nil || len(lines) != 3 { // the repository is bare, or git refuses it. The root is the same as when that is mended
		return cmp.Or(top, "."), cmp.Or(top, ".")
	}
	here, common, own := lines[0], lines[1], lines[2]
	if own != common && filepath.Base(common) == ".git" {
		return filepath.Dir(common), here
	}
	return here, here // the main work tree, a submodule, or a work tree of a bare repository
}

// TreeHeader is the HTTP header in which a local client sends its LinkedTree, URL-escaped.
const TreeHeader = "Claude-Flow-Tree"
