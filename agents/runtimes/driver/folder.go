package driver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// Untrusted is a folder that sandboxed processes can write in, but not replace.
// It opens only folders and regular files, and follows no symlink, which could lead to something that those processes may not read.
type Untrusted string

// Open implements fs.FS.
func (u Untrusted) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	const flags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY // a FIFO would block
	fd, err := unix.Open(string(u), flags, 0)
	for part := range strings.SplitSeq(name, "/") {
		if parent := fd; err == nil {
			fd, err = unix.Openat(parent, part, flags|unix.O_NOFOLLOW, 0)
			unix.Close(parent)
		}
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	file := os.NewFile(uintptr(fd), filepath.Join(string(u), name))
	if info, err := file.Stat(); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("not a regular file")}
	}
	return file, nil
}

// StateFolder returns the folder in which a CLI keeps its state. Without a sandbox that is the user's own, whose symlinks are followed.
func StateFolder(ctx context.Context, dir string) fs.FS {
	if sandbox.From(ctx) == nil {
		return os.DirFS(dir)
	}
	return Untrusted(dir)
}

// ReadHead returns at most the first limit bytes of a file.
func ReadHead(folder fs.FS, name string, limit int64) ([]byte, error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// WriteTemp writes a file with a new name in a job's temporary folder, so that nothing left there by set-up is written through.
func WriteTemp(dir, pattern string, content []byte) (path string, err error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Close())
}
