package trust_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// newGuard returns the guard of an empty folder, which guards the file "settings". Its records are in a folder of the test's.
func newGuard(t *testing.T) *trust.Guard {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	p, err := project.Find(t.Context(), t.TempDir(), "")
	testkit.OK(t, err)
	return &trust.Guard{Project: p, Files: func(trust.View) []string { return []string{filepath.Join(p.Root, "settings")} }}
}

// commitAll makes a folder a repository with a remote, which tracks all that is in it.
func commitAll(t *testing.T, dir string) {
	testkit.Commit(t, dir, "readme", "")
	testkit.Git(t, dir, "add", "--force", "--all")
	testkit.Git(t, dir, "remote", "add", "origin", t.TempDir())
}

func TestWhatCameWithARepositoryIsDistrusted(t *testing.T) {
	g := newGuard(t)
	root, outside := g.Project.Root, t.TempDir()
	in := func(name string) string { return filepath.Join(root, name) }
	testkit.Write(t, root, "tracked", "")
	testkit.Write(t, root, "module/tracked", "")
	commitAll(t, in("module"))
	testkit.OK(t, os.Symlink(testkit.Write(t, outside, "file", ""), in("link")))
	testkit.OK(t, os.Symlink(outside, in("folder")))
	commitAll(t, root)
	testkit.Write(t, root, "own", "")
	testkit.Write(t, root, "module/own", "")
	testkit.Write(t, root, "track*", "")
	testkit.OK(t, os.Symlink("tracked", in("own-link")))

	for name, want := range map[string]bool{
		"tracked": true, "module/tracked": true, "link": true, "folder/file": true, "own-link": true,
		"own": false, "module/own": false, "track*": false, "missing": false,
	} {
		if got := g.Distrusts(in(name)); got != want {
			t.Errorf("Distrusts(%s) = %v", name, got)
		}
	}
	for value, want := range map[string]bool{"1": false, "0": true, "": true} {
		g.Environ = []string{"CLAUDE_FLOW_TRUST=" + value}
		testkit.Equal(t, g.Distrusts(in("tracked")), want)
	}
	g.Environ = nil
	testkit.Git(t, root, "remote", "remove", "origin")
	testkit.Equal(t, g.Distrusts(in("tracked")), false)
	testkit.Equal(t, g.Distrusts(in("module/tracked")), true)
	testkit.OK(t, g.Grant())
	testkit.Equal(t, g.Distrusts(in("module/tracked")), false)
}

func TestAskingGitRunsNothingOfTheRepositorys(t *testing.T) {
	g := newGuard(t)
	root, ran := g.Project.Root, filepath.Join(t.TempDir(), "ran")
	file := testkit.Write(t, root, "settings", "")
	commitAll(t, root)
	testkit.Git(t, root, "config", "core.fsmonitor", "touch "+ran+" #")
	testkit.Equal(t, g.Distrusts(file), true)
	_, err := os.Stat(ran)
	testkit.Fails(t, err, "no such file")

	testkit.Write(t, root, ".git/index", "broken") // so git cannot say
	testkit.Equal(t, g.Distrusts(testkit.Write(t, root, "own", "")), true)
}

func TestOnlyUntrackedStateOfAnEarlierReleaseIsAYes(t *testing.T) {
	const lock = ".claude-flow/state/daemon.lock"
	for name, c := range map[string]struct {
		arrange func(t *testing.T, g *trust.Guard)
		trusted bool
	}{
		"a daemon's": {func(t *testing.T, g *trust.Guard) { testkit.Write(t, g.Project.Root, lock, "") }, true},
		"a worker's": {func(t *testing.T, g *trust.Guard) { testkit.Write(t, g.Project.State, "worker/daemon.lock", "") }, true},
		"this release's": {func(t *testing.T, g *trust.Guard) {
			testkit.OK(t, g.Project.Prepare())
			testkit.Write(t, g.Project.Root, lock, "")
		}, false},
		"one that appears later": {func(t *testing.T, g *trust.Guard) {
			testkit.OK(t, g.Register())
			testkit.Write(t, g.Project.Root, lock, "")
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuard(t)
			commitAll(t, g.Project.Root)
			c.arrange(t, g)
			for range 2 {
				testkit.Equal(t, g.Trusted(), c.trusted)
				testkit.OK(t, g.Project.Prepare())
				testkit.OK(t, g.Register())
			}
		})
	}
}

func TestStateThatCameWithARepositoryIsRefused(t *testing.T) {
	for name, arrange := range map[string]func(t *testing.T, root string){
		"files": func(t *testing.T, root string) { testkit.Write(t, root, ".claude-flow/state/state.db", "") },
		"a symlink in it": func(t *testing.T, root string) {
			testkit.Write(t, root, ".claude-flow/state/.gitignore", "")
			testkit.OK(t, os.Symlink(t.TempDir(), filepath.Join(root, ".claude-flow/state/daemon.log")))
		},
		"a symlink to another project's": func(t *testing.T, root string) {
			other := t.TempDir()
			testkit.Write(t, other, "state/daemon.lock", "")
			testkit.OK(t, os.Symlink(other, filepath.Join(root, ".claude-flow")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuard(t)
			arrange(t, g.Project.Root)
			commitAll(t, g.Project.Root)
			var err error
			g.Project, err = project.Find(t.Context(), g.Project.Root, "")
			testkit.OK(t, err)
			testkit.Equal(t, g.Trusted(), false)
			testkit.Fails(t, g.Register(), "its stored tasks", "claude-flow trust")
			testkit.OK(t, g.Grant())
			testkit.OK(t, g.Register())
		})
	}
}

func TestScripts(t *testing.T) {
	for line, want := range map[string]string{
		"./notify --loud":           "/root/notify",
		"python3 -u 'tools/a.py' b": "/root/tools/a.py",
		"sh run; cat notes.txt":     "/root/run",
		"node /root/server.js":      "/root/server.js",
		"/usr/bin/node ../other.js": "",
		"sh -c date":                "",
	} {
		testkit.Equal(t, strings.Join(trust.Scripts("/root", "", strings.Fields(line)), " "), want)
	}
}
