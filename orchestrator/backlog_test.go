package orchestrator_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func (d *daemon) importList(checklist, fields string, args ...any) value {
	d.t.Helper()
	return d.call("tasks/import", `{"path":"TODO.md","checklist":%s`+fields+`}`, append([]any{checklist}, args...)...)
}

func TestImportingAgainAddsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(spending))
	list := "# A\n- [ ] parent\n  - [ ] tests\n# B\n- [ ] tests\n- [x] done\n"
	testkit.Equal(t, d.importList(list, `,"dryRun":true`).Text("created"), "3")
	testkit.Has(t, d.mustFail("invalid", "tasks/import", `{"checklist":%s}`, list+"- [ ] last after: tests"), "the checklist:7:")
	testkit.Equal(t, d.call("tasks/list", `{}`).Text("total"), "0")

	first := d.importList(list, "")
	testkit.Equal(t, first.Column("items", "name"), []string{"tests", "parent", "tests"})
	ids := first.Column("items", "taskId")
	parent := d.wait(ids[1])
	testkit.Equal(t, parent.Text("name")+parent.Text("source.file")+parent.Text("dependencies.0"), "parentTODO.md"+ids[0])

	second := d.importList("# B\n- [ ] new (after: parent)\n- [ ] tests\n  more\n# A\n- [ ] parent\n  - [x] tests\n", "")
	testkit.Equal(t, second.Column("items", "new"), []string{"false", "true", "false"})
	testkit.Equal(t, d.wait(second.Text("items.1.taskId")).Text("dependencies.0"), ids[1])
	testkit.Equal(t, second.Text("items.2.taskId"), ids[2])
	testkit.Has(t, second.Text("warnings"), "was given another detail")

	testkit.Equal(t, d.importList("# C\n- [ ] parent\n", "").Text("created"), "1")
}

func TestImportingAgainAddsADependencyToATaskThatCanStillWait(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"maxConcurrentAgents":1}}`, withRuntime(spending))
	const first, second, child = "- [ ] 0.75 first\n", "- [ ] 0.5 second (after: first)\n", "  - [ ] 0.25 child\n"
	parent := d.importList(first+second, `,"budget":{"usd":1}`).Text("items.1.taskId")
	d.awaitWaiting(parent, "its backlog has a budget")

	added := d.importList(first+second+child, "")
	testkit.Equal(t, added.Text("items.2.after")+added.Text("items.2.status"), "[1,3]pending")
	testkit.Has(t, d.task(parent).Text("dependencies"), added.Text("items.1.taskId"))

	refused := d.importList("- [ ] 0.75 first (after: new)\n- [ ] 0 new\n- [ ] 0.5 second\n- [ ] 0.25 child (after: second)\n", `,"dryRun":true`)
	testkit.Has(t, refused.Text("warnings"), "has started already", "whose task already waits for it")
	testkit.Lacks(t, refused.Text("items"), `"after"`)

	d.importList(first+second+child, `,"budget":{"usd":5}`)
	testkit.Equal(t, d.wait(parent).Text("status")+d.task(added.Text("items.1.taskId")).Text("status"), "completedcompleted")
}

func TestABacklogsBudgetIsItsTotalUntilAllOfItHasEnded(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"maxConcurrentAgents":1}}`, withRuntime(spending))
	list := "- [ ] 0.75 first\n- [ ] 0.5 second (after: first)\n"
	second := d.importList(list, `,"budget":{"usd":1}`).Text("items.1.taskId")
	d.awaitWaiting(second, "its backlog has a budget of $1, with $1 charged")
	testkit.Equal(t, d.wait(d.createShellTask("0.25", "")).Text("status"), "completed")
	testkit.Has(t, d.importList(list, `,"budget":{"usd":1}`).Text("warnings"), "with a larger --budget")

	d.importList(list, `,"budget":{"usd":2}`)
	testkit.Equal(t, d.wait(second).Text("status"), "completed")

	next := d.importList(list+"- [ ] 1.5 third\n", "")
	testkit.Equal(t, next.Text("budget")+next.Text("spent"), `{"usd":2}`)
	testkit.Equal(t, d.wait(next.Text("items.2.taskId")).Text("status"), "completed")
}
