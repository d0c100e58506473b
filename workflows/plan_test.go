package workflows_test

import (
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/workflows"
)

func plan(t *testing.T, source string, parameters map[string]any) (*workflows.Plan, error) {
	t.Helper()
	value, err := document.Read(testkit.Write(t, t.TempDir(), "workflow.yaml", source))
	testkit.OK(t, err)
	return workflows.NewPlan(value, parameters, "")
}

func TestStepsComeAfterTheirDependencies(t *testing.T) {
	p, err := plan(t, `
name: order
tasks:
  - {id: last, Depends: middle, description: "${first.text}", retries: 0}
  - {id: middle, dependencies: [first], name: Think}
  - {id: first, command: true}`, nil)
	testkit.OK(t, err)
	var ids []string
	for _, step := range p.Steps {
		ids = append(ids, step.ID)
	}
	testkit.Equal(t, ids, []string{"first", "middle", "last"})
	testkit.Equal(t, p.Steps[0].Command, "true")
	testkit.Equal(t, p.Steps[1].Description, "Think")
	testkit.Equal(t, p.Steps[2].MaxAttempts, 1)
	testkit.Equal(t, p.Steps[2].Dependencies, []string{"middle", "first"})
}

func TestAParameterTakesTheTypeOfItsDefault(t *testing.T) {
	p, err := plan(t, "name: x\nvariables: {n: 3, word: a, other: 1, unset: }\ntasks: [{id: a, name: A}]",
		map[string]any{"n": "4", "word": "5", "other": "many", "unset": "6"})
	testkit.OK(t, err)
	got, _ := json.Marshal(p.Variables)
	testkit.Equal(t, string(got), `{"n":4,"other":"many","unset":"6","word":"5"}`)
}

func TestEveryProblemIsFoundBeforeAnythingRuns(t *testing.T) {
	_, err := plan(t, `
name: wrong
variables: {known: 1, not-a-name: 2}
tasks:
  - {id: a, depends: [b], command: "true"}
  - {id: b, depends: [a, nowhere], command: "echo ${a.text}"}
  - {id: b, command: "true"}
  - {id: c, description: "${unknown} ${a.text} ${z.text} ${a.status} $${fine} ${known}"}
  - {id: d}`, map[string]any{"other": "x"})
	testkit.Fails(t, err,
		`the parameter "other"`, `the variable "not-a-name"`, "a cycle: a → b → a", `"nowhere", which is not a step`, `two steps have the id "b"`,
		"${unknown}, which is not a variable", "${a.text}, so it must depend on a", `"z" is not a step`, "a step's results are",
		"step d needs a command", "in a command, where nothing is filled in")
	testkit.Lacks(t, err.Error(), "fine")

	_, err = plan(t, "name: x\nloops: 3\ntasks: [{id: a, command: 'true', condition: no}]", nil)
	testkit.Fails(t, err, "Unknown field: loops", "Unknown field: tasks[0].condition")
}
