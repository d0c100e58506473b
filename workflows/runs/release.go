package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

// Release is a step whose dependencies are done. Its methods return a *tasks.Error for what fails the step.
type Release struct {
	tx   *store.Tx
	task *taskdb.Row

	step     string
	position int
	script   plan.Script
	run      func() (*Row, error)
	// cache has the values that are not from an item. The items of one step share it.
	cache map[string]json.RawMessage
}

// NewRelease reads what is left to decide about a task of a run.
func NewRelease(tx *store.Tx, task *taskdb.Row) (*Release, error) {
	var doc []byte
	r := &Release{tx: tx, task: task, cache: map[string]json.RawMessage{}, run: sync.OnceValues(func() (*Row, error) { return Get(tx, task.RunID) })}
	_, err := store.Rows(tx, func(*struct{}) []any { return []any{&r.step, &r.position, &doc} }, "SELECT step, position, doc FROM steps WHERE task_id = ?", task.ID)
	return r, cmp.Or(err, json.Unmarshal(doc, &r.script))
}

// Task returns the task.
func (r *Release) Task() *taskdb.Row { return r.task }

// results is what later steps can use of a task.
type results struct {
	Item       json.RawMessage `json:"item,omitempty"`
	Status     tasks.Status    `json:"status"`
	Text       string          `json:"text"`
	Data       json.RawMessage `json:"data,omitempty"`
	StatusCode *int            `json:"statusCode,omitempty"`
	Verified   bool            `json:"verified"`
	Changes    *tasks.Changes  `json:"changes,omitempty"`
}

func resultsOf(t *taskdb.Row) results {
	r := results{Status: t.Status, Verified: t.Verified, Changes: t.Changes}
	if o := t.Output; o != nil {
		r.Text, r.Data, r.StatusCode = strings.TrimRight(o.Text, "\r\n"), o.Data, &o.StatusCode // trimmed as a shell's $(…) is
	}
	return r
}

// lookup returns the value of a reference. It is nil if that is absent, and null if its step was skipped.
func (r *Release) lookup(name string) (value json.RawMessage, err error) {
	value, known := r.cache[name]
	if from := r.script.Sources[name]; from.IsItem() {
		value = plan.ValueAt(r.script.Item, from.Path)
	} else if !known {
		value, err = r.read(from)
		r.cache[name] = value
	}
	return value, err
}

func (r *Release) read(from plan.Source) (json.RawMessage, error) {
	if from.Variable != "" {
		run, err := r.run()
		if err != nil {
			return nil, err
		}
		return plan.ValueAt(run.Variables[from.Variable], from.Path), nil
	}
	earlier, err := taskdb.StepTask(r.tx, r.task.RunID, from.Step)
	if err != nil {
		return nil, err
	}
	all, err := schema.Encode(resultsOf(earlier))
	if value := plan.ValueAt(all, from.Path); value != nil || earlier.Status != tasks.Skipped {
		return value, err
	}
	return json.RawMessage("null"), err
}

// require is find for what must be there.
func (r *Release) require(name string) (json.RawMessage, error) {
	value, err := r.lookup(name)
	if from := r.script.Sources[name]; value == nil && err == nil && from.IsItem() {
		return nil, plan.StepError("it uses ${%s}, but its item is %s", name, text.Line(string(r.script.Item), 100))
	} else if value == nil && err == nil {
		return nil, plan.StepError("it uses ${%s}, but step %s produced no %s", name, from.Step, strings.Join(from.Path, "."))
	}
	return value, err
}

// Skip returns why the step is not to run, or "".
func (r *Release) Skip() (reason string, err error) {
	c := r.script.Condition
	if c == nil || r.script.Expanded || r.FansOut() && r.usesItem() {
		return "", nil
	}
	if holds, err := c.Evaluate(r.lookup); holds || err != nil {
		return "", err
	}
	return "its condition `" + text.Line(c.Written, 200) + "` is false", nil
}

