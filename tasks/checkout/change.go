package checkout

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// change is a file that the work added, changed or deleted.
type change struct {
	name string
	// committed is the file in HEAD, and staged in the index.
	committed, staged FileVersion
	// dirty says that the disk differs from the index, and gone that the file is not there.
	dirty, gone bool
	size        int64
}

func (c *change) inIndex() bool { return c.staged.Mode != noMode }

// absent is the version with which `git update-index --index-info` removes a file.
func (t *Tree) absent() FileVersion { return FileVersion{noMode, strings.Repeat("0", len(t.commit))} }

// committedChange returns a commit's change to a file that has not been touched since.
func committedChange(f FileChange) *change {
	return &change{name: f.Name, committed: f.New, staged: f.New, gone: !f.New.Exists()}
}

// listChanges returns all that HEAD, the index and the disk have changed since t.commit, by name. A repository that is not tracked is one name, with a slash.
func (t *Tree) listChanges(ctx context.Context) ([]*change, error) {
	head, err := t.head()
	if err != nil {
		return nil, err
	}
	byName := map[string]*change{}
	if head != t.commit {
		fields, err := t.paths(ctx, "diff-tree", "-r", "--raw", "-z", "--no-renames", "--ignore-submodules=none", t.commit, head)
		if err != nil {
			return nil, err
		}
		for _, f := range parseRawFiles(fields) {
			byName[f.Name] = committedChange(f)
		}
	}
	// It does not look into submodules, where git would obey settings of the agent's.
	lines, err := t.paths(ctx, "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
	for _, line := range lines {
		switch line[0] {
		case '1': // 1 XY SUB HEAD-MODE INDEX-MODE DISK-MODE HEAD-ID INDEX-ID NAME
			f := strings.SplitN(line, " ", 9)
			byName[f[8]] = &change{name: f[8], committed: FileVersion{f[3], f[6]}, staged: FileVersion{f[4], f[7]}, dirty: f[1][1] != '.', gone: f[5] == noMode}
		case 'u': // u XY SUB MODE1 MODE2 MODE3 DISK-MODE ID1 ID2 ID3 NAME
			f := strings.SplitN(line, " ", 11)
			byName[f[10]] = &change{name: f[10], committed: FileVersion{f[4], f[8]}, staged: FileVersion{f[4], f[8]}, dirty: true, gone: f[6] == noMode}
		case '?': // these come last
			name := line[len("? "):]
			if byName[name] == nil {
				byName[name] = &change{name: name, committed: t.absent(), staged: t.absent()}
			}
			byName[name].dirty, byName[name].gone = true, false
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *change) int { return strings.Compare(a.name, b.name) }), err
}
