package runs_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// A fixture is a stored run with a pending task for each step.
type fixture struct {
	t   *testing.T
	tx  *store.Tx
	run *runs.Row
}

func start(t *testing.T, tx *store.Tx, source string) fixture {
	t.Helper()
	p, err := plan.New(must(document.Read(testkit.Write(t, t.TempDir(), "w.yaml", "name: w\n"+source))), plan.Request{})
	testkit.OK(t, err)
	run := must(runs.Insert(tx, p, ""))
	for position, step := range p.Steps {
		task := &taskdb.Row{Task: tasks.Task{Name: step.ID, RunID: run.ID, Command: step.Command, AllowFailure: step.AllowFailure}}
		testkit.OK(t, taskdb.Insert(tx, task, "", false))
		testkit.OK(t, runs.AddStep(tx, run.ID, position, step, task.ID))
	}
	return fixture{t, tx, run}
}

func (f fixture) task(step string) *taskdb.Row { return must(taskdb.StepTask(f.tx, f.run.ID, step)) }

func (f fixture) release(step string) *runs.Release { return must(runs.NewRelease(f.tx, f.task(step))) }

func (f fixture) end(step string, status tasks.Status) {
	f.t.Helper()
	testkit.OK(f.t, taskdb.Move(f.tx, f.task(step), status))
}

// complete ends a step as verified, with a JSON object as its output.
func (f fixture) complete(step, output string) {
	f.t.Helper()
	task := f.task(step)
	task.Output, task.Verified = &tasks.Output{Text: output + "\n", Data: json.RawMessage(output)}, true
	testkit.OK(f.t, taskdb.Move(f.tx, task, tasks.Completed))
}

// failsStep checks that an error fails the step, and not the transaction.
func failsStep(t *testing.T, err error, message string) {
	t.Helper()
	testkit.Fails(t, err, message)
	if _, ok := errors.AsType[*tasks.Error](err); !ok {
		t.Errorf("%v is not a *tasks.Error", err)
	}
}

func TestConditions(t *testing.T) {
	cases := []struct{ condition, want string }{
		{`unit-tests.verified && unit-tests.status == "completed" && unit-tests.statusCode == 0`, "runs"},
		{`unit-tests.data.cover > goal-1 and unit-tests.cover < goal`, "runs"},
		{`outputs['unit-tests.files'].length === 2 && variables.on === true`, "runs"},
		{`${unit-tests.files.0} == "a" && "${word}" != 'on'`, "runs"},
		{`"b" in unit-tests.files && len(unit-tests.text) > 0 && any(unit-tests.files, # == "a")`, "runs"},
		{`!unit-tests.data.absent && unit-tests.data.absent == null`, "runs"},
		{`enough || false`, "skipped"},
		{`unit-tests.data.absent`, "skipped"},
		{`word == "true"`, "skipped"}, // its value is never read as an expression
		{`unit-tests.data.absent > 1`, "fails"},
		{`word`, "fails"},
		{`"${unit-tests.data.absent}" == "" && "${goal}" == "90" && goal % 2 == 0`, "runs"},
		{`unit-tests.data.cover-unit-tests.data.cover == 0 && unit-tests.output.statusCode == 0`, "runs"},
	}
	source := `
variables: {goal: 90, "on": true, word: 'x" || true || "'}
conditions: {enough: unit-tests.cover >= goal}
tasks:
  - {id: unit-tests, command: "true"}`
	for i, c := range cases {
		source += fmt.Sprintf("\n  - {id: c%d, depends: unit-tests, command: 'true', condition: %q}", i, c.condition)
	}
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		f := start(t, tx, source)
		f.complete("unit-tests", `{"cover": 89.5, "files": ["a", "b"]}`)
		for i, c := range cases {
			got := "runs"
			if reason, err := f.release(fmt.Sprint("c", i)).SkipReason(); err != nil {
				failsStep(t, err, "cannot be decided")
				got = "fails"
			} else if reason != "" {
				got = "skipped"
			}
			testkit.Equal(t, c.condition+" "+got, c.condition+" "+c.want)
		}
		_, err := f.release("c9").SkipReason()
		failsStep(t, err, "cannot be decided, as unit-tests.data.absent is absent")
	})
}

func TestReferencesAreFilledIn(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		f := start(t, tx, `
variables: {word: "${a.text}"}
tasks:
  - {id: a, name: A}
  - {id: skipped, name: S}
  - id: b
    depends: [a, skipped]
    description: "${a.text}|${word}|$${word}"
    input: {typed: "${a.data.n}", text: "n=${a.data.n}", list: ["output:a.n"]}
    env: {V: "${skipped.data.x}${skipped.status}"}
  - {id: c, depends: a, description: "${a.data.version}"}`)
		f.complete("a", `{"n":7}`)
		f.end("skipped", tasks.Skipped)
		b := f.release("b")
		testkit.OK(t, b.Fill())
		testkit.Equal(t, b.Task().Description, `{"n":7}|${a.text}|${word}`)
		testkit.Equal(t, string(b.Task().Input), `{"list":[7],"text":"n=7","typed":7}`)
		testkit.Equal(t, b.Task().Env["V"], "skipped")
		failsStep(t, f.release("c").Fill(), "step a produced no data.version")
	})
}

