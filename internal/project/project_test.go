package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestWorktreesShareTheMainRoot(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	t.Setenv("HOME", dir)
	_, err = exec.LookPath("git")
	testkit.Need(t, err == nil, "git")
	setUp := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q main; cd main; mkdir sub
		git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first; git worktree add -q ../other`)
	setUp.Dir = dir
	testkit.OK(t, setUp.Run())
	for _, from := range []string{"main", "main/sub", "other"} {
		t.Chdir(filepath.Join(dir, from))
		p, err := project.Find(t.Context(), "", "")
		testkit.OK(t, err)
		testkit.Equal(t, p.Root, filepath.Join(dir, "main"))
	}
}

func TestWhichPathsAreOpen(t *testing.T) {
	p, err := project.Find(t.Context(), t.TempDir(), "")
	testkit.OK(t, err)
	testkit.OK(t, p.Prepare())
	testkit.OK(t, os.Symlink(t.TempDir(), filepath.Join(p.Root, "out")))
	testkit.OK(t, os.Symlink(p.State, filepath.Join(p.Root, "alias")))
	for path, want := range map[string]bool{
		".": true, "src/new.go": true, ".claude-flow/workflows/a.yaml": true, ".github": true, "..hidden": true,
		"..": false, "../" + filepath.Base(p.Root) + "2": false, "/etc": false, "out": false, "out/new": false, "alias/daemon.json": false,
		".claude-flow/state": false, ".git/config": false, "sub/.GIT": false, ".env": false, "claude-flow.config.json": false,
	} {
		resolved, err := p.Resolve(path)
		testkit.OK(t, err)
		if p.IsAccessible(resolved) != want {
			t.Errorf("IsOpen(%q) = %v", path, !want)
		}
	}
}

func TestOneDaemonOwnsAProject(t *testing.T) {
	p, err := project.Find(t.Context(), t.TempDir(), "")
	testkit.OK(t, err)
	testkit.OK(t, p.Prepare())
	lock, err := p.AcquireLock(t.Context())
	testkit.OK(t, err)
	testkit.OK(t, lock.Announce(project.Daemon{PID: 7}))
	_, err = p.AcquireLock(t.Context())
	testkit.Fails(t, err, "already runs", "claude-flow stop")
	d, err := p.Daemon(t.Context())
	testkit.OK(t, err)
	testkit.Equal(t, d.PID, 7)

	testkit.OK(t, lock.Release()) // as a crash would, leaving daemon.json behind
	d, err = p.Daemon(t.Context())
	testkit.OK(t, err)
	testkit.Equal(t, d, nil)
}
