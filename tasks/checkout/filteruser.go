package checkout

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
)

// In the user's work tree git runs outside the sandbox. A filter there could run a script that an agent wrote, even one that the same merge brings,
// and git-lfs would download from the server in .lfsconfig. Only git-lfs and git-crypt are known to run nothing of the repository's.

// userFilters returns the filters of one of the user's work trees that may not run there, and the options with which git-lfs downloads nothing.
func (r *Repo) userFilters(ctx context.Context, dir string) (filters map[string]filterCommands, options []string, err error) {
	list, err := r.git(ctx, dir, "config", "--list", "-z")
	filters, _ = parseCommands(list)
	maps.DeleteFunc(filters, func(name string, _ filterCommands) bool { return name == lfsFilter || isGitCrypt(name) })
	for _, setting := range withoutLFSDownloads {
		options = append(options, "-c", setting[0]+"="+setting[1])
	}
	return filters, options, err
}

// withoutUserFilters returns the options with which git looks at one of the user's work trees and runs none of those filters.
// A file that was touched and not changed may then count as changed.
func (r *Repo) withoutUserFilters(ctx context.Context, dir string) (options []string) {
	filters, _, _ := r.userFilters(ctx, dir) // the next command fails as this one did
	for name := range filters {
		options = append(options, withoutFilter(name)...)
	}
	return options
}

func withoutFilter(name string) []string {
	return []string{"-c", "filter." + name + ".process=", "-c", "filter." + name + ".required=false"}
}

// filterInSandbox runs the filters of the files that change when a work tree moves between two commits.
// With the options that it returns, git in that work tree takes the results in place of running the filters. They hold until release.
func (r *Repo) filterInSandbox(ctx context.Context, dir, from, to string) (options []string, release func(), err error) {
	filters, options, err := r.userFilters(ctx, dir)
	if err != nil || len(filters) == 0 {
		return options, func() {}, err
	}
	results, err := os.MkdirTemp("", "claude-flow-filtered")
	if err != nil {
		return nil, nil, err
	}
	release = func() { _ = proc.RemoveAll(results) }
	t, err := r.newTree(ctx, filepath.Join(results, "checkout"), "")
	var used []string
	if err == nil {
		used, err = t.filterMove(ctx, filters, dir, from, to, results)
	}
	script := filepath.Join(results, "process")
	if err = errors.Join(err, os.WriteFile(script, []byte(filterProcess), 0o600)); err != nil {
		release()
		return nil, nil, fmt.Errorf("cannot filter the files for %s: %w", dir, err)
	}
	// commands returns those that clean and smudge with the results, given their folder and a file's name as words of a command.
	commands := func(results, file string) (clean, smudge string) {
		return "cmp -s - " + results + "/old/" + file + " && git cat-file blob " + from + ":" + file + " || echo edited", "cat " + results + "/new/" + file
	}
	for name, f := range filters {
		switch key := "filter." + name; {
		case !slices.Contains(used, name):
			options = append(options, withoutFilter(name)...)
		case f.process == "":
			clean, smudge := commands(strings.ReplaceAll(shellQuote(results), "%", "%%"), "%f")
			options = append(options, "-c", key+".required=true", "-c", key+".clean="+clean, "-c", key+".smudge="+smudge)
		default:
			clean, smudge := commands(shellQuote(results), `"$name"`)
			options = append(options, "-c", key+".required=true", "-c", key+".process=sh "+shellQuote(script)+" "+shellQuote(clean)+" "+shellQuote(smudge))
		}
	}
	return options, release, nil
}

//go:embed filterprocess.sh
var filterProcess string

// filterMove writes to results/old the files in dir that the user has not edited, and to results/new what replaces them. It returns the filters that they have.
func (t *Tree) filterMove(ctx context.Context, filters map[string]filterCommands, dir, from, to, results string) (used []string, err error) {
	if err := errors.Join(t.createGitDir(ctx, from, ""), os.Mkdir(t.top, 0o700)); err != nil {
		return nil, err
	}
	// filtered puts a commit in the index, and returns its files that have one of the filters and that the other commit has not.
	filtered := func(commit, other string) ([]string, error) {
		_, failed := t.git(ctx, "read-tree", commit)
		changed, err := t.paths(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d", other, commit)
		if err = errors.Join(failed, err); err != nil {
			return nil, err
		}
		names, err := t.attributeOf(ctx, "filter", changed)
		for _, file := range changed {
			used = append(used, names[file])
		}
		return slices.DeleteFunc(changed, func(file string) bool { return filters[names[file]] == filterCommands{} }), err
	}
	old, err := filtered(from, to)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(copyPlainFiles(dir, filepath.Join(results, "old"), old), copyPlainFiles(filepath.Join(results, "old"), t.top, old)); err != nil {
		return nil, err
	}
	edited, err := t.paths(ctx, "-c", "core.filemode=false", "diff", "--name-only", "--no-renames", "-z", "--diff-filter=M", "--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	for _, name := range edited {
		if err := os.Remove(filepath.Join(results, "old", name)); err != nil {
			return nil, err
		}
	}
	fresh, err := filtered(to, from)
	if err != nil {
		return nil, err
	}
	call := t.call()
	call.stdin = strings.NewReader(strings.Join(append(fresh, ""), "\x00"))
	if _, err := t.repo.run(ctx, call, "checkout-index", "--force", "-z", "--stdin"); err != nil {
		return nil, err
	}
	return used, copyPlainFiles(t.top, filepath.Join(results, "new"), fresh)
}

// copyPlainFiles copies those of some names that are plain files. Git filters no others.
func copyPlainFiles(from, to string, names []string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		if content, unreadable := readIn(from, name); unreadable == nil {
			if err := writeIn(to, name, content); err != nil {
				return err
			}
		}
	}
	return nil
}
