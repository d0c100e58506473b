package trust

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/document"
)

// maxCopy is the size of the largest file that is copied. No file of settings may be larger.
const maxCopy = 16 << 20

// notReadable is the content of a folder, a pipe, a broken symlink, or a file that cannot be opened.
const notReadable = "not readable"

// version identifies what was at a path. The zero value is nothing.
type version struct {
	// Route has the symlinks on the way and where they lead, and Linked says that the file has other names.
	// Either may let a process that cannot write the root change the file later.
	Route  []string `json:"route,omitempty"`
	Linked bool     `json:"linked,omitempty"`
	// Content is a digest, or notReadable.
	Content string `json:"content,omitempty"`
}

func routeOf(path string) []string {
	links, target := follow(path)
	if len(links) == 0 {
		return nil
	}
	return append(links, target)
}

// readVersion returns what is at a path, and its content if that is small enough to copy. It never waits on a pipe.
func readVersion(path string) (v version, data []byte) {
	v.Route = routeOf(path)
	if !exists(path) {
		return v, nil
	}
	v.Content = notReadable
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return v, nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return v, nil
	}
	defer file.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return v, nil
	}
	v.Linked = stat.Nlink > 1
	if stat.Size > maxCopy { // no process can set the time of the last change
		v.Content = fmt.Sprint(stat.Ino, stat.Size, stat.Ctim)
		return v, nil
	}
	if data, err = io.ReadAll(io.LimitReader(file, maxCopy+1)); err != nil {
		return v, nil
	}
	v.Content = fmt.Sprintf("%x", sha256.Sum256(data))
	return v, data
}

// isAt reports whether a path still has this version. It does not read where a new symlink leads.
func (v version) isAt(path string) bool {
	if !slices.Equal(v.Route, routeOf(path)) {
		return false
	}
	now, _ := readVersion(path)
	return now.Content == v.Content && now.Linked == v.Linked
}

// copyPath returns where the last good version of a file is kept. It has the same name, for messages about its lines.
func (g *Guard) copyPath(path string) string {
	return filepath.Join(g.file(copiesDir), digest(path), filepath.Base(path))
}

func digest(path string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(path))) }

// keep copies a file as it is now. The copy of a missing file is missing, and that of an unreadable one is a folder.
func (g *Guard) keep(path string) (version, error) {
	v, data := readVersion(path)
	kept := g.copyPath(path)
	if info, err := os.Stat(kept); err == nil && (info.IsDir() || data == nil) { // any other is replaced in one step
		if err := os.Remove(kept); err != nil {
			return v, err
		}
	}
	switch {
	case v.Content == "":
		return v, nil
	case data == nil:
		return v, os.MkdirAll(kept, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return v, err
	}
	return v, replace(kept, data)
}

func replace(path string, data []byte) error {
	return document.ReplaceDurably(path, 0o600, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}