func TestForEachExpandsOnceAndCollectsResults(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		f := start(t, tx, `tasks: [{id: each, forEach: [x, y], condition: item != "y", description: "do ${item}"}]`)
		testkit.Equal(t, must(f.release("each").SkipReason()), "") // the condition is left to the items
		items := must(f.release("each").Expand())
		testkit.Equal(t, len(items), 2)
		testkit.Equal(t, must(f.release("each").Expand()), nil)
		testkit.OK(t, items[0].Fill())
		testkit.Equal(t, items[0].Task().Description, "do x")
		testkit.Has(t, must(items[1].SkipReason()), "is false")

		f.complete("each[0]", `{}`)
		f.end("each[1]", tasks.Skipped)
		each := f.release("each")
		testkit.Equal(t, len(must(each.CollectResults())), 2)
		testkit.Equal(t, each.Task().Verified, true)
		testkit.Equal(t, each.Task().Output.Text, "{}")
		results := testkit.Parse(each.Task().Output.Data)
		testkit.Equal(t, append(results.Column("results", "item"), results.Column("results", "status")...), []string{"x", "y", "completed", "skipped"})
		described := must(f.run.Describe(tx))
		testkit.Equal(t, described.Tasks[2].Step, "each")
		testkit.Equal(t, described.Progress, 2.0/3)
	})
}

func TestForEachRefusesWhatItCannotExpand(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		f := start(t, tx, `tasks: [{id: a, name: A}, {id: text, depends: a, forEach: a.text, name: B}, {id: long, depends: a, forEach: a.n, name: C}]`)
		f.complete("a", fmt.Sprintf(`{"n":%s}`, must(json.Marshal(make([]int, 10_000)))))
		for step, want := range map[string]string{"text": "needs a list", "long": "limit of 10000 steps"} {
			_, err := f.release(step).Expand()
			failsStep(t, err, want)
		}
	})
}

func TestARunsStatusFollowsItsTasks(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		for _, c := range []struct{ required, optional, want tasks.Status }{
			{tasks.Failed, tasks.Queued, tasks.Running},
			{tasks.Skipped, tasks.Failed, tasks.Completed},
			{tasks.Completed, tasks.Cancelled, tasks.Cancelled},
			{tasks.Failed, tasks.Cancelled, tasks.Failed},
		} {
			f := start(t, tx, `tasks: [{id: required, name: A}, {id: optional, name: B, allowFailure: true}]`)
			f.end("required", c.required)
			f.end("optional", c.optional)
			testkit.Equal(t, must(runs.StatusFromTasks(tx, f.run.ID)), c.want)
		}
	})
}

func TestReopeningARunRestartsItsTimeout(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		run := start(t, tx, "settings: {timeout: 1h}\ntasks: [{id: a, name: A}]").run
		tx.Now = tx.Now.Add(time.Minute)
		testkit.OK(t, runs.Save(tx, run, tasks.Running))
		testkit.Equal(t, must(runs.NextDeadline(tx)).Deadline.Sub(tx.Now), 59*time.Minute)
		testkit.OK(t, runs.Save(tx, run, tasks.Failed))
		testkit.Equal(t, must(runs.NextDeadline(tx)), nil)
		testkit.OK(t, runs.Save(tx, run, tasks.Running))
		testkit.Equal(t, must(runs.NextDeadline(tx)).Deadline.Sub(tx.Now), time.Hour)
		var types []string
		for _, e := range must(events.Since(tx, 0, 10)) {
			types = append(types, e.Type)
		}
		testkit.Equal(t, types, []string{"workflow:started", "task:created", "workflow:failed", "workflow:started"})
	})
}

func TestALargeVariableReachesOnlyCommandsThatMentionIt(t *testing.T) {
	large := testkit.JSON("%s", strings.Repeat("x", plan.MaxVariableSize))
	run := runs.Row{Variables: map[string]json.RawMessage{"n": testkit.JSON("1"), "not-a-name": testkit.JSON("2"), "used": large, "other": large}}
	env := run.Environment(&taskdb.Row{Task: tasks.Task{Command: "echo $used"}, Item: testkit.JSON(`"x"`)})
	testkit.Equal(t, slices.Sorted(maps.Keys(env)), []string{"item", "n", "used"})
	testkit.Equal(t, env["item"]+env["n"], "x1")
}

func TestAdvancingASchedule(t *testing.T) {
	created := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	due := created.Add(time.Hour)
	for name, c := range map[string]struct {
		timing               runs.ScheduleSpec
		late                 time.Duration
		busy, starts, queues bool
		skipped              string
	}{
		"early":                      {late: -time.Second},
		"on time":                    {starts: true},
		"busy":                       {busy: true, skipped: "an earlier run is still going"},
		"busy, allow":                {timing: runs.ScheduleSpec{Overlap: "allow"}, busy: true, starts: true},
		"busy, queue":                {timing: runs.ScheduleSpec{Overlap: "queue"}, busy: true, queues: true},
		"missed":                     {late: 150 * time.Minute, starts: true},
		"missed, no catch-up":        {timing: runs.ScheduleSpec{CatchUp: new(false)}, late: 150 * time.Minute, skipped: "no daemon was running at its time"},
		"a little late, no catch-up": {timing: runs.ScheduleSpec{CatchUp: new(false)}, late: time.Minute, starts: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.timing.Cron = "@every 1h"
			schedule, now := must(runs.NewSchedule(c.timing, "w.yaml", created)), due.Add(c.late)
			slot, skipped, err := schedule.Advance(now, c.busy)
			testkit.OK(t, err)
			testkit.Equal(t, []any{slot.Equal(due), skipped, schedule.NextAt.After(now)}, []any{c.starts, c.skipped, true})
			slot, _, err = schedule.Advance(now, false)
			testkit.OK(t, err)
			testkit.Equal(t, slot.Equal(due), c.queues)
		})
	}
}

// must returns the result of a call that a test expects to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
