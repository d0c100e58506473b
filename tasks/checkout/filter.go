package checkout

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// filteredFile, in the private folder, exists if the checkout's attributes name a filter.
const filteredFile = "filtered"

func (t *Tree) hasFilters() bool {
	_, err := os.Stat(filepath.Join(t.private, filteredFile))
	return err == nil
}

// agentCommitsAreSound reports whether the commits from..to store each file as its filter would. The agent's git may have run without one.
func (t *Tree) agentCommitsAreSound(ctx context.Context, from, to string) (bool, error) {
	if from == to || !t.hasFilters() {
		return true, nil
	}
	files, err := t.filteredFiles(ctx, to, "--not", from, "--branches", "--tags", "--remotes")
	if err != nil {
		return false, fmt.Errorf("cannot list the files of the agent's commits: %w", err)
	}
	for file := range files {
		if !t.survivesFilter(ctx, file) {
			return false, ctx.Err()
		}
	}
	return true, nil
}

// filteredFiles returns the versions of files that some commits add and that have a filter, with its name.
func (t *Tree) filteredFiles(ctx context.Context, revisions ...string) (map[addedFile]string, error) {
	fields, err := t.paths(ctx, slices.Concat([]string{"log", "--format=", "-c", "--root", "--raw", "-z", "--no-renames", "--no-abbrev"}, revisions, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	var added []addedFile
	paths := map[string]bool{}
	for i := 0; i+1 < len(fields); i += 2 { // in the format that addedFiles describes
		parents, columns := strings.Count(fields[i], ":"), strings.Fields(strings.TrimLeft(fields[i], "\n:"))
		if mode := columns[parents]; strings.HasPrefix(mode, "100") {
			added, paths[fields[i+1]] = append(added, addedFile{path: fields[i+1], mode: mode, blob: columns[2*parents+1]}), true
		}
	}
	filters, err := t.filtersOf(ctx, slices.Collect(maps.Keys(paths)))
	files := map[addedFile]string{}
	for _, file := range added {
		if filter := filters[file.path]; filter != "" {
			files[file] = filter
		}
	}
	return files, err
}

// filtersOf returns the name of the filter of each path that has one.
func (t *Tree) filtersOf(ctx context.Context, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	call := t.call()
	call.stdin = strings.NewReader(strings.Join(paths, "\x00") + "\x00")
	out, err := t.repo.run(ctx, call, "check-attr", "-z", "--stdin", "filter")
	filters := map[string]string{}
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if name := fields[2]; name != "unspecified" && name != "unset" && name != "set" {
			filters[fields[0]] = name
		}
	}
	return filters, err
}

// survivesFilter reports whether checking a file out and adding it again gives the same blob, as it does for one that went through its filter.
func (t *Tree) survivesFilter(ctx context.Context, file addedFile) bool {
	content, err := os.CreateTemp(t.private, "content")
	if err != nil {
		return false
	}
	defer content.Close()
	os.Remove(content.Name())
	smudge, clean := t.call(), t.call()
	smudge.stdout, clean.stdin = content, content
	if _, err := t.repo.run(ctx, smudge, "cat-file", "--filters", "--path="+file.path, file.blob); err != nil {
		return false
	}
	if _, err := content.Seek(0, 0); err != nil {
		return false
	}
	blob, err := t.repo.run(ctx, clean, "hash-object", "--stdin", "--path="+file.path)
	return err == nil && blob == file.blob
}
