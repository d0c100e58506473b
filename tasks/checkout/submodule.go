package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// A submodule is a Tree within a Tree. Its Repo is a copy of that submodule, and its private folder is in the outer one's.

// submodulesFile, in a private folder, holds the submoduleRecords.
const submodulesFile = "submodules.json"

// submodules is what a checkout knows of its place among submodules. The rest is on disk, where it outlives a crash.
type submodules struct {
	// outer is the checkout that this one is a submodule of, or nil. path is its place there.
	outer *Tree
	path  string
}

// submoduleRecord is one submodule of a checkout.
type submoduleRecord struct {
	Name, Path string
	// Copy is what its clone borrows from. It is zero if the daemon has made no clone.
	Copy submoduleCopy
	// Commits are those that the daemon has given its gitlink, oldest first.
	Commits []string
}

func (s submoduleRecord) hasClone() bool { return s.Copy.GitDir != "" }

func (s submoduleRecord) last() string { return s.Commits[len(s.Commits)-1] }

// submoduleRecords are a checkout's, by name.
type submoduleRecords map[string]submoduleRecord

func (t *Tree) readSubmodules() submoduleRecords {
	records := submoduleRecords{}
	if content, err := os.ReadFile(filepath.Join(t.private, submodulesFile)); err == nil {
		_ = json.Unmarshal(content, &records) // it is replaced whole
	}
	return records
}

// writeSubmodules also lets the checkout's git read what the submodules borrow.
func (t *Tree) writeSubmodules(records submoduleRecords) error {
	content, _ := json.Marshal(records)
	file := filepath.Join(t.private, submodulesFile)
	if err := os.WriteFile(file+".new", content, 0o600); err != nil {
		return err
	}
	if err := os.Rename(file+".new", file); err != nil {
		return err
	}
	t.policy = t.readingSubmodules(t.policy)
	return nil
}

// submodulePrivate is named by a digest, since an agent may have chosen the name.
func (t *Tree) submodulePrivate(name string) string {
	return filepath.Join(t.private, "modules", fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))))
}

// outermost returns the task's checkout, and the path from its top to this one's.
func (t *Tree) outermost() (*Tree, string) {
	top := t
	for top.submodules.outer != nil {
		top = top.submodules.outer
	}
	path, _ := filepath.Rel(top.top, t.top)
	return top, path
}

// fromTop returns a path of this checkout as a path from the top of the task's.
func (t *Tree) fromTop(path string) string {
	_, prefix := t.outermost()
	return filepath.Join(prefix, path)
}

// readingSubmodules returns p for a process that uses the checkout's submodules.
func (t *Tree) readingSubmodules(p *sandbox.Policy) *sandbox.Policy {
	for _, s := range t.readSubmodules() {
		if s.hasClone() {
			sub := &Tree{repo: t.repo.openCopy(s.Copy), source: source{commonDir: s.Copy.GitDir}, top: filepath.Join(t.top, s.Path), private: t.submodulePrivate(s.Name)}
			p = sub.sandboxWithin(p)
		}
	}
	return p
}

// sandboxWithin is Sandbox for a submodule. It lets nothing more be written, since an agent can make the submodule's folder a symlink.
func (t *Tree) sandboxWithin(outer *sandbox.Policy) *sandbox.Policy {
	return t.Sandbox(outer).Changed(func(p *sandbox.Policy) { p.Write = slices.Clip(outer.Write) })
}

// openSubmodule describes a submodule's clone, which need not exist.
func (t *Tree) openSubmodule(ctx context.Context, s submoduleRecord) (*Tree, error) {
	sub, err := t.repo.openCopy(s.Copy).newTree(ctx, filepath.Join(t.top, s.Path), "")
	if err != nil {
		return nil, err
	}
	sub.private, sub.log, sub.submodules, sub.leftOut.limits = t.submodulePrivate(s.Name), t.log, submodules{t, s.Path}, t.leftOut.limits
	sub.commit, sub.baseCommit, sub.policy = s.last(), s.Commits[0], sub.sandboxWithin(t.policy)
	return sub, nil
}

// gitlinks returns the commits that the daemon's index has for some submodules, by path. In a conflict, that is the task's side.
func (t *Tree) gitlinks(ctx context.Context, entries []submoduleEntry) (map[string]string, error) {
	args, links := []string{"ls-files", "-z", "--stage", "--"}, map[string]string{}
	for _, e := range entries {
		args = append(args, cmp.Or(e.path, gitmodulesFile))
	}
	lines, err := t.paths(ctx, args...)
	for _, line := range lines {
		about, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); fields[0] == submoduleMode && fields[2] != "1" && links[path] == "" {
			links[path] = fields[1]
		}
	}
	return links, err
}

// gitlinkAt returns the commit that a commit has for a submodule, or "".
func (t *Tree) gitlinkAt(ctx context.Context, commit, path string) string {
	if listed, _ := t.git(ctx, "ls-tree", commit, "--", path); strings.HasPrefix(listed, submoduleMode) {
		return strings.Fields(listed)[2]
	}
	return ""
}

