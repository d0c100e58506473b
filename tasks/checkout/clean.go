package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
	b, settings := &t.baseline, t.fileSettings()
	differing, comparable := t.differences(ctx, commit)
	if !comparable || b.Settings != settings {
		b.Files, b.Index = nil, ""
	}
	missing, err := t.removeChanged()
	if err == nil {
		err = t.setIndex(b.Index)
	}
	if err != nil {
		return err
	}
	onlyDiffering := b.Files != nil && !slices.ContainsFunc(missing, func(name string) bool { return !differing[name] })
	if onlyDiffering && len(differing) == 0 {
		b.Commit = commit
		return nil
	}
	if onlyDiffering { // given both commits, git looks at no other file. It fails if the older has been pruned
		_, err = t.git(ctx, "read-tree", "--reset", "-u", b.Commit, commit)
	}
	if !onlyDiffering || err != nil {
		_, err = t.git(ctx, "read-tree", "--reset", "-u", commit)
	}
	if err == nil {
		b.Index, err = readIn(t.gitPath(""), "index")
	}
	if err == nil {
		err = t.stamp(slices.AppendSeq(missing, maps.Keys(differing)))
	}
	if b.Commit, b.Settings = commit, settings; err != nil {
		b.Files = nil
		return err
	}
	return filetree.AwaitTick(t.private)
}

// differences returns the files in which a commit differs from the baseline's, and their folders. comparable is false if
// the baseline is of no use for that commit. Git does not rewrite a file only because its attributes have changed.
func (t *Tree) differences(ctx context.Context, commit string) (differing map[string]bool, comparable bool) {
	if t.baseline.Files == nil {
		return nil, false
	}
	changes, err := t.repo.ChangedFiles(ctx, t.baseline.Commit, commit)
	differing = map[string]bool{}
	for _, c := range changes {
		if path.Base(c.Name) == ".gitattributes" {
			return nil, false
		}
		differing[c.Name] = true
		for folder := range folders(c.Name) {
			differing[strings.TrimSuffix(folder, "/")] = true
		}
	}
	return differing, err == nil
}

// stamp puts in the baseline some files that git has written or deleted, or all files if it has none.
func (t *Tree) stamp(names []string) error {
	b := &t.baseline
	if b.Files == nil {
		all := filetree.Search{}.In(t.top)
		b.Files = make(map[string]filetree.Stamp, len(all))
		for _, f := range all {
			if b.Files[f.Name] = f.Stamp; f.Err != nil {
				return f.Err
			}
		}
		return nil
	}
	slices.Sort(names) // so that a folder comes before its files
	for _, name := range names {
		delete(b.Files, name)
		if !b.Files[path.Dir(name)].Mode.IsDir() { // it may have become a symlink
			continue
		}
		if e, err := filetree.Stat(filepath.Join(t.top, name)); err == nil {
			b.Files[name] = e.Stamp
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (b *baseline) isIntact(name string, e filetree.Entry) bool {
	stamp, known := b.Files[name]
	return name == "." || known && stamp == e.Stamp
}

// discard deletes a file or folder, unless the next set-up may reuse it.
func (t *Tree) discard(f filetree.File) error {
	if _, known := t.baseline.Files[f.Name]; !known && f.Mode.IsDir() && t.baseline.Spare.Take(t.top, f.Name) {
		return nil
	}
	return proc.RemoveAll(filepath.Join(t.top, f.Name))
}

// removeAdded discards what the baseline has no name for. It goes by the folders' listings, so it is much quicker than removeChanged.
func (t *Tree) removeAdded() error {
	if err := errors.Join(os.MkdirAll(t.top, 0o755), os.Chmod(t.top, 0o755)); err != nil {
		return err
	}
	b := &t.baseline
	for _, f := range (filetree.Search{Enters: b.isIntact, Wants: func(name string, isFolder bool) bool {
		_, known := b.Files[name]
		return isFolder || !known
	}}).In(t.top) {
		if f.Err != nil {
			return f.Err
		}
		if !b.isIntact(f.Name, f.Entry) {
			if err := t.discard(f); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeChanged discards all that is not as in the baseline. It returns what the checkout then lacks of that.
func (t *Tree) removeChanged() (missing []string, err error) {
	if err := errors.Join(os.MkdirAll(t.top, 0o755), os.Chmod(t.top, 0o755)); err != nil {
		return nil, err
	}
	b := &t.baseline
	found, changed := filetree.Search{Enters: b.isIntact}.In(t.top), map[string]bool{}
	for _, f := range found {
		switch {
		case f.Err != nil:
			return nil, f.Err
		case b.isIntact(f.Name, f.Entry):
			continue
		}
		changed[f.Name] = true
		if err := t.discard(f); err != nil {
			return nil, err
		}
	}
	if len(found)-len(changed) >= len(b.Files) {
		return nil, nil
	}
	lacking := maps.Clone(b.Files)
	for _, f := range found {
		if !changed[f.Name] {
			delete(lacking, f.Name)
		}
	}
	return slices.Collect(maps.Keys(lacking)), nil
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
