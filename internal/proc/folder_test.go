package proc_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// An agent in the root can write the state folder where that cannot be hidden.
func TestSymlinksInTheStateFolderGetNothingElseRemoved(t *testing.T) {
	for _, link := range []string{"work", "work/attempt/tmp"} {
		state, kept := t.TempDir(), testkit.Write(t, t.TempDir(), "claude-flow-fork/notes", "mine")
		link = filepath.Join(state, link)
		testkit.OK(t, os.MkdirAll(filepath.Dir(link), 0o700))
		testkit.OK(t, os.Symlink(filepath.Dir(kept), link))
		_, err := proc.Sweep(filepath.Join(state, "work"))
		testkit.OK(t, err)
		if _, err := os.Stat(kept); err != nil {
			t.Errorf("with %s: %v", link, err)
		}
	}
}
