package orchestrator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/orchestrator"
)

// execute runs a workflow, given as YAML, to its end.
func (d *daemon) execute(source string) (run value, warnings []string) {
	d.t.Helper()
	testkit.Write(d.t, d.dir, "w.yaml", "name: w\n"+source)
	started := d.call("workflow/execute", `{"filePath":"w.yaml"}`)
	testkit.OK(d.t, json.Unmarshal(started.At("warnings").Raw, &warnings))
	return d.awaitRun(started), warnings
}

// statuses returns each step of a run with its status.
func statuses(run value) (all string) {
	for _, step := range run.At("tasks").List() {
		all += " " + step.Text("step") + ":" + step.Text("status")
	}
	return all[1:]
}

func (d *daemon) step(run value, name string) value {
	d.t.Helper()
	return d.task(run.Column("tasks", "taskId")[slices.Index(run.Column("tasks", "step"), name)])
}

func TestForEach(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	const hostile = `"; rm -rf x; $(id)`
	testkit.Write(t, d.dir, "x/kept", "kept")
	testkit.Write(t, d.dir, "found", string(params(`{"files":[{"name":%s},{"name":"skip"},{"name":"late"}],"none":[]}`, hostile)))
	run, _ := d.execute(`
tasks:
  - {id: scan, command: cat found}
  - id: each
    depends: scan
    forEach: ${scan.data.files}
    condition: item.name != "skip"
    env: {NAME: "${item.name}"}
    command: echo >> count; printf %s "$NAME"; [ "$NAME" != late ] || [ -e gate ]
  - {id: nothing, depends: scan, forEach: scan.none, command: "false"}
  - {id: sum, depends: [each, nothing], input: {second: "${each.data.results.1.status}", all: "${each.text}"}, command: cat}
  - {id: odd, depends: scan, forEach: scan.text, command: "true", allowFailure: true}`)
	testkit.Equal(t, statuses(run), "scan:completed each[0]:completed each[1]:skipped each[2]:failed each:cancelled nothing:skipped sum:cancelled odd:failed")
	testkit.Has(t, d.step(run, "odd").Text("error.message"), "needs a list")

	d.openGate()
	d.call("workflow/retry", `{"runId":%s}`, run.Text("id"))
	run = d.call("workflow/status", `{"runId":%s,"wait":"45s"}`, run.Text("id")).At("run")
	testkit.Equal(t, run.Text("status")+d.read("count")+d.read("x/kept"), "completed\n\n\nkept")
	testkit.Equal(t, d.step(run, "sum").Text("output.data.all")+" "+d.step(run, "sum").Text("output.data.second"), hostile+"\nlate skipped")
}

func TestWorkIsHandedOnThroughItemsAndSkippedSteps(t *testing.T) {
	t.Parallel()
	d := inRepository(t, `{}`)
	run, _ := d.execute(`
tasks:
  - {id: write, forEach: [x, y], description: "echo ${item} > ${item}"}
  - {id: never, depends: write, condition: false, command: "true"}
  - {id: read, depends: never, command: cat x y}`)
	testkit.Equal(t, d.step(run, "read").Text("output.text"), "x\ny\n")
}

func TestAConditionOnAStepThatGaveNoDataIsUndecided(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	cases := []struct{ condition, status string }{
		{`!review.data.rejected`, "failed"},
		{`review.data.approved`, "failed"},
		{`review.data.verdict != "no"`, "failed"},
		{`"${review.data.verdict}" != "no"`, "failed"},
		{`"rejected" not in review.data`, "failed"},
		{`!each.data.results.0.data.rejected`, "failed"},
		{`!broken.data.rejected`, "failed"},
		{`broken.status == "completed" && !broken.data.rejected`, "skipped"},
		{`review.data.n != nil && review.data.n > 1`, "skipped"},
		{`review.data == nil && null === review.data.n`, "completed"},
		{`review.data.a ?? review.data.b ?? true`, "completed"},
		{`!review.data?.rejected`, "completed"},
		{`!other.data.rejected && !off.data.rejected`, "completed"},
	}
	source := `
tasks:
  - {id: review, command: echo I reject this}
  - {id: broken, command: "false", allowFailure: true}
  - {id: other, command: "echo {}"}
  - {id: "off", command: "true", condition: "false"}
  - {id: each, command: "true", forEach: [1]}
  - {id: items, depends: each, command: "true", forEach: each.data.results, condition: "!item.data.rejected"}
  - {id: all, depends: [review, broken, other, "off", each], command: "true"}`
	for i, c := range cases {
		source += fmt.Sprintf("\n  - {id: c%d, depends: all, command: 'true', condition: %q}", i, c.condition)
	}
	run, _ := d.execute(source)
	for i, c := range cases {
		testkit.Equal(t, c.condition+": "+d.step(run, fmt.Sprint("c", i)).Text("status"), c.condition+": "+c.status)
	}
	testkit.Equal(t, run.Text("status"), "failed")
	testkit.Has(t, statuses(run), "items[0]:failed")
	testkit.Has(t, d.step(run, "c0").Text("error.message"), "cannot be decided", "the step behind review.data.rejected gave no data")
}

