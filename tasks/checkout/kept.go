package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/tasks"
)

// The kept folder has a folder for each task. In that are one for each checkout that left files out, and the record of the latest.

const (
	keptRecordFile   = "left-out.json"
	keptFolderLayout = "20060102-150405.000"
)

// keptRecord is what a task's latest checkout on this machine left out.
type keptRecord struct {
	// Folder has the files.
	Folder  string
	LeftOut []tasks.LeftOut
	// Sources are the files that the next attempt gets back.
	Sources []string
}

// keptFiles keeps a checkout's files. It follows no symlink out of either folder.
type keptFiles struct {
	keptRecord
	top, taskFolder string
}

func (r *Repo) keptFolder(name string) string { return filepath.Join(r.trees+"-kept", name) }

func (r *Repo) readKeptRecord(name string) (record keptRecord) {
	if content, err := os.ReadFile(filepath.Join(r.keptFolder(name), keptRecordFile)); err == nil { // most tasks have none
		_ = json.Unmarshal(content, &record) // it is only ever written whole
	}
	return record
}

// openKept goes on from the record of an End that a crash cut off, or of the work that is being rechecked.
func (t *Tree) openKept() *keptFiles {
	name := filepath.Base(t.top)
	k := &keptFiles{t.repo.readKeptRecord(name), t.top, t.repo.keptFolder(name)}
	if k.Folder != t.leftOut.folder {
		k.keptRecord = keptRecord{Folder: t.leftOut.folder}
	}
	return k
}

func (k *keptFiles) name(item tasks.LeftOut) {
	if !slices.Contains(k.LeftOut, item) {
		k.LeftOut = append(k.LeftOut, item)
	}
}

func (k *keptFiles) save() error {
	file := filepath.Join(k.taskFolder, keptRecordFile)
	if len(k.LeftOut) == 0 {
		return os.RemoveAll(file)
	}
	if err := os.MkdirAll(k.taskFolder, 0o700); err != nil {
		return err
	}
	return document.Replace(file, 0o600, func(out io.Writer) error { return json.NewEncoder(out).Encode(k.keptRecord) })
}

// keptName renames each .git in a path, or a shell's prompt would obey the agent's git settings in that folder.
func keptName(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if part == ".git" {
			parts[i] = "dot-git"
		}
	}
	return path.Join(parts...)
}

// path returns where a file or folder of the checkout is kept.
func (k *keptFiles) path(name string) string {
	return filepath.Join(k.taskFolder, k.Folder, keptName(name))
}

// between calls use with the checkout and the folder that its files are kept in.
func (k *keptFiles) between(use func(checkout, kept *os.Root) error) error {
	if err := os.MkdirAll(k.path("."), 0o700); err != nil {
		return err
	}
	checkout, err := os.OpenRoot(k.top)
	if err != nil {
		return err
	}
	defer checkout.Close()
	kept, err := os.OpenRoot(k.path("."))
	if err != nil {
		return err
	}
	defer kept.Close()
	return use(checkout, kept)
}

func (k *keptFiles) move(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	return k.between(func(checkout, kept *os.Root) error {
		for _, name := range names {
			if err := renameFile(checkout, path.Clean(name), kept, keptName(name)); err != nil {
				return fmt.Errorf("cannot move %s to %s: %w", QuoteName(name), kept.Name(), err)
			}
		}
		return nil
	})
}

func (k *keptFiles) copy(name string) error {
	return k.between(func(checkout, kept *os.Root) error {
		target := keptName(name)
		if err := kept.RemoveAll(target); err != nil { // a crash may have left half of it
			return err
		}
		return copyNewFile(checkout, name, kept, target)
	})
}

func renameFile(from *os.Root, name string, to *os.Root, target string) error {
	if err := errors.Join(to.MkdirAll(path.Dir(target), 0o700), to.RemoveAll(target)); err != nil {
		return err
	}
	fromDir, err := from.OpenFile(path.Dir(name), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer fromDir.Close()
	toDir, err := to.Open(path.Dir(target))
	if err != nil {
		return err
	}
	defer toDir.Close()
	return unix.Renameat(int(fromDir.Fd()), path.Base(name), int(toDir.Fd()), path.Base(target))
}

// copyNewFile copies a plain file or a symlink, and replaces nothing.
func copyNewFile(from *os.Root, name string, to *os.Root, target string) error {
	if err := to.MkdirAll(path.Dir(target), 0o755); err != nil {
		return err
	}
	if link, err := from.Readlink(name); err == nil {
		return to.Symlink(link, target)
	}
	in, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or a pipe would block
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", in.Name())
	}
	out, err := to.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// PutBack gives the work, after Begin, the ignored source files that the task's last attempt on this machine left.
func (t *Tree) PutBack(log io.Writer) {
	name := filepath.Base(t.top)
	last := keptFiles{t.repo.readKeptRecord(name), t.top, t.repo.keptFolder(name)}
	t.leftOut.putBack = nameSet{}
	for _, source := range last.Sources {
		err := last.between(func(checkout, kept *os.Root) error { return copyNewFile(kept, source, checkout, source) })
		if t.leftOut.putBack[source] = err == nil; err != nil && !errors.Is(err, fs.ErrExist) {
			fmt.Fprintf(log, "cannot put back %s, which git ignores: %v\n", QuoteName(source), err)
		}
	}
}
