package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mergeSubmodules goes on with a merge that stopped at some conflicts. Git merges no submodule by itself, so this merges those
// that both sides changed. It returns the conflicts that are left, which include the submodules' files, and commits if there are none.
func (t *Tree) mergeSubmodules(ctx context.Context, conflicts []string, message string) ([]string, error) {
	for _, e := range declaredSubmodules(t.top) {
		i := slices.Index(conflicts, e.path)
		if i < 0 {
			continue
		}
		merged, inside, err := t.mergeSubmodule(ctx, e, message)
		if err == nil && merged != "" {
			conflicts, err = slices.Replace(conflicts, i, i+1, inside...), t.setGitlinks(ctx, map[string]string{e.path: merged})
		}
		if err != nil {
			return nil, fmt.Errorf("cannot merge the submodule %s: %w", e.path, err)
		}
	}
	if len(conflicts) > 0 {
		return conflicts, nil
	}
	_, err := t.git(ctx, "commit", "--quiet", "--cleanup=whitespace", "-m", message)
	return nil, err
}

// mergeSubmodule returns a commit with both sides' work, and with markers in the files that conflict. It is "" if the agent must choose a commit.
func (t *Tree) mergeSubmodule(ctx context.Context, e submoduleEntry, message string) (merged string, conflicts []string, err error) {
	out, oneSided := t.git(ctx, "rev-parse", ":1:"+e.path, ":2:"+e.path, ":3:"+e.path)
	if oneSided != nil {
		return "", nil, nil
	}
	sides := strings.Fields(out)
	base, ours, theirs := sides[0], sides[1], sides[2]
	found, noOurs := t.repo.findCopy(ctx, e, ours)
	other, noTheirs := t.repo.findCopy(ctx, e, theirs)
	if noOurs != nil || noTheirs != nil || found != other {
		return "", nil, nil
	}
	switch r := t.repo.openCopy(found); {
	case !r.Contains(ctx, ours, base) || !r.Contains(ctx, theirs, base): // a merge would undo the side that went back
		return "", nil, nil
	case r.Contains(ctx, ours, theirs):
		return ours, nil, nil
	case r.Contains(ctx, theirs, ours):
		return theirs, nil, nil
	case found.Cached:
		return "", nil, nil
	}

	// The submodule's own folder is empty, or the agent's.
	sub, err := t.openSubmodule(ctx, submoduleRecord{Name: e.name, Path: e.path, Copy: found, Commits: []string{ours}})
	if err != nil {
		return "", nil, err
	}
	sub.top = filepath.Join(t.private, "merging")
	sub.private = sub.top + privateSuffix
	sub.policy = sub.Sandbox(t.policy)
	defer func() { err = errors.Join(err, sub.Remove()) }()
	if err := errors.Join(sub.Remove(), os.Mkdir(sub.top, 0o755)); err != nil {
		return "", nil, err
	}
	if err := sub.createSubmoduleGitDir(ctx, "--reset", "-u"); err != nil {
		return "", nil, err
	}
	if conflicts, err = sub.merge(ctx, theirs, message); len(conflicts) > 0 {
		sub.leftOut.known = []string{theirs}
		_, err = sub.commitFiles(ctx, message)
	}
	if err == nil {
		merged, err = sub.head()
	}
	if err != nil {
		return "", nil, err
	}
	return merged, inFolder(e.path, conflicts), sub.exportAndHold(ctx, merged)
}

func inFolder(folder string, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, folder+"/"+name)
	}
	return paths
}

// unresolvedInSubmodules is Unresolved for the files in the submodules.
func (t *Tree) unresolvedInSubmodules(ctx context.Context, base string) (marked []string) {
	for _, s := range t.readSubmodules() {
		from := t.gitlinkAt(ctx, base, s.Path)
		if !s.hasClone() || from == "" || from == s.last() {
			continue
		}
		if sub, err := t.openSubmodule(ctx, s); err == nil {
			marked = append(marked, inFolder(s.Path, sub.Unresolved(ctx, from, nil))...)
		}
	}
	slices.Sort(marked)
	return marked
}
