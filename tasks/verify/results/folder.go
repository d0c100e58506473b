package results

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Bounds on what is read from one folder.
const (
	maxFileBytes   = 64 << 20
	maxFolderBytes = 256 << 20
	maxEntries     = 100_000 // in one directory
	maxTests       = 500_000
)

// folder is a directory as it was before the check, which may put a symlink in its place.
type folder struct {
	path string
	info fs.FileInfo
}

func findFolder(path string) (folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return folder{}, err
	}
	info, err := os.Stat(path)
	return folder{path, info}, err
}

// open never fails. A folder that is gone or was replaced reads as empty.
func (f folder) open() *untrusted {
	u := &untrusted{path: f.path, remaining: maxFolderBytes}
	root, err := os.OpenRoot(f.path + "/.") // which fails on a FIFO, where the bare path may block
	if err != nil {
		return u
	}
	if info, err := root.Stat("."); err != nil || !os.SameFile(info, f.info) {
		root.Close()
		return u
	}
	u.root = root
	return u
}

// untrusted reads a folder that the check could write. It reads only regular files inside it, and only so much.
type untrusted struct {
	path      string
	root      *os.Root
	remaining int64
}

func (u *untrusted) close() {
	if u.root != nil {
		u.root.Close()
	}
}

// list returns a directory's entries, in no order.
func (u *untrusted) list(name string) []fs.DirEntry {
	if u.root == nil {
		return nil
	}
	dir, err := u.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(maxEntries)
	return entries
}

func (u *untrusted) isFile(name string) bool {
	if u.root == nil {
		return false
	}
	info, err := u.root.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

// read returns at most the first limit bytes of a file.
func (u *untrusted) read(name string, limit int64) []byte {
	if !u.isFile(name) {
		return nil
	}
	file, err := u.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, min(limit, u.remaining)))
	u.remaining -= int64(len(data))
	return data
}
