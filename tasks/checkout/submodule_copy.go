package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
)

// A submodule's clone borrows from a copy: the user's own repository of that submodule, or else the project's cache.
// Only the user's settings say which copies are theirs, and where those fetch from. A checkout's .gitmodules does not.

// submoduleCopy is where a copy is.
type submoduleCopy struct {
	GitDir string
	// WorkTree is where the user would have its files. They need not be there.
	WorkTree string
	// Cached says that it is the project's cache, which takes no work.
	Cached bool
}

func (c submoduleCopy) exists() bool {
	_, err := os.Stat(filepath.Join(c.GitDir, "HEAD"))
	return err == nil
}

// checkedOut reports whether the user has the copy's files in its work tree.
func (c submoduleCopy) checkedOut() bool {
	return c.WorkTree != "" && project.SameFile(gitDirOf(c.WorkTree), c.GitDir)
}

// settingsFiles are those that say what git does in the copy.
func (c submoduleCopy) settingsFiles() (files []string) {
	for _, name := range []string{"config", "config.worktree", "commondir", "objects/info/alternates"} {
		files = append(files, filepath.Join(c.GitDir, name))
	}
	return files
}

// pathIn returns the path that one of git's files in a folder holds, after a prefix, or "".
func pathIn(dir, name, prefix string) string {
	content, err := readIn(dir, name)
	path := strings.TrimSpace(strings.TrimPrefix(content, prefix))
	if err != nil || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// gitDirOf returns where a work tree's git folder would be.
func gitDirOf(workTree string) string {
	if linked := pathIn(workTree, ".git", "gitdir:"); linked != "" {
		return linked
	}
	return filepath.Join(workTree, ".git")
}

// enclosingRepository finds the repository that a folder is in. It runs no git, so a repository without submodules pays nothing for them.
func enclosingRepository(dir string) submoduleCopy {
	if top := project.GitTop(dir); top != "" {
		return submoduleCopy{GitDir: gitDirOf(top), WorkTree: top}
	}
	return submoduleCopy{GitDir: dir}
}

func (c submoduleCopy) commonDir() string { return cmp.Or(pathIn(c.GitDir, "commondir", ""), c.GitDir) }

// places returns, by name, where the user may have a copy of each submodule that they have initialised in a repository. The nearest is first.
func (c submoduleCopy) places() map[string][]submoduleCopy {
	common := c.commonDir()
	initialised := slices.DeleteFunc(submodulesIn(common, "config"), func(e submoduleEntry) bool { return e.url == "" })
	if len(initialised) == 0 {
		return nil
	}
	places := map[string][]submoduleCopy{}
	for _, tree := range append([]submoduleCopy{c}, c.otherWorkTrees(common)...) {
		declared := declaredSubmodules(tree.WorkTree)
		for _, e := range initialised {
			absorbed := submoduleCopy{GitDir: filepath.Join(tree.GitDir, "modules", e.name)}
			if i := slices.IndexFunc(declared, func(d submoduleEntry) bool { return d.name == e.name && filepath.Clean(d.path) != "." }); i >= 0 {
				absorbed.WorkTree = filepath.Join(tree.WorkTree, declared[i].path)
				places[e.name] = append(places[e.name], submoduleCopy{GitDir: filepath.Join(absorbed.WorkTree, ".git"), WorkTree: absorbed.WorkTree})
			}
			places[e.name] = append(places[e.name], absorbed)
		}
	}
	return places
}

// otherWorkTrees leaves out any that an agent in the root could have made, with settings of its own.
func (c submoduleCopy) otherWorkTrees(common string) (trees []submoduleCopy) {
	if common != c.GitDir {
		trees = append(trees, submoduleCopy{GitDir: common, WorkTree: filepath.Dir(common)})
	}
	linked, _ := os.ReadDir(filepath.Join(common, "worktrees")) // most have none
	for _, entry := range linked {
		gitDir := filepath.Join(common, "worktrees", entry.Name())
		top, err := filepath.EvalSymlinks(filepath.Dir(pathIn(gitDir, "gitdir", "")))
		tree := submoduleCopy{GitDir: gitDir, WorkTree: top}
		writable := slices.ContainsFunc([]string{c.WorkTree, project.UserDir(), "/dev"}, func(dir string) bool { return project.Within(dir, top) })
		if err == nil && !writable && tree.checkedOut() {
			trees = append(trees, tree)
		}
	}
	return trees
}

// userCopies returns the user's copies of one of the repository's submodules, unless their settings wait for a yes.
func (r *Repo) userCopies(name string) ([]submoduleCopy, error) {
	own := r.location()
	places, files := own.places()[name], []string{filepath.Join(own.WorkTree, gitmodulesFile)}
	for _, place := range places {
		files = append(files, place.settingsFiles()...)
	}
	if err := r.Trust.CheckUnchanged(files...); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return slices.DeleteFunc(places, func(c submoduleCopy) bool { return !c.exists() }), nil
}

// location returns where a Repo is. The root of a copy that is not checked out is its git folder.
func (r *Repo) location() submoduleCopy {
	if slices.Contains(r.env, "GIT_DIR="+r.root) {
		return submoduleCopy{GitDir: r.root}
	}
	return enclosingRepository(r.root)
}

// openCopy returns a copy of one of r's submodules as a Repo.
func (r *Repo) openCopy(c submoduleCopy) *Repo {
	root := c.GitDir
	if c.checkedOut() {
		root = c.WorkTree
	}
	// The work tree is named too, since git stops if the one in a copy's settings is gone.
	return &Repo{
		Trust: r.Trust, root: root, trees: r.trees, running: r.running, sandbox: r.sandbox,
		env: append(WithoutRepoEnv(r.env), "GIT_WORK_TREE="+root, "GIT_DIR="+c.GitDir),
	}
}

// findCopy returns a copy of a submodule that has a commit, which it fetches if need be.
func (r *Repo) findCopy(ctx context.Context, e submoduleEntry, commit string) (submoduleCopy, error) {
	copies, err := r.userCopies(e.name)
	if err != nil {
		return submoduleCopy{}, err
	}
	if len(copies) > 0 {
		if err = r.fillCopy(ctx, copies[0], copies, commit); err == nil {
			return copies[0], nil
		}
	}
	cache, cacheErr := r.fetchToCache(ctx, r.submoduleURL(ctx, e.url), commit)
	if cacheErr != nil {
		return cache, errors.Join(err, cacheErr)
	}
	return cache, nil
}

// fillCopy gives one of the user's copies a commit: from another of theirs, or else from its own remote, with their credentials.
func (r *Repo) fillCopy(ctx context.Context, c submoduleCopy, others []submoduleCopy, commit string) error {
	sub := r.openCopy(c)
	if sub.Has(ctx, commit) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range others {
		if other != c && r.openCopy(other).Has(ctx, commit) {
			return sub.Fetch(ctx, other.GitDir, commit)
		}
	}
	remote := sub.defaultRemote(ctx)
	if remote == "" {
		return errors.New("your copy lacks that commit, and has no remote")
	}
	// Not every server gives out a commit by its id, so its branches are asked for first.
	_, _ = sub.git(ctx, sub.root, "fetch", "--quiet", "--no-prune", "--no-write-fetch-head", "--", remote)
	return sub.Fetch(ctx, remote, commit)
}

// holdCommit puts a branch of a copy's at a commit. What the branch had before stays too, since earlier work may point at it.
func (r *Repo) holdCommit(ctx context.Context, branch, commit string) error {
	tip := r.Tip(ctx, branch)
	if tip == commit {
		return nil
	}
	if current, _ := r.git(ctx, r.root, "symbolic-ref", "--quiet", "HEAD"); current == "refs/heads/"+branch { // the user is on it
		return r.holdCommit(ctx, branch+"-"+commit[:12], commit)
	}
	if tip != "" && !r.Contains(ctx, commit, tip) {
		if _, err := r.git(ctx, r.root, "update-ref", "refs/"+branch+"/"+tip[:12], tip); err != nil {
			return err
		}
	}
	_, err := r.git(ctx, r.root, "update-ref", "--create-reflog", "-m", "claude-flow", "refs/heads/"+branch, commit, tip)
	return err
}

// submoduleSettingsFiles returns the files that say where the user's copies are, and what git does in them. The depth is bounded, as they could form a loop.
func (c submoduleCopy) submoduleSettingsFiles(depth int) (files []string) {
	for _, places := range c.places() {
		if c.WorkTree != "" {
			files = append(files, filepath.Join(c.WorkTree, gitmodulesFile))
		}
		for _, place := range places {
			if files = append(files, place.settingsFiles()...); place.exists() && depth < 8 {
				files = append(files, place.submoduleSettingsFiles(depth+1)...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}
