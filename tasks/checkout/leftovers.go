package checkout

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/tasks"
)

// Whatever is on the disk after the work, and is neither in the commit nor as the set-up left it, is named. No list of cases decides that.

// These bound what is copied of the ignored files, which are mostly what a build would make again.
const (
	maxCopiedBytes = 50 << 20
	maxCopiedFiles = 2000
)

// diskFile is a file of the checkout, or a folder that has none.
type diskFile struct {
	name string
	filetree.Entry
	// unreadable is for a folder that cannot be listed.
	unreadable bool
}

// listDisk returns all that is in the checkout but its .git, by name. The work's processes must be gone.
// It also makes everything readable, or git would take a closed folder's files for deleted.
func (t *Tree) listDisk() (files []diskFile) {
	// A failure to change a mode shows when the file is read.
	found := filetree.Search{
		Wants: func(name string, _ bool) bool { return name != ".git" },
		Enters: func(name string, e filetree.Entry) bool {
			if e.Mode&0o700 != 0o700 {
				_ = os.Chmod(filepath.Join(t.top, name), e.Mode.Perm()|0o700)
			}
			return true
		},
	}.In(t.top)[1:]
	files = make([]diskFile, 0, len(found))
	for _, f := range found {
		switch mode := f.Mode; {
		case mode.IsDir() && !f.Empty && f.Err == nil:
			continue
		case mode.IsDir():
			f.Name += "/"
		case f.Err != nil:
		case mode.IsRegular() && mode&0o400 == 0:
			_ = os.Chmod(filepath.Join(t.top, f.Name), mode.Perm()|0o400)
		case mode.Type() == fs.ModeIrregular && strings.HasPrefix(path.Base(f.Name), ".git"): // git would wait for ever to read a pipe
			_ = os.Remove(filepath.Join(t.top, f.Name))
		}
		files = append(files, diskFile{f.Name, f.Entry, f.Err != nil})
	}
	return files
}

// leftovers sorts the files that a commit lacks by what becomes of them.
type leftovers struct {
	// tracked has the commit's files and their folders.
	tracked nameSet
	// move has the files and folders that leave the checkout, each with what is said of it. copy and drop are by reason.
	move map[string]exclusion
	copy map[string][]diskFile
	drop map[string][]string
}

// setAside names all of the files that the commit lacks, and keeps those that are worth it.
// What git ignores is copied and not moved, since a command's checks see it.
func (t *Tree) setAside(ctx context.Context, files []diskFile, s *staging, kept *keptFiles) error {
	all := committedFiles{nameSet{}, nameSet{}, nameSet{}, map[string]*change{}, map[string]exclusion{}, map[*Tree][]string{}}
	if err := all.add(ctx, "", s); err != nil {
		return err
	}
	l := t.findLeftovers(files, all)
	t.copyLeftovers(l, kept)
	for _, reason := range slices.Sorted(maps.Keys(l.drop)) {
		for _, name := range fold(l.drop[reason], l.tracked) {
			kept.name(tasks.LeftOut{Name: name, Reason: reason})
		}
	}
	moved := map[string][]string{}
	for _, why := range l.move {
		moved[why.reason] = append(moved[why.reason], why.name)
	}
	for _, reason := range slices.Sorted(maps.Keys(moved)) {
		for _, name := range fold(moved[reason], l.tracked) {
			item := tasks.LeftOut{Name: name, Reason: reason, KeptAt: kept.path(name)}
			if kept.name(item); reason != reasonRepository && reason != reasonWorktree {
				t.leftOut.refused = append(t.leftOut.refused, item)
			}
		}
	}
	if err := kept.save(); err != nil { // first, since after a crash nothing would show what had been moved
		return err
	}
	if err := kept.move(slices.Sorted(maps.Keys(l.move))...); err != nil {
		return err
	}
	for tree, names := range all.restore {
		if err := tree.restoreFiles(ctx, names); err != nil {
			return err
		}
	}
	return nil
}

// committedFiles is a checkout's staging together with those of its submodules, with paths from its top.
type committedFiles struct {
	// tracked has the commits' files and their folders. skipped is what submodule_stage.go answers for.
	tracked, skipped, repositories nameSet
	changes                        map[string]*change
	excluded                       map[string]exclusion
	// restore has the tracked files whose new version was excluded, by their own names.
	restore map[*Tree][]string
}

