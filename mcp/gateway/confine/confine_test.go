package confine

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// newConfig returns that of a project in the folder shop of a new home folder. Both have the given files, named from the home folder.
func newConfig(t *testing.T, files ...string) sandbox.Config {
	home, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	t.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
	for _, name := range append(files, "shop/.claude-flow/state/daemon.json") {
		testkit.Write(t, home, name, "text")
	}
	p, err := project.Find(t.Context(), filepath.Join(home, "shop"), "")
	testkit.OK(t, err)
	return sandbox.Config{Project: p, Environ: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}}
}

// succeeds runs a script in the root, in the sandbox of an entry whose command has the given words.
func succeeds(t *testing.T, config sandbox.Config, exceptions sandbox.Settings, script string, words ...string) bool {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "owner")
	owner, release, err := proc.MakeOwner(folder)
	testkit.OK(t, err)
	defer release()
	ctx, env, err := Entry{"server", "a", exceptions}.For(config).Enter(t.Context(), folder, config.Project.Root, words)
	testkit.OK(t, err)
	c := proc.Shell(script)
	c.Dir, c.Env = config.Project.Root, append(config.Environ, env...)
	ran, err := proc.Capture(owner.Context(ctx), c, 1<<10, io.Discard)
	testkit.OK(t, err)
	return ran.StatusCode == 0
}

func TestWhatAnEntryReaches(t *testing.T) {
	config := newConfig(t, ".ssh/key", ".profile", "notes/a", "shop/README", "shop/out/a", "shop/.env", "shop/apps/web/.env.local", "shop/apps/web/main.js",
		"shop/claude-flow.config.json", "shop/.claude-flow/mcp-servers.yaml", "shop/.claude-flow/handler", "shop/.git/config")
	other := testkit.Write(t, config.Project.Checkouts(), "task/file", "text")
	exceptions := sandbox.Settings{Read: []string{"~/notes"}, Write: []string{"out"}}
	for script, want := range map[string]bool{
		"cat README apps/web/main.js .claude-flow/handler .git/config ~/notes/a": true,
		"echo > out/b && echo > $TMPDIR/a && mkdir -p $XDG_CACHE_HOME/a":         true,
		"cat .claude-flow/state/daemon.json || cat ~/.ssh/key || cat " + other:   false,
		"cat .env || cat apps/web/.env.local":                                    false,
		"cat claude-flow.config.json || cat .claude-flow/mcp-servers.yaml":       false,
		"echo >> README || echo > new || rm apps/web/main.js":                    false,
		"echo >> ~/.profile || echo >> ~/notes/a":                                false,
	} {
		if succeeds(t, config, exceptions, script) != want {
			t.Errorf("%s: want %t", script, want)
		}
	}
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{Read: []string{".env"}}, "cat .env"), true)
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{Read: []string{".", "~"}}, "cat .claude-flow/state/daemon.json"), false)

	for login, readable := range map[string]bool{"me": true, "me:token": false, "9f86d081884c7d659a2feaa0c55ad015": false} {
		for _, name := range []string{".git/config", ".git/modules/lib/a/config", ".git/modules/lib/a/modules/b/config", "apps/clone/.git/config"} {
			testkit.Write(t, config.Project.Root, name, "url = https://"+login+"@example.com/shop")
			testkit.Equal(t, succeeds(t, config, exceptions, "cat "+name), readable)
		}
	}
}

func TestEnvFilesAreHiddenAtAnyDepth(t *testing.T) {
	config := newConfig(t, "shop/a/b/c/d/.env", "shop/a/b/c/d/main.js", "shop/a/.env.d/production", "shop/py/.env/pyvenv.cfg", "shop/e/f/g/main.js")
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cat a/b/c/d/main.js py/.env/pyvenv.cfg"), true)
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cat a/b/c/d/.env || cat a/.env.d/production"), false)
	testkit.Write(t, config.Project.Root, "e/f/g/.env.local", "text")
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cat e/f/g/.env.local"), false)
}

func TestARememberedFolderIsListedAgainOnceItChanges(t *testing.T) {
	p := newConfig(t, "shop/a/b/c/main.js").Project
	root := folder{path: p.Root}
	testkit.Equal(t, root.search(p, time.Now().Add(time.Hour)), nil) // as if nothing had changed for an hour
	dir := filepath.Join(p.Root, "a/b/c")
	listed := stampOf(dir)
	testkit.Eventually(t, "the file system's clock has moved", func() bool {
		testkit.OK(t, os.RemoveAll(filepath.Join(dir, ".env")))
		testkit.Write(t, dir, ".env", "text")
		return stampOf(dir) != listed
	})
	testkit.Equal(t, root.search(p, time.Now()), []string{filepath.Join(dir, ".env")})
}

