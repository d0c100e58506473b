package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Work is compared with its base by reading both commits, and by running checks on other commits in a second checkout.

// maxBlobBytes is the largest file that ReadBlob returns.
const maxBlobBytes = 4 << 20

// Entry is a file as a commit has it.
type Entry = struct{ Mode, ID string }

// Entries returns the files of a commit, by their paths from the repository's top.
func (r *Repo) Entries(ctx context.Context, commit string) (map[string]Entry, error) {
	out, err := r.git(ctx, r.root, "ls-tree", "-r", "-z", "--full-tree", commit)
	entries := make(map[string]Entry, strings.Count(out, "\x00"))
	for line := range strings.SplitSeq(out, "\x00") { // MODE TYPE ID\tNAME
		if about, name, found := strings.Cut(line, "\t"); found {
			entries[name] = Entry{about[:strings.IndexByte(about, ' ')], about[strings.LastIndexByte(about, ' ')+1:]}
		}
	}
	return entries, err
}

// ReadBlob returns a file's content as git stores it.
func (r *Repo) ReadBlob(ctx context.Context, id string) ([]byte, error) {
	return r.readSmallBlob(ctx, gitCall{dir: r.root, env: r.env}, id)
}

func (r *Repo) readSmallBlob(ctx context.Context, call gitCall, id string) (data []byte, err error) {
	err = r.readBlobs(ctx, call, []string{id}, func(_ int, content *io.LimitedReader) error {
		if content.N > maxBlobBytes {
			return errors.New("it is too large")
		}
		data, err = io.ReadAll(content)
		return err
	})
	return data, err
}

// Parents returns a commit's parents, or none if it is not here.
func (r *Repo) Parents(ctx context.Context, commit string) []string {
	parents, err := r.git(ctx, r.root, "rev-parse", commit+"^@")
	if err != nil {
		return nil
	}
	return strings.Fields(parents)
}

// ForkPoint returns the newest commit of base that commit has. It is never older than since, if base has that.
func (r *Repo) ForkPoint(ctx context.Context, base, commit, since string) string {
	if commit == base || since == base {
		return base
	}
	fork, err := r.mergeBase(ctx, base, commit)
	switch {
	case err != nil:
		return base
	case since != "" && fork != since && !r.Contains(ctx, fork, since) && r.Contains(ctx, base, since):
		return since
	}
	return fork
}

// Patch returns the change to some files between two commits. Their names are paths from the top.
func (r *Repo) Patch(ctx context.Context, from, to string, names []string) (string, error) {
	return r.git(ctx, r.top(ctx), slices.Concat(diffArgs(from, to), names)...)
}

// Edit gives a file another version. The zero Entry deletes it, and Content, unless it is nil, takes the place of the Entry's.
type Edit struct {
	Name string
	Entry
	Content []byte
}

// CommitEdits returns a commit that has parent's files with some edits. No ref points to it.
func (r *Repo) CommitEdits(ctx context.Context, parent string, edits []Edit) (commit string, err error) {
	var entries strings.Builder
	for _, edit := range edits {
		if edit.Content != nil {
			if edit.ID, err = r.run(ctx, gitCall{dir: r.root, env: r.env, stdin: bytes.NewReader(edit.Content)}, "hash-object", "-w", "--stdin"); err != nil {
				return "", err
			}
		}
		if edit.ID == "" {
			edit.Entry = Entry{noMode, strings.Repeat("0", len(parent))}
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", edit.Mode, edit.ID, edit.Name)
	}
	tree, err := r.editTree(ctx, parent, entries.String())
	if err != nil {
		return "", err
	}
	return r.commitTree(ctx, tree, "Combine two versions, to run their checks", parent)
}

// editTree returns a commit's tree after some entries of `git update-index -z --index-info`.
func (r *Repo) editTree(ctx context.Context, commit, entries string) (tree string, err error) {
	dir, err := os.MkdirTemp("", "claude-flow-index")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	top := r.top(ctx)
	inIndex := func(stdin io.Reader, args ...string) (string, error) {
		return r.run(ctx, gitCall{dir: top, env: append(slices.Clip(r.env), "GIT_INDEX_FILE="+filepath.Join(dir, "index")), stdin: stdin}, args...)
	}
	if _, err := inIndex(nil, "read-tree", commit); err != nil {
		return "", err
	}
	if _, err := inIndex(strings.NewReader(entries), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return inIndex(nil, "write-tree", "--missing-ok") // a partial clone lacks some files
}

// ComparisonName names the second checkout of a task. It is as long as the task's own, so that both can use what a set-up made.
func ComparisonName(name string) string { return "base" + strings.TrimPrefix(name, "task") }

// CheckoutCommit makes a checkout of a commit, with no branch. In its clone, the base is a branch at the commit baseCommit.
func (r *Repo) CheckoutCommit(ctx context.Context, name string, base Base, baseCommit, commit string, log io.Writer) (*Tree, error) {
	t, err := r.newTree(ctx, filepath.Join(r.trees, name), "")
	if err != nil {
		return nil, err
	}
	t.baseCommit, t.log = baseCommit, log
	refs, err := r.cloneRefs(ctx, base, baseCommit)
	if err == nil {
		err = t.Remove() // what a crash has left
	}
	if err == nil {
		err = t.create(ctx, commit, refs)
	}
	if err == nil {
		err = t.prepareForWork(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, t.Remove())
	}
	return t, nil
}

// WithoutFiles returns a Tree for judging a commit again when nothing has to run. It is not on the disk, and needs no Release.
func (r *Repo) WithoutFiles(ctx context.Context, name, commit string) (*Tree, error) {
	t, err := r.newTree(ctx, filepath.Join(r.trees, name), "")
	if err == nil {
		t.commit = commit
	}
	return t, err
}

// Prefix returns the path from the repository's top to the project's root.
func (t *Tree) Prefix() string { return path.Clean(t.source.prefix) }

// HooksFolder returns the path from the top to the folder of the user's hooks, or "" if that is not in a work tree.
func (t *Tree) HooksFolder(ctx context.Context) string {
	top, dir := t.repo.hooksPlace(ctx, t.source)
	if rel, err := filepath.Rel(top, dir); err == nil && filepath.IsLocal(rel) && !strings.HasPrefix(rel, ".git/") {
		return rel
	}
	return ""
}

// LeftNothingOut reports whether, after End, the checkout has only the commit's files and what the set-up made.
func (t *Tree) LeftNothingOut() bool {
	return len(t.repo.readKeptRecord(filepath.Base(t.top)).LeftOut) == 0
}
