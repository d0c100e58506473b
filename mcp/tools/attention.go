package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// Attention is something that needs a person, or that keeps work from going on.
type Attention struct {
	TaskID     string    `json:"taskId,omitempty" jsonschema:"The task, if it is about one"`
	Revision   string    `json:"revision,omitempty" jsonschema:"That task's"`
	ApprovalID string    `json:"approvalId,omitempty" jsonschema:"The approval, if it is one"`
	Name       string    `json:"name" jsonschema:"What it is about"`
	Kind       string    `json:"kind" jsonschema:"approval; question; store; sandbox; trust; file; server; login; failed; gaveUp; unmerged; pullRequest; blocked (a merge); paused (a runtime); schedule; watch; or stuck, budget or waiting for the first of the tasks that no agent can take or afford, or that lack a worker"`
	Options    []string  `json:"options,omitempty" jsonschema:"A question's"`
	EndsAt     time.Time `json:"endsAt,omitzero" jsonschema:"When a provider's limit resets"`
	Reason     string    `json:"reason" jsonschema:"What is wrong, and what to do"`
}

const maxAttention = 20

// attention returns the first things that need a person, the most pressing first, and how many there are in all.
func (ts *SystemTools) attention(tx *store.Tx, limit int) (list []Attention, total int, err error) {
	pending, total, err := inbox.List(tx, inbox.Filter{Status: inbox.Pending, Page: store.Page{Limit: limit / 2}})
	if err != nil {
		return nil, 0, err
	}
	list = []Attention{}
	for _, r := range pending {
		item := Attention{TaskID: r.TaskID, ApprovalID: r.ID, Name: r.Subject, Kind: "approval", Reason: r.RequestedBy + " asks, and only a person can answer"}
		if r.Kind == inbox.Task || r.Kind == inbox.Work || r.Kind == inbox.Question {
			task, err := taskdb.Get(tx, r.TaskID)
			if err != nil {
				return nil, 0, err
			}
			if item.Name = task.MaskedLabel(); task.Held != nil {
				item.Reason = task.Held.Reason
			} else if q := task.Question; q != nil {
				item.Kind, item.Reason, item.Options, item.Revision = "question", q.Text, q.Options, task.CurrentRevision()
			}
		}
		list = append(list, item)
	}
	obstacles, err := ts.obstacles(tx)
	if err != nil {
		return nil, 0, err
	}
	list = append(list, obstacles...)
	total += len(obstacles)
	for _, need := range []taskdb.Attention{taskdb.NeedsFix, taskdb.NeedsForge, taskdb.NeedsReview} {
		rows, count, err := taskdb.NeedingAttention(tx, need, limit)
		if err != nil {
			return nil, 0, err
		}
		total += count
		for _, task := range pageOf(rows, 0, max(0, limit-len(list))) {
			item, err := taskAttention(tx, task)
			if err != nil {
				return nil, 0, err
			}
			list = append(list, item)
		}
	}
	return pageOf(list, 0, limit), total, nil
}

// visibleAttention leaves out what the caller may not list.
func visibleAttention(ctx context.Context, list []Attention) []Attention {
	caller := auth.From(ctx)
	return slices.DeleteFunc(list, func(a Attention) bool {
		return !caller.Can("tasks.list") || a.ApprovalID != "" && !caller.Can("approvals.list")
	})
}

func taskAttention(tx *store.Tx, task *taskdb.Row) (Attention, error) {
	item := Attention{TaskID: task.ID, Revision: task.CurrentRevision(), Name: task.MaskedLabel()}
	switch {
	case task.Git.Blocked != "":
		item.Kind, item.Reason = "blocked", task.Git.Blocked
	case task.Status == tasks.Failed && !task.Dismissed:
		item.Kind, item.Reason = "failed", task.Error.Message
		if task.Error.Kind == tasks.KindGaveUp {
			item.Kind = "gaveUp"
		}
	case task.HasOpenPullRequest():
		item.Kind, item.Reason = "pullRequest", "its pull request is being opened"
		if url := task.PullRequest.URL; url != "" && task.Git.Pull.Awaited {
			item.Reason = lifecycle.DescribeAwaited(task)
		} else if task.Status.Ended() {
			item.Reason = "its pull request is being closed: " + url
		} else if url != "" {
			item.Reason = "its work is being done again, for its pull request: " + url
		}
	default:
		checked := "nothing has checked it"
		if task.Verified {
			checked = "its checks passed"
		} else if e := task.Evidence; e != nil && (e.Accepted || len(task.Checks) > 0) {
			checked = "it is not verified (" + e.Summary + ")"
		}
		item.Kind, item.Reason = "unmerged", checked+"; it changed "+text.FirstLine(strings.Join(task.Changes.Files, ", "), 200)
		if n := len(task.Attempts); n > 1 && task.Message != "" {
			item.Reason += "; " + task.Message
		}
	}
	if task.RunID == "" {
		return item, nil
	}
	run, err := runs.Get(tx, task.RunID)
	if err == nil {
		item.Name = fmt.Sprintf("%s in %s (run %s)", item.Name, run.Name, store.ShortID(run.ID))
	}
	return item, err
}

