package definition

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

const (
	symlinkMode   = "120000"
	submoduleMode = "160000"
	// maxLinks bounds a chain of symlinks, as the kernel does.
	maxLinks = 40
)

// A snapshot is a Tree with an index of its names and a cache of what was read.
type snapshot struct {
	Tree
	// names returns them sorted.
	names func() []string
	links []string
	texts map[string]string
	// production and references are made on first use, for usedByProduction.
	production []string
	references map[string][]string
}

func newSnapshot(tree Tree) *snapshot {
	s := &snapshot{Tree: tree, texts: map[string]string{}, references: map[string][]string{}}
	s.names = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(tree.Files)) })
	for name, file := range tree.Files {
		if file.Mode == symlinkMode {
			s.links = append(s.links, name)
		}
	}
	slices.Sort(s.links)
	return s
}

// changedFiles returns, sorted, the names that were added, deleted, or changed in content or mode.
func changedFiles(base, work Tree) []string {
	if work.Changed != nil {
		return slices.Clone(work.Changed)
	}
	var names []string
	for name, file := range base.Files {
		if work.Files[name] != file {
			names = append(names, name)
		}
	}
	for name := range work.Files {
		if _, ok := base.Files[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *snapshot) has(name string) bool {
	_, ok := s.Files[name]
	return ok
}

func (s *snapshot) isLink(name string) bool { return s.Files[name].Mode == symlinkMode }

// isRegular reports whether a name is a file, and no symlink or submodule.
func (s *snapshot) isRegular(name string) bool { return strings.HasPrefix(s.Files[name].Mode, "100") }

// under returns the files below a folder.
func (s *snapshot) under(dir string) []string {
	names := s.names()
	if dir == "." {
		return names
	}
	from, _ := slices.BinarySearch(names, dir+"/")
	to, _ := slices.BinarySearch(names, dir+"0") // '0' follows '/'
	return names[from:to]
}

func (s *snapshot) hasFolder(dir string) bool { return len(s.under(dir)) > 0 }

// read returns a blob as it is stored: for a symlink, its target.
func (s *snapshot) read(name string) (string, error) {
	if content, ok := s.texts[name]; ok || !s.has(name) {
		return content, nil
	}
	blob, err := s.Read(name)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", name, err)
	}
	s.texts[name] = string(blob)
	return s.texts[name], nil
}

// text returns what opening a file would give, or "" if it is missing or cannot be read.
func (s *snapshot) text(name string) string {
	if name = s.resolve(name); !s.isRegular(name) {
		return ""
	}
	content, _ := s.read(name)
	return content
}

// resolve follows the symlinks in a path. It returns "" for one that leaves the repository or loops.
func (s *snapshot) resolve(name string) string {
	target, _ := s.trace(name)
	return target
}

// trace is resolve, and also returns the symlinks that it followed.
func (s *snapshot) trace(name string) (target string, links []string) {
	target = "."
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next := path.Join(target, rest[0])
		rest = rest[1:]
		if isOutside(next) {
			return "", links
		}
		if !s.isLink(next) {
			target = next
			continue
		}
		links = append(links, next)
		to, err := s.read(next)
		if err != nil || path.IsAbs(to) || len(links) > maxLinks {
			return "", links
		}
		rest = append(strings.Split(to, "/"), rest...)
	}
	return target, links
}

// An alias is another path to a file, by way of a symlink.
type alias struct{ name, link string }

// aliases returns the other paths that lead to or through a file.
func (s *snapshot) aliases(name string) []alias {
	const most = 64 // links to folders can multiply without end
	found := []alias{{name: name}}
	for i := 0; i < len(found) && len(found) < most; i++ {
		for _, link := range s.links {
			target, via := s.trace(link)
			other := alias{link: link}
			if slices.Contains(via[1:], found[i].name) {
				other.name = link
			} else if rest, ok := relative(target, found[i].name); ok && !within(target, link) {
				other.name = path.Join(link, rest)
			}
			if other.name != "" && !slices.Contains(found, other) {
				found = append(found, other)
			}
		}
	}
	return found[1:]
}

// glob returns the files that a shell pattern matches, where ** stands for any folders.
func (s *snapshot) glob(pattern string) []string {
	wild := strings.IndexAny(pattern, "*?[")
	if wild < 0 {
		if s.has(s.resolve(pattern)) {
			return []string{pattern}
		}
		return nil
	}
	var names []string
	parts := strings.Split(pattern, "/")
	for _, name := range s.under(path.Dir(pattern[:wild] + "x")) {
		if matchParts(parts, strings.Split(name, "/")) {
			names = append(names, name)
		}
	}
	return names
}

func matchParts(patterns, names []string) bool {
	if len(patterns) == 0 || len(names) == 0 {
		return len(patterns) == len(names)
	}
	if patterns[0] == "**" {
		return matchParts(patterns[1:], names) || len(patterns) == 1 || matchParts(patterns, names[1:])
	}
	ok, _ := path.Match(patterns[0], names[0])
	return ok && matchParts(patterns[1:], names[1:])
}

func isOutside(name string) bool {
	return name == ".." || strings.HasPrefix(name, "../") || path.IsAbs(name)
}

// relative returns the path of name from dir, if it is dir or below it.
func relative(dir, name string) (string, bool) {
	switch dir {
	case "":
		return "", false
	case ".":
		return name, true
	case name:
		return ".", true
	}
	return strings.CutPrefix(name, dir+"/")
}

func within(dir, name string) bool {
	_, ok := relative(dir, name)
	return ok
}

// stem returns a file's name without its folder and last extension.
func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// oneOf reports whether a word matches one of some shell patterns, which spaces separate.
// Lists are kept as strings so that an idle daemon holds no tables.
func oneOf(word, patterns string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if !strings.ContainsAny(pattern, "*?[") {
			if pattern == word {
				return true
			}
		} else if ok, _ := path.Match(pattern, word); ok {
			return true
		}
	}
	return false
}

// inFolder reports whether any folder above a file is oneOf some patterns.
func inFolder(name, patterns string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return oneOf(dir, patterns) })
}
