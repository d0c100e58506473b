package checkout

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// FileDiff is how one file differs between two commits.
type FileDiff struct {
	Path    string `json:"path" jsonschema:"Its path from the top of the repository"`
	OldPath string `json:"oldPath,omitempty" jsonschema:"Its earlier path, if it was renamed"`
	Status  string `json:"status" jsonschema:"Git's letter: A added, D deleted, M modified, R renamed, T of another type"`
	Added   int    `json:"added" jsonschema:"How many lines were added"`
	Removed int    `json:"removed" jsonschema:"How many were removed"`
	Binary  bool   `json:"binary,omitempty" jsonschema:"It has no lines to count"`
}

// fileDiffArgs is diffArgs with more options, and with none of the user's settings for renames and relative paths.
func fileDiffArgs(from, to string, options ...string) []string {
	return slices.Insert(diffArgs(from, to), 1, append(options, "--find-renames", "--no-relative")...)
}

// DiffFiles returns the files that differ between two commits.
func (r *Repo) DiffFiles(ctx context.Context, from, to string) ([]FileDiff, error) {
	fields, err := r.paths(ctx, r.root, fileDiffArgs(from, to, "--raw", "--numstat", "-z")...)
	if err != nil {
		return nil, err
	}
	next := func() (field string) {
		if len(fields) > 0 {
			field, fields = fields[0], fields[1:]
		}
		return field
	}
	// Git first prints ":MODE MODE ID ID STATUS" and the paths of each file, and then the counts in the same order.
	files := []FileDiff{}
	for len(fields) > 0 && strings.HasPrefix(fields[0], ":") {
		header := next()
		file := FileDiff{Status: header[strings.LastIndexByte(header, ' ')+1:][:1], Path: next()}
		if file.Status == "R" {
			file.OldPath, file.Path = file.Path, next()
		}
		files = append(files, file)
	}
	for i := range files {
		file, counts := &files[i], strings.SplitN(next(), "\t", 3)
		if len(counts) != 3 {
			return nil, fault.New(fault.Conflict, "git did not count the lines of %q", file.Path)
		}
		file.Binary = counts[0] == "-"
		file.Added, _ = strconv.Atoi(counts[0]) // which leaves 0 for a binary file
		file.Removed, _ = strconv.Atoi(counts[1])
		if file.OldPath != "" { // both paths follow
			next()
			next()
		}
	}
	return files, nil
}

// FilePatch returns the patch of one file that DiffFiles has returned.
func (r *Repo) FilePatch(ctx context.Context, from, to string, file FileDiff) (string, error) {
	toTop, err := r.git(ctx, r.root, "rev-parse", "--show-cdup")
	if err != nil {
		return "", err
	}
	// The filter leaves out the files of a folder that has taken this one's name.
	args := append(fileDiffArgs(from, to, "--diff-filter="+file.Status), toTop+file.Path)
	if file.OldPath != "" {
		args = append(args, toTop+file.OldPath)
	}
	return r.git(ctx, r.root, args...)
}
