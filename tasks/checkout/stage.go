package checkout

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// commitFiles commits all that has changed on the daemon's HEAD, but for the set-up's files and the repositories that it returns.
func (t *Tree) commitFiles(ctx context.Context, message string) (nested []string, err error) {
	submodules, _, err := t.stageSubmodules(ctx, message)
	if err != nil {
		return nil, err
	}
	if nested, err = t.stage(ctx, submodules); err != nil {
		return nil, err
	}
	staged, err := t.git(ctx, "diff", "--cached", "--raw", "--ignore-submodules=none")
	if _, notMerging := os.Stat(t.gitPath("MERGE_HEAD")); err == nil && (staged != "" || notMerging == nil) {
		_, err = t.git(ctx, "commit", "--quiet", "--cleanup=whitespace", "-m", message)
	}
	return nested, err
}

func (t *Tree) untracked(ctx context.Context) ([]string, error) {
	return t.paths(ctx, "ls-files", "-z", "--others", "--exclude-standard")
}

// modified does not look into submodules, where git would obey settings of the agent's.
func (t *Tree) modified(ctx context.Context, options ...string) ([]string, error) {
	return t.paths(ctx, append([]string{"diff", "--name-only", "--no-renames", "-z", "--ignore-submodules=dirty"}, options...)...)
}

func (t *Tree) stage(ctx context.Context, submodules []string) (nested []string, err error) {
	done, err := t.readSetUp()
	if err != nil {
		return nil, err
	}
	bySetUp := func(name string) bool {
		at, changed := done.Changed[name]
		return changed && at == t.written(name) || slices.Contains(submodules, name)
	}
	wanted, err := t.modified(ctx)
	if err != nil {
		return nil, err
	}
	if wanted, err = t.stageDeletions(ctx, slices.DeleteFunc(wanted, bySetUp)); err != nil {
		return nil, err
	}
	fresh, err := t.untracked(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range fresh {
		if slices.Contains(submodules, strings.TrimSuffix(name, "/")) {
			continue
		}
		if dir, isRepository := strings.CutSuffix(name, "/"); isRepository && !done.Made[name] {
			nested = append(nested, dir)
		} else if !done.Made[name] {
			wanted = append(wanted, name)
		}
	}
	if err := t.gitOnFiles(ctx, wanted, "add", "--force"); err != nil {
		return nested, err
	}
	return nested, t.gitOnFiles(ctx, slices.Collect(maps.Keys(done.Made)), "rm", "-r", "--quiet", "--cached", "--force", "--ignore-unmatch")
}

// stageDeletions returns the other names. `git add` would refuse a name that is now behind a symlink,
// and for one that is now a folder would add all that is in it, ignored or not.
func (t *Tree) stageDeletions(ctx context.Context, names []string) (others []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	deleted, err := t.modified(ctx, "--diff-filter=D")
	if err != nil {
		return nil, err
	}
	slices.Sort(deleted)
	var list strings.Builder
	for _, name := range names {
		if _, isDeleted := slices.BinarySearch(deleted, name); isDeleted {
			list.WriteString(name + "\x00")
		} else {
			others = append(others, name)
		}
	}
	if list.Len() > 0 {
		call := t.call()
		call.stdin = strings.NewReader(list.String())
		_, err = t.repo.run(ctx, call, "update-index", "--force-remove", "-z", "--stdin")
	}
	return others, err
}

// Checkpoint notes the files that git does not ignore, and returns a function that puts them back as they are now. It is for after End.
func (t *Tree) Checkpoint(ctx context.Context) (restore func() error, err error) {
	files := func() (string, error) {
		if _, err := t.stage(ctx, nil); err != nil {
			return "", err
		}
		return t.git(ctx, "write-tree")
	}
	before, err := files()
	return func() error {
		after, err := files()
		if err == nil && after != before {
			_, err = t.git(ctx, "read-tree", "-m", "-u", after, before)
		}
		return err
	}, err
}

// gitOnFiles runs a command on any number of files, unless there are none.
func (t *Tree) gitOnFiles(ctx context.Context, names []string, args ...string) error {
	if len(names) == 0 {
		return nil
	}
	list := filepath.Join(t.private, pathsFile)
	if err := os.WriteFile(list, []byte(strings.Join(names, "\x00")), 0o600); err != nil {
		return err
	}
	_, err := t.git(ctx, append(args, "--pathspec-from-file="+list, "--pathspec-file-nul")...)
	return err
}
