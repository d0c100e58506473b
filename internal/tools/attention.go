package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// Attention is something that needs a person, or that keeps work from going on.
type Attention struct {
	TaskID string `json:"taskId,omitempty" jsonschema:"The task, unless it is about a runtime or a schedule"`
	Name   string `json:"name" jsonschema:"The task's label, the runtime or the workflow"`
	Kind   string `json:"kind" jsonschema:"failed; blocked (a merge); paused (a runtime); schedule; or stuck or budget for the first of the tasks that no agent can take or afford"`
	Reason string `json:"reason" jsonschema:"What is wrong, and what to do"`
}

const maxAttention = 20

func (k *Kit) attention(tx *store.Tx) ([]Attention, int, error) {
	load, err := lifecycle.NewLoad(tx)
	if err != nil {
		return nil, 0, err
	}
	list := []Attention{}
	for _, name := range slices.Sorted(maps.Keys(load.Pauses)) {
		if p := load.Pauses[name]; p.Holds(tx) {
			list = append(list, Attention{Name: name, Kind: "paused", Reason: p.Describe()})
		}
	}
	schedules, err := workflows.Schedules(tx)
	for _, s := range schedules {
		if s.Error != "" {
			list = append(list, Attention{Name: s.Name, Kind: "schedule", Reason: "its last run could not start: " + text.Head(s.Error, 500)})
		}
	}
	heads, headsErr := tasks.Heads(tx)
	if err := cmp.Or(err, headsErr); err != nil {
		return nil, 0, err
	}
	for _, head := range heads {
		kind, reason, err := k.held(tx, head, load)
		if reason == "" && err == nil {
			continue
		}
		task, getErr := tasks.Get(tx, head.TaskID)
		if err := cmp.Or(err, getErr); err != nil {
			return nil, 0, err
		}
		list = append(list, Attention{task.ID, task.Label(), kind, reason})
	}
	rows, total, err := tasks.NeedingAttention(tx, maxAttention)
	total += len(list)
	for _, task := range rows {
		if task.RunID != "" {
			run, err := workflows.Get(tx, task.RunID)
			if err != nil {
				return nil, 0, err
			}
			task.Name = fmt.Sprintf("%s in %s (run %s)", task.Label(), run.Name, store.Ending(run.ID))
		}
		if task.Git.Blocked != "" {
			list = append(list, Attention{task.ID, task.Label(), "blocked", task.Git.Blocked})
		} else {
			list = append(list, Attention{task.ID, task.Label(), "failed", task.Error.Message})
		}
	}
	return list[:min(len(list), maxAttention)], total, err
}

// held says why the first task of a lane will not start unless someone acts.
func (k *Kit) held(tx *store.Tx, head tasks.Head, load *lifecycle.Load) (kind, reason string, err error) {
	if head.Lane.Command {
		return "", "", nil
	}
	if reason, err = k.Rules.Stuck(tx, head.Lane); reason != "" || err != nil {
		return "stuck", reason, err
	}
	o, err := k.Rules.Outlook(tx, head.TaskID, head.Lane, load)
	if len(o.Free) > 0 || !o.Hold.Budget {
		return "", "", err
	}
	return "budget", o.Hold.Reason, err
}
