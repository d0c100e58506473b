package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// git runs none of the user's hooks for the daemon, since it would run them outside the sandbox and on an agent's files.
// The three that judge work are found here, and run in a checkout by hooks_run.go.

// The hooks that are run.
const (
	PreCommit = "pre-commit"
	CommitMsg = "commit-msg"
	PrePush   = "pre-push"
)

// skippedHooks are the others that git would run for what the daemon does.
var skippedHooks = []string{
	"prepare-commit-msg", "post-commit", "pre-merge-commit", "post-merge", "post-checkout", "post-rewrite", "reference-transaction",
}

// hookSettings are the files in which lefthook and pre-commit say what a hook does.
var hookSettings = []string{
	".pre-commit-config.yaml", ".pre-commit-config.yml", ".lefthook", ".lefthook-local",
	"lefthook.yml", "lefthook.yaml", "lefthook.toml", "lefthook.json", ".lefthook.yml", ".lefthook.yaml", "lefthook-local.yml", ".lefthook-local.yml",
}

// lfsHook matches a hook as `git lfs install` writes it. What that does, the daemon does itself.
var lfsHook = text.LazyRegexp(`^#!/bin/sh\ncommand -v git-lfs .*\ngit lfs [a-z-]+ "\$@"\s*$`)

// Hook is one of the user's hooks, as a base has it.
type Hook struct {
	Name string
	base string
	// path is where git finds it, and script is where that leads. Each is relative to top if it is among the project's files.
	path, script string
	// top is the user's work tree, and files are the paths in it that make up the hook.
	top   string
	files []string
	// untracked are those of the user's files there that no commit has, such as husky's .husky/_/h.
	untracked []string
	// version changes when the hook does.
	version string
}

// Hook returns one of the user's hooks, or nil if there is none.
func (t *Tree) Hook(ctx context.Context, name, base string) (*Hook, error) {
	return t.repo.findHook(ctx, t.source, name, base)
}

// Hook returns one of the user's hooks, or nil if there is none.
func (r *Repo) Hook(ctx context.Context, name, base string) (*Hook, error) {
	s, err := r.readSource(ctx)
	if err != nil {
		return nil, err
	}
	return r.findHook(ctx, s, name, base)
}

// Hooks names the hooks that the user has at a revision: those that are run, and those that are not.
func (r *Repo) Hooks(ctx context.Context, revision string) (run, skipped []string, err error) {
	s, err := r.readSource(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range append([]string{PreCommit, CommitMsg, PrePush}, skippedHooks...) {
		switch hook, err := r.findHook(ctx, s, name, revision); {
		case err != nil:
			return nil, nil, err
		case hook == nil:
		case slices.Contains(skippedHooks, name):
			skipped = append(skipped, name)
		default:
			run = append(run, name)
		}
	}
	return run, skipped, nil
}

func (r *Repo) findHook(ctx context.Context, s source, name, base string) (*Hook, error) {
	top, dir := r.hooksPlace(ctx, s)
	h := &Hook{Name: name, top: cmp.Or(top, r.root)}
	path := filepath.Join(dir, name)
	script, err := filepath.EvalSymlinks(path)
	if err != nil {
		script = path
	}
	relative := func(path string) string {
		if rel, err := filepath.Rel(h.top, path); err == nil && filepath.IsLocal(rel) && !project.Within(s.commonDir, path) {
			return rel
		}
		return path
	}
	h.path, h.script = relative(path), relative(script)
	info, err := os.Stat(script)
	executable := err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	if !executable && filepath.IsAbs(h.script) { // the usual case, which needs no git process
		return nil, nil
	}
	if executable && info.Size() < 1<<10 {
		if content, _ := os.ReadFile(script); lfsHook().Match(content) {
			return nil, nil
		}
	}

	if h.base = r.commit(ctx, r.root, base); h.base == "" {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot look for the %s hook, since %s is gone", name, base))
	}
	h.files = slices.Concat(hookSettings, ownPaths(h.path), ownPaths(h.script))
	inBase, err := r.paths(ctx, h.top, append([]string{"ls-tree", "-r", "-z", "--full-tree", h.base, "--"}, h.files...)...)
	if err == nil && top != "" {
		h.untracked, err = r.paths(ctx, h.top, append([]string{"ls-files", "-z", "--others", "--"}, h.files...)...)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look for the %s hook: %w", name, err)
	}
	modes := map[string]string{}
	for _, entry := range inBase {
		about, file, _ := strings.Cut(entry, "\t")
		modes[file], _, _ = strings.Cut(about, " ")
	}
	h.untracked = slices.DeleteFunc(h.untracked, func(file string) bool { return modes[file] != "" })
	has := func(file string) bool { return modes[file] != "" || slices.Contains(h.untracked, file) }
	switch dir := filepath.Dir(h.path); {
	case filepath.Base(dir) == "_" && !filepath.IsAbs(dir) && !has(filepath.Join(filepath.Dir(dir), name)):
		return nil, nil // husky has a script for every hook, which does nothing unless the project has one too
	case modes[h.script] == "100644", modes[h.script] == "" && !executable:
		return nil, nil
	case !has(h.script) && !filepath.IsAbs(h.script):
		if tracked, err := r.git(ctx, h.top, "ls-files", "--", h.script); tracked != "" || err != nil {
			return nil, err // it is on another branch than the base
		}
		h.path, h.script = path, script // it is in a submodule
	}
	h.version = strings.Join(inBase, "\n")
	for _, file := range append([]string{h.script}, h.untracked...) {
		if !filepath.IsAbs(file) {
			file = filepath.Join(h.top, file)
		}
		if info, err := os.Stat(file); err == nil {
			h.version += fmt.Sprintln(file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return h, nil
}

// hooksPlace returns the user's work tree, and the folder of its hooks. A bare root has those of its first work tree, if it has one.
func (r *Repo) hooksPlace(ctx context.Context, s source) (top, hooks string) {
	if !s.bare {
		top, _ = filepath.EvalSymlinks(project.GitTop(r.root)) // as git's paths are
		return top, s.hooks
	}
	for _, dir := range slices.Sorted(maps.Keys(s.workTrees)) {
		if _, err := r.readWorkTree(ctx, dir); err == nil && s.workTrees[dir] != "" {
			hooks, _ = r.run(ctx, gitCall{dir: dir, env: r.env, findsHooks: true}, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
			return dir, cmp.Or(hooks, s.hooks)
		}
	}
	return "", s.hooks
}

// ownPaths returns what belongs to a hook among the project's files: its folder if that is one for hooks, and else only its file.
func ownPaths(path string) []string {
	if filepath.IsAbs(path) {
		return nil
	}
	dir := strings.TrimSuffix(filepath.Dir(path), "/_")
	if name := strings.ToLower(filepath.Base(dir)); dir != filepath.Dir(path) || strings.Contains(name, "hook") || strings.Contains(name, "husky") {
		return []string{dir}
	}
	return []string{path}
}
