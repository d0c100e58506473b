// Package pathpattern matches paths against gitignore-style patterns, for rules that guard files.
//
// It refuses a pattern that could be read two ways or could never match. It ignores letter case, as some file systems do.
package pathpattern

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// A Pattern matches files, and everything in the folders that it matches.
type Pattern struct {
	parts      []string
	folderOnly bool
}

// Parse reads a pattern. One with a slash before its end starts at the root, and any other matches at any depth.
func Parse(pattern string) (Pattern, error) {
	body, folderOnly := strings.CutSuffix(strings.ToLower(pattern), "/")
	parts := strings.Split(strings.ReplaceAll(strings.TrimPrefix(body, "/"), "[!", "[^"), "/")
	if err := check(pattern, parts); err != nil {
		return Pattern{}, fmt.Errorf("%q %w", pattern, err)
	}
	if !strings.Contains(body, "/") {
		parts = slices.Insert(parts, 0, "**")
	}
	return Pattern{parts, folderOnly}, nil
}

func check(pattern string, parts []string) error {
	switch {
	case strings.Trim(pattern, "/ ") == "":
		return errors.New("names no path; write ** for every file")
	case strings.TrimSpace(pattern) != pattern || strings.ContainsFunc(pattern, unicode.IsControl):
		return errors.New("has a space at one end, or a control character")
	case pattern[0] == '!':
		return errors.New("is an exception, which is not supported; list only the paths to match")
	case pattern[0] == '#':
		return errors.New("would be a comment to git; write [#] for that character")
	case pattern[0] == '~' || strings.HasPrefix(pattern, "$") || strings.Contains(pattern, "${"):
		return errors.New("is not expanded; write the path from the project's root")
	case strings.Contains(pattern, `\`):
		return errors.New("has a backslash; separate folders with /, and write [*] for a literal *")
	case strings.ContainsAny(pattern, "{}|") || strings.Contains(pattern, ", "):
		return errors.New("looks like several patterns; give each its own entry")
	case strings.Contains(pattern, "[:"):
		return errors.New("has a named character class; write a range such as [a-z]")
	}
	for _, part := range parts {
		_, err := path.Match(part, "")
		switch {
		case part == "" || part == "." || part == "..":
			return errors.New("has //, . or .. in it; write the path from the project's root, as in /docs/api")
		case part == ".git":
			return errors.New("is in .git, which no commit can change")
		case part != "**" && strings.Contains(part, "**"):
			return errors.New("has ** inside a name; write * within a name, or /**/ for any folders")
		case err != nil:
			return errors.New("has a [ that starts no valid set of characters")
		}
	}
	return nil
}

// Match reports whether the pattern matches a file, or a folder that it is in.
func (p Pattern) Match(name string) bool {
	return p.match(p.parts, strings.Split(strings.ToLower(name), "/"), false)
}

// MatchFolder reports whether the pattern matches a folder, or spells it out on the way to what it matches.
func (p Pattern) MatchFolder(name string) bool {
	return p.match(p.parts, strings.Split(strings.ToLower(name), "/"), true)
}

func (p Pattern) match(parts, names []string, isFolder bool) bool {
	switch {
	case len(parts) == 0:
		return len(names) > 0 || isFolder || !p.folderOnly
	case len(names) == 0:
		return isFolder
	case parts[0] == "**":
		for i := range names {
			if p.match(parts[1:], names[i:], isFolder) {
				return true
			}
		}
		return false
	}
	ok, _ := path.Match(parts[0], names[0]) // Parse checked the syntax
	return ok && p.match(parts[1:], names[1:], isFolder)
}
