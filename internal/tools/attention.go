package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/approvals"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// Attention is something that needs a person, or that keeps work from going on.
type Attention struct {
	TaskID     string `json:"taskId,omitempty" jsonschema:"The task, if it is about one"`
	ApprovalID string `json:"approvalId,omitempty" jsonschema:"The approval, if it is one"`
	Name       string `json:"name" jsonschema:"What it is about"`
	Kind       string `json:"kind" jsonschema:"approval; file; server; failed; blocked (a merge); paused (a runtime); schedule; or stuck or budget for the first of the tasks that no agent can take or afford"`
	Reason     string `json:"reason" jsonschema:"What is wrong, and what to do"`
}

const maxAttention = 20

func (k *Kit) attention(tx *store.Tx) ([]Attention, int, error) {
	load, err := lifecycle.NewLoad(tx)
	if err != nil {
		return nil, 0, err
	}
	pending, waiting, err := approvals.List(tx, approvals.Filter{Status: approvals.Pending, Page: store.Page{Limit: maxAttention / 2}})
	if err != nil {
		return nil, 0, err
	}
	list := []Attention{}
	for _, r := range pending {
		reason := fmt.Sprintf("%s asks; see claude-flow approvals list, and allow or deny %s", r.RequestedBy, store.Ending(r.ID))
		list = append(list, Attention{TaskID: r.TaskID, ApprovalID: r.ID, Name: r.Subject, Kind: "approval", Reason: reason})
	}
	for _, reason := range k.Gateway.Broken() {
		list = append(list, Attention{Name: strings.Fields(reason)[0], Kind: "file", Reason: text.Head(reason, 1000)})
	}
	for _, s := range k.Gateway.States() {
		if s.Error != "" {
			list = append(list, Attention{Name: s.ID, Kind: "server", Reason: s.Error + "; see claude-flow logs --service " + s.ID})
		}
	}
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
		list = append(list, Attention{TaskID: task.ID, Name: task.Label(), Kind: kind, Reason: reason})
	}
	rows, total, err := tasks.NeedingAttention(tx, maxAttention)
	total += len(list) + waiting - len(pending)
	for _, task := range rows {
		if task.RunID != "" {
			run, err := workflows.Get(tx, task.RunID)
			if err != nil {
				return nil, 0, err
			}
			task.Name = fmt.Sprintf("%s in %s (run %s)", task.Label(), run.Name, store.Ending(run.ID))
		}
		if task.Git.Blocked != "" {
			list = append(list, Attention{TaskID: task.ID, Name: task.Label(), Kind: "blocked", Reason: task.Git.Blocked})
		} else {
			list = append(list, Attention{TaskID: task.ID, Name: task.Label(), Kind: "failed", Reason: task.Error.Message})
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
