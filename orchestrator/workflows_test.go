package orchestrator_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func (d *daemon) awaitRun(started value) value {
	d.t.Helper()
	return d.call("workflow/status", `{"runId":%s,"wait":"45s"}`, started.Text("runId")).At("run")
}

func TestStepsRunSideBySideAndValuesStayText(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	// Neither of the first two can end until the other has begun.
	testkit.Write(t, d.dir, ".claude-flow/workflows/pair.yml", `
name: pair
variables: {word: plain}
tasks:
  - {id: a, command: 'touch a; until [ -e b ]; do sleep 0.1; done; printf %s "$word"'}
  - {id: b, command: 'touch b; until [ -e a ]; do sleep 0.1; done; echo "{\"n\": 7}"'}
  - id: c
    depends: [a, b]
    env: {A: "${a.text}", B: "n=${b.data.n}"}
    command: printf '%s %s' "$A" "$B" > out
    verify: ['grep -qF "$word" out']`)
	const hostile = `"; touch pwned; $(touch pwned) ${b.text}`
	started := d.call("workflow/execute", `{"name":"pair","parameters":{"word":%s},"idempotencyKey":"k"}`, hostile)
	run := d.awaitRun(started)
	testkit.Equal(t, run.Text("status")+" "+run.Text("progress"), "completed 1")
	testkit.Equal(t, d.read("out"), hostile+" n=7")
	_, err := os.Stat(filepath.Join(d.dir, "pwned"))
	testkit.Fails(t, err)
	testkit.Equal(t, d.call("workflow/execute", `{"name":"pair","idempotencyKey":"k"}`).Text("runId"), run.Text("id"))
	testkit.Equal(t, d.call("workflow/status", `{}`).Column("runs", "name"), []string{"pair"})
}

func TestAFailedRunIsReopenedByARetry(t *testing.T) {
	t.Parallel()
	d := open(t, `{"runtimes":{"echo":{"kind":"command","command":"cat"}}}`)
	started := d.call("workflow/execute", `{"runtime":"echo","workflow":{"name":"w","agents":[{"id":"dev","type":"implementer"}],"tasks":[
		{"id":"a","command":"cat result"}, {"id":"b","depends":["a"],"assignTo":"dev","description":"use ${a.text}"}, {"id":"free","command":"true"}]}}`)
	run := d.awaitRun(started)
	testkit.Equal(t, run.Text("status"), "failed")
	testkit.Equal(t, run.Column("tasks", "status"), []string{"failed", "cancelled", "completed"})
	testkit.Equal(t, d.call("agents/list", `{}`).Text("total"), "0")

	testkit.Write(t, d.dir, "result", "this")
	d.call("tasks/retry", `{"taskId":%s}`, run.Text("tasks.0.taskId"))
	testkit.Equal(t, d.awaitRun(started).Text("status"), "completed")
	testkit.Has(t, d.task(run.Text("tasks.1.taskId")).Text("output.text"), "You are an implementer", "use this")
}

func TestAMissingResultFailsItsStep(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	run := d.awaitRun(d.call("workflow/execute", `{"workflow":{"name":"w","tasks":[
		{"id":"a","command":"echo {}"}, {"id":"b","depends":["a"],"env":{"V":"${a.data.version}"},"command":"touch ran"}]}}`))
	testkit.Equal(t, run.Text("status"), "failed")
	testkit.Has(t, d.task(run.Text("tasks.1.taskId")).Text("error.message"), "step a produced no data.version")
}

func TestCancellingARun(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	d := open(t, `{}`)
	started := d.call("workflow/execute", `{"workflow":{"name":"w","tasks":[{"id":"a","command":%s},{"id":"b","depends":["a"],"command":"true"}]}}`, testkit.HardToKill)
	pids := testkit.AwaitPids(t, d.dir)
	run := d.call("workflow/cancel", `{"runId":%s}`, started.Text("runId")).At("run")
	testkit.AllGone(t, pids)
	testkit.Equal(t, append(run.Column("tasks", "status"), run.Text("status")), []string{"cancelled", "cancelled", "cancelled"})
}

func TestARunThatCouldNotFinishDoesNotStart(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	message := d.mustFail("unavailable", "workflow/execute", `{"workflow":{"name":"w","tasks":[{"id":"a","command":"touch ran"},{"id":"b","name":"Think"}]}}`)
	testkit.Has(t, message, "step b", "no agent CLI")
	testkit.Equal(t, d.call("tasks/list", `{}`).Text("total"), "0")
	d.mustFail("invalid", "workflow/execute", `{"name":"a","filePath":"b"}`)
	d.mustFail("not_found", "workflow/execute", `{"name":"../../claude-flow.config"}`)
}

func TestAValueThatNoVariableCanHoldFailsItsStep(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	run := d.awaitRun(d.call("workflow/execute", `{"workflow":{"name":"w","tasks":[
		{"id":"a","command":%s}, {"id":"b","depends":["a"],"env":{"V":"${a.text}"},"command":"true"}]}}`, `printf 'x\0y'`))
	testkit.Has(t, d.task(run.Text("tasks.1.taskId")).Text("error.message"), "the variable V holds a NUL")
}

func TestARunsAgentIsItsOwn(t *testing.T) {
	t.Parallel()
	d := open(t, `{"runtimes":{"r":{"kind":"command","command":"sleep","args":["600"]}}}`)
	const steps = `"tasks":[{"id":"a","name":"A","assignTo":"dev"}]}}`
	d.call("workflow/execute", `{"workflow":{"name":"w","agents":[{"id":"dev","runtime":"r"}],`+steps)
	testkit.Has(t, d.mustFail("conflict", "workflow/execute", `{"workflow":{"name":"w",`+steps), "belongs to run_")
}

func TestAFileThatIsNoWorkflowIsNotQuoted(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	for _, name := range []string{"key.pem", "notes.yaml"} {
		testkit.Write(t, d.dir, name, "hush")
		testkit.Lacks(t, d.mustFail("invalid", "workflow/execute", `{"filePath":%s}`, name), "hush")
	}
}
