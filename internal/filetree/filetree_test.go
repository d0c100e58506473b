package filetree_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func stat(t *testing.T, file string) filetree.Entry {
	t.Helper()
	e, err := filetree.Stat(file)
	testkit.OK(t, err)
	return e
}

func TestAStampShowsAnEditThatKeepsTheSizeAndTheTime(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	testkit.Write(t, dir, "file", "one")
	before := stat(t, file)
	testkit.OK(t, filetree.AwaitTick(dir))
	_, err := os.ReadFile(file)
	testkit.OK(t, err)
	testkit.Equal(t, stat(t, file).Stamp, before.Stamp)

	testkit.OK(t, os.WriteFile(file, []byte("two"), 0o600))
	testkit.OK(t, os.Chtimes(file, time.Time{}, time.Unix(0, before.Modified)))
	if after := stat(t, file); after.Stamp == before.Stamp || after.Modified != before.Modified {
		t.Errorf("got %+v after %+v", after, before)
	}
}

func TestAListingFollowsNoSymlink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	testkit.Write(t, outside, "secret", "")
	testkit.Write(t, dir, "a/b", "")
	testkit.Write(t, dir, "skipped/c", "")
	testkit.OK(t, os.Symlink(outside, filepath.Join(dir, "link")))
	all, err := filetree.List(dir, func(name string) bool { return name == "skipped" })
	testkit.OK(t, err)
	testkit.Equal(t, slices.Sorted(maps.Keys(all)), []string{".", "a", "a/b", "link"})
	testkit.Equal(t, all["link"].Mode.Type(), os.ModeSymlink)
}

func TestEachExpectedReadShows(t *testing.T) {
	dir := t.TempDir()
	testkit.Need(t, filetree.RecordsReads(dir), "a file system that records reads")
	file := filepath.Join(dir, "file")
	testkit.Write(t, dir, "file", "one")
	for range 3 {
		before, err := filetree.ExpectRead(file)
		testkit.OK(t, err)
		testkit.OK(t, filetree.AwaitTick(dir))
		testkit.Equal(t, stat(t, file), before)
		_, err = os.ReadFile(file)
		testkit.OK(t, err)
		testkit.Equal(t, stat(t, file).Accessed > before.Accessed, true)
	}
}