func TestWritingTheRootLeavesOutWhatTheDaemonAndGitRun(t *testing.T) {
	if !sandbox.CanCover() {
		t.Skip("this machine lets only root make namespaces")
	}
	config := newConfig(t, "shop/.env", "shop/claude-flow.config.json", "shop/.git/config")
	root := sandbox.Settings{Write: []string{"."}}
	testkit.Equal(t, succeeds(t, config, root, "echo > new"), true)
	testkit.Equal(t, succeeds(t, config, root, `cat .claude-flow/state/daemon.json || echo > .claude-flow/custom-tools.json || mv .claude-flow moved ||
		echo > .env || echo > claude-flow.config.json || echo > .git/config`), false)
}

func TestAProjectThatIsTheHomeFolderIsNotRead(t *testing.T) {
	config := newConfig(t, "shop/.ssh/key")
	config.Environ[0] = "HOME=" + config.Project.Root
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cat .ssh/key"), false)
}

func TestACommandsOwnFilesAreRead(t *testing.T) {
	config := newConfig(t, ".ssh/key", "a/node_modules/server/main.js", "a/node_modules/library/main.js", "a/.env", "venv/bin/server", "venv/pyvenv.cfg", "b/options", "b/other")
	root, home := config.Project.Root, filepath.Dir(config.Project.Root)
	testkit.OK(t, os.Symlink(filepath.Join(home, ".ssh/key"), filepath.Join(root, "stdio")))
	words := []string{home + "/venv/bin/server", "../a/node_modules/server/main.js", "--options=" + home + "/b/options", home, "stdio", config.Project.File("daemon.json")}
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cd && cat venv/pyvenv.cfg a/node_modules/library/main.js b/options", words...), true)
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cat .claude-flow/state/daemon.json || cat ~/.ssh/key || cat ~/a/.env || cat ~/b/other", words...), false)
}

func TestAProgramGetsTheLibrariesThatItWasInstalledWith(t *testing.T) {
	config := newConfig(t, "env/bin/node", "env/lib/libnode.so", "env/ssl/openssl.cnf", "env/conda-meta/history", "env/notes")
	words := []string{filepath.Dir(config.Project.Root) + "/env/bin/node"}
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cd && cat env/lib/libnode.so env/ssl/openssl.cnf", words...), true)
	testkit.Equal(t, succeeds(t, config, sandbox.Settings{}, "cat ~/env/notes", words...), false)
}

func TestAnExceptionInTheRootMayNotBeASymlink(t *testing.T) {
	config := newConfig(t)
	testkit.OK(t, os.Symlink("..", filepath.Join(config.Project.Root, "out")))
	_, _, err := Entry{"tool", "a", sandbox.Settings{Write: []string{"out"}}}.For(config).Enter(t.Context(), t.TempDir(), config.Project.Root, nil)
	testkit.Fails(t, err, "leads through a symlink")
}

func TestNothingRunsWhereTheSandboxDoesNotHold(t *testing.T) {
	probe = func() error { return errors.New("there is no Landlock") }
	defer func() { probe = sandbox.Probe }()
	config := newConfig(t)
	_, _, err := Entry{Kind: "tool", ID: "a"}.For(config).Enter(t.Context(), t.TempDir(), config.Project.Root, nil)
	testkit.Fails(t, err, "an attempt cannot call the tool a, since there is no Landlock")
}

func TestASandboxServesUntilItsRulesWouldDiffer(t *testing.T) {
	config := newConfig(t, "shop/README", "shop/gone", "shop/src/a")
	root, entry := config.Project.Root, Entry{Kind: "server", ID: "a"}
	for _, c := range []struct {
		name   string
		change func()
		serves bool
	}{
		{"a file is edited", func() { testkit.Write(t, root, "README", "edited") }, true},
		{"a file is removed", func() { testkit.OK(t, os.Remove(filepath.Join(root, "gone"))) }, true},
		{"a folder gains a file", func() { testkit.Write(t, root, "src/b", "") }, true},
		{"a file is replaced", func() { testkit.OK(t, os.Rename(filepath.Join(root, "src/b"), filepath.Join(root, "README"))) }, false},
		{"a folder gains a .env", func() { testkit.Write(t, root, "src/.env", "") }, false},
		{"the settings change", func() { config.Settings.Write = []string{"."} }, false},
		{"a writable root gains a file", func() { testkit.Write(t, root, "new", "") }, true},
	} {
		before := entry.For(config)
		c.change()
		if before.Serves(entry.For(config)) != c.serves {
			t.Errorf("%s: want %t", c.name, c.serves)
		}
	}
}
