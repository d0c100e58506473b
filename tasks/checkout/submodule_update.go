package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
)

// movedSubmodule is a submodule that the user has checked out, and whose commit a landing changes.
type movedSubmodule struct {
	name, path string
	copy       submoduleCopy
	from, to   string
}

// movedSubmodules returns the submodules that must follow the move of one of the user's work trees from one commit to another.
func (r *Repo) movedSubmodules(ctx context.Context, dir, from, to string) (moved []movedSubmodule) {
	places := enclosingRepository(dir).places()
	if len(places) == 0 {
		return nil
	}
	before := r.submodulesAt(ctx, from)
	for path, e := range r.submodulesAt(ctx, to) {
		i := slices.IndexFunc(places[e.name], func(c submoduleCopy) bool {
			return c.exists() && c.checkedOut() && project.SameFile(c.WorkTree, filepath.Join(enclosingRepository(dir).WorkTree, path))
		})
		if i < 0 || before[path].name != e.name {
			continue
		}
		out, failed := r.git(ctx, r.root, "rev-parse", from+":"+path, to+":"+path)
		if old, now, _ := strings.Cut(out, "\n"); failed == nil && old != now {
			moved = append(moved, movedSubmodule{name: e.name, path: path, copy: places[e.name][i], from: old, to: now})
		}
	}
	return moved
}

// updateSubmodule detaches HEAD as `git submodule update` does, so that no branch of the user's moves.
// A submodule that the user has put on another commit stays there, and so does one in which moving would touch an edit.
func (r *Repo) updateSubmodule(ctx context.Context, moved movedSubmodule, log io.Writer) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot update the submodule %s: %w", moved.path, err)
		}
	}()
	name, c, from, to := moved.name, moved.copy, moved.from, moved.to
	copies, err := r.userCopies(name)
	if err != nil {
		return err
	}
	sub := r.openCopy(c)
	if !slices.ContainsFunc(copies, func(known submoduleCopy) bool { return project.SameFile(known.GitDir, c.GitDir) }) || sub.commit(ctx, sub.root, "HEAD") != from {
		return nil
	}
	if err := r.fillCopy(ctx, c, copies, to); err != nil {
		return err
	}
	if unpushed, _ := sub.git(ctx, sub.root, "rev-list", "-1", to, "--not", "--remotes", "--tags"); unpushed != "" {
		Warn(log, "the submodule %s now points at the commit %.12s, which only you have; push that before you push this repository, or others cannot clone it", name, to)
	}
	tree := workTree{top: sub.root}
	changed, err := sub.changedPaths(ctx, tree, from, to)
	if err = cmp.Or(err, sub.checkFilterScripts(ctx, tree, changed, to), sub.checkIncluded(ctx, changed)); err != nil {
		return err
	}
	filters, release, err := sub.filterInSandbox(ctx, sub.root, from, to)
	if err != nil {
		return err
	}
	defer release()
	if _, err := sub.git(ctx, sub.root, append(filters, "checkout", "--quiet", "--detach", "--no-overwrite-ignore", "--no-recurse-submodules", to)...); err != nil {
		return err
	}
	for _, inner := range sub.movedSubmodules(ctx, sub.root, from, to) {
		err = errors.Join(err, sub.updateSubmodule(ctx, inner, log))
	}
	return err
}

// checkIncluded refuses changes to the files of a copy's that its git settings include, since those can name commands.
func (r *Repo) checkIncluded(ctx context.Context, changed []string) error {
	s, err := r.readSource(ctx)
	if err != nil {
		return err
	}
	settings, _ := r.paths(ctx, r.root, "config", "-z", "--get-regexp", `^include(if\..*)?\.path$`) // it fails if there are none
	for _, setting := range settings {
		_, file, _ := strings.Cut(setting, "\n")
		for _, name := range s.inWorkTree(expandPath(s.commonDir, file)) {
			if slices.Contains(changed, name) {
				return fmt.Errorf("the work changes its %s, which your git settings include and which can name commands, so read that first", name)
			}
		}
	}
	return nil
}
