package checkout

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
)

// commitFiles commits all that has changed on the daemon's HEAD, but for the set-up's files and the repositories that it returns.
func (t *Tree) commitFiles(ctx context.Context, message string) (nested []string, err error) {
	if nested, err = t.stage(ctx); err != nil {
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
func (t *Tree) modified(ctx context.Context) ([]string, error) {
	return t.paths(ctx, "diff", "--name-only", "--no-renames", "-z", "--ignore-submodules=dirty")
}

func (t *Tree) stage(ctx context.Context) (nested []string, err error) {
	fresh, err := t.untracked(ctx)
	if err != nil {
		return nil, err
	}
	wanted, err := t.modified(ctx)
	if err != nil {
		return nil, err
	}
	done, err := t.readSetUp()
	if err != nil {
		return nil, err
	}
	wanted = slices.DeleteFunc(wanted, func(name string) bool {
		at, bySetUp := done.Changed[name]
		return bySetUp && at == t.written(name)
	})
	for _, name := range fresh {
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

// gitOnFiles runs a command on any number of files, unless there are none.
func (t *Tree) gitOnFiles(ctx context.Context, names []string, args ...string) error {
	if len(names) == 0 {
		return nil
	}
	list := t.gitPath("claude-flow-paths")
	if err := os.WriteFile(list, []byte(strings.Join(names, "\x00")), 0o600); err != nil {
		return err
	}
	_, err := t.git(ctx, append(args, "--pathspec-from-file="+list, "--pathspec-file-nul")...)
	return err
}