func TestARetryDecidesConditionsAgain(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	run, _ := d.execute(`
tasks:
  - {id: test, command: cat gate, allowFailure: true}
  - {id: deploy, depends: test, condition: test.status == "completed", command: "true"}
  - {id: undo, depends: test, condition: test.status == "failed", forEach: [1], command: "false"}`)
	d.openGate()
	d.call("workflow/retry", `{"runId":%s}`, run.Text("id"))
	testkit.Equal(t, statuses(d.call("workflow/status", `{"runId":%s,"wait":"45s"}`, run.Text("id")).At("run")), "test:completed deploy:completed undo[0]:skipped undo:skipped")
}

func TestFailFastHoldsForAStepThatFailsBeforeItStarts(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	run, _ := d.execute(`
settings: {failurePolicy: fail-fast}
tasks: [{id: each, forEach: [{b: 2}], env: {A: "${item.a}"}, command: "true"}, {id: other, command: "true"}]`)
	const want = "each[0]:failed each:cancelled other:cancelled"
	testkit.Equal(t, statuses(run), want)
	testkit.Equal(t, statuses(d.call("workflow/retry", `{"runId":%s}`, run.Text("id")).At("run")), want)
	testkit.Equal(t, d.call("events/list", `{"types":["workflow:failed"]}`).Text("count"), "2")
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	const steps = "\ntasks: [{id: bad, command: 'false', retries: 1}, {id: next, depends: bad, command: 'true'}, {id: free, command: %q}]"
	for _, c := range []struct{ settings, free, want string }{
		{`{}`, "true", "failed 2 bad:failed next:cancelled free:completed"},
		{`{failurePolicy: fail-fast}`, "sleep 600", "failed 2 bad:failed next:cancelled free:cancelled"},
		{`{failurePolicy: ignore, retryPolicy: none}`, "true", "completed 1 bad:failed next:completed free:completed"},
	} {
		d := open(t, `{}`)
		run, _ := d.execute("settings: " + c.settings + fmt.Sprintf(steps, c.free))
		testkit.Equal(t, fmt.Sprint(run.Text("status"), " ", len(d.step(run, "bad").At("attempts").List()), " ", statuses(run)), c.want)
	}

	d := open(t, `{}`, func(o *orchestrator.Options) { o.Settings["coordination.retryDelay"] = "1h" })
	run, _ := d.execute("settings: {retryPolicy: immediate}" + fmt.Sprintf(steps, "true"))
	testkit.Equal(t, run.Text("status")+run.Text("error"), "failed")
	run, _ = d.execute("settings: {retryPolicy: exponential, timeout: 1s}" + fmt.Sprintf(steps, "sleep 600"))
	testkit.Equal(t, run.Text("status")+": "+run.Text("error"), "failed: it ran past its time limit of 1s")
}

func TestMaxConcurrencyBindsOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	started := d.call("workflow/execute", `{"workflow":{"name":"w","settings":{"maxConcurrency":2},"tasks":[{"id":"a","forEach":[1,2,3,4],"command":%s}]}}`, waitForGate)
	d.awaitWaiting(started.Text("run.tasks.2.taskId"), "may have 2 steps running")
	d.wait(d.create(`"command":"true"`))
	testkit.Equal(t, d.call("tasks/list", `{"status":"running"}`).Text("total"), "2")
	d.openGate()
	testkit.Equal(t, d.awaitRun(started).Text("status"), "completed")
}

