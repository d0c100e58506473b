package setupcache

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/proc"
)

// Placed is a file as a set-up left it.
type Placed struct {
	Stamp filetree.Stamp
	// Source says which layer's content it has. It is empty if no layer has that.
	Source string
}

// Spare holds folders such as node_modules between two set-ups of a checkout, since moving one back is quicker than copying it.
// An agent may have changed them, so only the files whose stamps are unchanged are used.
type Spare struct {
	// Dir is where they are. Its parent must be on the checkout's file system, and out of any sandbox's reach.
	Dir    string
	Placed map[string]Placed
}

// dir returns the folder in which the file system can be probed.
func (p *Spare) dir() string { return filepath.Dir(p.Dir) }

// Take moves a folder out of the checkout top if the last set-up made it, and reports whether it did.
func (p *Spare) Take(top, name string) bool {
	to := filepath.Join(p.Dir, digest(name))
	return p.Placed[name].Source != "" && p.Placed[name].Stamp.Mode.IsDir() &&
		errors.Join(os.MkdirAll(p.Dir, 0o700), proc.RemoveAll(to)) == nil && os.Rename(filepath.Join(top, name), to) == nil
}

// reset drops the folders that a set-up has not wanted, and notes what it made.
func (p *Spare) reset(made map[string]Placed) error {
	p.Placed = made
	return proc.RemoveAll(p.Dir)
}

func (s *setUp) sourceOf(l *layer, o output) string {
	if len(o.NameAt) > 0 {
		return l.Digest + filepath.Base(s.Top)
	}
	return l.Digest
}

type wantedFile struct {
	output
	layer *layer
}

// mode is the one that it is given. A folder must be open to its owner, to be filled.
func (f wantedFile) mode() fs.FileMode {
	if f.Mode.IsDir() {
		return f.Mode | 0o700
	}
	return f.Mode
}

// placePending gives the checkout the outputs of the pending layers.
func (s *setUp) placePending() error {
	defer s.closePending()
	wanted := map[string]wantedFile{}
	for _, l := range s.pending {
		for _, o := range l.Outputs {
			wanted[o.Name] = wantedFile{o, l}
		}
	}
	root, err := os.OpenRoot(s.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(wanted)) { // so a folder comes before its files
		file := wanted[name]
		source := s.sourceOf(file.layer, file.output)
		if s.made[name].Source == source {
			continue
		}
		if parent, ok := wanted[path.Dir(name)]; ok && (parent.Deleted || !parent.Mode.IsDir()) { // it went with its folder, which may now be a symlink
			delete(s.made, name)
			continue
		}
		delete(s.made, name)
		if err := s.place(root, file, wanted); err != nil {
			return fmt.Errorf("cannot put back what the set-up made: %w", err)
		}
		if e, err := filetree.Stat(filepath.Join(s.Top, name)); err == nil {
			s.made[name] = Placed{e.Stamp, source}
		}
	}
	return nil
}

func (s *setUp) place(root *os.Root, file wantedFile, wanted map[string]wantedFile) error {
	if info, err := root.Lstat(file.Name); err == nil && info.IsDir() && file.Mode.IsDir() {
		return root.Chmod(file.Name, file.mode().Perm())
	} else if err == nil {
		if err := root.RemoveAll(file.Name); err != nil {
			return err
		}
	}
	switch {
	case file.Deleted:
		return nil
	case file.Mode.IsDir():
		if err := errors.Join(root.Mkdir(file.Name, 0o700), root.Chmod(file.Name, file.mode().Perm())); err != nil {
			return err
		}
		return s.useSpare(file.Name, wanted)
	case file.Mode&fs.ModeSymlink != 0:
		target := make([]byte, file.Size)
		if _, err := file.layer.file.ReadAt(target, file.Offset); err != nil {
			return err
		}
		for _, at := range file.NameAt {
			copy(target[at:], filepath.Base(s.Top))
		}
		return root.Symlink(string(target), file.Name)
	}
	return s.copyFile(root, file)
}

func (s *setUp) copyFile(root *os.Root, file wantedFile) error {
	if _, err := file.layer.file.Seek(file.Offset, io.SeekStart); err != nil {
		return err
	}
	out, err := root.OpenFile(file.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(out, file.layer.file, file.Size)
	for i := 0; i < len(file.NameAt) && err == nil; i++ {
		_, err = out.WriteAt([]byte(filepath.Base(s.Top)), file.NameAt[i])
	}
	return errors.Join(err, out.Chmod(file.Mode.Perm()), out.Close(), root.Chtimes(file.Name, time.Time{}, time.Unix(0, file.Modified)))
}

// useSpare replaces an empty folder with the spare one of its name, if there is one, less all that is not as it is wanted.
func (s *setUp) useSpare(folder string, wanted map[string]wantedFile) error {
	spare, to := filepath.Join(s.Spare.Dir, digest(folder)), filepath.Join(s.Top, folder)
	if e, err := filetree.Stat(spare); err != nil || e.Mode != wanted[folder].mode() {
		return nil
	}
	if err := errors.Join(os.Remove(to), os.Rename(spare, to)); err != nil {
		return err
	}
	return filetree.Walk(s.Top, folder, func(name string, e filetree.Entry) (bool, error) {
		if file, ok := wanted[name]; ok && !file.Deleted {
			now := Placed{e.Stamp, s.sourceOf(file.layer, file.output)}
			// A power cut can leave a file empty, with its stamp unchanged.
			if e.Mode == file.mode() && (e.Mode.IsDir() || now == s.Spare.Placed[name] && e.Size == file.Size) {
				s.made[name] = now
				return true, nil
			}
		}
		return false, proc.RemoveAll(filepath.Join(s.Top, name))
	})
}
