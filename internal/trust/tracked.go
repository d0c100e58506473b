package trust

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	gitTimeout = 30 * time.Second
	// maxLinks is the most symlinks that Linux follows in one path.
	maxLinks = 40
)

// follow returns the symlinks that opening a path goes through, and where it ends. No folder in any of them is a symlink.
func follow(path string) (links []string, target string) {
	if !filepath.IsAbs(path) {
		wd, _ := os.Getwd()
		path = wd + "/" + path // not Join, which would take a ".." before the symlink ahead of it
	}
	target = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		to, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			target = next
			continue
		}
		links = append(links, next)
		if rest = append(strings.Split(to, "/"), rest...); filepath.IsAbs(to) {
			target = "/"
		}
	}
	return links, target
}

// mayBeTracked is false if isTracked is. It starts no process.
func mayBeTracked(path string) bool {
	links, target := follow(path)
	return slices.ContainsFunc(append(links, target), func(step string) bool { return exists(step) && cloneOf(step) != "" })
}

// isTracked reports whether a repository with a remote tracks a path, anything below it, or a symlink on the way to it.
func isTracked(path string) bool {
	links, target := follow(path)
	return slices.ContainsFunc(append(links, target), func(step string) bool {
		top := cloneOf(step)
		if top == "" || !exists(step) {
			return false
		}
		// If git cannot say, the file counts as tracked.
		if files, err := git(top, "ls-files", "--", ":(icase,literal)"+spelling(top, step)); err != nil || files == "" {
			return err != nil
		}
		remotes, err := git(top, "remote")
		return err != nil || remotes != ""
	})
}

// cloneOf returns the top of the innermost work tree that a path is in, such as a submodule. It is "" if that surely has no remote.
func cloneOf(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		path = filepath.Dir(path)
	}
	for ; !exists(filepath.Join(path, ".git")); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return ""
		}
	}
	file := filepath.Join(path, ".git", "config")
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() { // .git is a file that points elsewhere
		return path
	}
	config, err := os.ReadFile(file)
	if config = bytes.ToLower(config); err == nil && !bytes.Contains(config, []byte("remote")) && !bytes.Contains(config, []byte("include")) {
		return ""
	}
	return path
}

// spelling returns a path from top, with each name as its folder lists it. Some file systems take several spellings for one name.
func spelling(top, path string) string {
	if path == top {
		return "."
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	entries, _ := os.ReadDir(dir)
	if !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name }) {
		wanted, _ := os.Lstat(path)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && os.SameFile(info, wanted) {
				name = entry.Name()
			}
		}
	}
	return filepath.Join(spelling(top, dir), name)
}

// git runs a command that only reads, with the settings off by which a repository could make it run another program.
func git(top string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "git", append([]string{
		"--no-pager", "--git-dir", filepath.Join(top, ".git"), "--work-tree", top, "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull,
	}, args...)...)
	command.Dir = top
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	command.Env = append(command.Env, "GIT_ALLOW_PROTOCOL=none", "GIT_OPTIONAL_LOCKS=0") // a partial clone may not fetch
	out, err := command.Output()
	return string(out), err
}
