package proc

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	// tempLink, in an owner's folder, leads to its temporary folder.
	tempLink   = "tmp"
	tempPrefix = "claude-flow-"
)

// tempName matches only what MakeTemp makes, since an agent that works in the root may have replaced the link.
var tempName = text.LazyRegexp(`^` + tempPrefix + `[0-9]+$`)

// MakeTemp creates a temporary folder for the sandboxed processes of the owner of a folder, which must exist.
// It is outside the state folder, which they cannot see, and its path is short enough to hold sockets. RemoveFolder removes it.
func MakeTemp(folder string) (string, error) {
	temp := filepath.Join(os.TempDir(), tempPrefix+strconv.FormatUint(rand.Uint64()>>16, 10))
	// The link comes first, so that no crash leaves a folder that nothing leads to.
	link := filepath.Join(folder, tempLink)
	if err := os.Symlink(temp, link); err != nil {
		return "", err
	}
	if err := os.Mkdir(temp, 0o700); err != nil {
		return "", errors.Join(err, os.Remove(link))
	}
	return temp, nil
}

// RemoveFolder removes an owner's folder and its temporary folder, once its processes are gone.
func RemoveFolder(folder string) error {
	var err error
	if temp, _ := os.Readlink(filepath.Join(folder, tempLink)); tempName().MatchString(filepath.Base(temp)) {
		err = RemoveAll(temp)
	}
	return errors.Join(err, RemoveAll(folder))
}

// RemoveAll removes a folder in which processes have worked. They may have left read-only folders, as Go does in its module cache.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what is left
		}
		return nil
	})
	return os.RemoveAll(dir)
}
