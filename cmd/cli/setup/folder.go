package setup

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// folder is a part of a project, with the files that a checkout of it would have.
type folder struct {
	dir string
	// files are relative to dir, and sorted.
	files []string
}

// trackedFiles leaves out what a checkout will lack, such as a lock file that git ignores. It has none outside a repository.
func trackedFiles(ctx context.Context, root string) folder {
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=", "ls-files", "-z")
	git.Dir, git.Env = root, checkout.WithoutRepoEnv(os.Environ())
	listed, _ := git.Output()
	return folder{root, slices.Sorted(strings.FieldsFuncSeq(string(listed), func(r rune) bool { return r == 0 }))}
}

// presentFiles looks only as deep as projects and their tests usually are.
func presentFiles(root string) folder {
	f := folder{dir: root}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".": // what cannot be read has nothing to propose
		case !entry.IsDir():
			f.files = append(f.files, name)
		case strings.Count(name, "/") >= maxDepth || isGenerated(entry.Name()):
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(f.files)
	return f
}

// isGenerated reports whether a folder's name says that it is hidden, installed or built.
func isGenerated(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "vendor", "third_party", "venv", "target", "build", "dist"}, name)
}

// has reports whether any of some files is there.
func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(f.files, name)
		return found
	})
}

// read returns the text of some files, one after another. One that is missing or cannot be read has none.
func (f folder) read(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		if f.has(name) {
			content, _ := document.ReadText(filepath.Join(f.dir, name))
			all.Write(content)
		}
	}
	return all.String()
}

func (f folder) sub(dir string) folder {
	inner := folder{dir: filepath.Join(f.dir, dir)}
	first, _ := slices.BinarySearch(f.files, dir+"/")
	for _, name := range f.files[first:] {
		rest, inside := strings.CutPrefix(name, dir+"/")
		if !inside {
			break
		}
		inner.files = append(inner.files, rest)
	}
	return inner
}

// subfolders returns the names of the folders directly in f.
func (f folder) subfolders() (names []string) {
	for _, name := range f.files {
		if dir, _, nested := strings.Cut(name, "/"); nested {
			names = append(names, dir)
		}
	}
	return slices.Compact(names)
}

// members returns the folders that have a manifest, and match a workspace's patterns. A pattern that begins with ! excludes.
func (f folder) members(manifest string, patterns []string) (dirs []string) {
	wildcards := strings.NewReplacer(`\*\*/`, `(.*/)?`, `/\*\*`, `(/.*)?`, `\*\*`, `.*`, `\*`, `[^/]*`)
	for _, name := range f.files {
		dir, isMember := path.Dir(name), false
		if path.Base(name) != manifest || dir == "." {
			continue
		}
		for _, pattern := range patterns {
			pattern, excludes := strings.CutPrefix(pattern, "!")
			if matched, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(path.Clean(pattern)))+"$", dir); matched {
				isMember = !excludes
			}
		}
		if isMember {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
