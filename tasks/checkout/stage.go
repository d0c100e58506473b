package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/tasks"
)

// Files reach the index by `git update-index`, which takes names. `git add` takes patterns, and tries each of them on each file.

const (
	// placeholder is an entry that is in the index only for a moment. Git lists the files of a repository inside once it tracks a name there.
	placeholder = ".claude-flow-placeholder"
	// maxUnaddable is how many files git may refuse to add before the fault is taken to be the checkout's.
	maxUnaddable = 10
)

// staging is what was decided about the files for one commit.
type staging struct {
	tree *Tree
	// submodules and repositories are folders. The latter are the other repositories inside, whose files were staged.
	submodules, repositories nameSet
	leftInSubmodules         []tasks.LeftOut
	changes                  map[string]*change
	excluded                 map[string]exclusion
	// onlyStaged are the files whose version in the index was neither committed nor on the disk.
	onlyStaged []string
}

// commitFiles commits all that has changed on the daemon's HEAD, but for the set-up's files and what the limits exclude.
func (t *Tree) commitFiles(ctx context.Context, message string) (*staging, error) {
	t.leftOut.inSubmodules = map[string]*staging{}
	paths, left, err := t.stageSubmodules(ctx, message)
	if err != nil {
		return nil, err
	}
	s := &staging{tree: t, submodules: nameSet{}, leftInSubmodules: left}
	if outer := t.submodules.outer; outer != nil && outer.leftOut.inSubmodules != nil {
		outer.leftOut.inSubmodules[strings.TrimPrefix(t.top, outer.top+"/")+"/"] = s
	}
	for _, path := range paths {
		s.submodules[path+"/"] = true
	}
	if err := t.stage(ctx, s, func(c *change) bool { return s.submodules.covers(c.name + "/") }); err != nil {
		return nil, err
	}
	return s, t.commitIndex(ctx, message)
}

// commitIndex concludes an open merge, or commits what is staged, if anything is. For that it avoids `git commit`, which looks at every file again.
func (t *Tree) commitIndex(ctx context.Context, message string) error {
	if _, notMerging := os.Stat(t.gitPath("MERGE_HEAD")); notMerging == nil {
		_, err := t.git(ctx, "commit", "--quiet", "--cleanup=whitespace", "-m", message)
		return err
	}
	head, err := t.head()
	if err != nil {
		return err
	}
	staged, err := t.git(ctx, "write-tree")
	if err != nil {
		return err
	}
	committed, known := t.repo.facts.of(head)
	if !known {
		committed.tree, err = t.git(ctx, "rev-parse", "--verify", head+"^{tree}")
	}
	if err != nil || staged == committed.tree {
		return err
	}
	commit, err := t.git(ctx, "commit-tree", "-p", head, "-m", message, staged)
	if err != nil {
		return err
	}
	if err := writeIn(t.gitPath(""), "HEAD.new", commit+"\n"); err != nil {
		return err
	}
	return os.Rename(t.gitPath("HEAD.new"), t.gitPath("HEAD")) // so that a crash leaves one commit or the other
}

func (t *Tree) untracked(ctx context.Context) ([]string, error) {
	return t.paths(ctx, "ls-files", "-z", "--others", "--exclude-standard")
}

// modified does not look into submodules, where git would obey settings of the agent's.
func (t *Tree) modified(ctx context.Context) ([]string, error) {
	return t.paths(ctx, "diff", "--name-only", "--no-renames", "-z", "--ignore-submodules=dirty")
}

// stage brings the index up to date with the disk, but for the changes that it is to leave alone.
func (t *Tree) stage(ctx context.Context, s *staging, leaveAlone func(*change) bool) error {
	done, err := t.readSetUp()
	if err != nil {
		return err
	}
	changes, err := t.listFiles(ctx, s, done, leaveAlone)
	if err != nil {
		return err
	}
	entries := map[string]FileVersion{}
	s.changes = map[string]*change{}
	changes = slices.DeleteFunc(changes, func(c *change) bool {
		// The second is for a file that git ignored until the work changed the rules.
		bySetUp := nameSet(done.Made).covers(c.name) || !c.inIndex() && c.committed.Mode == noMode && t.asSetUpLeftIt(c.name)
		if bySetUp && c.inIndex() {
			entries[c.name] = t.absent()
		}
		return bySetUp
	})
	if s.excluded, err = t.applyLimits(ctx, changes); err != nil {
		return err
	}
	if err := t.excludeUnstorable(ctx, changes, s.excluded); err != nil {
		return err
	}
	var add []string
	for _, c := range changes {
		s.changes[c.name] = c
		if c.dirty && c.inIndex() && c.staged != c.committed && c.staged.Mode != submoduleMode && filepath.Base(c.name) != placeholder {
			s.onlyStaged = append(s.onlyStaged, c.name)
		}
		switch why, excluded := s.excluded[c.name]; {
		case excluded && why.name == c.name && why.reason != reasonCache && c.staged != c.committed:
			entries[c.name] = c.committed
		case excluded && why.name == c.name && why.reason != reasonCache: // a file that has grown stays as it was
		case excluded && c.inIndex(), c.gone && c.dirty:
			entries[c.name] = t.absent()
		case !excluded && c.dirty:
			add = append(add, c.name)
		}
	}
	if err := t.setEntries(ctx, entries); err != nil {
		return err
	}
	unaddable := map[string]error{}
	if err := t.addFiles(ctx, add, unaddable); err != nil {
		return err
	}
	clear(entries)
	for name, err := range unaddable {
		s.excluded[name], entries[name] = exclusion{name, "git cannot add it (" + strings.TrimPrefix(err.Error(), "git: ") + ")"}, s.changes[name].committed
	}
	return t.setEntries(ctx, entries)
}

