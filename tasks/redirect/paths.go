package redirect

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// A place is a path in one of the user's work trees. name is the path from tree, for which counterpart stands in the task's checkout.
type place struct{ tree, counterpart, name string }

func (p place) users() string { return filepath.Join(p.tree, p.name) }
func (p place) tasks() string { return filepath.Join(p.counterpart, p.name) }

// locate returns where a path is in the user's work trees. It follows the symlinks that lead into one, and none inside it.
func (c *Checkout) locate(path string) (p place, ok bool) {
	if !filepath.IsAbs(path) {
		return p, false
	}
	resolved, rest := "/", strings.Split(filepath.Clean(path), "/")[1:]
	for ; len(rest) > 0 && c.treeOf(resolved) == ""; rest = rest[1:] {
		resolved = filepath.Join(resolved, rest[0])
		if info, err := os.Lstat(resolved); err != nil || c.isOwn(resolved) {
			return p, false
		} else if info.Mode()&fs.ModeSymlink != 0 {
			resolved, _ = filepath.EvalSymlinks(resolved) // empty for a broken link, which the next step does not find
		}
	}
	resolved = filepath.Join(resolved, filepath.Join(rest...))
	tree := c.treeOf(resolved)
	if tree == "" || c.isOwn(resolved) {
		return p, false
	}
	name, err := filepath.Rel(tree, resolved)
	return place{tree, c.Counterparts[tree], name}, err == nil
}

// treeOf returns the innermost of the user's work trees that holds a resolved path, or "".
func (c *Checkout) treeOf(path string) (innermost string) {
	for tree := range c.Counterparts {
		if len(tree) > len(innermost) && project.Within(tree, path) {
			innermost = tree
		}
	}
	return innermost
}

func (c *Checkout) isOwn(path string) bool {
	return slices.ContainsFunc(c.Own, func(dir string) bool { return project.Within(dir, path) })
}

// trackedAt returns the files that the user has committed at a place. If git cannot say, the place counts as one, so that it is redirected.
func (c *Checkout) trackedAt(p place) []string {
	if files, known := c.tracked[p]; known {
		return files
	}
	files, err := c.Tracked(p.tree, p.name)
	if err != nil {
		files = []string{p.name}
	}
	if c.tracked == nil {
		c.tracked = map[place][]string{}
	}
	c.tracked[p] = files
	return files
}

// onlyUsers reports whether a place is, or would be made in, something untracked that the task's checkout lacks.
func (c *Checkout) onlyUsers(p place) bool {
	for ; p.name != "." && !exists(p.tasks()); p.name = filepath.Dir(p.name) {
		if exists(p.users()) {
			return len(c.trackedAt(p)) == 0
		}
	}
	return false
}

// rewrite redirects each path in a text, but for those that only the user has.
func (c *Checkout) rewrite(s string) string {
	return c.replacePlaces(s, func(p place) bool { return !c.onlyUsers(p) })
}

// pathStart matches what may come before an absolute path, such as the - of direnv or the -I of a compiler, and its first slashes.
var pathStart = text.LazyRegexp(`(?:^|[\s:;,="'(\[@])(?:-[A-Za-z]*)?/+`)

// replacePlaces replaces the paths in s that lead into the user's work trees, and that chosen accepts, with their counterparts.
func (c *Checkout) replacePlaces(s string, chosen func(place) bool) string {
	var out strings.Builder
	done := 0
	for _, match := range pathStart().FindAllStringIndex(s, -1) {
		start := match[1] - 1
		if start < done {
			continue
		}
		path := strings.TrimRight(leadingPath(s[start:]), "/")
		if p, ok := c.locate(path); ok && chosen(p) {
			out.WriteString(s[done:start] + p.tasks())
			done = start + len(path)
		}
	}
	return out.String() + s[done:]
}

// separators end a path, unless a file's name has one.
const separators = " \t\r;,=\"')]?#"

// leadingPath returns the absolute path with which s begins.
func leadingPath(s string) string {
	if end := strings.IndexAny(s, ":\n"); end >= 0 {
		s = s[:end]
	}
	s = s[:min(len(s), 4096)]
	first := strings.IndexAny(s, separators)
	if first < 0 {
		return s
	}
	known := 0 // the length of the longest beginning that names a file
	for i := first; i <= len(s); i++ {
		if i < len(s) && !strings.ContainsRune(separators+"/", rune(s[i])) {
			continue
		}
		if exists(s[:i]) {
			known = i
		} else if i < len(s) && s[i] == '/' {
			break
		}
	}
	if more := strings.IndexAny(s[known:], separators); more >= 0 {
		return s[:known+more]
	}
	return s
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readStart returns the first bytes of a regular file, or "". An agent may have made it a symlink or a pipe.
func readStart(path string, limit int64) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, limit)) // what was read is enough
	return string(data)
}

// list returns a folder's entries, or none if it is no folder.
func list(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir) // what cannot be listed leads nowhere
	return entries
}

// glob returns the paths below dir that match a pattern. Nothing in dir's own name is a wildcard.
func glob(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}
