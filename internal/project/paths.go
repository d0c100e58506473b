package project

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SettingsFile is the name of the settings file in the root.
const SettingsFile = "claude-flow.config.json"

// Database is the name of the SQLite store in the state folder.
const Database = "state.db"

// LogFile is the name of the daemon's log there.
const LogFile = "daemon.log"

// Resolve returns where path really leads, taking a relative one from the root.
func (p Project) Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Root, path)
	}
	return resolve(path)
}

// IsAccessible reports whether any caller may name a resolved path: it lies inside
// the root, and is not the state, git's own files, a .env file or the settings.
func (p Project) IsAccessible(path string) bool {
	if !Within(p.Root, path) {
		return false
	}
	// Letter case is ignored because the file system may ignore it.
	lower := strings.ToLower(path)
	parts := strings.Split(strings.TrimPrefix(lower, strings.ToLower(p.Root)), string(filepath.Separator))
	return !Within(strings.ToLower(p.State), lower) && !slices.ContainsFunc(parts, func(part string) bool {
		return part == ".git" || part == ".env" || strings.HasPrefix(part, ".env.") || part == SettingsFile || strings.HasPrefix(part, "mcp-servers.")
	})
}

// Within reports whether path is dir or lies below it. It follows no symlinks.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// SameFile reports whether two paths lead to one file or folder, which exists.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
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
