package orchestrator_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestAlertsGetEventsOnStdin(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"onEvent":[{"types":["task:failed"],"command":"exit 1"},{"types":["task:failed"],"command":"cat >> alerts"}]}}`)
	testkit.Write(t, d.dir, "alerts", "")
	testkit.Has(t, d.call("config/validate", `{"config":{"orchestrator":{"onEvent":[{"types":["task:faild"],"command":"true"}]}}}`).Text("errors"), "task:faild")
	d.wait(d.create(`"command":"true"`))
	id := d.create(`"command":"false","name":"$(touch run)"`)
	testkit.Eventually(t, "the alert has run", func() bool { return d.read("alerts") != "" })
	alert := testkit.Parse(d.read("alerts"))
	testkit.Equal(t, alert.Text("type")+" "+alert.Text("data.taskId")+" "+alert.Text("data.name"), "task:failed "+id+" $(touch run)")
}

func TestSecretsAreMaskedInLogsChecksAndErrors(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	const leak = `printf hunter2-; printf hunter2; echo " $CLAUDE_FLOW_TOKEN"`
	task := d.wait(d.create(`"command":%s,"verify":["echo $API_KEY >&2; exit 1"],"env":{"API_KEY":"hunter2-hunter2"}`, leak))
	log := d.call("tasks/logs", `{"taskId":%s}`, task.Text("id")).Text("text")
	testkit.Has(t, log, secret.Placeholder+" "+secret.Placeholder)
	testkit.Lacks(t, log+task.Text("checks")+task.Text("attempts"), "hunter2", "cfa_")
}

func TestADurationIsEstimatedFromTasksOfTheSameType(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	first := d.wait(d.create(`"command":"true"`))
	testkit.Equal(t, first.Text("estimatedDuration"), "")
	var attempt tasks.Attempt
	testkit.OK(t, json.Unmarshal(first.At("attempts.0").Raw, &attempt))
	testkit.Equal(t, d.task(d.create(`"command":"true"`)).Text("estimatedDuration"), fmt.Sprint(max(1, attempt.EndedAt.Sub(attempt.StartedAt).Milliseconds())))
	testkit.Equal(t, d.call("tasks/create", `{"type":"other","description":"d","command":"true"}`).Text("task.estimatedDuration"), "")
}