// folderAt reports whether a path of the checkout is a folder that no symlink leads to, and whether that is empty.
func (t *Tree) folderAt(path string) (isFolder, empty bool) {
	top, _ := filepath.EvalSymlinks(t.top)
	dir := filepath.Join(top, path)
	if resolved, err := filepath.EvalSymlinks(dir); err != nil || resolved != dir {
		return false, false
	}
	entries, err := os.ReadDir(dir)
	return err == nil, len(entries) == 0
}

// checkOutSubmodules fills the empty folder of each submodule in the daemon's index. One that cannot be had stays empty.
func (t *Tree) checkOutSubmodules(ctx context.Context) error {
	entries := declaredSubmodules(t.top)
	if len(entries) == 0 {
		return nil
	}
	links, err := t.gitlinks(ctx, entries)
	if err != nil {
		return fmt.Errorf("cannot list the submodules: %w", err)
	}
	records := t.readSubmodules()
	var settings []sandbox.GitSetting
	for _, e := range entries {
		if isFolder, empty := t.folderAt(e.path); links[e.path] == "" || !isFolder || !empty {
			continue
		}
		s := submoduleRecord{Name: e.name, Path: e.path, Commits: []string{links[e.path]}}
		if own := t.gitlinkAt(ctx, t.commit, e.path); own != "" && own != s.last() { // a merge is open
			s.Commits = []string{own, s.last()}
		}
		if !t.repo.skipsSubmodule(e) {
			if s.Copy, err = t.cloneSubmodule(ctx, e, s); errors.Is(err, ErrUntrusted) { // so the task waits, and uses no attempt
				return err
			} else if err != nil {
				Warn(t.log, "the submodule %s is empty, as its commit %.12s could not be had: %s; to mend that, run `git submodule update --init --recursive` in your repository",
					t.fromTop(e.path), s.last(), strings.ReplaceAll(err.Error(), "\n", "; "))
			} else {
				settings = append(settings, sandbox.GitSetting{Key: "submodule." + e.name + ".url", Value: t.repo.submoduleURL(ctx, e.url)})
			}
		}
		records[e.name] = s
	}
	if err := cmp.Or(ctx.Err(), t.writeSubmodules(records)); err != nil {
		return err
	}
	return t.addAgentSettings(ctx, settings)
}

// skipsSubmodule reports whether `update = none` holds. The user's settings outrank .gitmodules, and one that they have checked out is wanted.
func (r *Repo) skipsSubmodule(e submoduleEntry) bool {
	for _, own := range submodulesIn(r.location().commonDir(), "config") {
		if own.name == e.name {
			e.update = cmp.Or(own.update, e.update)
		}
	}
	if e.update != "none" {
		return false
	}
	copies, _ := r.userCopies(e.name)
	return !slices.ContainsFunc(copies, submoduleCopy.checkedOut)
}

// cloneSubmodule fills a submodule's empty folder, and returns the copy that it borrows from. After an error the folder is empty again.
func (t *Tree) cloneSubmodule(ctx context.Context, e submoduleEntry, s submoduleRecord) (_ submoduleCopy, err error) {
	if s.Copy, err = t.repo.findCopy(ctx, e, s.last()); err != nil {
		return submoduleCopy{}, err
	}
	sub, err := t.openSubmodule(ctx, s)
	if err != nil {
		return submoduleCopy{}, err
	}
	if err = sub.createSubmoduleGitDir(ctx, "--reset", "-u"); err == nil {
		err = sub.prepareForWork(ctx)
	}
	if err == nil && s.Copy.Cached {
		err = sub.addAgentSettings(ctx, sub.repo.cacheOrigin(ctx))
	}
	if err != nil {
		return submoduleCopy{}, errors.Join(err, proc.RemoveAll(sub.top), os.Mkdir(sub.top, 0o755))
	}
	return s.Copy, nil
}

// createSubmoduleGitDir replaces a submodule's private folder with one that is at its commit. The options are those of git read-tree.
func (t *Tree) createSubmoduleGitDir(ctx context.Context, options ...string) error {
	outer := t.submodules.outer
	if base := outer.gitlinkAt(ctx, cmp.Or(outer.baseCommit, outer.commit), t.submodules.path); base != "" && t.repo.Has(ctx, base) {
		t.baseCommit = base // whose filters are used, and not those of an earlier attempt
	}
	refs, err := t.repo.cloneRefs(ctx, Base{}, t.commit)
	if err = errors.Join(err, proc.RemoveAll(t.private)); err != nil {
		return err
	}
	if err := t.createGitDir(ctx, t.commit, refs); err != nil {
		return err
	}
	_, err = t.git(ctx, slices.Concat([]string{"read-tree"}, options, []string{t.commit})...)
	return err
}

// addAgentSettings adds to the settings of the agent's .git, and of any that replaces it.
func (t *Tree) addAgentSettings(ctx context.Context, settings []sandbox.GitSetting) error {
	added, file := sandbox.FormatGitSettings(settings), filepath.Join(t.private, agentConfigFile)
	config, err := os.ReadFile(file)
	if err != nil || strings.Contains(string(config), added) {
		return err
	}
	_ = t.agentGit(ctx, added, io.Discard, `cat >>"$GIT_DIR/config"`) // without them, only `git submodule init` is missing
	return os.WriteFile(file, append(config, added...), 0o600)
}
