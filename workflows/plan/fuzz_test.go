package plan

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// FuzzWorkflows checks that a file is refused as invalid, or gives a plan that can be run in its order whatever its steps produce.
func FuzzWorkflows(f *testing.F) {
	for _, source := range []string{
		`{"name":"n","variables":{"n":2,"v":{"k":["a"]}},"tasks":[{"id":"a","command":"true"},
			{"id":"b","depends":"a","name":"${v.k.0} $${x}","input":{"i":"output:a.list","j":"${a.text}"},"env":{"E":"${n}"},
			"condition":"a.status === 'completed' && !a.data.x || n-1 > len(a.data.list) % 2"}]}`,
		`{"name":"n","conditions":{"ok":"outputs['a.n'] in [1, 2] and \"${a.text}\" matches 'x+'"},"execution":{"mode":"sequential"},
			"agents":[{"id":"x","assignedTasks":["a"],"config":{"model":"m"}}],"dependencies":{"b":["a"]},
			"tasks":[{"id":"b","name":"${item.k}","forEach":"${a.list}","condition":"ok","priority":"high"},{"id":"a","name":"A","output":{"n":1,"list":2}}]}`,
		"name: n\nsettings: {timeout: 30m, retryPolicy: none}\ntasks:\n  - {id: a, name: '${item}', forEach: [1, 2], condition: 'any(1..3, # == item)', retries: 1}\n",
	} {
		f.Add(source, `{"text":"x","status":"completed","data":{"n":1,"list":[{"k":"${n}"}]}}`)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, source, produced string) {
		path := testkit.Write(t, dir, "workflow.yaml", source)
		read, err := document.Read(path)
		if err != nil {
			return
		}
		plan, err := New(read, Request{File: path, Source: "workflow.yaml"})
		if err != nil {
			testkit.Equal(t, fault.From(err).Kind, fault.Invalid)
			return
		}
		if !json.Valid([]byte(produced)) {
			produced = "{}"
		}
		earlier := map[string]bool{}
		for _, s := range plan.Steps {
			for _, id := range s.Dependencies {
				if !earlier[id] {
					t.Errorf("step %s comes before %s, which it depends on", s.ID, id)
				}
			}
			testkit.Equal(t, earlier[s.ID], false)
			releaseWith(t, s, earlier, json.RawMessage(produced))
			earlier[s.ID] = true
		}
	})
}

// releaseWith decides a step's condition and fills it in from what is stored of it. Every reference digs into produced.
func releaseWith(t *testing.T, s PlannedStep, earlier map[string]bool, produced json.RawMessage) {
	var stored Script
	doc, err := json.Marshal(s.Script)
	testkit.OK(t, errors.Join(err, json.Unmarshal(doc, &stored)))
	lookup := func(name string) (json.RawMessage, error) {
		from, planned := stored.Sources[name]
		if !planned || from.Step != "" && !earlier[from.Step] || from.IsItem() && !stored.FansOut() {
			t.Errorf("nothing gives step %s its ${%s}", s.ID, name)
		}
		return ValueAt(produced, from.Path), nil
	}
	if stored.Condition != nil {
		_, err := stored.Condition.Evaluate(lookup)
		if _, failsTheStep := errors.AsType[*tasks.Error](err); !failsTheStep {
			testkit.OK(t, err)
		}
	}
	if stored.Template != nil {
		filled, err := stored.Template.Fill(lookup)
		testkit.OK(t, err)
		testkit.Equal(t, json.Valid(filled.Input), s.Input != nil)
	}
}
