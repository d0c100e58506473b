package lifecycle

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/claudeflow/claude-flow/internal/approvals"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/taskdb"
	"github.com/claudeflow/claude-flow/tasks"
)

// refusalStands is how long a no answers the same call again, so that a model which insists does not ask a person each time.
const refusalStands = 10 * time.Minute

// Question is a call, or an agent's prompt, that needs a person's yes.
type Question struct {
	Kind approvals.Kind
	// Asker and About identify the caller and the tool. By and Subject are how a person sees them.
	Asker, About string
	By, Subject  string
	// Server is the tool's upstream, if it has one.
	Server    string
	Arguments json.RawMessage
	TaskID    string
}

// Ask returns the approval for a question, making one if need be, and notes that the asker waits for so long.
// An answer that it returns is used up: a yes covers one call.
func (l *Rules) Ask(tx *store.Tx, q Question, wait time.Duration) (*approvals.Row, error) {
	key := approvals.KeyOf(q.Asker, q.About, q.Arguments)
	r, err := approvals.Unspent(tx, key)
	if r != nil && r.Status != approvals.Expired && r.Lapsed(tx.Now) { // an old answer
		r.Key = ""
		r, err = nil, r.Save(tx)
	}
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		r = &approvals.Row{Key: key, WaitedUntil: tx.Now.Add(wait), Approval: approvals.Approval{
			Kind: q.Kind, Subject: q.Subject, Server: q.Server, Arguments: q.Arguments, RequestedBy: q.By, TaskID: q.TaskID,
		}}
		if q.Kind == approvals.Tool {
			r.ExpiresAt = tx.Now.Add(l.Settings.Get().Orchestrator.ApprovalTimeout.Std())
		}
		return r, request(tx, r)
	case r.Status == approvals.Pending:
		r.WaitedUntil = tx.Now.Add(wait)
	case r.Status == approvals.Expired:
		if _, err := approvals.Sweep(tx); err != nil {
			return nil, err
		}
		r.Key, r.Reason = "", "nobody answered in time"
	case r.Status == approvals.Allowed:
		r.Key = ""
	}
	return r, r.Save(tx)
}

// request stores a question, with all whose clocks it stops.
func request(tx *store.Tx, r *approvals.Row) error {
	for id := r.TaskID; id != ""; {
		task, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		} else if task.Status.Ended() {
			return fault.New(fault.Conflict, "%s is %s", task.ID, task.Status)
		}
		if r.Holds, id = append(r.Holds, id), task.ParentID; task.RunID != "" {
			r.Holds = append(r.Holds, task.RunID)
		}
	}
	return approvals.Insert(tx, r)
}

// Decide records a person's answer. A task that waited for it goes on, or fails.
func (l *Rules) Decide(tx *store.Tx, r *approvals.Row, allow bool, by, reason string) error {
	status := map[bool]approvals.Status{true: approvals.Allowed, false: approvals.Denied}[allow]
	if r.Status == status {
		return nil
	} else if r.Status != approvals.Pending {
		return fault.New(fault.Conflict, "%s is already %s", r.ID, r.Status)
	}
	if !allow && r.Kind != approvals.Task {
		r.ExpiresAt = tx.Now.Add(refusalStands)
	} else if r.Kind == approvals.Tool {
		r.ExpiresAt = tx.Now.Add(l.Settings.Get().Orchestrator.ApprovalTimeout.Std())
	}
	if err := r.Close(tx, status, by, reason); err != nil || r.Kind != approvals.Task {
		return err
	}
	task, err := taskdb.Get(tx, r.TaskID)
	if err != nil {
		return err
	} else if allow {
		return l.advance(tx, task)
	}
	task.Error, task.Message = &tasks.Error{Kind: tasks.KindDenied, Message: r.Refusal()}, ""
	return l.end(tx, task, tasks.Failed)
}

// withdraw ends the questions of a task that is not going to need their answers.
func withdraw(tx *store.Tx, task *taskdb.Row) error {
	return approvals.Withdraw(tx, task.ID, "", "its task is "+string(task.Status))
}

// gate reports whether a task that is ready to be queued may be. A yes covers the task as it was shown, for all its attempts.
func gate(tx *store.Tx, task *taskdb.Row) (open bool, err error) {
	if !task.Gated {
		return true, nil
	}
	shown := struct {
		Name        string            `json:"name,omitempty"`
		Run         string            `json:"run,omitempty"`
		Description string            `json:"description"`
		Command     string            `json:"command,omitempty"`
		Verify      []string          `json:"verify,omitempty"`
		Input       json.RawMessage   `json:"input,omitempty"`
		Item        json.RawMessage   `json:"item,omitempty"`
		Env         map[string]string `json:"env,omitempty"`
		Feedback    string            `json:"feedback,omitempty"`
		MergesInto  string            `json:"mergesInto,omitempty"`
	}{task.Name, task.RunID, task.Description, task.Command, task.Verify, task.Input, task.Item, maps.Clone(task.Env), task.Feedback, map[bool]string{true: task.Git.Base}[task.Git.Merge]}
	key := approvals.KeyOf(task.ID, "", jsonrpc.Raw(shown))
	r, err := approvals.Unspent(tx, key)
	if r != nil && r.Status == approvals.Allowed {
		task.Message = ""
		return true, nil
	} else if r != nil || err != nil {
		return false, err
	}
	for name := range shown.Env {
		if secret.Name(name) {
			shown.Env[name] = secret.Mark
		}
	}
	r = &approvals.Row{Key: key, Approval: approvals.Approval{Kind: approvals.Task, Subject: task.ID, Arguments: jsonrpc.Raw(shown), RequestedBy: task.CreatedBy, TaskID: task.ID}}
	if err := cmp.Or(approvals.Withdraw(tx, task.ID, key, "the task has changed"), request(tx, r)); err != nil {
		return false, err
	}
	task.Message = "it needs a person's approval: claude-flow approvals allow " + store.Ending(r.ID)
	return false, taskdb.Save(tx, task, "task:blocked")
}
