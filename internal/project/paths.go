package project

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// SettingsFile is the name of the settings file in the root.
const SettingsFile = "claude-flow.config.json"

// Database is the name of the SQLite store in the state folder.
const Database = "state.db"

// Workflows returns the folder of saved workflows.
func (p Project) Workflows() string { return filepath.Join(p.Root, ".claude-flow", "workflows") }

// Resolve returns where path really leads, taking a relative one from the root.
func (p Project) Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Root, path)
	}
	return resolve(path)
}

// Open reports whether any caller may name a resolved path: it lies inside
// the root, and is not the state, git's own files, a .env file or the settings.
func (p Project) Open(path string) bool {
	if !within(p.Root, path) {
		return false
	}
	// Letter case is ignored because the file system may ignore it.
	lower := strings.ToLower(path)
	parts := strings.Split(strings.TrimPrefix(lower, strings.ToLower(p.Root)), string(filepath.Separator))
	return !within(strings.ToLower(p.State), lower) && !slices.ContainsFunc(parts, func(part string) bool {
		return part == ".git" || part == ".env" || strings.HasPrefix(part, ".env.") || part == SettingsFile || strings.HasPrefix(part, "mcp-servers.")
	})
}

// Saved reports whether a resolved path is among the saved workflows.
func (p Project) Saved(path string) bool { return within(p.Workflows(), path) }

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// resolve makes path absolute and follows the symlinks in as much of it as exists.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	target, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// WorkflowName returns the name that a file's workflow is saved under.
func WorkflowName(file string) string {
	if file = filepath.Base(file); document.HasExtension(file) {
		return strings.TrimSuffix(file, filepath.Ext(file))
	}
	return file
}

// Slug returns a name as it is written in a file's: "Nightly Build" is nightly-build.
func Slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`/\:*?"<>|`, r)
	})
	return cmp.Or(strings.TrimLeft(strings.Join(words, "-"), ".-"), "workflow")
}

// Workflow returns the file of the saved workflow with a name.
func (p Project) Workflow(name string) (string, error) {
	files, _ := os.ReadDir(p.Workflows()) // the folder need not exist
	var names, matches []string
	for _, file := range files {
		if !document.HasExtension(file.Name()) {
			continue
		}
		if names = append(names, WorkflowName(file.Name())); Slug(names[len(names)-1]) == Slug(name) || file.Name() == name {
			matches = append(matches, file.Name())
		}
	}
	if exact := slices.DeleteFunc(slices.Clone(matches), func(file string) bool { return file != name && WorkflowName(file) != name }); len(exact) > 0 {
		matches = exact
	}
	switch len(matches) {
	case 0:
		return "", fault.New(fault.NotFound, "there is no workflow %q in .claude-flow/workflows, which has %s", name, cmp.Or(strings.Join(names, ", "), "none"))
	case 1:
		return filepath.Join(p.Workflows(), matches[0]), nil
	}
	return "", fault.New(fault.Conflict, "%q could mean %s; give the file's whole name", name, strings.Join(matches, " or "))
}
