package deliver

import (
	"slices"

	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// baseLine is the newest part of a base's first-parent line. It answers what it can without running git.
type baseLine struct {
	// commits has the oldest first, and index has their positions by id.
	commits []checkout.LoggedCommit
	index   map[string]int
	// edits has each file's changes, the oldest first.
	edits map[string][]fileEdit
	// queued has the commits in which the merge queue landed a task, which are not taken for another's work or its revert.
	queued map[string]bool
}

type fileEdit struct {
	position int
	change   *checkout.FileChange
}

func newBaseLine(commits []checkout.LoggedCommit, queued map[string]bool) *baseLine {
	l := &baseLine{commits: commits, index: map[string]int{}, edits: map[string][]fileEdit{}, queued: queued}
	for i, c := range commits {
		l.index[c.ID] = i
		for j, f := range c.Files {
			l.edits[f.Name] = append(l.edits[f.Name], fileEdit{i, &c.Files[j]})
		}
	}
	return l
}

// after returns the position that follows a commit, or 0 if that is not on the line.
func (l *baseLine) after(commit string) (position int, onLine bool) {
	if i, onLine := l.index[commit]; onLine {
		return i + 1, true
	}
	return 0, false
}

// touching returns the positions, from start on, of the commits that change any of some files.
func (l *baseLine) touching(start int, names []string) (positions []int) {
	for _, name := range names {
		for _, edit := range l.edits[name] {
			if edit.position >= start {
				positions = append(positions, edit.position)
			}
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// mayBring reports whether a commit from start on could have work in its history. touching are those that change the work's files.
func (l *baseLine) mayBring(start int, work string, touching []int) bool {
	for i := start; i < len(l.commits); i++ {
		c := l.commits[i]
		if c.ID == work || slices.Contains(c.Parents, work) || len(c.Parents) > 1 && !l.queued[c.ID] && slices.Contains(touching, i) {
			return true
		}
	}
	return false
}

// version returns a file as it was just before a position. It is not known if no commit of the line changes that file.
func (l *baseLine) version(position int, name string) (version checkout.FileVersion) {
	for _, edit := range l.edits[name] {
		if edit.position >= position {
			return edit.change.Old
		}
		version = edit.change.New
	}
	return version
}

// lacksSome reports whether, just before a position, some file of a change is plainly without it.
func (l *baseLine) lacksSome(position int, change []checkout.FileChange) bool {
	return slices.ContainsFunc(change, func(f checkout.FileChange) bool {
		version := l.version(position, f.Name)
		return version == f.Old || version == checkout.FileVersion{}
	})
}