// obstacles returns what keeps work from going on.
func (ts *SystemTools) obstacles(tx *store.Tx) (list []Attention, err error) {
	load, err := ts.Rules.ReadLoad(tx)
	if err != nil {
		return nil, err
	}
	if err := ts.DB.LastWriteError(); err != nil && !store.IsConnectionLost(err) {
		list = append(list, Attention{Name: "the database", Kind: "store", Reason: err.Error()})
	}
	if err := sandbox.LastFailure(); err != nil && !ts.Settings.Get().Sandbox.Off() {
		list = append(list, Attention{Name: "the sandbox", Kind: "sandbox", Reason: "agents' tasks wait, since " + err.Error()})
	}
	if task, err := waitingForRoot(tx); err != nil {
		return nil, err
	} else if task != nil {
		list = append(list, Attention{TaskID: task.ID, Name: task.MaskedLabel(), Kind: "waiting", Reason: task.Message})
	}
	list = append(list, awaitingTrust(ts.Settings.Get(), ts.Gateway, ts.Trust)...)
	for _, reason := range ts.Gateway.BrokenFiles() {
		list = append(list, Attention{Name: strings.Fields(reason)[0], Kind: "file", Reason: text.Head(reason, 1000)})
	}
	needsLogin := map[string]bool{}
	for _, problem := range ts.Gateway.LoginProblems() {
		needsLogin[problem.ID] = true
		list = append(list, Attention{Name: problem.ID, Kind: "login", Reason: problem.Reason})
	}
	for _, s := range ts.Gateway.States() {
		if needsLogin[s.ID] {
			continue
		} else if s.Error != "" {
			list = append(list, Attention{Name: s.ID, Kind: "server", Reason: s.Error})
		} else if s.Sandboxed != nil && s.Sandboxed.Error != "" {
			list = append(list, Attention{Name: s.ID, Kind: "server", Reason: s.Sandboxed.Error})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(load.Pauses)) {
		if p := load.Pauses[name]; p.Active(tx) {
			item := Attention{Name: name, Kind: "paused", Reason: p.Describe()}
			if p.Fixed {
				item.EndsAt = p.Until.UTC()
			}
			list = append(list, item)
		}
	}
	schedules, err := runs.Schedules(tx)
	if err != nil {
		return nil, err
	}
	for _, s := range schedules {
		if s.Error != "" {
			list = append(list, Attention{Name: s.Name, Kind: "schedule", Reason: "its last run could not start: " + text.Head(s.Error, 500)})
		}
	}
	watches, err := taskdb.Watches(tx)
	if err != nil {
		return nil, err
	}
	for _, w := range watches {
		if w.Error != "" {
			list = append(list, Attention{Name: w.Label, Kind: "watch", Reason: text.Head(w.Error, 500)})
		}
	}
	blocked, err := ts.blockedLanes(tx, load)
	if err != nil {
		return nil, err
	}
	for _, b := range blocked {
		list = append(list, Attention{TaskID: b.task.ID, Name: b.task.MaskedLabel(), Kind: b.kind, Reason: b.reason})
	}
	return list, nil
}

// waitingForRoot returns one of the newest pending tasks whose agent may not work in the root on this machine, or nil.
func waitingForRoot(tx *store.Tx) (*taskdb.Row, error) {
	ids, _, err := taskdb.List(tx, taskdb.Filter{Status: tasks.Pending, Page: store.Page{Limit: maxAttention}})
	for _, id := range ids {
		if task, err := taskdb.Get(tx, id); err != nil || strings.Contains(task.Message, sandbox.UnprotectedRootSetting) {
			return task, err
		}
	}
	return nil, err
}

// blockedLane is a lane whose first task will not start unless someone acts.
type blockedLane struct {
	head         taskdb.Head
	task         *taskdb.Row
	kind, reason string
}

func (ts *SystemTools) blockedLanes(tx *store.Tx, load *placement.Load) (blocked []blockedLane, err error) {
	heads, err := taskdb.Heads(tx)
	if err != nil {
		return nil, err
	}
	for _, head := range heads {
		kind, reason, err := ts.laneBlocker(tx, head, load)
		if err != nil {
			return nil, err
		} else if reason == "" {
			continue
		}
		task, err := taskdb.Get(tx, head.TaskID)
		if err != nil {
			return nil, err
		}
		blocked = append(blocked, blockedLane{head, task, kind, reason})
	}
	return blocked, nil
}

// laneBlocker says why the first task of a lane will not start unless someone acts. reason is empty if it will.
func (ts *SystemTools) laneBlocker(tx *store.Tx, head taskdb.Head, load *placement.Load) (kind, reason string, err error) {
	if hold := load.Route(head.Lane.ParentID, "").Hold; hold.NeedsMachine {
		return "waiting", hold.Reason, nil
	} else if head.Lane.Command {
		return "", "", nil
	}
	if reason, err = ts.Rules.WhyStuck(tx, head.Lane); reason != "" || err != nil {
		return "stuck", reason, err
	}
	o, err := load.Agents(tx, head.TaskID, head.Lane)
	if len(o.Free) == 0 && o.Hold.NeedsMachine {
		return "waiting", o.Hold.Reason, err
	} else if len(o.Free) > 0 || !o.Hold.NeedsBudget {
		return "", "", err
	}
	return "budget", o.Hold.Reason, err
}
