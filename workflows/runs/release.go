package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

// AddStep records that a task is the run's step at a position in its plan.
func AddStep(tx *store.Tx, runID string, position int, s plan.PlannedStep, taskID string) error {
	return addStep(tx, runID, s.ID, position, taskdb.NotAnItem, taskID, s.Script)
}

func addStep(tx *store.Tx, runID, step string, position, item int, taskID string, s plan.Script) error {
	return tx.Exec("INSERT INTO steps (run_id, step, position, item, task_id, fans_out, doc) VALUES (?, ?, ?, ?, ?, ?, ?)",
		runID, step, position, item, taskID, store.BoolToInt(s.FansOut()), store.JSON{V: s})
}

// Release prepares a step to run once its dependencies are done. Its methods return a *tasks.Error to fail the step.
type Release struct {
	tx   *store.Tx
	task *taskdb.Row

	step     string
	position int
	script   plan.Script
	run      func() (*Row, error)
	// cache holds the values of references, except those to the item. All items of a step share it.
	cache map[string]found
	// handed has the fingerprints of the secrets in the results that were read. All items of a step share it.
	handed *taskdb.Secrets
}

// NewRelease loads the stored step of a run's task.
func NewRelease(tx *store.Tx, task *taskdb.Row) (*Release, error) {
	r := &Release{tx: tx, task: task, cache: map[string]found{}, handed: &taskdb.Secrets{}}
	r.run = sync.OnceValues(func() (*Row, error) { return Get(tx, task.RunID) })
	var doc []byte
	_, err := store.Rows(tx, func(*struct{}) []any { return []any{&r.step, &r.position, &doc} }, "SELECT step, position, doc FROM steps WHERE task_id = ?", task.ID)
	if err == nil {
		err = json.Unmarshal(doc, &r.script)
	}
	return r, fault.Wrap(err, "cannot read the step of %s", task.ID)
}

// Task returns the task.
func (r *Release) Task() *taskdb.Row { return r.task }

// results is the part of a task that later steps can refer to.
type results struct {
	Item       json.RawMessage `json:"item,omitempty"`
	Status     tasks.Status    `json:"status"`
	Text       string          `json:"text"`
	Data       json.RawMessage `json:"data,omitempty"`
	StatusCode *int            `json:"statusCode,omitempty"`
	Verified   bool            `json:"verified"`
	Changes    *tasks.Changes  `json:"changes,omitempty"`
}

// resultsOf returns a command's output as it was printed, so that a later step can use a token that it made.
func (r *Release) resultsOf(t *taskdb.Row) results {
	all := results{Status: t.Status, Verified: t.Verified, Changes: t.Changes}
	if t.Output == nil {
		return all
	}
	o := cmp.Or(t.Secrets.Output, t.Output)
	all.Text = strings.TrimRight(o.Text, "\r\n") // as a shell trims $(…)
	all.Data, all.StatusCode = o.Data, &o.StatusCode
	if t.Secrets.Output != nil {
		r.handed.Add(t.Secrets.Fingerprints)
	}
	return all
}

// secrets gives the task the secrets of the results that were read, and returns all of its own. It returns false if it has none.
func (r *Release) secrets() (*secret.Set, bool) {
	r.task.Secrets.Add(r.handed.Fingerprints)
	return secret.NewSet(nil, r.task.Secrets.Fingerprints...), len(r.task.Secrets.Fingerprints) > 0
}

// Mask hides the secrets of earlier steps in a message about this one.
func (r *Release) Mask(message string) string {
	secrets, _ := r.secrets()
	return secrets.Mask(message)
}

// found is what a reference leads to.
type found struct {
	// value is nil if it is absent, and JSON null if its step was skipped.
	value json.RawMessage
	// noData says that it is absent because a step or an item ran and gave no data at all.
	noData bool
}

func find(in json.RawMessage, path []string) found {
	if value := plan.ValueAt(in, path); value != nil {
		return found{value: value}
	}
	for i, key := range path {
		var step results
		if key == "data" && json.Unmarshal(plan.ValueAt(in, path[:i]), &step) == nil && step.Data == nil &&
			(step.Status == tasks.Completed || step.Status == tasks.Failed || step.Status == tasks.Cancelled) {
			return found{noData: true}
		}
	}
	return found{}
}

func (r *Release) lookup(name string) (f found, err error) {
	f, known := r.cache[name]
	if from := r.script.Sources[name]; from.IsItem() {
		f = find(r.script.Item, from.Path)
	} else if !known {
		f, err = r.read(from)
		r.cache[name] = f
	}
	return f, err
}

func (r *Release) read(from plan.Source) (found, error) {
	if from.Variable != "" {
		run, err := r.run()
		if err != nil {
			return found{}, err
		}
		return found{value: plan.ValueAt(run.Variables[from.Variable], from.Path)}, nil
	}
	earlier, err := taskdb.StepTask(r.tx, r.task.RunID, from.Step)
	if err != nil {
		return found{}, err
	}
	all, err := schema.Encode(r.resultsOf(earlier))
	if f := find(all, from.Path); f.value != nil || earlier.Status != tasks.Skipped {
		return f, err
	}
	return found{value: json.RawMessage("null")}, err
}

