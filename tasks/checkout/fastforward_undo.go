package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// git replaces a file and never writes into it, so a hard link keeps the old one. To put that back takes no disk space and no filter.

// moveFile, in the folder of a backup, names the commits that the work tree moves from and to. It is written last.
// The other files there are numbered as changedPaths lists them.
const moveFile = "move"

func (w workTree) backupDir() string { return filepath.Join(w.gitDir, "claude-flow-backup") }

func (w workTree) backupOf(i int) string { return filepath.Join(w.backupDir(), strconv.Itoa(i)) }

func (r *Repo) changedPaths(ctx context.Context, w workTree, from, to string) ([]string, error) {
	return r.paths(ctx, w.top, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", "--end-of-options", from, to, "--")
}

// backUp keeps the files that a fast-forward to a commit would replace.
func (w workTree) backUp(names []string, to string) error {
	err := os.Mkdir(w.backupDir(), 0o700)
	for i := 0; err == nil && i < len(names); i++ {
		if fileIn(w.top, names[i]) != nil {
			err = linkOrCopy(filepath.Join(w.top, names[i]), w.backupOf(i))
		}
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.backupDir(), moveFile), []byte(w.head+" "+to), 0o600)
}

// undoFastForward takes back the part of a fast-forward that was done, if there is a backup and the branch has not moved. It deletes the backup.
func (r *Repo) undoFastForward(ctx context.Context, w workTree) error {
	move, _ := readIn(w.backupDir(), moveFile) // without it, git was not started
	if from, to, _ := strings.Cut(move, " "); from == w.head && len(to) == len(from) && r.commit(ctx, w.top, "HEAD") == from {
		if w.filters == nil { // after a crash
			filters, release, err := r.filterInSandbox(ctx, w.top, from, to)
			if err != nil {
				return err
			}
			defer release()
			w.filters = filters
		}
		names, err := r.changedPaths(ctx, w, from, to)
		if err == nil {
			err = r.restoreFiles(ctx, w, names, to)
		}
		if err == nil {
			err = r.restoreIndex(ctx, w, names, to)
		}
		if err != nil {
			return fmt.Errorf("cannot take back the half of a merge that is in %s: %w", w.top, err)
		}
	}
	return os.RemoveAll(w.backupDir())
}

// restoreFiles leaves alone a file that the user has saved since the backup.
func (r *Repo) restoreFiles(ctx context.Context, w workTree, names []string, to string) (err error) {
	var written []string
	for i, name := range names {
		now := fileIn(w.top, name)
		before, missing := os.Lstat(w.backupOf(i))
		if now != nil && (missing != nil || !now.ModTime().Equal(before.ModTime()) || now.Size() != before.Size() || now.Mode() != before.Mode()) && r.wroteFile(ctx, w, name, to) {
			written = append(written, name)
		}
	}
	for _, name := range written {
		err = errors.Join(err, os.Remove(filepath.Join(w.top, name)))
		for dir := filepath.Dir(name); dir != "." && os.Remove(filepath.Join(w.top, dir)) == nil; { // only an empty folder goes
			dir = filepath.Dir(dir)
		}
	}
	top, failed := os.OpenRoot(w.top)
	if failed != nil {
		return failed
	}
	defer top.Close()
	for i, name := range names {
		_, gone := top.Lstat(name)
		if _, missing := os.Lstat(w.backupOf(i)); missing != nil || !errors.Is(gone, fs.ErrNotExist) {
			continue
		}
		if failed = top.MkdirAll(filepath.Dir(name), 0o777); failed == nil {
			failed = linkOrCopy(w.backupOf(i), filepath.Join(w.top, name))
		}
		err = errors.Join(err, failed)
	}
	return err
}

// restoreIndex acts only if the index has moved, which it does as a whole. It keeps what the user has staged.
func (r *Repo) restoreIndex(ctx context.Context, w workTree, names []string, to string) error {
	differing, err := r.paths(ctx, w.top, "diff-index", "--cached", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", to, "--")
	slices.Sort(differing)
	if err != nil || slices.ContainsFunc(names, func(name string) bool { _, differs := slices.BinarySearch(differing, name); return differs }) {
		return err
	}
	_, err = r.git(ctx, w.top, append(slices.Clip(w.filters), "read-tree", "-m", "-i", "--no-recurse-submodules", to, w.head)...)
	return err
}

// wroteFile reports whether a file is as a commit has it, or is the start of that, as on a full disk.
func (r *Repo) wroteFile(ctx context.Context, w workTree, name, commit string) bool {
	path := filepath.Join(w.top, name)
	if target, err := os.Readlink(path); err == nil {
		blob, _ := r.git(ctx, w.top, "cat-file", "blob", commit+":"+name)
		return blob == target
	}
	return slices.ContainsFunc([]string{"blob", "--filters"}, func(form string) bool {
		file, err := os.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		match := &prefixMatcher{prefix: file}
		_, err = r.run(ctx, gitCall{dir: w.top, env: r.env, stdout: match}, append(slices.Clip(w.filters), "cat-file", form, commit+":"+name)...)
		rest, _ := file.Read(make([]byte, 1))
		return err == nil && !match.differs && rest == 0
	})
}

// prefixMatcher compares what is written to it with prefix, as far as that goes.
type prefixMatcher struct {
	prefix  io.Reader
	differs bool
}

func (m *prefixMatcher) Write(p []byte) (int, error) {
	wanted := make([]byte, len(p))
	n, _ := io.ReadFull(m.prefix, wanted)
	m.differs = m.differs || !bytes.Equal(wanted[:n], p[:n])
	return len(p), nil
}

// fileIn describes a plain file or a symlink in a folder. It returns nil for anything else, and for a name that is behind a symlink.
func fileIn(top, name string) fs.FileInfo {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(top, dir)); err != nil || !info.IsDir() {
			return nil
		}
	}
	if info, err := os.Lstat(filepath.Join(top, name)); err == nil && info.Mode().Type()&^fs.ModeSymlink == 0 {
		return info
	}
	return nil
}

// linkOrCopy gives a file or a symlink a second name, or else copies it with its mode and time.
func linkOrCopy(from, to string) error {
	if unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0) == nil { // os.Link follows a symlink on macOS
		return nil
	}
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(info.Mode()), target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
