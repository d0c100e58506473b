package orchestrator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestChecksSeeTheCommitAndTheSetUpAndNothingElse(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"worktreeSetup":["mkdir deps && cp deps.lock deps/version"]}}`)
	testkit.Commit(t, d.dir, ".gitignore", "deps\n", "deps.lock", "1\n")
	const check = `cat deps/*; ls "$TMPDIR"; git config --global user.name || true`
	task := d.wait(d.createShellTask(`echo 9 | tee deps/version deps/patch "$TMPDIR/hint"; git config --global user.name Bot; touch b`, `,"verify":[%s]`, check))
	testkit.Equal(t, task.Text("checks.0.result.stdout"), "1\n")
	testkit.Equal(t, strings.Count(d.call("tasks/logs", `{"taskId":%s}`, task.Text("id")).Text("text"), "not run again"), 1)

	task = d.wait(d.createShellTask(`echo 2 > deps.lock`, `,"verify":[%s]`, check))
	testkit.Equal(t, task.Text("checks.0.result.stdout"), "2\n")
	for _, part := range []string{"setup", "work", "checks"} {
		if task.Text("attempts.0.times."+part) == "" {
			t.Errorf("no time for %s in %s", part, task.At("attempts.0"))
		}
	}

	task = d.wait(d.create(`"workspace":"worktree","command":"echo built > deps/app","verify":["cat deps/app"]`))
	testkit.Equal(t, task.Text("checks.0.result.stdout"), "built\n")
}

func TestWorkThatLeavesGeneratedFilesStaleGoesBack(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{"orchestrator":{"worktreeSetup":["cp a.txt generated","echo local >> always"],"verify":["cmp a.txt generated"]}}`)
	testkit.Commit(t, d.dir, "generated", "one\n", "always", "")
	task := d.wait(d.createShellTask(`echo two > a.txt; [ $ATTEMPT != 3 ] || git add generated`, `,"merge":true`))
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"failed", "failed", "completed"})
	testkit.Has(t, task.Text("attempts.1.error.message"), "what lands: generated. Bring")
	testkit.Equal(t, d.read("generated")+d.read("always"), "two\n")
}

func TestPruneDeletesOnlyWorkThatIsMergedOrDismissed(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	ids := map[string]string{}
	for _, name := range []string{"waiting", "byHand", "dismissed", "addedTo", "open", "builtOn"} {
		ids[name] = d.wait(d.createShellTask("touch "+name+"; echo x > a.txt; git stash -q", "")).Text("id")
	}
	branch := func(name string) string { return "claude-flow/" + ids[name] }
	ids["dependent"] = d.wait(d.createShellTask("touch dependent", `,"dependencies":[%s]`, ids["builtOn"])).Text("id")
	for _, name := range []string{"dismissed", "addedTo", "open"} {
		d.call("tasks/cancel", `{"taskId":%s}`, ids[name])
	}
	d.git("merge", "--quiet", branch("byHand"))
	d.git("branch", "-f", branch("addedTo"), d.git("commit-tree", "-p", branch("addedTo"), "-m", "Mine", "main^{tree}"))
	d.git("worktree", "add", "--quiet", t.TempDir(), branch("open"))
	d.git("branch", "claude-flow/mine")

	testkit.Equal(t, d.call("tasks/prune", `{}`).Column("branches", "branch"), []string{branch("dismissed"), branch("byHand")})
	refs := d.git("for-each-ref")
	testkit.Has(t, refs, "refs/"+branch("waiting")+"/", "heads/"+branch("builtOn"), "heads/"+branch("addedTo"), "heads/"+branch("open"), "claude-flow/mine")
	testkit.Has(t, refs, "refs/"+branch("byHand")+"/")
	testkit.Lacks(t, refs, ids["dismissed"], "heads/"+branch("byHand"))
	testkit.Equal(t, d.task(ids["byHand"]).Text("changes.merged")+d.task(ids["dismissed"]).Text("changes.branch"), "true")
	_, err := os.Stat(project.Project{Root: d.dir, State: filepath.Join(d.dir, ".claude-flow", "state")}.Outside("pool"))
	testkit.Fails(t, err, "no such file")

	d.call("tasks/cancel", `{"taskId":%s}`, ids["dependent"])
	testkit.Equal(t, d.call("tasks/prune", `{}`).Column("branches", "branch"), []string{branch("dependent"), branch("builtOn")})
	d.call("tasks/retry", `{"taskId":%s}`, ids["dismissed"])
	testkit.Equal(t, d.wait(ids["dismissed"]).Text("changes.files.0"), "dismissed")
}

func TestPruneLeavesWorkThatNobodyDismissed(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	good := d.wait(d.createShellTask("touch good", "")).Text("id")
	failed := d.wait(d.createShellTask("false", `,"maxAttempts":1,"dependencies":[%s]`, good)).Text("id")
	d.call("tasks/cancel", `{"taskId":%s}`, failed)
	stashed := d.wait(d.createShellTask("echo x > a.txt; git stash -q; false", `,"maxAttempts":1`)).Text("id")
	d.git("branch", "claude-flow/"+stashed, "main") // as a crash leaves it

	testkit.Equal(t, d.call("tasks/prune", `{}`).Column("branches", "taskId"), []string{failed})
	testkit.Has(t, d.git("for-each-ref"), "heads/claude-flow/"+good, "refs/claude-flow/"+stashed+"/")
}

func TestPruneLeavesAChildsWorkUntilItHasReachedTheBase(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	d, next := withPuppets(t, `{}`, shellAgent)
	testkit.Commit(t, d.dir, "a.txt", "")
	id := d.createShellTask("puppet", "")
	parent := next()
	taken := d.wait(parent.delegate("touch taken; echo x > a.txt; git stash -q", "")).Text("id")
	apart := d.wait(parent.delegate("touch apart", `,"merge":false`)).Text("id")
	parent.finish <- nil
	d.wait(id)
	d.call("tasks/prune", `{}`)
	testkit.Has(t, d.git("for-each-ref"), "refs/claude-flow/"+taken+"/", "refs/heads/claude-flow/"+apart)

	d.call("tasks/merge", `{"taskId":%s}`, id)
	testkit.Equal(t, d.wait(id).Text("changes.merged"), "true")
	d.call("tasks/prune", `{}`)
	testkit.Equal(t, d.git("for-each-ref", "--format=%(refname)", "refs/heads"), "refs/heads/claude-flow/"+apart+"\nrefs/heads/main")
}
