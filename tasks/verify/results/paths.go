package results

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// What names say in place of the folders that differ between two runs.
const (
	topPlaceholder  = "<checkout>"
	tempPlaceholder = "<tmp>"
)

// paths takes the checkout's and the temporary folder's paths out of text.
type paths struct {
	// tops are the checkout's path as it was given, and with symlinks resolved.
	tops     []string
	replacer *strings.Replacer
}

func newPaths(top, temp string) paths {
	var pairs [][2]string
	for _, p := range [][2]string{{top, topPlaceholder}, {temp, tempPlaceholder}} {
		for _, path := range spellings(p[0]) {
			// Go writes a subtest's spaces as underscores.
			pairs = append(pairs, [2]string{path, p[1]}, [2]string{strings.ReplaceAll(path, " ", "_"), p[1]})
		}
	}
	// One folder may hold the other, and a Replacer takes the first match.
	slices.SortStableFunc(pairs, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	var flat []string
	for _, pair := range pairs {
		if pair[0] != "/" {
			flat = append(flat, pair[:]...)
		}
	}
	return paths{tops: spellings(top), replacer: strings.NewReplacer(flat...)}
}

func spellings(path string) []string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved != path {
		return []string{path, resolved}
	}
	return []string{path}
}

// replace puts placeholders in place of the folders.
func (p paths) replace(s string) string { return p.replacer.Replace(s) }

// shorten is replace for a message, in which a file is best given from the checkout's top.
func (p paths) shorten(s string) string {
	return strings.NewReplacer("file://"+topPlaceholder+"/", "", topPlaceholder+"/", "").Replace(p.replace(s))
}

// relative returns a file's path from the checkout's top, or "" if it lies outside.
func (p paths) relative(file string) string {
	if filepath.IsLocal(file) {
		return filepath.Clean(file)
	}
	for _, top := range p.tops {
		if rel, err := filepath.Rel(top, file); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return ""
}
