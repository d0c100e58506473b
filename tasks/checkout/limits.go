package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Limits bound what an attempt may add to its branch. A field that is zero sets no limit.
type Limits struct {
	FileBytes int64
	NewFiles  int
}

func (l Limits) tooLarge(size int64) bool { return l.FileBytes > 0 && size > l.FileBytes }

var (
	dependencyFolders = nameSet{"node_modules": true, "bower_components": true, "jspm_packages": true, ".pnpm-store": true, "__pypackages__": true, ".terraform": true}
	// dependencyMarkers are files by which a folder of any name says that a tool filled it.
	dependencyMarkers = []string{"pyvenv.cfg", "CACHEDIR.TAG"}
	cacheNames        = nameSet{
		"__pycache__": true, ".pytest_cache": true, ".mypy_cache": true, ".ruff_cache": true, ".hypothesis": true, ".tox": true, ".ipynb_checkpoints": true,
		".gradle": true, ".parcel-cache": true, ".turbo": true, ".sass-cache": true, ".nyc_output": true, ".eslintcache": true, ".DS_Store": true, "Thumbs.db": true,
	}
	// fixtureFolders hold what only looks installed.
	fixtureFolders = nameSet{"testdata": true, "fixtures": true, "__fixtures__": true}
)

// exclusion is why a file is not committed. name is the file, or the folder that is left out with it.
type exclusion struct{ name, reason string }

// toolFolders finds the folders and files that tools make for themselves.
type toolFolders struct {
	top string
	// marked says, for each folder seen so far, whether it has one of the dependencyMarkers.
	marked map[string]bool
}

// find returns the outermost of them that a path is in, or the zero value.
func (f toolFolders) find(name string) exclusion {
	for folder := range folders(name + " ") {
		switch base := path.Base(folder); {
		case fixtureFolders[base]:
			return exclusion{}
		case cacheNames[base]:
			return exclusion{folder, reasonCache}
		case dependencyFolders[base] || f.hasMarker(folder):
			return exclusion{folder, reasonInstalled}
		}
	}
	if cacheNames[path.Base(name)] {
		return exclusion{name, reasonCache}
	}
	return exclusion{}
}

func (f toolFolders) hasMarker(folder string) bool {
	if _, seen := f.marked[folder]; !seen {
		f.marked[folder] = slices.ContainsFunc(dependencyMarkers, func(marker string) bool {
			_, err := os.Lstat(filepath.Join(f.top, folder, marker))
			return err == nil
		})
	}
	return f.marked[folder]
}

// knownFiles is what the commits that the user already has hold.
type knownFiles struct {
	names nameSet
	// objects has each file's blobs, and each gitlink's commits.
	objects map[string][]string
}

func (t *Tree) readKnownFiles(ctx context.Context) (knownFiles, error) {
	known := knownFiles{nameSet{}, map[string][]string{}}
	for _, commit := range t.knownCommits() {
		entries, err := t.paths(ctx, "ls-tree", "-r", "-z", commit)
		if err != nil {
			return known, err
		}
		for _, entry := range entries { // MODE TYPE ID<tab>NAME
			object, name, _ := strings.Cut(entry, "\t")
			known.names.addWithFolders(name)
			known.objects[name] = append(known.objects[name], object[strings.LastIndex(object, " ")+1:])
		}
	}
	return known, nil
}

func (t *Tree) knownCommits() []string {
	return slices.Compact(slices.Sorted(slices.Values(append([]string{t.commit}, t.leftOut.known...))))
}

