package home

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// user has a CLI's folder with a login in it, and a project.
type user struct {
	t       *testing.T
	dir     string
	project project.Project
	layout  Layout
}

func newUser(t *testing.T) *user {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir := t.TempDir()
	return &user{t, dir, project.Project{Root: t.TempDir()}, Layout{
		Settings:      []Settings{{From: dir, To: "cli", Names: []string{"settings"}}},
		Login:         Login{File: testkit.Write(t, dir, "login", loginFile(1)), Copy: "cli/login", Tokens: []string{"token"}, Expiries: []string{"expires"}},
		Conversations: []string{"cli/talks/*.log"},
		Earlier:       Earlier{From: dir, To: "cli", Mark: "unattended", Pattern: func(id string) string { return "talks/" + id + ".log" }},
	}}
}

// loginFile is the nth of a row of logins, which expire long from now.
func loginFile(n int) string { return fmt.Sprintf(`{"expires":900000000000%d,"token":"t%d"}`, n, n) }

func (u *user) open(task, conversation string) *Home {
	u.t.Helper()
	h, err := Open(u.t.Context(), u.project, "cli", u.layout, agents.Job{TaskID: task, Conversation: conversation, Log: io.Discard}, locate)
	testkit.OK(u.t, err)
	return h
}

func locate(path string) (File, bool) { return File{filepath.Dir(path), filepath.Base(path)}, true }

func read(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return compact(content)
}

func TestRenewalsPassBothWaysWhileAttemptsRun(t *testing.T) {
	u := newUser(t)
	a, b := u.open("a", ""), u.open("b", "")
	allHave := func(want string) func() bool {
		return func() bool {
			return read(u.dir, "login") == want && read(a.Dir, "cli/login") == want && read(b.Dir, "cli/login") == want
		}
	}
	testkit.Write(t, a.Dir, "cli/login", loginFile(2))
	testkit.Eventually(t, "an attempt's renewal has spread", allHave(loginFile(2)))
	testkit.Write(t, u.dir, "login", loginFile(3))
	testkit.Eventually(t, "the user's renewal has spread", allHave(loginFile(3)))

	testkit.Write(t, b.Dir, "cli/login", loginFile(4))
	testkit.OK(t, errors.Join(b.Close(), a.Close()))
	testkit.Equal(t, read(u.dir, "login")+read(a.Dir, "cli/login")+read(b.Dir, "cli/login"), loginFile(4))
}

func TestSigningOutIsNotUndone(t *testing.T) {
	u := newUser(t)
	h := u.open("a", "")
	testkit.OK(t, os.Remove(u.layout.Login.File))
	testkit.Write(t, h.Dir, "cli/login", loginFile(2))
	testkit.OK(t, h.Close())
	testkit.Equal(t, read(u.dir, "login"), "")
}

func TestARenewalOutlastsACrash(t *testing.T) {
	u := newUser(t)
	folder := filepath.Join(folders(u.project), "cli-a")
	testkit.OK(t, u.open("a", "").Close())
	testkit.OK(t, (&loan{Login: u.layout.Login, Users: File{u.dir, "login"}, folder: folder}).sync()) // and then nothing more runs
	renewed := testkit.Write(t, folder, "home/cli/login", loginFile(2))
	testkit.OK(t, Sweep(u.project))
	testkit.Equal(t, read(u.dir, "login")+read(renewed), loginFile(2))
}

func TestNothingIsReadOrWrittenThroughWhatAnAgentLeaves(t *testing.T) {
	outside := t.TempDir()
	other := testkit.Write(t, outside, "login", loginFile(5))
	for name, plant := range map[string]func(path string) error{
		"cli":          func(path string) error { return os.Symlink(outside, path) },
		"cli/login":    func(path string) error { return os.Symlink(other, path) },
		"cli/settings": func(path string) error { return os.Symlink(other, path) },
		"cli/./login":  func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"cli/talks": func(path string) error {
			return errors.Join(os.MkdirAll(path+"/a/b", 0o700), os.Chmod(path+"/a", 0), os.Chmod(path, 0))
		},
	} {
		u := newUser(t)
		testkit.Write(t, u.dir, "settings", "own")
		h := u.open("a", "")
		testkit.OK(t, errors.Join(os.RemoveAll(filepath.Join(h.Dir, name)), plant(filepath.Join(h.Dir, name)), h.Close()))
		h = u.open("a", "")
		testkit.Equal(t, read(h.Dir, "cli/settings")+read(h.Dir, "cli/login"), "own"+loginFile(1))
		testkit.OK(t, h.Close())
		testkit.Equal(t, read(u.dir, "login")+read(other), loginFile(1)+loginFile(5))
	}
}

func TestOnlyAConversationThatADaemonBeganIsCarriedOverAndOnlyAtFirst(t *testing.T) {
	u := newUser(t)
	testkit.Write(t, u.dir, "talks/earlier.log", "unattended")
	testkit.Write(t, u.dir, "talks/own.log", "private")
	for _, c := range []struct{ task, conversation, want string }{
		{"a", "earlier 9 2", "earlier.log"}, {"a", "own", "earlier.log"}, {"b", "own", ""}, {"b", "earlier", ""}, {"c", "*", ""},
	} {
		h := u.open(c.task, c.conversation)
		found, _ := filepath.Glob(filepath.Join(h.Dir, "cli/talks/*"))
		testkit.Equal(t, strings.ReplaceAll(strings.Join(found, " "), h.Dir+"/cli/talks/", ""), c.want)
		testkit.OK(t, h.Close())
	}
}

func TestAHomeThatHasLongBeenUnusedIsRemoved(t *testing.T) {
	u := newUser(t)
	old, recent, inUse := u.open("a", ""), u.open("b", ""), u.open("c", "")
	longAgo := time.Now().Add(-keptFor - time.Hour)
	testkit.OK(t, errors.Join(old.Close(), recent.Close(),
		os.Chtimes(filepath.Dir(old.Dir), longAgo, longAgo), os.Chtimes(filepath.Dir(inUse.Dir), longAgo, longAgo), Sweep(u.project), inUse.Close()))
	left, _ := filepath.Glob(filepath.Join(folders(u.project), "*", homeFolder))
	testkit.Equal(t, left, []string{recent.Dir, inUse.Dir})
}