// operand returns the value of a reference in the condition.
func (r *Release) operand(name string) (json.RawMessage, error) {
	f, err := r.lookup(name)
	if err == nil && f.noData {
		return nil, plan.ErrNoData
	}
	return f.value, err
}

// require returns the value of a reference, and fails the step if it is absent.
func (r *Release) require(name string) (json.RawMessage, error) {
	if f, err := r.lookup(name); f.value != nil || err != nil {
		return f.value, err
	}
	from := r.script.Sources[name]
	if from.IsItem() {
		return nil, plan.StepError("it uses ${%s}, but its item is %s", name, text.FirstLine(string(r.script.Item), 100))
	}
	return nil, plan.StepError("it uses ${%s}, but step %s produced no %s", name, from.Step, strings.Join(from.Path, "."))
}

// DependsOnOutcomes reports whether the step decides by how its dependencies ended, and so must wait until they have.
func (r *Release) DependsOnOutcomes() bool { return r.script.Condition != nil || r.FansOut() }

// SkipReason evaluates the condition, and returns why the step is skipped, or "" if it runs.
func (r *Release) SkipReason() (reason string, err error) {
	c := r.script.Condition
	if c == nil || r.script.Expanded || r.FansOut() && r.usesItem() {
		return "", nil
	}
	if holds, err := c.Evaluate(r.operand); holds || err != nil {
		return "", err
	}
	return "its condition `" + text.FirstLine(c.Written, 200) + "` is false", nil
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
	if err != nil {
		return err
	}
	r.task.Description, r.task.Input, r.task.Env, r.task.Secrets.Input = t.Description, t.Input, t.Env, nil
	if secrets, has := r.secrets(); has { // the record shows these two, and so does an agent's prompt
		r.task.Description, r.task.Input = secrets.Mask(t.Description), secrets.MaskJSON(t.Input)
		if r.task.Command != "" {
			r.task.Secrets.Input = t.Input
		}
	}
	return nil
}

// FansOut reports whether the step has forEach. Its own task then never runs, and only collects its items' results.
func (r *Release) FansOut() bool { return r.script.FansOut() }

// Expand creates a Pending task for each forEach item, and returns their releases. A second call creates nothing.
func (r *Release) Expand() (created []*Release, err error) {
	if r.script.Expanded {
		return nil, nil
	}
	items, err := r.items()
	if err != nil {
		return nil, err
	}
	r.task.Secrets.Add(r.handed.Fingerprints)
	each := plan.Script{Sources: r.script.Sources, Template: r.script.Template, Condition: r.script.Condition}
	for i, item := range items {
		task := *r.task
		task.Name = fmt.Sprintf("%s[%d]", r.task.Name, i)
		task.Item, each.Item = item, item
		if err := taskdb.InsertCopy(r.tx, &task); err != nil {
			return nil, err
		}
		if err := addStep(r.tx, task.RunID, fmt.Sprintf("%s[%d]", r.step, i), r.position, i, task.ID, each); err != nil {
			return nil, err
		}
		created = append(created, &Release{tx: r.tx, task: &task, script: each, run: r.run, cache: r.cache, handed: r.handed})
	}
	r.script.Expanded = len(created) > 0
	if r.script.Expanded {
		r.script.List, r.script.ForEach = nil, cmp.Or(r.script.ForEach, "its list")
	}
	return created, r.tx.Exec("UPDATE steps SET doc = ? WHERE task_id = ?", store.JSON{V: r.script}, r.task.ID)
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
		return nil, plan.StepError("its forEach needs a list, but %s is %s; have a step print one in an object, as in {\"files\":[…]}", r.script.ForEach, text.FirstLine(string(list), 100))
	}
	size, err := store.Value[int](r.tx, "SELECT COUNT(*) FROM steps WHERE run_id = ? AND fans_out = 0", r.task.RunID)
	if err == nil && size+len(items) > plan.MaxSteps {
		return nil, plan.StepError("with its %d items the run would have more than the limit of %d steps", len(items), plan.MaxSteps)
	}
	return items, err
}

// CollectResults sets the task's output from the results of its finished items, and returns the items' tasks.
func (r *Release) CollectResults() ([]*taskdb.Row, error) {
	items, err := taskdb.ItemTasks(r.tx, r.task.RunID, r.position)
	if err != nil {
		return nil, err
	}
	all := []results{}
	var texts []string
	verified := true
	for _, item := range items {
		result := r.resultsOf(item)
		result.Item = item.Item
		all = append(all, result)
		if item.Status != tasks.Skipped {
			texts = append(texts, result.Text)
			verified = verified && item.Verified
		}
	}
	data, err := schema.Encode(map[string][]results{"results": all})
	if len(data) > plan.MaxFilledSize {
		return nil, plan.StepError("the results of its items are larger than the limit of 16 MiB")
	}
	r.task.Output = &tasks.Output{Text: strings.Join(texts, "\n"), Data: data}
	r.task.Secrets.Output = nil
	if secrets, has := r.secrets(); has {
		r.task.Secrets.Output = r.task.Output
		r.task.Output = &tasks.Output{Text: secrets.Mask(r.task.Output.Text), Data: secrets.MaskJSON(data)}
	}
	r.task.Verified = len(texts) > 0 && verified
	return items, err
}
