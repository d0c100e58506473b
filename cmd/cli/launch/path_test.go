package launch_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestUnmatchedPrograms(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"system/node", "system/python", "nvm/node", "cargo/cargo", "venv/pyvenv.cfg", "venv/bin/pip", "links/.keep"} {
		testkit.Write(t, dir, name, "")
	}
	testkit.OK(t, os.Chmod(dir+"/links/.keep", 0o600))
	for link, target := range map[string]string{"alias": "nvm", "links/node": "system/node", "venv/bin/python": "system/python"} {
		testkit.OK(t, os.Symlink(filepath.Join(dir, target), filepath.Join(dir, link)))
	}
	path := func(names string) string { return dir + "/" + strings.ReplaceAll(names, " ", ":"+dir+"/") }
	for _, c := range []struct{ caller, daemon, want string }{
		{"system", "system", ""},
		{"system", "nvm system cargo", ""},
		{"system cargo gone", "system", "cargo"},
		{"nvm system", "system", "node"},
		{"nvm system", "system nvm", "node"},
		{"system nvm", "system", ""},
		{"alias system", "nvm system", ""},
		{"links system", "system", ""},
		{"venv/bin system", "system", "pip python"},
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(launch.Unmatched(path(c.caller), path(c.daemon)))), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
