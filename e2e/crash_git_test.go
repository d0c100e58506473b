package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// pauseInCheckout returns once git is writing a task's files, which it goes on with after resume. where is a shell condition that picks the checkout.
func pauseInCheckout(t *testing.T, where string) (p *project, id string) {
	t.Helper()
	p = newProject(t, "CLAUDE_FLOW_SANDBOX_WRITE=.git/signals")
	testkit.Commit(t, p.dir, ".gitattributes", "big filter=slow\n", "big", "0\n")
	signals := filepath.Dir(testkit.Write(t, p.dir, ".git/signals/writing", ""))
	testkit.Git(t, p.dir, "config", "filter.slow.smudge", "if "+where+" && [ ! -e "+signals+"/resume ]; then echo now > "+signals+"/writing; "+
		"until [ -e "+signals+"/resume ] || [ ! -d "+p.dir+" ]; do sleep 0.01; done; sleep 1; echo now > "+signals+"/written; fi; cat")
	id = p.create("d", `,"command":"echo 1 > big","merge":true`)
	testkit.Eventually(t, "git is writing", func() bool { return p.read(".git/signals/writing") != "" })
	return p, id
}

func (p *project) resume() { testkit.Write(p.t, p.dir, ".git/signals/resume", "") }

func TestTheNextDaemonWaitsForTheLastOnesGit(t *testing.T) {
	t.Parallel()
	p, id := pauseInCheckout(t, "[ ! -e .git ]")
	p.crash()
	p.resume()
	p.task(id) // which starts the next daemon
	testkit.Equal(t, p.read(".git/signals/written"), "now\n")
	testkit.Equal(t, p.wait(id).Text("changes.merged"), "true")
	testkit.NoCheckouts(t, p.checkouts())
}

func TestACancelledTaskThatLandedInACrashIsMerged(t *testing.T) {
	t.Parallel()
	p, id := pauseInCheckout(t, "[ -d .claude-flow ]")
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
