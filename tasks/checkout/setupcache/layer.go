package setupcache

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
)

// A layer's file has the content of its outputs, then its record, then the record's offset. Its name is LINE-KEY-RANDOM, with digests of the first two.

const (
	// format changes whenever the record does, so that older layers are not found.
	format = "1"
	// MaxAge is how long a layer is used. A command with no lock file may by then install something newer.
	MaxAge = 7 * 24 * time.Hour
	// maxLayers is how many are kept of each line.
	maxLayers = 4
)

type layer struct {
	record
	file *os.File
}

type record struct {
	// EveryTime says only that there is no point in watching the line: it must run every time.
	EveryTime bool
	// Files has the version of each file that the command read, wrote or named, which is empty if the commit has no such file.
	Files map[string]string
	// Folders has a digest of the names in each folder that it listed, and Outside one of each file that it names outside the checkout.
	Folders, Outside map[string]string
	// Checkout is the name of the checkout that it was made in.
	Checkout string
	Outputs  []output
	// Digest is that of the outputs.
	Digest string
}

// output is a file or folder that a command made, changed or deleted.
type output struct {
	Name    string
	Deleted bool
	Mode    fs.FileMode
	// Offset and Size place a file's content, or a symlink's target, in the layer's file.
	Offset, Size int64
	Modified     int64
	// NameAt has the offsets in that at which the checkout's name stands, as it does in the scripts of a virtual environment.
	NameAt []int64
}

func (l *layer) close() {
	if l.file != nil {
		l.file.Close()
	}
}

func (s *setUp) closePending() {
	for _, l := range s.pending {
		l.close()
	}
	s.pending = nil
}

func (s *setUp) layerPrefix(line string) string {
	return digest(line) + "-" + digest(format, s.key) + "-"
}

// find returns a layer that holds for a line, or nil. It stays readable even if the cache is pruned.
func (s *setUp) find(line string) *layer {
	entries, _ := os.ReadDir(s.cache.Dir) // there may be none yet
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), s.layerPrefix(line)) {
			continue
		}
		l, err := openLayer(filepath.Join(s.cache.Dir, entry.Name()))
		if err == nil && s.holds(l) {
			return l
		}
		l.close()
	}
	return nil
}

func openLayer(name string) (l *layer, err error) {
	l = &layer{}
	if l.file, err = os.Open(name); err != nil {
		return l, err
	}
	info, err := l.file.Stat()
	if err != nil {
		return l, err
	} else if time.Since(info.ModTime()) > MaxAge {
		return l, errors.New("the layer is too old")
	}
	var offset int64
	if err := binary.Read(io.NewSectionReader(l.file, info.Size()-8, 8), binary.BigEndian, &offset); err != nil {
		return l, err
	}
	return l, gob.NewDecoder(io.NewSectionReader(l.file, offset, info.Size()-offset)).Decode(&l.record)
}

// store gives a layer its outputs and its file.
func (s *setUp) store(line string, l *layer, c change) (err error) {
	if err := os.MkdirAll(s.cache.Dir, 0o700); err != nil {
		return err
	}
	s.cache.makeRoom(line)
	name := filepath.Join(s.cache.Dir, s.layerPrefix(line)+rand.Text())
	err = document.Replace(name, 0o600, func(file io.Writer) error {
		out, sum := bufio.NewWriterSize(file, 1<<20), sha256.New()
		content := &nameFinder{name: []byte(l.Checkout), to: io.MultiWriter(out, sum)}
		for i := 0; i < len(c.names) && !l.EveryTime; i++ {
			e, exists := c.after[c.names[i]]
			o := output{Name: c.names[i], Deleted: !exists || e.Mode&fs.ModeIrregular != 0, Mode: e.Mode, Modified: e.Modified}
			if err := content.add(filepath.Join(s.Top, o.Name), &o); err != nil {
				return err
			}
			fmt.Fprintln(sum, o.Name, o.Deleted, o.Mode, o.Size)
			l.Outputs = append(l.Outputs, o)
		}
		l.Digest = digest(string(sum.Sum(nil)))
		return errors.Join(gob.NewEncoder(out).Encode(l.record), binary.Write(out, binary.BigEndian, content.written), out.Flush())
	})
	if err == nil {
		l.file, err = os.Open(name)
	}
	return err
}

// makeRoom removes the layers that are too old, and the oldest of a line that is about to get another.
func (c *Cache) makeRoom(line string) {
	entries, _ := os.ReadDir(c.Dir) // what cannot be removed now is tried again next time
	var ofLine []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil {
			continue
		} else if time.Since(info.ModTime()) > MaxAge {
			os.Remove(filepath.Join(c.Dir, entry.Name()))
		} else if strings.HasPrefix(entry.Name(), digest(line)) {
			ofLine = append(ofLine, info)
		}
	}
	slices.SortFunc(ofLine, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range ofLine[min(len(ofLine), maxLayers-1):] {
		os.Remove(filepath.Join(c.Dir, info.Name()))
	}
}

// nameFinder copies the content of outputs, and notes where a name stands in each.
type nameFinder struct {
	name    []byte
	to      io.Writer
	written int64
	buffer  []byte
}

func (f *nameFinder) add(file string, o *output) error {
	var content io.Reader
	switch {
	case o.Deleted || o.Mode.IsDir():
		return nil
	case o.Mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		if err != nil {
			return err
		}
		content = strings.NewReader(target)
	default:
		opened, err := os.Open(file)
		if err != nil {
			return err
		}
		defer opened.Close()
		content = opened
	}
	if f.buffer == nil {
		f.buffer = make([]byte, 256<<10)
	}
	o.Offset = f.written
	for kept := 0; ; { // the end of the last piece is kept, as the name may begin there
		n, readErr := content.Read(f.buffer[kept:])
		piece := f.buffer[:kept+n]
		for from := 0; ; from += len(f.name) {
			at := bytes.Index(piece[from:], f.name)
			if at < 0 {
				break
			}
			from += at
			o.NameAt = append(o.NameAt, o.Size+int64(from-kept))
		}
		if _, err := f.to.Write(piece[kept:]); err != nil {
			return err
		}
		o.Size, f.written = o.Size+int64(n), f.written+int64(n)
		kept = copy(f.buffer, piece[max(0, len(piece)-len(f.name)+1):])
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}