func (r *Release) usesItem() bool {
	return r.script.Condition != nil && slices.ContainsFunc(r.script.Condition.References, func(name string) bool { return r.script.Sources[name].IsItem() })
}

// Fill writes variables and earlier results into the task.
func (r *Release) Fill() error {
	if r.script.Template == nil {
		return nil
	}
	t, err := r.script.Template.Fill(r.require)
	if err == nil {
		r.task.Description, r.task.Input, r.task.Env = t.Description, t.Input, t.Env
	}
	return err
}

// FansOut reports whether the step has forEach. Its own task then never runs, and only gathers those of its items.
func (r *Release) FansOut() bool { return r.script.FansOut() }

// Expand makes a Pending task for each item, unless that has been done, and returns those that it made.
func (r *Release) Expand() (made []*Release, err error) {
	if r.script.Expanded {
		return nil, nil
	}
	items, err := r.items()
	if err != nil {
		return nil, err
	}
	each := plan.Script{Sources: r.script.Sources, Template: r.script.Template, Condition: r.script.Condition}
	for i, item := range items {
		task := *r.task
		task.Name, task.Item, each.Item = fmt.Sprintf("%s[%d]", r.task.Name, i), item, item
		if err := taskdb.InsertCopy(r.tx, &task); err != nil {
			return nil, err
		}
		if err := addStep(r.tx, task.RunID, fmt.Sprintf("%s[%d]", r.step, i), r.position, i, task.ID, each); err != nil {
			return nil, err
		}
		made = append(made, &Release{tx: r.tx, task: &task, script: each, run: r.run, cache: r.cache})
	}
	if r.script.Expanded = len(made) > 0; r.script.Expanded {
		r.script.List, r.script.ForEach = nil, cmp.Or(r.script.ForEach, "its list")
	}
	return made, r.tx.Exec("UPDATE steps SET doc = ? WHERE task_id = ?", store.JSON{V: r.script}, r.task.ID)
}

func (r *Release) items() ([]json.RawMessage, error) {
	list := r.script.List
	if list == nil {
		var err error
		if list, err = r.require(r.script.ForEach); err != nil || string(list) == "null" {
			return nil, err
		}
	}
	items, err := plan.ItemsOf(list)
	if err != nil {
		return nil, plan.StepError("its forEach needs a list, but %s is %s; have a step print one in an object, as in {\"files\":[…]}", r.script.ForEach, text.Line(string(list), 100))
	}
	size, err := store.Value[int](r.tx, "SELECT COUNT(*) FROM steps WHERE run_id = ? AND fans_out = 0", r.task.RunID)
	if err == nil && size+len(items) > plan.MaxSteps {
		return nil, plan.StepError("with its %d items the run would have more than the limit of %d steps", len(items), plan.MaxSteps)
	}
	return items, err
}

// Gather gives the task the results of its items, which are done, and returns those.
func (r *Release) Gather() ([]*taskdb.Row, error) {
	items, err := taskdb.ItemTasks(r.tx, r.task.RunID, r.position)
	if err != nil {
		return nil, err
	}
	var gathered struct {
		Results []results `json:"results"`
	}
	gathered.Results = []results{}
	var texts []string
	ran, verified := 0, 0
	for _, item := range items {
		one := resultsOf(item)
		one.Item = item.Item
		if gathered.Results = append(gathered.Results, one); item.Status != tasks.Skipped {
			texts, ran, verified = append(texts, one.Text), ran+1, verified+store.Flag(item.Verified)
		}
	}
	data, err := schema.Encode(gathered)
	if len(data) > plan.MaxFilledSize {
		return nil, plan.StepError("the results of its items are larger than the limit of 16 MiB")
	}
	r.task.Output, r.task.Verified = &tasks.Output{Text: strings.Join(texts, "\n"), Data: data}, ran > 0 && verified == ran
	return items, err
}
