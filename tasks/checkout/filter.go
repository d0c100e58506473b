package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// A file with a filter is stored in another form than it is checked out in: encrypted, say, or as a pointer to its content.
// This file makes sure that commits have the stored form.

// filtersFile, in the private folder, holds a filterRecord. A checkout without filters has none.
const filtersFile = "filters"

// filterRecord is what a checkout knows of its filters. It is on disk, so that it outlives a crash.
type filterRecord struct {
	// InUse says that the base's attributes or the user's own name a filter, and Names are those of the base.
	InUse bool
	Names []string
	// Configured are the filters that have a command.
	Configured []string
	LFS        lfsSettings
	// Programs and PrivateFiles are what the commands name of the user's untracked files. Only the daemon's git may read PrivateFiles.
	Programs, PrivateFiles []string
	// Included are the files of the work tree that the user's git settings include.
	Included []string
}

func (t *Tree) filters() (record filterRecord) {
	if content, err := os.ReadFile(filepath.Join(t.private, filtersFile)); err == nil {
		_ = json.Unmarshal(content, &record) // it was written whole before any work began
	}
	return record
}

func (t *Tree) saveFilters(record filterRecord) error {
	if !record.InUse && len(record.Configured)+len(record.PrivateFiles)+len(record.Programs)+len(record.Included) == 0 {
		return nil
	}
	content, _ := json.Marshal(record)
	return os.WriteFile(filepath.Join(t.private, filtersFile), content, 0o600)
}

// readingPrograms returns p for a process whose git runs the filters. An agent in the root may have made their paths symlinks.
func (t *Tree) readingPrograms(p *sandbox.Policy) *sandbox.Policy {
	return p.ReadingIn("/", t.filters().Programs...)
}

// readingFilterFiles is readingPrograms for the daemon's git.
func (t *Tree) readingFilterFiles(p *sandbox.Policy) *sandbox.Policy {
	record := t.filters()
	return p.ReadingIn("/", slices.Concat(record.Programs, record.PrivateFiles)...)
}

// mayHaveFilters also counts Git LFS if the agent has brought that in.
func (t *Tree) mayHaveFilters(record filterRecord) bool {
	_, noLFS := os.Lstat(filepath.Join(t.top, ".git", "lfs"))
	return record.InUse || noLFS == nil
}

// excludeUnstorable adds to excluded the files that git would commit as they are, and must not.
func (t *Tree) excludeUnstorable(ctx context.Context, changes []*change, excluded map[string]exclusion) error {
	record := t.filters()
	if !t.mayHaveFilters(record) {
		return nil
	}
	var names []string
	for _, c := range changes {
		if _, already := excluded[c.name]; !already && !c.gone {
			names = append(names, c.name)
		}
	}
	filters, err := t.attributeOf(ctx, "filter", names)
	if err = errors.Join(err, t.exportLFS()); err != nil {
		return err
	}
	encrypted, err := t.encryptedFiles(ctx, record)
	if err != nil {
		return err
	}
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(t.top, name))
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		start, _ := readStartIn(t.top, name, startLength) // git says so if it cannot be read
		switch filter := filters[name]; {
		case isGitCryptKey(start):
			excluded[name] = exclusion{name, "it is a key of git-crypt's"}
		case isGitCrypt(filter) && !slices.Contains(record.Configured, filter) && !isEncrypted(start):
			excluded[name] = exclusion{name, "it must be encrypted, and git-crypt is locked"}
		case filter == lfsFilter && t.isDeadPointer(ctx, record.LFS, start):
			excluded[name] = exclusion{name, "it is a Git LFS pointer whose content is nowhere"}
		case !isGitCrypt(filter):
			if original := t.originalOf(ctx, encrypted, info.Size(), start); original != "" && !t.userHasFile(ctx, name) {
				excluded[name] = exclusion{name, "it has the content of " + QuoteName(original) + ", and .gitattributes does not have git-crypt encrypt it too"}
			}
		}
	}
	return nil
}

