package filetree_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestSearchReturnsWhatIsWantedInOrderAndFollowsNoSymlink(t *testing.T) {
	top := t.TempDir()
	for _, name := range []string{"b/2", "b/1/x", "b.txt", "a", "closed/x", "unwanted/x"} {
		testkit.Write(t, top, name, "")
	}
	testkit.OK(t, os.Mkdir(filepath.Join(top, "empty"), 0o755))
	testkit.OK(t, os.Symlink("b", filepath.Join(top, "link")))
	var names []string
	for _, f := range (filetree.Search{
		Wants:  func(name string, _ bool) bool { return name != "unwanted" },
		Enters: func(name string, _ filetree.Entry) bool { return name != "closed" },
	}).In(top) {
		testkit.OK(t, f.Err)
		testkit.Equal(t, f.Stamp, stat(t, filepath.Join(top, f.Name)).Stamp)
		testkit.Equal(t, f.Empty, f.Name == "empty")
		names = append(names, f.Name)
	}
	testkit.Equal(t, names, []string{".", "a", "b", "b/1", "b/1/x", "b/2", "b.txt", "closed", "empty", "link"})
	testkit.Fails(t, filetree.Search{}.In(filepath.Join(top, "missing"))[0].Err, "no such file")
}
