package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// source is what a clone needs to know of the user's repository.
type source struct {
	// commonDir is its git folder, and prefix the path from its top to the project's root.
	commonDir, prefix string
	objectFormat      string
	// hooks is the folder in which git looks for the user's hooks.
	hooks string
	// bare says that the root is in no work tree.
	bare bool
	// workTrees has the folder of each of the user's work trees, with the ref that it has checked out.
	workTrees map[string]string
}

func (r *Repo) readSource(ctx context.Context) (s source, err error) {
	out, err := r.run(ctx, gitCall{dir: r.root, env: r.env, findsHooks: true},
		"rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "hooks", "--is-bare-repository", "--show-object-format", "--show-prefix")
	if err != nil {
		return s, err
	}
	s.commonDir, out, _ = strings.Cut(out, "\n")
	s.hooks, out, _ = strings.Cut(out, "\n")
	bare, out, _ := strings.Cut(out, "\n")
	s.bare = bare == "true"
	s.objectFormat, s.prefix, _ = strings.Cut(out, "\n")
	s.workTrees, err = r.workTrees(ctx)
	return s, err
}

// listedWorkTree matches an entry of `git worktree list --porcelain`. A path may have line breaks, and -z needs git 2.36.
var listedWorkTree = text.LazyRegexp(`(?ms)^worktree (.*?)\n(?:bare|HEAD [0-9a-f]+(?:\nbranch ([^\n]+))?)$`)

func (r *Repo) workTrees(ctx context.Context) (map[string]string, error) {
	list, err := r.git(ctx, r.root, "worktree", "list", "--porcelain")
	trees, entries := map[string]string{}, listedWorkTree().FindAllStringSubmatch(list, -1)
	for _, entry := range entries {
		trees[entry[1]] = entry[2]
	}
	if len(entries) > 0 && entries[0][2] != "" {
		listed, ref := entries[0][1], entries[0][2]
		if actual := r.mainWorkTree(ctx, listed, trees); actual != listed {
			trees[listed], trees[actual] = "", ref
		}
	}
	return trees, err
}

// mainWorkTree corrects git's list, which has the git folder in the place of a submodule's work tree, or of one made with --separate-git-dir.
func (r *Repo) mainWorkTree(ctx context.Context, listed string, trees map[string]string) string {
	_, rootListed := trees[project.GitTop(r.root)]
	if _, err := os.Lstat(filepath.Join(listed, ".git")); err == nil && rootListed {
		return listed
	}
	out, _ := r.git(ctx, r.root, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel")
	if lines := strings.Split(out, "\n"); len(lines) == 3 && lines[0] == lines[1] {
		return lines[2]
	}
	if dir, _ := r.git(ctx, r.root, "config", "--local", "core.worktree"); filepath.IsAbs(dir) {
		return dir
	} else if dir != "" {
		return filepath.Join(listed, dir)
	}
	return listed
}

// checkedOut returns the user's work tree that has a branch checked out, or "".
func (r *Repo) checkedOut(ctx context.Context, branch string) (string, error) {
	trees, err := r.workTrees(ctx)
	for dir, ref := range trees {
		if ref == "refs/heads/"+branch {
			return dir, nil
		}
	}
	return "", err
}

func (s source) objects() string { return filepath.Join(s.commonDir, "objects") }

// withAlternates returns a folder of objects, and those that it borrows from, as deep as git looks.
func withAlternates(objects string, depth int) []string {
	dirs := []string{objects}
	list, _ := os.ReadFile(filepath.Join(objects, "info", "alternates")) // most have none
	for line := range strings.Lines(string(list)) {
		if line = strings.TrimSuffix(line, "\n"); line != "" && line[0] != '#' && depth < 5 {
			if !filepath.IsAbs(line) {
				line = filepath.Join(objects, line)
			}
			dirs = append(dirs, withAlternates(line, depth+1)...)
		}
	}
	return dirs
}

// cloneRefs returns the refs that a clone starts with, in the format of packed-refs: the user's, less other tasks' branches.
// The base is a local branch at the commit given, even if it is really a remote's.
func (r *Repo) cloneRefs(ctx context.Context, base Base, commit string) (string, error) {
	all, err := r.git(ctx, r.root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/replace", "refs/tags")
	var refs strings.Builder
	for line := range strings.Lines(all) {
		if id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); !strings.HasPrefix(name, "refs/heads/"+BranchPrefix) && name != "refs/heads/"+base.Name {
			fmt.Fprintf(&refs, "%s %s\n", id, name)
		}
	}
	if base.Name != "" && base.Name != commit {
		fmt.Fprintf(&refs, "%s refs/heads/%s\n", commit, base.Name)
	}
	return refs.String(), err
}
