package orchestrator_test

import (
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestThePrePushHookIsObeyed(t *testing.T) {
	t.Parallel()
	d, hub := inRepository(t, `{"orchestrator":{"remote":"origin"},`+withSignals+`}`), t.TempDir()
	d.git("clone", "--quiet", "--bare", ".", hub)
	d.git("remote", "add", "origin", hub)
	runs, old := d.signals()+"/runs", d.git("rev-parse", "main")
	install := func(rule string) {
		hook := testkit.Write(t, d.dir, ".git/hooks/new", "#!/bin/sh\nread -r _ _ ref old; echo $ref $old >> "+runs+"\n"+rule)
		testkit.OK(t, os.Chmod(hook, 0o700))
		testkit.OK(t, os.Rename(hook, d.dir+"/.git/hooks/pre-push"))
	}
	install(`[ $ref != refs/heads/main ] || { echo main takes pull requests only; exit 1; }`)

	id := d.createShellTask("touch b.txt", `,"merge":true,"verify":[]`)
	testkit.Eventually(t, "the hook has refused", func() bool { return strings.Contains(d.task(id).Text("waitingOn"), "main takes pull requests only") })
	testkit.Equal(t, testkit.Git(t, hub, "rev-parse", "main"), old)
	branch := d.wait(d.createShellTask("touch c.txt", "")).Text("changes.branch")
	testkit.Equal(t, testkit.Git(t, hub, "ls-tree", "--name-only", branch), "a.txt\nc.txt")

	install("")
	testkit.Equal(t, d.wait(id).Column("attempts", "outcome"), []string{"completed"})
	testkit.Equal(t, testkit.Git(t, hub, "ls-tree", "--name-only", "main"), "a.txt\nb.txt")
	asked, err := os.ReadFile(runs)
	testkit.OK(t, err)
	testkit.Equal(t, strings.Count(string(asked), "refs/heads/main "+old), 2) // once for each version of the hook
}
