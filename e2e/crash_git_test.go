package e2e_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// crashInCheckout cancels a task and kills the daemon while git is writing the task's files. where is a shell condition that picks the checkout to pause in.
func crashInCheckout(t *testing.T, where string) (p *project, id string) {
	t.Helper()
	p = newProject(t)
	testkit.Commit(t, p.dir, ".gitattributes", "big filter=slow\n", "big", "0\n")
	testkit.Git(t, p.dir, "config", "filter.slow.smudge", "if "+where+"; then echo now > "+p.dir+"/.git/writing; "+
		"until [ -e "+p.dir+"/.git/crashed ] || [ ! -d "+p.dir+" ]; do sleep 0.01; done; sleep 1; echo now > "+p.dir+"/.git/written; fi; cat")
	id = p.create("d", `,"command":"echo 1 > big","merge":true`)
	testkit.Eventually(t, "git is writing", func() bool { return p.read(".git/writing") != "" })
	cancel := p.command(binary, "tasks", "cancel", id) // its answer waits for git
	testkit.OK(t, cancel.Start())
	testkit.Eventually(t, "it is cancelled", func() bool { return p.task(id).Text("status") == "cancelled" })
	p.crash()
	_ = cancel.Wait() // it has lost its daemon
	testkit.Write(t, p.dir, ".git/crashed", "")
	return p, id
}

func TestTheNextDaemonWaitsForTheLastOnesGit(t *testing.T) {
	t.Parallel()
	p, id := crashInCheckout(t, "[ -f .git ]")
	testkit.Equal(t, p.task(id).Text("status")+" "+p.read(".git/written"), "cancelled now\n")
	testkit.NoCheckouts(t, p.checkouts())
}

func TestACancelledTaskThatLandedInACrashIsMerged(t *testing.T) {
	t.Parallel()
	p, id := crashInCheckout(t, "[ -d .git ]")
	task := p.task(id)
	testkit.Equal(t, task.Text("status")+" "+task.Text("changes.merged")+" "+p.read("big"), "completed true 1\n")
	testkit.Equal(t, testkit.Git(t, p.dir, "branch"), "* main")
}
