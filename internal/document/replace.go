package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Rewrite replaces a file's content atomically. An existing file keeps its mode, and a symlink is followed.
func Rewrite(path string, data []byte) error {
	mode := fs.FileMode(0o644)
	if _, err := os.Lstat(path); err == nil {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return Replace(path, mode, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}

// Replace atomically replaces path with what write produces, and leaves it alone if write fails.
// After a power cut, path has the old content or the new.
func Replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is %w", path, ErrNotAFile)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	if err := draft.Chmod(mode); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// ReplaceDurably is Replace for content that must survive a power cut once it has returned.
func ReplaceDurably(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if err := Replace(path, mode, write); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