// agentCommitsAreSound reports whether the commits from..to store each file as its filter would, since the agent's git may have run without one.
// They are not sound either if they have a key of git-crypt's or a copy of an encrypted file in the clear, or point at LFS content that is gone.
func (t *Tree) agentCommitsAreSound(ctx context.Context, from, to string) (bool, error) {
	record := t.filters()
	if from == to || !t.mayHaveFilters(record) {
		return true, nil
	}
	files, err := t.newFiles(ctx, []string{to}, from)
	if err == nil {
		err = t.exportLFS()
	}
	var encrypted encryptedFiles
	if err == nil {
		encrypted, err = t.encryptedFiles(ctx, record)
	}
	if err != nil {
		return false, fmt.Errorf("cannot read the agent's commits: %w", err)
	}
	for _, file := range files {
		if !t.isValidlyFiltered(ctx, record, file) || t.originalOf(ctx, encrypted, file.size, file.start) != "" {
			return false, ctx.Err()
		}
	}
	return true, nil
}

func (t *Tree) isValidlyFiltered(ctx context.Context, record filterRecord, file newFile) bool {
	if id := lfsPointerID(file.start); id != "" && file.filter == lfsFilter {
		content, _ := readStartIn(record.LFS.store(t.source), lfsObjectName(id), startLength) // it may be only on a remote
		return !isGitCryptKey(content) && !t.isDeadPointer(ctx, record.LFS, file.start)
	}
	switch {
	case isGitCryptKey(file.start):
		return false
	case slices.Contains(record.Configured, file.filter):
		return t.survivesFilter(ctx, file)
	}
	return !isGitCrypt(file.filter) || isEncrypted(file.start)
}

// newFile is a version of a plain file that a commit adds.
type newFile struct {
	path, blob, filter string
	// start is the beginning of the blob.
	start string
	size  int64
}

// startLength is enough for a whole LFS pointer.
const startLength = 1024

// newFiles returns the files of the commits that lead to tips, less those that the commit known or the user's refs have.
func (t *Tree) newFiles(ctx context.Context, tips []string, known string) (files []newFile, err error) {
	fields, err := t.paths(ctx, slices.Concat(rawLogArgs, tips, []string{"--not", known, "--branches", "--tags", "--remotes", "--"})...)
	if err != nil {
		return nil, err
	}
	var paths, blobs []string
	for _, f := range parseRawFiles(fields) {
		if f.New.isRegular() {
			paths, blobs = append(paths, f.Name), append(blobs, f.New.ID)
		}
	}
	filters, err := t.attributeOf(ctx, "filter", paths)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	err = t.repo.readBlobs(ctx, t.call(), blobs, func(i int, content *io.LimitedReader) error {
		size := content.N
		start, err := io.ReadAll(io.LimitReader(content, startLength))
		files = append(files, newFile{paths[i], blobs[i], filters[paths[i]], string(start), size})
		return err
	})
	return files, err
}

// survivesFilter reports whether checking a file out and adding it again gives the same blob, as it does for one that went through its filter.
func (t *Tree) survivesFilter(ctx context.Context, file newFile) bool {
	content, err := os.CreateTemp(t.private, "content")
	if err != nil {
		return false
	}
	defer content.Close()
	os.Remove(content.Name())
	smudge, clean := t.call(), t.call()
	smudge.stdout, clean.stdin = content, content
	_, failed := t.repo.run(ctx, smudge, "cat-file", "--filters", "--path="+file.path, file.blob)
	if _, err := content.Seek(0, io.SeekStart); errors.Join(failed, err) != nil {
		return false
	}
	blob, err := t.repo.run(ctx, clean, "hash-object", "--stdin", "--path="+file.path)
	return err == nil && blob == file.blob
}

// isMerge reports whether the checkout only merges and checks commits, as one that BuildMerge made does.
func (t *Tree) isMerge() bool {
	return t.branch == "" && t.baseCommit != "" && t.submodules.outer == nil
}

// checkMerge returns an error if moving the base from one commit to another would leave its files unusable, or change git's settings.
func (t *Tree) checkMerge(ctx context.Context, from, to string) error {
	record := t.filters()
	if len(record.Included) > 0 {
		changed, err := t.paths(ctx, append([]string{"diff", "--name-only", "-z", from, to, "--"}, record.Included...)...)
		if err != nil {
			return err
		}
		if len(changed) > 0 {
			return fmt.Errorf("the work changes %s, which your git settings include and which can name commands; review the branch and merge it yourself", changed[0])
		}
	}
	if err := t.checkStillEncrypted(ctx, record); err != nil {
		return err
	}
	return t.checkLFSContent(ctx, record.LFS, from, to)
}
