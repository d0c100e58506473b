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

// Rewrite gives a file new content in one step. One that exists keeps its mode, and stays behind any symlink.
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

// Replace puts what write writes at a path in one step, and leaves what was there if write fails.
func Replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is %w", path, ErrNotAFile)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(write(draft), draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