func (all committedFiles) add(ctx context.Context, prefix string, s *staging) error {
	names, err := s.tree.paths(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	for _, name := range names {
		all.tracked.addWithFolders(prefix + name)
		if _, excluded := s.excluded[name]; excluded {
			all.restore[s.tree] = append(all.restore[s.tree], name)
		}
	}
	for name, c := range s.changes {
		all.changes[prefix+name] = c
	}
	for name, why := range s.excluded {
		all.excluded[prefix+name] = exclusion{cmp.Or(prefix+strings.TrimPrefix(why.name, "./"), "./"), why.reason}
	}
	for folder := range s.repositories {
		all.repositories[prefix+folder] = true
	}
	for folder := range s.submodules {
		inner := s.tree.leftOut.inSubmodules[folder]
		if inner == nil {
			all.skipped[prefix+folder] = true
			continue
		}
		delete(all.tracked, strings.TrimSuffix(prefix+folder, "/"))
		all.tracked[prefix+folder], all.skipped[prefix+folder+".git"], all.skipped[prefix+folder+".git/"] = true, true, true
		if err := all.add(ctx, prefix+folder, inner); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) findLeftovers(files []diskFile, s committedFiles) *leftovers {
	l := &leftovers{s.tracked, map[string]exclusion{}, map[string][]diskFile{}, map[string][]string{}}
	// fixed has the folders that cannot be moved whole, and emptied those whose files the work deleted.
	fixed, emptied := maps.Clone(l.tracked), nameSet{}
	for name, c := range s.changes {
		if c.gone && path.Base(name) != placeholder {
			emptied.addWithFolders(name)
		}
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f diskFile) bool {
		if _, excluded := s.excluded[f.name]; excluded {
			return false
		}
		stamp, bySetUp := t.setUpStamp(f.name)
		if bySetUp {
			fixed.addWithFolders(f.name)
		}
		isFolder := f.Mode.IsDir() && !f.unreadable
		return bySetUp && stamp == f.Stamp || s.skipped.covers(f.name) || l.tracked[strings.TrimSuffix(f.name, "/")] || isFolder && emptied[f.name]
	})

	whole := nameSet{}
	for _, f := range files {
		if name, why := t.mustMove(f.name, s, fixed); name != "" {
			l.move[name], whole[name] = why, true
		}
	}
	maps.DeleteFunc(l.move, func(name string, _ exclusion) bool {
		return whole.covers(path.Dir(strings.TrimSuffix(name, "/")) + "/")
	})

	tools, sources := toolFolders{t.top, map[string]bool{}}, &sourceFinder{top: t.top, tracked: l.tracked}
	for _, f := range files {
		c := s.changes[f.name]
		switch found := tools.find(f.name); {
		case whole.covers(f.name):
		case found.name != "" && !l.tracked[found.name]:
			l.drop[found.reason] = append(l.drop[found.reason], found.name)
		case f.unreadable:
			l.drop[reasonUnreadable] = append(l.drop[reasonUnreadable], f.name)
		case f.Mode.IsDir():
			l.drop[reasonEmpty] = append(l.drop[reasonEmpty], f.name)
		case f.Mode.Type() == fs.ModeIrregular:
			l.drop[reasonSpecial] = append(l.drop[reasonSpecial], f.name)
		case t.madeBySetUp(f.name):
			l.copy[reasonSetUp] = append(l.copy[reasonSetUp], f)
		case c != nil && !c.gone || l.tracked[strings.TrimSuffix(l.tracked.firstMissing(f.name), "/")]: // the latter is in a gitlink's folder
			l.copy[reasonNotForGit] = append(l.copy[reasonNotForGit], f)
		case c == nil && sources.looksLikeSource(f): // with a change, the work took it out of git itself
			l.copy[reasonSource] = append(l.copy[reasonSource], f)
		default:
			l.copy[reasonIgnored] = append(l.copy[reasonIgnored], f)
		}
	}
	return l
}

// mustMove returns the file, or the folder around it, that may not stay in the checkout, or "".
func (t *Tree) mustMove(name string, s committedFiles, fixed nameSet) (string, exclusion) {
	if why, excluded := s.excluded[name]; excluded && why.reason != reasonCache {
		if why.name != "./" && !fixed[why.name] {
			return why.name, why
		}
		return name, why
	}
	folder, inside, found := strings.Cut(name+"/", "/.git/")
	gitDir := folder + "/.git"
	if inside != "" || strings.HasSuffix(name, "/") {
		gitDir += "/"
	}
	switch {
	case !found || fixed[gitDir]:
	case !fixed[folder+"/"] && t.isLinkedWorktree(folder):
		return folder + "/", exclusion{folder + "/", reasonWorktree}
	case s.tracked[folder+"/"] || s.repositories[folder+"/"]:
		return gitDir, exclusion{gitDir, reasonRepository}
	}
	return "", exclusion{}
}

// copyLeftovers copies what is most likely to be missed first, and of each kind the smallest.
func (t *Tree) copyLeftovers(l *leftovers, kept *keptFiles) {
	var bytes, count int64
	for _, reason := range []string{reasonSource, reasonNotForGit, reasonSetUp, reasonIgnored} {
		var copied []string
		tooMuch := reason + ", and there is too much of that to keep"
		for _, f := range slices.SortedStableFunc(slices.Values(l.copy[reason]), func(a, b diskFile) int { return cmp.Compare(a.Size, b.Size) }) {
			if bytes+f.Size > maxCopiedBytes || count == maxCopiedFiles {
				l.drop[tooMuch] = append(l.drop[tooMuch], f.name)
			} else if err := kept.copy(f.name); errors.Is(err, fs.ErrNotExist) { // a submodule has moved to a commit without it
				continue
			} else if err != nil {
				notCopied := reason + ", and it could not be copied"
				if cause, ok := errors.AsType[syscall.Errno](err); ok { // such as a full disk
					notCopied += " (" + cause.Error() + ")"
				}
				l.drop[notCopied] = append(l.drop[notCopied], f.name)
			} else {
				bytes, count, copied = bytes+f.Size, count+1, append(copied, f.name)
			}
		}
		if reason == reasonSource {
			t.leftOut.sources, kept.Sources = l.copy[reason], slices.Compact(slices.Sorted(slices.Values(append(kept.Sources, copied...))))
		}
		for _, name := range fold(copied, l.tracked) {
			kept.name(tasks.LeftOut{Name: name, Reason: reason, KeptAt: kept.path(name)})
		}
	}
}