// listFiles is listChanges with each repository inside as plain files, and with what the disk says of each file.
func (t *Tree) listFiles(ctx context.Context, s *staging, done setUp, leaveAlone func(*change) bool) ([]*change, error) {
	s.repositories = nameSet{}
	known := sync.OnceValues(func() (knownFiles, error) { return t.readKnownFiles(ctx) })
	for {
		listed, err := t.listChanges(ctx)
		if err != nil {
			return nil, err
		}
		var changes []*change
		entries := map[string]FileVersion{}
		for _, c := range listed {
			if at, changed := done.Changed[c.name]; changed && at == t.written(c.name) || leaveAlone(c) {
				continue
			}
			if c.staged.Mode == submoduleMode && !c.dirty {
				files, err := known()
				if err != nil {
					return nil, err
				}
				if slices.Contains(files.objects[c.name], c.staged.ID) { // a merge brought it
					continue
				}
			}
			name := strings.TrimSuffix(c.name, "/")
			file, err := filetree.Stat(filepath.Join(t.top, name))
			isFolder := err == nil && file.Mode.IsDir() && !t.behindSymlink(name)
			switch {
			case !isFolder || s.repositories[name+"/"] || !c.dirty && !c.inIndex():
			case nameSet(done.Made).covers(name+"/") || t.isLinkedWorktree(name):
				c.name, c.gone, c.dirty = name, true, true
			default:
				s.repositories[name+"/"] = true
				entries[name], entries[name+"/"+placeholder] = t.absent(), FileVersion{"100644", t.commit}
			}
			if c.size = file.Size; !c.gone && (err != nil || !file.Mode.IsRegular() && file.Mode.Type() != os.ModeSymlink) {
				c.gone, c.dirty = true, true
			}
			if !strings.HasSuffix(c.name, "/") {
				changes = append(changes, c)
			}
		}
		if len(entries) == 0 {
			return changes, nil
		}
		if err := t.setEntries(ctx, entries); err != nil {
			return nil, err
		}
	}
}

func (t *Tree) behindSymlink(name string) bool {
	for folder := range folders(name) {
		if file, err := filetree.Stat(filepath.Join(t.top, folder)); err != nil || !file.Mode.IsDir() {
			return true
		}
	}
	return false
}

// isLinkedWorktree reports whether `git worktree add` made a folder from the agent's repository. Its files are a second copy of the project.
func (t *Tree) isLinkedWorktree(folder string) bool {
	link, _ := readIn(t.top, filepath.Join(folder, ".git")) // in any other repository, that is a folder
	return strings.Contains(link, "/"+filepath.Base(t.top)+"/.git/worktrees/") || strings.Contains(link, "../.git/worktrees/")
}

// asSetUpLeftIt reports whether the set-up made a file or a folder, and the work has not touched it.
func (t *Tree) asSetUpLeftIt(name string) bool {
	stamp, bySetUp := t.setUpStamp(name)
	if !bySetUp {
		return false
	}
	file, err := filetree.Stat(filepath.Join(t.top, name))
	return err == nil && file.Stamp == stamp
}

// setEntries writes entries of the index without a look at the disk.
func (t *Tree) setEntries(ctx context.Context, entries map[string]FileVersion) error {
	if len(entries) == 0 {
		return nil
	}
	var list strings.Builder
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		fmt.Fprintf(&list, "%s %s\t%s\x00", entries[name].Mode, entries[name].ID, name)
	}
	_, err := t.gitWithInput(ctx, list.String(), "update-index", "-z", "--index-info")
	return err
}

// addFiles stages files. Git adds none if it refuses one, as for a bad encoding, so those are found by halving and put in unaddable.
func (t *Tree) addFiles(ctx context.Context, names []string, unaddable map[string]error) error {
	if len(names) == 0 {
		return nil
	}
	update := []string{"update-index", "--add", "--remove", "--replace", "-z", "--stdin"}
	_, err := t.gitWithInput(ctx, strings.Join(names, "\x00")+"\x00", update...)
	if err == nil || len(unaddable) == maxUnaddable {
		return err
	}
	if _, broken := t.git(ctx, "update-index", "--force-write-index"); broken != nil { // then no file is to blame
		return err
	}
	if len(names) == 1 {
		if filters, _ := t.attributeOf(ctx, "filter", names); len(filters) > 0 { // the user must mend that, and the work waits in the checkout
			return err
		}
		unaddable[names[0]] = err
		return nil
	}
	if err := t.addFiles(ctx, names[:len(names)/2], unaddable); err != nil {
		return err
	}
	return t.addFiles(ctx, names[len(names)/2:], unaddable)
}

// Checkpoint notes the files that git does not ignore, and returns a function that puts them back as they are now. It is for after End.
func (t *Tree) Checkpoint(ctx context.Context) (restore func() error, err error) {
	files := func() (string, error) {
		isRepository := func(c *change) bool { return c.staged.Mode == submoduleMode || strings.HasSuffix(c.name, "/") }
		if err := t.stage(ctx, &staging{}, isRepository); err != nil {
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

// restoreFiles writes files as the index has them.
func (t *Tree) restoreFiles(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := t.gitWithInput(ctx, strings.Join(names, "\x00")+"\x00", "checkout-index", "--force", "--index", "-z", "--stdin")
	return err
}

// gitOnFiles runs a command on some files, unless there are none. Its time grows with their number times that of all files.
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

func (t *Tree) gitWithInput(ctx context.Context, input string, args ...string) (string, error) {
	call := t.call()
	call.stdin = strings.NewReader(input)
	return t.repo.run(ctx, call, args...)
}
