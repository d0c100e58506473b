package filetree

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// File is an entry with its path from the top of a Search.
type File struct {
	Name string
	Entry
	// Err says why it could not be described or, for a folder, listed.
	Err error
	// Empty says that it is a folder that was entered, and has nothing in it.
	Empty bool
}

// Search lists a large tree quickly, on all cores. So its functions are called from several goroutines. Either may be nil.
type Search struct {
	// Wants says whether an entry is described and returned. A folder that is not wanted is not entered.
	Wants func(name string, isFolder bool) bool
	// Enters says whether a folder is entered. It is called before that is read.
	Enters func(name string, e Entry) bool
}

// In returns top itself, as ".", and what is wanted below it. Each folder is followed by its entries, by name. It follows no symlink.
func (s Search) In(top string) []File {
	root := &node{File: File{Name: "."}}
	root.Entry, root.Err = Stat(top)
	run := &searchRun{Search: s, top: top}
	run.workers.SetLimit(runtime.GOMAXPROCS(0) - 1)
	run.enter(root)
	_ = run.workers.Wait() // errors are in the files
	return root.appendTo(make([]File, 0, root.count()))
}

type searchRun struct {
	Search
	top     string
	workers errgroup.Group
}

type node struct {
	File
	children []node
}

func (s *searchRun) enter(folder *node) {
	if folder.Err != nil || !folder.Mode.IsDir() || s.Enters != nil && !s.Enters(folder.Name, folder.Entry) {
		return
	}
	folder.Err = s.read(folder)
	for i := range folder.children {
		child := &folder.children[i]
		if child.Mode.IsDir() && !s.workers.TryGo(func() error { s.enter(child); return nil }) {
			s.enter(child)
		}
	}
}

// read describes a folder's entries by their paths from it, which is several times as quick as by their whole paths.
func (s *searchRun) read(folder *node) error {
	path, prefix := s.top, ""
	if folder.Name != "." {
		path, prefix = s.top+"/"+folder.Name, folder.Name+"/"
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	entries, err := dir.ReadDir(0)
	folder.Empty = err == nil && len(entries) == 0
	for i, entry := range entries {
		if name := prefix + entry.Name(); s.Wants == nil || s.Wants(name, entry.IsDir()) {
			if folder.children == nil {
				folder.children = make([]node, 0, len(entries)-i)
			}
			e, err := statAt(fd, entry.Name())
			folder.children = append(folder.children, node{File: File{Name: name, Entry: e, Err: err}})
		}
	}
	slices.SortFunc(folder.children, func(a, b node) int { return strings.Compare(a.Name, b.Name) })
	return err
}

func (n *node) count() int {
	count := 1
	for i := range n.children {
		count += n.children[i].count()
	}
	return count
}

func (n *node) appendTo(files []File) []File {
	files = append(files, n.File)
	for i := range n.children {
		files = n.children[i].appendTo(files)
	}
	return files
}
