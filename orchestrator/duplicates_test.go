package orchestrator_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestWorkThatItsBaseHadAlreadyIsNotRevertedInAnothersPlace(t *testing.T) {
	for _, style := range []string{"squash", "merge"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			d := inRepository(t, `{"orchestrator":{"verify":["true"],"mergeStyle":"`+style+`"}}`)
			list := checklist("echo b > b", "echo b >b", "echo b > b; touch c")
			testkit.Commit(t, d.dir, "TODO.md", list)
			ids := d.importList(list, "").Column("items", "taskId")
			for _, id := range ids {
				d.wait(id)
			}
			for _, id := range ids {
				d.call("tasks/merge", `{"taskId":%s}`, id)
				d.wait(id)
			}
			first, same, overlapping := ids[0], ids[1], ids[2]
			commit := d.task(first).Text("changes.landed.commit")
			landed := d.task(same).Text("changes.landed")
			testkit.Has(t, landed, `"alreadyThere":true`, commit, first)
			testkit.Lacks(t, landed, "byHand")
			testkit.Has(t, d.call("system/report", `{}`).Text("items"), "main had its work already, from the task "+store.ShortID(first))
			testkit.Has(t, d.mustFail("conflict", "tasks/revert", `{"taskId":%s}`, same), "claude-flow tasks revert "+store.ShortID(first))

			d.wait(d.call("tasks/revert", `{"taskId":%s}`, overlapping).Text("task.id"))
			testkit.Equal(t, d.git("ls-files", "b", "c")+boxes(d.read("TODO.md")), "bx--")
			testkit.Equal(t, d.task(first).Text("changes.landed.revertedBy"), "")

			if style == "squash" { // a person's commit, which leaves the tick
				d.git("rm", "b")
				d.git("commit", "-m", "Drop b")
			} else {
				d.wait(d.call("tasks/revert", `{"taskId":%s}`, first).Text("task.id"))
			}
			for _, id := range []string{first, same} {
				testkit.Equal(t, d.task(id).Text("changes.landed.revertedBy"), d.git("rev-parse", "main"))
			}
		})
	}
}

func TestWorkThatAPersonHasDoneTooNamesTheirCommit(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{`+withSignals+`}`)
	id := d.createShellTask("echo b > b; chmod +x b; touch "+d.signals()+"/begun; "+d.waitForFile(".claude-flow/signals/go"), `,"merge":true,"verify":[]`)
	testkit.Eventually(t, "it has begun", func() bool { return d.git("ls-files", "-oi", "--exclude-standard", ".claude-flow/signals/begun") != "" })
	testkit.Commit(t, d.dir, "b", "b\n")
	mine := d.git("rev-parse", "main")
	testkit.Commit(t, d.dir, "later", "")
	testkit.Write(t, d.signals(), "go", "")
	testkit.Has(t, d.wait(id).Text("changes.landed"), `"alreadyThere":true`, mine)
	testkit.Has(t, d.mustFail("conflict", "tasks/revert", `{"taskId":%s}`, id), "git revert "+mine[:12])
}

func TestAMergeByHandOfOneTaskIsNotAMergeOfItsTwin(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	merged, twin := d.wait(d.createShellTask("echo b > b", "")).Text("id"), d.wait(d.createShellTask("echo b >b", "")).Text("id")
	d.git("merge", "--no-ff", "--no-edit", "claude-flow/"+merged)
	testkit.Equal(t, d.task(merged).Text("changes.landed.byHand"), "true")
	testkit.Has(t, d.task(twin).Text("changes.landed"), `"alreadyThere":true`, merged)
}
