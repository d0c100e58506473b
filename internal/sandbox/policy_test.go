package sandbox

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestTheLongestPathDecidesWhatIsRead(t *testing.T) {
	p := &Policy{
		Hide: []string{"/h", "/h/tools/keys", "/tie"}, Read: []string{"/h/tools", "/tie"},
		Write: []string{"/h/work"}, Cover: []string{"/h/work/state"}, Protect: []string{"/h/work/hooks"},
	}
	for path, want := range map[string]string{
		"/other": "r", "/h2": "r", "/h/file": "", "/h/tools/go": "r", "/h/tools/keys/a": "", "/tie/a": "r",
		"/h/work/a": "rw", "/h/work/state/a": "", "/h/work/hooks/a": "r",
	} {
		if p.CanRead(path) != strings.Contains(want, "r") || p.CanWrite(path) != strings.Contains(want, "w") {
			t.Errorf("%s should allow %q", path, want)
		}
	}
}

func TestCopiesOfAPolicyDoNotShareTheirLists(t *testing.T) {
	base := &Policy{Write: make([]string, 0, 4)}
	first, _ := base.Writing("/first"), base.Writing("/second")
	testkit.Equal(t, first.Write, []string{"/first"})
	testkit.Equal(t, (*Policy)(nil).Writing("/a"), nil)
}

func TestExceptionsThatCouldMeanTwoThingsAreRefused(t *testing.T) {
	for _, path := range []string{"", " ~/a", "~ada/a", "~/.cache/*", "$HOME/a", "unix:///run/docker.sock"} {
		testkit.Equal(t, len(Settings{Write: []string{path}}.Problems("sandbox")), 1)
	}
	settings := Settings{Read: []string{"~", "~/a/", "../b", "/c d"}}
	testkit.Equal(t, len(settings.Problems("sandbox")), 0)
	c := Config{Environ: []string{"HOME=/h"}}
	c.Project.Root = "/w/shop"
	testkit.Equal(t, c.Paths(settings.Read), []string{"/h", "/h/a", "/w/b", "/c d"})
}

func TestAnExceptionFollowsNoSymlinkThatAnAgentCouldHaveMade(t *testing.T) {
	home := t.TempDir()
	key, root := testkit.Write(t, home, ".ssh/key", ""), filepath.Dir(testkit.Write(t, home, "shop/a", ""))
	testkit.Write(t, home, "scratch/a", "")
	for link, planted := range map[string]bool{"shop/data": true, "scratch/data": true, "data": false} {
		testkit.OK(t, os.Symlink(filepath.Dir(key), filepath.Join(home, link)))
		c := Config{Environ: []string{"HOME=" + home}, Settings: Settings{Read: []string{"~/" + link}, Write: []string{"~/scratch"}}}
		c.Project.Root = root
		testkit.Equal(t, c.Policy().CanRead(key), !planted)
		if planted {
			testkit.Fails(t, c.Check(), link, "symlink")
		}
	}
}

func TestAHintNamesThePathAndTheSetting(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	testkit.Write(t, home, "key", "")
	testkit.Write(t, home, "work/not-executable", "")
	testkit.OK(t, os.Symlink("../key", home+"/work/.env"))
	listener, err := net.Listen("unix", home+"/s")
	testkit.OK(t, err)
	defer listener.Close()
	p := &Policy{Hide: []string{home}, Write: []string{home + "/work", home + "/absent"}, Cover: []string{home + "/state"}}
	for printed, want := range map[string]string{
		"cat: ~/key: Permission denied":                              "~/key; to allow it, add it or its folder to sandbox.read",
		"cat: ../key: Permission denied":                             "~/key; to allow it, add it or its folder to sandbox.read",
		"/bin/sh: 1: cannot create ~/new: Permission denied":         "~/new; to allow it, create it or its folder, and add that to sandbox.write",
		"mkdir: cannot create directory ‘~/dir’: Permission denied":  "~/dir; to allow it, create it",
		"cat: .env: Permission denied":                               "~/key; to allow it",
		"sh: cannot create /tmp/no-such-file: Permission denied":     "use $TMPDIR",
		"mkdir: ~/absent: Permission denied":                         "until it exists",
		"Error: EACCES: permission denied, open '~/key'":             "~/key; to allow it, add it or its folder to sandbox.read",
		"PermissionError: [Errno 13] Permission denied: '~/key'":     "~/key; to allow it, add it or its folder to sandbox.read",
		"dial unix ~/s: connect: permission denied":                  "~/s; to allow it, add it to sandbox.sockets",
		"cat: ~/state/daemon.json: Permission denied":                "which is the daemon's own",
		"/bin/sh: 1: ./not-executable: Permission denied":            "",
		"setup: /bin/sh: 1: ./not-executable: Permission denied":     "",
		"FAIL: a user with no role should get 'permission denied'":   "",
		"~/key was not found\nand something else: Permission denied": "",
	} {
		var r Refusals
		for _, char := range strings.ReplaceAll("before\n"+printed+"\nafter\n", "~", home) { // output arrives in any pieces
			_, err := io.WriteString(&r, string(char))
			testkit.OK(t, err)
		}
		if got := strings.ReplaceAll(r.Hint(p, home+"/work"), home, "~"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q gives %q, not %q", printed, got, want)
		}
		testkit.Equal(t, r.Hint(p, home), "")
	}
}

func TestASeatbeltProfileTakesPathsOnlyAsParameters(t *testing.T) {
	const odd = `/h/") (allow default) ("`
	args := (&Policy{Hide: []string{"/h", "/h/tools/keys"}, Read: []string{"/h/tools"}, Write: []string{odd}}).seatbeltArguments()
	profile := args[len(args)-1]
	testkit.Equal(t, args[:4], []string{"-DP0=/h", "-DP1=/h/tools", "-DP2=/h/tools/keys", "-DP3=" + odd})
	testkit.Has(t, profile, `(deny file-read-data (subpath (param "P0")))
(allow file-read-data (subpath (param "P1")))
(deny file-read-data (subpath (param "P2")))`)
	testkit.Lacks(t, profile, "allow default", string(os.PathSeparator)+"h/")
	testkit.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
}
