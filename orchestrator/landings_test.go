package orchestrator_test

import (
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMergesAndRevertsByHandAreNoticed(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	merged, squashed := d.wait(d.createShellTask("echo b > b.txt", "")).Text("id"), d.wait(d.createShellTask("echo c > c.txt", "")).Text("id")
	summary := func() string {
		return d.call("memory/query", `{"namespace":"tasks","key":%s}`, squashed).Text("entries.0.content")
	}
	prune := func() []string { return d.call("tasks/prune", `{}`).Column("branches", "taskId") }
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "kind"), []string{"unmerged", "unmerged"})

	d.git("merge", "--no-ff", "--no-edit", "claude-flow/"+merged)
	testkit.Equal(t, d.call("system/status", `{}`).Column("attention", "taskId"), []string{squashed})
	testkit.Equal(t, d.task(merged).Text("changes.landed.commit"), d.git("rev-parse", "main"))

	d.git("merge", "--squash", "claude-flow/"+squashed)
	d.git("commit", "-m", "Add c")
	landed := d.git("rev-parse", "main")
	testkit.Has(t, d.task(squashed).Text("changes"), `"merged":true`, `"byHand":true`, landed)
	testkit.Has(t, summary(), "Files, merged: c.txt")

	d.git("revert", "--no-edit", "HEAD")
	testkit.Equal(t, d.call("tasks/list", `{}`).Text("tasks.0.changes.landed.revertedBy"), d.git("rev-parse", "main"))
	testkit.Has(t, summary(), "REVERTED")
	testkit.Equal(t, prune(), []string{merged})

	d.git("revert", "--no-edit", "HEAD")
	restored, branch := d.git("rev-parse", "main"), "claude-flow/"+squashed
	work := d.git("rev-parse", branch)
	d.git("branch", "-f", branch, d.git("commit-tree", "-p", work, "-m", "Mine", work+"^{tree}"))
	testkit.Equal(t, len(prune()), 0)
	testkit.Lacks(t, summary(), "REVERTED")

	d.git("branch", "-f", branch, work)
	d.git("reset", "--hard", landed+"~") // the branch is the only copy again
	testkit.Equal(t, len(prune()), 0)
	d.git("reset", "--hard", restored)
	testkit.Equal(t, prune(), []string{squashed})
}

func TestASquashOnTheForgeIsNoticed(t *testing.T) {
	t.Parallel()
	d, forge, clone := inRepository(t, `{"orchestrator":{"remote":"origin"}}`), t.TempDir(), t.TempDir()
	d.git("clone", "--quiet", "--bare", ".", forge)
	d.git("remote", "add", "origin", forge)
	id := d.wait(d.createShellTask("echo b > b.txt", "")).Text("id")

	d.git("clone", "--quiet", forge, clone)
	testkit.Git(t, clone, "merge", "--squash", "origin/claude-flow/"+id)
	testkit.Git(t, clone, "commit", "-m", "Add b (#1)")
	testkit.Git(t, clone, "push", "--quiet", "origin", "main", ":claude-flow/"+id)
	d.git("remote", "set-url", "origin", filepath.Join(forge, "gone"))
	testkit.Equal(t, d.task(id).Text("changes.merged"), "false")

	d.git("remote", "set-url", "origin", forge)
	testkit.Eventually(t, "the squash is noticed", func() bool { return d.call("system/status", `{}`).Text("attentionTotal") == "0" })
	testkit.Equal(t, d.task(id).Text("changes.landed.commit"), testkit.Git(t, forge, "rev-parse", "main"))
}
