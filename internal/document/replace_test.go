package document_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func expectFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.OK(t, err)
	testkit.Equal(t, string(data), content)
	info, err := os.Lstat(path)
	testkit.OK(t, err)
	testkit.Equal(t, info.Mode(), mode)
}

func TestRewriteKeepsModesAndSymlinks(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "new", "target"), filepath.Join(dir, "link")
	testkit.OK(t, document.Rewrite(target, []byte("first")))
	expectFile(t, target, "first", 0o644)

	testkit.OK(t, os.Chmod(target, 0o666)) // more than the usual umask allows
	testkit.OK(t, os.Symlink(target, link))
	testkit.OK(t, document.Rewrite(link, []byte("second")))
	expectFile(t, target, "second", 0o666)
	testkit.Equal(t, errors.Is(document.Rewrite(dir, nil), document.ErrNotAFile), true)
}

func TestAFailedReplaceLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	testkit.OK(t, document.Rewrite(path, []byte("old")))
	testkit.Fails(t, document.Replace(path, 0o600, func(out io.Writer) error {
		fmt.Fprint(out, "half")
		return errors.New("interrupted")
	}), "interrupted")
	expectFile(t, path, "old", 0o644)
	files, err := os.ReadDir(dir)
	testkit.OK(t, err)
	testkit.Equal(t, len(files), 1)

	missing := filepath.Join(dir, "missing", "file")
	testkit.Fails(t, document.Replace(missing, 0o600, nil), missing+" cannot be written: no such file or directory")
}
