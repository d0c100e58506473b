package cli

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows"
)

func TestAPromptBecomesATask(t *testing.T) {
	spec, err := runOptions{verify: []string{"make"}, base: "dev", merge: true, budget: "3"}.spec("fix it")
	testkit.OK(t, err)
	testkit.Equal(t, []string{spec.Type, spec.AssignToAgentType, spec.Description, spec.Base}, []string{"implement", "implementer", "fix it", "dev"})
	testkit.Equal(t, spec.Verify, []string{"make"})
	testkit.Equal(t, spec.Merge, new(true))
	testkit.Equal(t, spec.Budget, tasks.Budget{USD: 3})

	spec, err = runOptions{team: 3}.spec("build it")
	testkit.OK(t, err)
	testkit.Equal(t, []string{spec.Type, spec.AssignToAgentType, spec.Name}, []string{"coordinate", "coordinator", "build it"})
	testkit.Has(t, spec.Description, "build it\n\nSplit this goal among 3 implementers")
	testkit.Equal(t, spec.Merge, nil)

	_, err = runOptions{workspace: "home"}.spec("fix it")
	testkit.Fails(t, err, "shared or worktree")
}

func TestBudgets(t *testing.T) {
	for s, want := range map[string]tasks.Budget{"": {}, "2.50": {USD: 2.5}, "$ 20": {USD: 20}, "500 Tokens": {Tokens: 500}} {
		got, err := parseBudget(s)
		testkit.OK(t, err)
		testkit.Equal(t, got, want)
	}
	for _, s := range []string{"0", "-1", "inf", "NaN", "tokens", "1.5 tokens", "five"} {
		_, err := parseBudget(s)
		testkit.Fails(t, err, "--budget must be")
	}
}

func TestTheArgumentOfRunIsAPromptOrAWorkflow(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct{ arg, method, params string }{
		{"fix the test", "tasks/create", `"description":"fix the test"`},
		{"update the file config.yaml", "tasks/create", `"runtime":"claude"`},
		{"@" + testkit.Write(t, dir, "ticket.md", "word"), "tasks/create", `"description":"word"`},
		{"fix", "workflow/execute", `"name":"fix"`},
		{testkit.Write(t, dir, "flow.yaml", "name: flow"), "workflow/execute", `"workflow":{"name":"flow"}`},
	} {
		d := newFakeDaemon(t, map[string]string{"system/info": `{"defaultRuntime":"claude"}`})
		d.run("run", c.arg, "--detach")
		testkit.Has(t, d.received(c.method), c.params)
	}
}

func TestADetachedRunPrintsItsID(t *testing.T) {
	d := newFakeDaemon(t, map[string]string{"workflow/execute": `{"run":{"id":"` + runID + `","name":"release"}}`})
	r := d.run("run", "release", "--detach")
	testkit.Equal(t, r.stdout, runID+"\n")
	testkit.Has(t, r.stderr, "To follow it: claude-flow workflow status 9WZ3FC")
}

func TestTheBoardListsItemsBeforeTheirStep(t *testing.T) {
	b := &board{live: true, began: time.Now(), byID: map[string]*boardStep{}}
	start := time.Now()
	for _, name := range []string{"build", "ship", "build[0]", "build[1]"} {
		b.update(mcp.Event{}, taskdb.Change{TaskID: name, Name: name, Status: tasks.Pending})
	}
	b.update(mcp.Event{At: start}, taskdb.Change{TaskID: "build[1]", Status: tasks.Running})
	b.update(mcp.Event{At: start.Add(2 * time.Second)}, taskdb.Change{TaskID: "build[1]", Status: tasks.Failed, Error: &tasks.Error{Message: "exit 1"}})

	lines := b.lines(80, 24)
	testkit.Equal(t, lines[:5], []string{
		"STEP      STATUS        TIME      COST",
		"build[0]  pending          -         -",
		"build[1]  failed        2.0s         -  exit 1",
		"build     pending          -         -",
		"ship      pending          -         -",
	})
	testkit.Has(t, lines[5], "3 pending, 1 failed; ")

	short := b.lines(80, 6)
	testkit.Equal(t, short[:len(short)-1], []string{lines[0], lines[2]})
}

func TestSummaryOfARun(t *testing.T) {
	changed := func(file string) *tasks.Changes { return &tasks.Changes{Branch: "b", Files: []string{file}} }
	start := time.Now()
	run := workflows.Run{ID: runID, Name: "release", Status: tasks.Failed, CreatedAt: start, CompletedAt: start.Add(3 * time.Second)}
	byID := map[string]tasks.Task{}
	for _, task := range []tasks.Task{
		{ID: "first", Status: tasks.Completed, Changes: changed("early.go")},
		{ID: "second", Status: tasks.Completed, Changes: changed("late.go"), Dependencies: []string{"first"}},
		{ID: "lint", Status: tasks.Failed, AllowFailure: true},
		{ID: "test", Status: tasks.Failed, Dependencies: []string{"second"}},
	} {
		byID[task.ID] = task
		run.Tasks = append(run.Tasks, workflows.Step{Step: task.ID, TaskID: task.ID, Status: task.Status})
	}
	stdout, stderr := capture(t, func() { printSteps(run, byID) })
	testkit.Has(t, stdout, "release failed in 3.0s (steps: 2 completed, 2 failed)", "second: on the branch b: late.go")
	testkit.Lacks(t, stdout, "early.go") // the second step's branch has it
	testkit.Has(t, stderr, "To see what test printed", "claude-flow workflow retry 9WZ3FC")

	run.Status = tasks.Running
	stdout, _ = capture(t, func() { printSteps(run, byID) })
	testkit.Has(t, stdout, "release has been running for 3.0s")
}

func TestAGraphEscapesItsLabels(t *testing.T) {
	d := newFakeDaemon(t, map[string]string{"workflow/execute": `{"plan":{"steps":[
		{"step":"end","command":"make"}, {"step":"fix","depends":["end"],"condition":"x == \"y\""}]}}`})
	testkit.Equal(t, d.run("workflow", "graph", "release").stdout, joinLines(
		"flowchart TD", `    s0["end"]`, `    s1(["fix<br>if x == #34;y#34;"])`, "    s0 --> s1",
	))
	testkit.Has(t, d.received("workflow/execute"), `"dryRun":true`)
}
