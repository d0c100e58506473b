package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// pauseGit returns once the daemon has started git with some arguments, for a task that is to merge. That goes on after resume.
func pauseGit(t *testing.T, arguments string) (p *project, id string) {
	t.Helper()
	git, err := exec.LookPath("git")
	testkit.OK(t, err)
	bin := t.TempDir()
	p = newProject(t, "CLAUDE_FLOW_SANDBOX_WRITE=.git/signals", "PATH="+bin+":"+os.Getenv("PATH"))
	testkit.Commit(t, p.dir, "big", "0\n")
	signals := filepath.Dir(testkit.Write(t, p.dir, ".git/signals/writing", ""))
	testkit.Write(t, bin, "git", fmt.Sprintf(`#!/bin/sh
case "$*" in *'%s'*) if [ ! -e %[2]s/resume ]; then
	echo now > %[2]s/writing
	until [ -e %[2]s/resume ] || [ ! -d %[2]s ]; do sleep 0.01; done
	sleep 1; echo progress >&2; echo now > %[2]s/written
fi; esac
exec %s "$@"`, arguments, signals, git))
	id = p.create("d", `,"command":"echo 1 > big","merge":true`)
	testkit.Eventually(t, "git is writing", func() bool { return p.read(".git/signals/writing") != "" })
	return p, id
}

func (p *project) resume() { testkit.Write(p.t, p.dir, ".git/signals/resume", "") }

func TestTheNextDaemonWaitsForTheLastOnesGit(t *testing.T) {
	t.Parallel()
	p, id := pauseGit(t, "read-tree --reset -u")
	p.crash()
	p.resume()
	p.task(id) // which starts the next daemon
	testkit.Equal(t, p.read(".git/signals/written"), "now\n")
	testkit.Equal(t, p.wait(id).Text("changes.merged"), "true")
	testkit.NoCheckouts(t, p.checkouts())
}

func TestACancelledTaskThatLandedInACrashIsMerged(t *testing.T) {
	t.Parallel()
	p, id := pauseGit(t, "merge --quiet --ff-only")
	cancel := p.command(binary, "tasks", "cancel", id) // its answer waits for git
	testkit.OK(t, cancel.Start())
	testkit.Eventually(t, "it is cancelled", func() bool { return p.task(id).Text("status") == "cancelled" })
	p.crash()
	_ = cancel.Wait() // it has lost its daemon
	p.resume()
	task := p.task(id)
	testkit.Equal(t, task.Text("status")+" "+task.Text("changes.merged")+" "+p.read("big"), "completed true 1\n")
	testkit.Equal(t, testkit.Git(t, p.dir, "branch"), "* main")
}

func TestACrashWhileLandingLeavesNoHalfMerge(t *testing.T) {
	t.Parallel()
	p, id := pauseGit(t, "merge --quiet --ff-only")
	p.crash()
	p.resume()
	testkit.Equal(t, p.wait(id).Text("changes.merged")+testkit.Git(t, p.dir, "status", "--short")+p.read("big"), "true1\n")
}
