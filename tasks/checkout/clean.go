package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks/checkout/setupcache"
)

// A checkout is cleaned by what the daemon noted before any of a task's code ran there. So nothing that this code did to it counts, not even to git's index.

// baseline is a checkout as git wrote it.
type baseline struct {
	Commit string
	// Settings are those of git that it was written under.
	Settings string
	Index    string
	Files    map[string]filetree.Stamp
	// Spare has what the set-up added.
	Spare setupcache.Spare
}

// Clean leaves in the checkout just the files of its commit, with a new .git. It is for after End, and SetUp must be run again.
func (t *Tree) Clean(ctx context.Context) error {
	err := errors.Join(t.writeFiles(ctx, t.commit), t.forgetSetUp())
	if err == nil {
		err = t.prepareForWork(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot clean its worktree: %w", err)
	}
	return nil
}

// writeFiles makes the checkout hold the files of a commit and nothing else. It writes only those that differ from its baseline.
func (t *Tree) writeFiles(ctx context.Context, commit string) error {
	settings := t.fileSettings()
	if b := &t.baseline; b.Files != nil && (b.Settings != settings || b.Commit != commit && !t.repo.sameAttributes(ctx, b.Commit, commit)) {
		b.Files, b.Index = nil, ""
	}
	if err := t.removeChanged(); err != nil {
		return err
	}
	if err := t.setIndex(t.baseline.Index); err != nil {
		return err
	}
	if _, err := t.git(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	index, err := readIn(t.gitPath(""), "index")
	if err != nil {
		return err
	}
	files := map[string]filetree.Stamp{}
	err = filetree.Walk(t.top, ".", func(name string, e filetree.Entry) (bool, error) {
		files[name] = e.Stamp
		return true, nil
	})
	if err != nil {
		return err
	}
	t.baseline = baseline{commit, settings, index, files, t.baseline.Spare}
	return filetree.AwaitTick(t.private)
}

// removeChanged deletes all that is not as in the baseline, but for the folders that the next set-up may reuse.
func (t *Tree) removeChanged() error {
	if err := errors.Join(os.MkdirAll(t.top, 0o755), os.Chmod(t.top, 0o755)); err != nil {
		return err
	}
	return filetree.Walk(t.top, ".", func(name string, e filetree.Entry) (bool, error) {
		switch stamp, known := t.baseline.Files[name]; {
		case name == "." || known && stamp == e.Stamp:
			return true, nil
		case !known && e.Mode.IsDir() && t.baseline.Spare.Take(t.top, name):
			return false, nil
		}
		return false, proc.RemoveAll(filepath.Join(t.top, name))
	})
}

// setIndex replaces the daemon's index, or removes it.
func (t *Tree) setIndex(content string) error {
	gitDir, err := os.OpenRoot(t.gitPath(""))
	if err != nil {
		return err
	}
	defer gitDir.Close()
	if err := gitDir.RemoveAll("index"); err != nil || content == "" {
		return err
	}
	return gitDir.WriteFile("index", []byte(content), 0o600)
}

// fileSettings returns what, besides a commit, decides the content of a checkout's files. It is the same for any checkout's name.
func (t *Tree) fileSettings() string {
	var all []string
	for _, name := range []string{"config", "info/attributes", "info/user-attributes"} {
		content, _ := readIn(t.gitPath(""), name) // it need not exist
		all = append(all, strings.ReplaceAll(content, t.top, ""))
	}
	return strings.Join(all, "\x00")
}

// sameAttributes reports whether two commits convert their files alike. Git does not rewrite a file only because its attributes have changed.
func (r *Repo) sameAttributes(ctx context.Context, a, b string) bool {
	changed, err := r.paths(ctx, r.top(ctx), "diff-tree", "-r", "-z", "--name-only", "--no-renames", a, b)
	return err == nil && !slices.ContainsFunc(changed, func(name string) bool { return path.Base(name) == ".gitattributes" })
}
