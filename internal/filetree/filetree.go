// Package filetree tells which files in a folder were changed or read, from what the kernel records of them.
//
// A process can set a file's modification time, but not its inode or its change time. So a Stamp shows every change, even a hidden one.
package filetree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Stamp is equal for a file that has not been changed, replaced or linked to. That of a folder has only its Mode.
type Stamp struct {
	Mode    fs.FileMode
	Inode   uint64
	Changed int64
	// Size shows a file that a power cut has emptied.
	Size int64
}

// Entry describes a file. Its times are in nanoseconds.
type Entry struct {
	Stamp
	Accessed, Modified int64
	// Linked says that the file has another name too, through which it could be changed.
	Linked bool
}

// Stat describes a file, and does not follow it if it is a symlink.
func Stat(file string) (Entry, error) { return statAt(unix.AT_FDCWD, file) }

// statAt is Stat for a path from an open folder.
func statAt(folder int, file string) (Entry, error) {
	var s unix.Stat_t
	if err := unix.Fstatat(folder, file, &s, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Entry{}, &fs.PathError{Op: "lstat", Path: file, Err: err}
	}
	e := Entry{Stamp: Stamp{Mode: fs.FileMode(s.Mode) & fs.ModePerm}, Accessed: s.Atim.Nano(), Modified: s.Mtim.Nano()}
	switch s.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		e.Mode |= fs.ModeDir
		return e, nil
	case unix.S_IFLNK:
		e.Mode |= fs.ModeSymlink
	case unix.S_IFREG:
	default:
		e.Mode |= fs.ModeIrregular
	}
	e.Inode, e.Changed, e.Size, e.Linked = s.Ino, s.Ctim.Nano(), s.Size, s.Nlink > 1
	return e, nil
}

// Walk visits name, a path from top, and all that is in each folder for which visit returns true. It follows no symlink.
// A folder is described before it is read. Nothing else may be changing the tree.
func Walk(top, name string, visit func(name string, e Entry) (enter bool, err error)) error {
	e, err := Stat(filepath.Join(top, name))
	if err != nil {
		return err
	}
	if enter, err := visit(name, e); err != nil || !enter || !e.Mode.IsDir() {
		return err
	}
	dir, err := os.Open(filepath.Join(top, name))
	if err != nil {
		return err
	}
	children, err := dir.Readdirnames(0)
	dir.Close()
	for i := 0; i < len(children) && err == nil; i++ {
		err = Walk(top, path.Join(name, children[i]), visit)
	}
	return err
}

// Listing has the entries of a folder and of all that is below it, by their paths. The folder itself is ".".
type Listing map[string]Entry

// List leaves out what skip names, and all that is in that. skip is called from several goroutines.
func List(top string, skip func(name string) bool) (Listing, error) {
	files := Search{Wants: func(name string, _ bool) bool { return !skip(name) }}.In(top)
	all := make(Listing, len(files))
	for _, f := range files {
		if all[f.Name] = f.Entry; f.Err != nil {
			return all, f.Err
		}
	}
	return all, nil
}

// AwaitTick returns once a change to a file in dir's file system would get a later time than all changes so far.
// Call it between taking stamps and letting others at the files, since the clock for those may be coarse.
func AwaitTick(dir string) error {
	probe, err := os.CreateTemp(dir, "clock")
	if err != nil {
		return err
	}
	defer os.Remove(probe.Name())
	defer probe.Close()
	first, err := Stat(probe.Name())
	for limit := time.Now().Add(5 * time.Second); err == nil; time.Sleep(time.Millisecond) {
		var now Entry
		if _, err = probe.WriteString("."); err == nil {
			now, err = Stat(probe.Name())
		}
		if err != nil || now.Changed != first.Changed {
			break
		}
		if time.Now().After(limit) {
			return errors.New("the file system does not record when files change")
		}
	}
	return err
}
