package filetree

import (
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Most file systems record only the first read after a file was written.

// ExpectRead makes the next read of a file or folder change its Accessed time, and returns its entry as that is now. This may change its Stamp.
func ExpectRead(file string) (Entry, error) {
	e, err := Stat(file)
	if err != nil || e.Accessed <= e.Modified {
		return e, err
	}
	modified := unix.NsecToTimespec(e.Modified)
	if err := unix.UtimesNanoAt(unix.AT_FDCWD, file, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return e, &os.PathError{Op: "utimes", Path: file, Err: err}
	}
	return Stat(file)
}

// RecordsReads reports whether ExpectRead works for both files and folders in dir. It does not where the file system is mounted with noatime,
// or where a copy shares the blocks of its original without reading them, as on Btrfs and XFS.
func RecordsReads(dir string) bool {
	dir, err := os.MkdirTemp(dir, "reads")
	if err != nil {
		return false
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "file")
	if os.WriteFile(file, []byte("."), 0o600) != nil {
		return false
	}
	fileBefore, _ := ExpectRead(file) // any failure shows as a time that stays the same
	dirBefore, _ := ExpectRead(dir)
	_ = AwaitTick(filepath.Dir(dir))
	copyAndDiscard(file, filepath.Dir(dir))
	_, _ = os.ReadDir(dir)
	fileAfter, _ := Stat(file)
	dirAfter, _ := Stat(dir)
	return fileAfter.Accessed > fileBefore.Accessed && dirAfter.Accessed > dirBefore.Accessed
}

// copyAndDiscard copies a file into dir as cp does, by the quickest way that the kernel has.
func copyAndDiscard(file, dir string) {
	from, err := os.Open(file)
	if err != nil {
		return
	}
	defer from.Close()
	if to, err := os.CreateTemp(dir, "copy"); err == nil {
		_, _ = io.Copy(to, from)
		to.Close()
		os.Remove(to.Name())
	}
}