// applyLimits returns, by file, those of some changes that may not be committed. It runs git only if there is a suspect.
func (t *Tree) applyLimits(ctx context.Context, changes []*change) (map[string]exclusion, error) {
	limits, tools, excluded := t.leftOut.limits, toolFolders{t.top, map[string]bool{}}, map[string]exclusion{}
	present := slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.gone })
	for _, c := range present { // a commit may have a folder that is no longer on the disk
		if folder, base := path.Split(c.name); folder != "" && slices.Contains(dependencyMarkers, base) {
			tools.marked[folder] = true
		}
	}
	tooMany := limits.NewFiles > 0 && len(present) > limits.NewFiles
	if !tooMany && !slices.ContainsFunc(present, func(c *change) bool { return limits.tooLarge(c.size) || tools.find(c.name).name != "" }) {
		return excluded, nil
	}
	known, err := t.readKnownFiles(ctx)
	if err != nil {
		return nil, err
	}
	var deleted []string
	for _, c := range changes {
		if c.gone && known.objects[c.name] != nil {
			deleted = append(deleted, known.objects[c.name][0])
		}
	}
	var large []*change
	fresh := nameSet{}
	for _, c := range present {
		if found := tools.find(c.name); found.name != "" && !known.names[found.name] {
			excluded[c.name] = found
			continue
		}
		if limits.tooLarge(c.size) {
			large = append(large, c)
		}
		if !known.names[c.name] {
			fresh[c.name] = true
		}
	}
	if tooMany { // files that were only moved do not count
		reason := fmt.Sprintf("it has too many new files, as orchestrator.maxNewFiles allows %d", limits.NewFiles)
		for len(fresh) > limits.NewFiles+len(deleted) {
			group, names := mostFiles(slices.Collect(maps.Keys(fresh)))
			for _, name := range names {
				excluded[name] = exclusion{group, reason}
				delete(fresh, name)
			}
		}
	}
	large, err = t.newlyLarge(ctx, large, known, deleted)
	for _, c := range large {
		excluded[c.name] = cmp.Or(excluded[c.name], exclusion{c.name, fmt.Sprintf("it is too large, as orchestrator.maxFileMB allows %d MB", limits.FileBytes>>20)})
	}
	return excluded, err
}

// mostFiles returns the folder that is most to blame for the number of some files, and those that are in it.
// That is at least a tenth of them, so calling it until few are left takes linear time.
func mostFiles(names []string) (folder string, inIt []string) {
	for needed := len(names) / 10; ; needed = len(names) * 9 / 10 {
		byChild, largest := map[string][]string{}, ""
		for _, name := range names {
			rest := name[len(folder):]
			child := rest[:strings.Index(rest, "/")+1] // empty for a file of the folder itself
			if byChild[child] = append(byChild[child], name); len(byChild[child]) > len(byChild[largest]) {
				largest = child
			}
		}
		if len(byChild[largest]) <= needed {
			return cmp.Or(folder, "./"), names
		}
		if folder, names = folder+largest, byChild[largest]; largest == "" {
			return cmp.Or(folder, "./"), names
		}
	}
}

// newlyLarge returns those of some large files that were not large before, were not just moved, and that no filter makes small.
func (t *Tree) newlyLarge(ctx context.Context, large []*change, known knownFiles, deleted []string) (newly []*change, err error) {
	if len(large) == 0 {
		return nil, nil
	}
	blobs, names := slices.Clone(deleted), []string{}
	for _, c := range large {
		blobs, names = append(blobs, known.objects[c.name]...), append(names, c.name)
	}
	sizes, err := t.objectSizes(ctx, blobs)
	if err != nil {
		return nil, err
	}
	filters, err := t.attributeOf(ctx, "filter", names)
	for _, c := range large {
		wasLarge := slices.ContainsFunc(known.objects[c.name], func(blob string) bool { return t.leftOut.limits.tooLarge(sizes[blob]) })
		wasMoved := slices.ContainsFunc(deleted, func(blob string) bool { return sizes[blob] == c.size })
		if !wasLarge && !wasMoved && (filters[c.name] == "" || !t.storedSmall(ctx, c)) {
			newly = append(newly, c)
		}
	}
	return newly, err
}

// storedSmall reports whether the blob of a file that has a filter is within the limit, as a Git LFS pointer is.
func (t *Tree) storedSmall(ctx context.Context, c *change) bool {
	blob := c.staged.ID
	if c.dirty {
		blob, _ = t.git(ctx, "hash-object", "-w", "--", c.name) // if the filter fails, so does the next command
	}
	said, _ := t.git(ctx, "cat-file", "-s", blob)
	size, err := strconv.ParseInt(said, 10, 64)
	return err == nil && !t.leftOut.limits.tooLarge(size)
}

// objectSizes leaves out an object that is missing.
func (t *Tree) objectSizes(ctx context.Context, ids []string) (map[string]int64, error) {
	sizes := map[string]int64{}
	if len(ids) == 0 {
		return sizes, nil
	}
	out, err := t.gitWithInput(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.SplitSeq(out, "\n") {
		id, said, _ := strings.Cut(line, " ")
		if size, missing := strconv.ParseInt(said, 10, 64); missing == nil {
			sizes[id] = size
		}
	}
	return sizes, err
}
