package e2e_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestInitOffersARehearsalWhichLeavesARunningDaemonAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Commit(t, p.dir, "web/Makefile", "test:\n\tno-such-tool\n")
	testkit.Lacks(t, p.onTerminal("\n", "init"), "a checkout of main")

	testkit.Write(t, p.dir, "claude-flow.config.json", `{"orchestrator": {"verify": ["test -e web/Makefile", "no-such-tool"]}}`)
	id := p.create("d", `,"command":"until [ -e gate ]; do sleep 0.1; done"`)
	testkit.Has(t, p.onTerminal("y\n", "init"), "Rehearse", "`test -e web/Makefile` took", "there is no program no-such-tool")
	testkit.Write(t, p.dir, "gate", "")
	testkit.Equal(t, p.wait(id).Text("status"), "completed")
	testkit.Equal(t, len(p.call("tasks/list", `{}`).At("tasks").List()), 1)
}