func TestAStepIsAskedForItsFieldsAndFailsWithoutThem(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`, withRuntime(shellAgent))
	run, _ := d.execute(`
tasks:
  - {id: a, output: [score, why], retries: 0, description: 'echo "{\"score\": 1}" > $CLAUDE_FLOW_OUTPUT; echo "$PROMPT"'}
  - {id: b, depends: a, name: "true", input: {x: "output:a.extra"}}`)
	testkit.Has(t, d.step(run, "a").Text("output.text"), "score\nwhy\nextra")
	testkit.Has(t, d.step(run, "a").Text("error.message"), "its output lacks why;")
}

func TestTheTypeScriptVersionsSpellings(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source, order string
		warnings      []string
	}{
		"assignTo and depends": {`
version: "1.0"
metadata: {author: someone}
variables: {stack: {web: React}, deep: true}
agents: [{id: ann, type: researcher, config: {model: m1, temperature: 0.3}, resources: {cpu: 1}}]
conditions: [{id: wanted, type: javascript, expression: "variables.deep === true && outputs['find.n'] >= 1"}, {id: unwanted, expression: "!variables.deep"}]
tasks:
  - {id: report, name: report, assignTo: ann, depends: [find], condition: wanted, input: {a: "output:find.n", b: "${find.n}", c: "${stack.web}"}, tags: [x]}
  - {id: extra, name: extra, depends: [report], condition: unwanted, priority: 50}
  - {id: find, name: find, assignTo: ann, output: [n], timeout: 300000, tags: [y]}
settings: {maxConcurrency: 3, timeout: 900000, retryPolicy: exponential, failurePolicy: continue, monitoring: {enabled: true}}`,
			`find by researcher m1; report by researcher m1 {"a":1,"b":1,"c":"React"}; `,
			[]string{"w.yaml:3: version", "metadata", "config.temperature", "resources", "conditions[0].type", "tasks[].tags has no effect here (2 places)", "counts as 10", "settings.monitoring"}},
		"agentId and execution": {`
agents: [{id: ann, type: planner, configuration: {}}, {id: bob, type: builder}]
tasks:
  - {id: a, name: a, agentId: ann, priority: low, output: {artifacts: [plan.md]}}
  - {id: c, name: c, agentId: ann, dependencies: [b], parallel: true}
  - {id: b, name: b, agentId: bob, priority: High}
execution: {mode: sequential, maxConcurrency: 3, timeout: 300000, saveProgress: true}`,
			"a by planner; b by builder; c by planner; ", []string{"configuration", "output.artifacts", "tasks[1].parallel", "saveProgress"}},
		"assignedTasks and a map": {`
parallel: true
agents: [{id: ann, type: tester, assignedTasks: [a, c]}, {id: bob, type: builder, assignedTasks: [b]}]
tasks: [{id: a, name: a}, {id: b, name: b, mode: quick}, {id: c, name: c, skipPermissions: true}]
dependencies: {a: [b], b: [c]}
execution: {mode: smart, parallelism: {max: 2, strategy: any}}`,
			"c by tester; b by builder; a by tester; ", []string{"tasks[1].mode", "skipPermissions", `"smart"`, "strategy"}},
	} {
		t.Run(name, func(t *testing.T) {
			order := text.NewBuffer(1 << 20)
			d := open(t, `{}`, withRuntime(func(_ context.Context, job agents.Job) (agents.Result, error) {
				role := regexp.MustCompile(`(?:is:|are a) (researcher|planner|builder|tester)`).FindStringSubmatch(job.SystemPrompt)[1]
				did := fmt.Sprint(strings.Fields(job.Prompt)[0], " by ", role, " ", job.Model, " ", regexp.MustCompile(`\{"a".*`).FindString(job.Prompt))
				fmt.Fprint(order, strings.TrimSpace(did), "; ")
				return agents.Result{Text: `{"n":1}`}, nil
			}))
			run, warnings := d.execute(c.source)
			testkit.Equal(t, run.Text("status")+" "+order.String(), "completed "+c.order)
			testkit.Equal(t, len(warnings), len(c.warnings))
			testkit.Has(t, strings.Join(warnings, "\n"), c.warnings...)
		})
	}
}

// BenchmarkRun reports the time for each step, which should be the same at either size.
func BenchmarkRun(b *testing.B) {
	for _, shape := range []string{"chain", "fan-out", "forEach"} {
		for _, size := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(shape, "/", size), func(b *testing.B) {
				steps := []string{`{"id":"s0","command":"echo {\\\"all\\\":[$(seq -s, ` + fmt.Sprint(size-2) + `)]}"}`}
				var all []string
				for i := 1; i < size-1 && shape != "forEach"; i++ {
					after := map[string]int{"chain": i - 1}[shape]
					steps, all = append(steps, fmt.Sprintf(`{"id":"s%d","depends":["s%d"],"command":"true"}`, i, after)), append(all, fmt.Sprint("s", i))
				}
				if shape == "forEach" {
					steps, all = append(steps, `{"id":"each","depends":["s0"],"forEach":"s0.all","command":"true"}`), []string{"each"}
				}
				steps = append(steps, string(params(`{"id":"last","depends":%s,"command":"true"}`, all)))
				o, err := orchestrator.Open(b.Context(), orchestrator.Options{Dir: b.TempDir(), Log: io.Discard})
				testkit.OK(b, err)
				defer o.Close(b.Context())
				for b.Loop() {
					var result value
					testkit.OK(b, o.Client().Call(b.Context(), "workflow/execute", json.RawMessage(`{"workflow":{"name":"w","tasks":[`+strings.Join(steps, ",")+`]}}`), &result.Raw))
					for result.Text("run.status") == "running" {
						testkit.OK(b, o.Client().Call(b.Context(), "workflow/status", params(`{"runId":%s,"wait":"45s"}`, result.Text("run.id")), &result.Raw))
					}
					testkit.Equal(b, result.Text("run.status"), "completed")
				}
				b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*size), "ms/step")
			})
		}
	}
}
