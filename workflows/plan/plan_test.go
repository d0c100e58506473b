package plan_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

func planOf(t *testing.T, source string, parameters map[string]any) (*plan.Plan, error) {
	t.Helper()
	value, err := document.Read(testkit.Write(t, t.TempDir(), "workflow.yaml", source))
	testkit.OK(t, err)
	return plan.New(value, plan.Request{Parameters: parameters})
}

func TestStepsComeAfterTheirDependencies(t *testing.T) {
	p, err := planOf(t, `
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
	p, err := planOf(t, "name: x\nvariables: {n: 3, word: a, other: true, unset: }\ntasks: [{id: a, name: A}]",
		map[string]any{"n": "4", "word": "5", "other": "No", "unset": "6"})
	testkit.OK(t, err)
	got, _ := json.Marshal(p.Variables)
	testkit.Equal(t, string(got), `{"n":4,"other":false,"unset":"6","word":"5"}`)
	_, err = planOf(t, "name: x\nvariables: {n: 3}\nbudget: {usd: 1}\ntasks: [{id: a, name: A}]", map[string]any{"n": "many"})
	testkit.Fails(t, err, "like its default, 3", "budget belongs under settings")
}

func TestEveryProblemIsFoundBeforeAnythingRuns(t *testing.T) {
	_, err := planOf(t, `
name: wrong
variables: {known: 1, not-a-name: 2}
tasks:
  - {id: a, depends: [b], command: "true"}
  - {id: b, depends: [a, nowhere], command: "echo ${a.text}"}
  - {id: b, command: "true"}
  - {id: c, description: "${unknown} ${a.text} ${z.text} ${a} ${item} ${b.verifed} ${known.x} $${fine} ${known}"}
  - {id: d}`, map[string]any{"other": "x"})
	testkit.Fails(t, err,
		`the parameter "other"`, "a cycle: a → b → a", `"nowhere", which is not a step`, `two steps have the id "b"`,
		"${unknown}, which is not a variable", "${a.text}, so it must depend on a", `"z" is not a step`, "a step's results are",
		"step d needs a command", "in a command, where nothing is filled in", "needs forEach", "did you mean verified", "known has no x")
	testkit.Lacks(t, err.Error(), "fine")

	for step, want := range map[string]string{
		"needs: [b]": "use depends", "requiresApproval: true": "use approval", "Command: ls": "given twice", "forEach: 3": "must be a list",
		"condition: ": "is empty", `depends: b, condition: b.status == "success"`: "completed, failed or skipped",
		"depends: b, condition: b.exitCode == 0": "did you mean statusCode", `condition: 'n.includes("x")'`: "no methods",
		"condition: 'n >'": "cannot be read", "condition: n == prod": "put it in quotes", "condition: b.verified": "must depend on b",
		`condition: 'n == "v${n}"'`: "join the two", "agentId: x, assignTo: y": "both y and x", "priority: soon": "whole number",
		"forEach: [" + strings.Repeat("1,", 10_000) + "]": "the limit is 10000",
	} {
		_, err = planOf(t, "name: x\nvariables: {n: 1}\ntasks: [{id: b, name: B}, {id: a, command: 'true', "+step+"}]", nil)
		testkit.Fails(t, err, want)
	}
}

func TestTheExamplesFitTheSchemaForEditors(t *testing.T) {
	resolved, err := plan.Schema().Resolve(nil)
	testkit.OK(t, err)
	files, _ := filepath.Glob(filepath.Join(testkit.Root(), "examples", "*.yaml"))
	testkit.Equal(t, len(files), 5)
	for _, file := range files {
		read, err := document.Read(file)
		testkit.OK(t, err)
		var instance any
		encoded, _ := json.Marshal(read)
		testkit.OK(t, errors.Join(json.Unmarshal(encoded, &instance), resolved.Validate(instance)))
	}
	testkit.Fails(t, resolved.Validate(map[string]any{"name": "n", "tasks": []any{map[string]any{"id": "a", "priority": "soon"}}}), "priority")
}

func TestATimeoutThatSeemsToLackItsUnitIsNamed(t *testing.T) {
	p, err := planOf(t, `{name: x, execution: {timeout: 86400}, tasks: [
  {id: a, name: A, timeout: 18000}, {id: b, command: ls, timeout: 3000}, {id: c, command: ls, timeout: 10000}, {id: d, name: D, timeout: 1.5s}]}`, nil)
	testkit.OK(t, err)
	testkit.Equal(t, len(p.Warnings), 3)
	testkit.Has(t, strings.Join(p.Warnings, "\n"), "execution.timeout is only 1m26.4s", "tasks[0].timeout is only 18s", `"3000s"`)
}

func TestARestrictionThatIsNotObeyedIsRefused(t *testing.T) {
	for keys, path := range map[string]string{
		"tasks: [{id: a, name: A, tools: [View]}]":                                  "tasks[0].tools",
		"tasks: [{id: a, name: A, skipPermissions: false}]":                         "tasks[0].skipPermissions",
		"tasks: [{id: a, name: A, options: {read_only: true}}]":                     "tasks[0].options",
		"tasks: [{id: a, name: A}]\nagents: [{id: b, config: {allowedTools: [a]}}]": "agents[0].config.allowedTools",
		"tasks: [{id: a, name: A}]\nsettings: {permissions: {deny: [Bash]}}":        "settings.permissions",
	} {
		_, err := planOf(t, "name: x\n"+keys, nil)
		testkit.Fails(t, err, path+" would restrict nothing here")
	}
	p, err := planOf(t, "name: x\nmetadata: {tools: [a]}\ntasks: [{id: a, name: A, skipPermissions: true}]", nil)
	testkit.OK(t, err)
	testkit.Equal(t, len(p.Warnings), 2)
}

func TestAStepKeepsHowItsWorkIsJudged(t *testing.T) {
	planned := func(r plan.Request) (*plan.Plan, error) {
		value, err := document.Read(testkit.Write(t, t.TempDir(), "workflow.yaml", `
name: judged
variables: {reviewer: codex}
tasks:
  - {id: a, description: "Ask ${reviewer}", review: "${reviewer}", allowTestChanges: true, verify: []}
  - {id: b, name: B}`))
		testkit.OK(t, err)
		r.Runtimes = []string{"claude", "codex", "gemini"}
		return plan.New(value, r)
	}
	for want, r := range map[string]plan.Request{"codex": {}, "gemini": {Parameters: map[string]any{"reviewer": "gemini"}}, "claude": {Runtime: "claude"}} {
		p, err := planned(r)
		testkit.OK(t, err)
		a, b := p.Steps[0], p.Steps[1]
		testkit.Equal(t, []string{a.Review, b.Review}, []string{want, ""})
		testkit.Equal(t, []bool{a.AllowTestChanges, a.Verify != nil, b.Verify != nil}, []bool{true, true, false})
	}
	_, err := planned(plan.Request{Parameters: map[string]any{"reviewer": "codx"}})
	testkit.Fails(t, err, `reviewed by the runtime "codx"`, "codex")
	_, err = planOf(t, "name: x\ntasks: [{id: a, name: A, review: '${a.text}'}]", nil)
	testkit.Fails(t, err, "${a.text} is not a variable")
}
