package verify

import (
	"bytes"
	"encoding/gob"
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
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

const (
	// maxFolderEntries and maxFolderBytes bound what is read of a folder.
	maxFolderEntries = 200_000
	maxFolderBytes   = 64 << 20
	// A larger source file, or other file, is left out.
	maxSourceBytes = 1 << 20
	maxOtherBytes  = 64 << 10
	// keepOriginals is how long the copy stays for a task that may be retried.
	keepOriginals = 30 * 24 * time.Hour
)

// Originals is a copy of a folder's text files as a task with no branch first found them. It stands in for a base commit.
type Originals struct {
	// Dir is the folder that the copy is of.
	Dir         string
	state, file string
}

// OriginalsOf returns those of a task whose agent has a working directory, which may be empty or relative to the root.
func OriginalsOf(p project.Project, taskID, workDir string) *Originals {
	if !filepath.IsAbs(workDir) {
		workDir = filepath.Join(p.Root, workDir)
	}
	if project.Within(p.Root, workDir) {
		workDir = p.Root
	}
	return &Originals{Dir: workDir, state: p.State, file: p.File("originals", taskID)}
}

// folderCopy is what Originals stores. It has no files if the folder has no tests.
type folderCopy struct {
	Dir   string
	Files map[string][]byte
	// Problem says why the folder could not be read.
	Problem string
}

// Keep makes the copy, unless an earlier attempt has: the work of that is in the folder by now.
func (o *Originals) Keep() error {
	if _, err := os.Stat(o.file); err == nil {
		return nil
	}
	kept := folderCopy{Dir: o.Dir}
	names, err := o.list()
	if err == nil && slices.ContainsFunc(names, definition.MayHoldTests) {
		kept.Files, err = o.read(names)
	}
	if err != nil {
		kept.Problem = err.Error()
	}
	o.removeOld()
	var data bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&data).Encode(kept), os.MkdirAll(filepath.Dir(o.file), 0o700), os.WriteFile(o.file, data.Bytes(), 0o600)); err != nil {
		return fmt.Errorf("cannot keep a copy of the tests: %w", err)
	}
	return nil
}

// Remove deletes the copy. One that stays is deleted once it is old.
func (o *Originals) Remove() { os.Remove(o.file) }

func (o *Originals) removeOld() {
	entries, _ := os.ReadDir(filepath.Dir(o.file)) // it need not exist
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepOriginals {
			os.Remove(filepath.Join(filepath.Dir(o.file), entry.Name()))
		}
	}
}

// load returns the files as they were and as they are. Both are empty if there were no tests.
func (o *Originals) load() (before, now map[string][]byte, err error) {
	var kept folderCopy
	data, err := os.ReadFile(o.file)
	switch {
	case err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&kept) != nil || kept.Dir != o.Dir:
		return nil, nil, errors.New("this machine has no copy of them from before the work began")
	case kept.Problem != "":
		return nil, nil, errors.New(kept.Problem)
	case len(kept.Files) == 0:
		return nil, nil, nil
	}
	names, err := o.list()
	if err == nil {
		now, err = o.read(names)
	}
	return kept.Files, now, err
}

// list returns the folder's regular files, less hidden folders other than Cargo's settings, installed packages, build output and .env files.
func (o *Originals) list() (names []string, err error) {
	folder, seen := os.DirFS(o.Dir), 0
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case name == "." || err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist):
			return err
		case seen > maxFolderEntries:
			return fmt.Errorf("the folder has over %d files", maxFolderEntries)
		case entry.IsDir() && (isGenerated(folder, name) || filepath.Join(o.Dir, name) == o.state):
			return fs.SkipDir
		case entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".env"):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func isGenerated(folder fs.FS, dir string) bool {
	if base := path.Base(dir); base[0] == '.' && base != ".cargo" || slices.Contains([]string{"node_modules", "vendor", "__pycache__"}, base) {
		return true
	}
	return slices.ContainsFunc([]string{"pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt"}, func(mark string) bool {
		_, err := fs.Lstat(folder, path.Join(dir, mark))
		return err == nil
	})
}

// read returns the content of those of some files that are text, and not too large. It follows no symlink out of the folder.
func (o *Originals) read(names []string) (map[string][]byte, error) {
	root, err := os.OpenRoot(o.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files, total := map[string][]byte{}, 0
	for _, name := range names {
		limit := int64(maxOtherBytes)
		if definition.IsSource(name) {
			limit = maxSourceBytes
		}
		if content, ok := readText(root, name, limit); ok {
			files[name], total = content, total+len(content)
		}
		if total > maxFolderBytes {
			return nil, fmt.Errorf("the folder has over %d MB of text", maxFolderBytes>>20)
		}
	}
	return files, nil
}

func readText(root *os.Root, name string, limit int64) (content []byte, ok bool) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return nil, false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(file, limit))
	return content, err == nil && !bytes.Contains(content, []byte{0})
}
