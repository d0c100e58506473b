package lifecycle

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// refusalLifetime is how long a refusal also answers repeats of the call, so that a model which retries does not ask a person each time.
const refusalLifetime = 10 * time.Minute

// Question is a call, or an agent's prompt, that needs a person's yes.
type Question struct {
	Kind inbox.Kind
	// Asker and About identify the caller and the tool. By and Subject are how a person sees them.
	Asker, About string
	By, Subject  string
	// Server is the tool's upstream, if it has one.
	Server string
	// Arguments are what the answer covers. A person sees Shown, in which secrets are masked.
	Arguments, Shown json.RawMessage
	TaskID           string
}

// Ask returns the approval for a question, making one if need be, and records how long the asker will wait.
// An answer that it returns is used up: a yes covers one call.
func (l *Rules) Ask(tx *store.Tx, q Question, wait time.Duration) (*inbox.Row, error) {
	key := inbox.KeyOf(q.Asker, q.About, q.Arguments)
	r, err := inbox.ByKey(tx, key)
	if r != nil && r.Status != inbox.Expired && r.IsPastExpiry(tx.Now) { // an answer that is too old to use
		r.Key = ""
		r, err = nil, r.Save(tx)
	}
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		r = &inbox.Row{Key: key, WaitedUntil: tx.Now.Add(wait), Approval: inbox.Approval{
			Kind: q.Kind, Subject: q.Subject, Server: q.Server, Arguments: q.Shown, RequestedBy: q.By, TaskID: q.TaskID,
		}}
		if q.Kind == inbox.Tool {
			r.ExpiresAt = tx.Now.Add(l.settings.Get().Orchestrator.ApprovalTimeout.Std())
		}
		if err := insertApproval(tx, r); err != nil || q.TaskID == "" {
			return r, err
		}
		return r, taskdb.AddNews(tx)
	case r.Status == inbox.Pending:
		r.WaitedUntil = tx.Now.Add(wait)
	case r.Status == inbox.Expired:
		if _, err := inbox.Sweep(tx); err != nil {
			return nil, err
		}
		r.Key, r.Reason = "", "nobody answered in time"
	case r.Status == inbox.Allowed:
		r.Key, r.Unused = "", false
	}
	return r, r.Save(tx)
}

// insertApproval stores a new approval, with the tasks and runs whose time limits stand still while it waits.
func insertApproval(tx *store.Tx, r *inbox.Row) error {
	for id := r.TaskID; id != ""; {
		task, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		} else if task.Status.Ended() {
			return fault.New(fault.Conflict, "%s is %s", task.Named(), task.Status)
		}
		r.PausedIDs = append(r.PausedIDs, id)
		if task.RunID != "" {
			r.PausedIDs = append(r.PausedIDs, task.RunID)
		}
		id = task.ParentID
	}
	return inbox.Insert(tx, r)
}

// Decide records a person's answer. A task that waited for it goes on, or fails.
func (l *Rules) Decide(tx *store.Tx, r *inbox.Row, allow bool, by, reason string) error {
	status := inbox.Denied
	if allow {
		status = inbox.Allowed
	}
	if r.Status == status {
		return nil
	} else if r.Kind == inbox.Question && r.Status == inbox.Pending && allow {
		return fault.New(fault.Invalid, "%s is a question, which a yes does not answer; run: claude-flow tasks answer %s TEXT", r.ID, store.ShortID(r.TaskID))
	} else if r.Status != inbox.Pending {
		return fault.New(fault.Conflict, "%s is already %s", r.ID, r.Status)
	}
	ofTask := r.Kind == inbox.Task || r.Kind == inbox.Work || r.Kind == inbox.Question
	r.Unused = allow && !ofTask
	if !allow && !ofTask {
		r.ExpiresAt = tx.Now.Add(refusalLifetime)
	} else if r.Kind == inbox.Tool {
		r.ExpiresAt = tx.Now.Add(l.settings.Get().Orchestrator.ApprovalTimeout.Std())
	}
	if err := r.Close(tx, status, by, reason); err != nil || !ofTask {
		return err
	}
	task, err := taskdb.Get(tx, r.TaskID)
	if err != nil {
		return err
	} else if allow && r.Kind == inbox.Work {
		return accept(tx, task, r)
	} else if allow {
		return advance(tx, task)
	}
	task.Error, task.Message = &tasks.Error{Kind: tasks.KindDenied, Message: r.Refusal()}, ""
	return end(tx, task, tasks.Failed)
}

// moveAndWithdraw gives a task a status in which it needs none of its pending approvals.
func moveAndWithdraw(tx *store.Tx, task *taskdb.Row, status tasks.Status) error {
	if err := taskdb.Move(tx, task, status); err != nil {
		return err
	}
	return inbox.Withdraw(tx, task.ID, "", "its task is "+string(task.Status))
}

// checkApproval reports whether a task may be queued, and asks a person if it needs an approval that it lacks.
// An approval covers the task as it was shown, for all its attempts.
func checkApproval(tx *store.Tx, task *taskdb.Row) (approved bool, err error) {
	if !task.NeedsApproval {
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
	}{task.Name, task.RunID, task.Description, task.Command, task.Verify, task.Input, task.Item, maps.Clone(task.Env), task.Feedback, ""}
	if task.Git.Merge {
		shown.MergesInto = task.Git.Base
	}
	key := inbox.KeyOf(task.ID, "", jsonrpc.Raw(shown))
	r, err := inbox.ByKey(tx, key)
	if r != nil && r.Status == inbox.Allowed {
		task.Message = ""
		return true, nil
	} else if r != nil || err != nil {
		return false, err
	}
	for name := range shown.Env {
		if secret.IsSecretName(name) {
			shown.Env[name] = secret.Placeholder
		}
	}
	arguments := task.WithSecrets(nil).MaskJSON(jsonrpc.Raw(shown))
	r = &inbox.Row{Key: key, Approval: inbox.Approval{Kind: inbox.Task, Subject: task.ID, Arguments: arguments, RequestedBy: task.CreatedBy, TaskID: task.ID}}
	if err := inbox.Withdraw(tx, task.ID, key, "the task has changed"); err != nil {
		return false, err
	}
	if err := insertApproval(tx, r); err != nil {
		return false, err
	}
	task.Message = "it needs a person's approval: claude-flow approvals allow " + store.ShortID(r.ID)
	return false, taskdb.Save(tx, task, "task:blocked")
}

// AwaitAnswer calls Ask, and waits up to wait for the answer. It returns the approval, which may still be pending.
func (l *Rules) AwaitAnswer(ctx context.Context, db *store.DB, bus *events.Bus, q Question, wait time.Duration, waiting func(*inbox.Row)) (r *inbox.Row, err error) {
	until := time.Now().Add(wait)
	err = bus.Await(ctx, "approval:", wait, func() (bool, error) {
		if r != nil { // a read is cheaper than a write
			current, err := store.View(ctx, db, func(tx *store.Tx) (*inbox.Row, error) { return inbox.Get(tx, r.ID) })
			if err != nil || current.Status == inbox.Pending {
				return false, err
			} else if current.Status == inbox.Expired && current.Key == "" { // it was withdrawn, or another call has used the expiry
				r = current
				return true, nil
			}
		}
		if r, err = store.Update(ctx, db, func(tx *store.Tx) (*inbox.Row, error) { return l.Ask(tx, q, time.Until(until)) }); err != nil {
			return false, err
		}
		if r.Status == inbox.Pending {
			waiting(r)
		}
		return r.Status != inbox.Pending, nil
	})
	return r, err
}
