// Package inbox stores approvals: requests that wait for a person's yes or no.
//
// An approval's Key is a hash of the asker, the subject and the exact arguments. So asking again finds
// the same row, and a yes covers nothing else. Using an answer clears the key, so each answer is used once.
// This package only stores the rows; package lifecycle asks and decides. Start at Row.
//
// An approval is used up before its call runs. After a crash a call may need approval again, but it never runs twice.
package inbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Kind is where an approval came from.
type Kind string

// The kinds.
const (
	Tool       Kind = "tool"       // an ask rule
	Task       Kind = "task"       // a task with approval
	Permission Kind = "permission" // an agent's own prompt
	Question   Kind = "question"   // an agent's; its Arguments are an AgentQuestion, and tasks/answer allows it
	Work       Kind = "work"       // finished work that is held; its Arguments are a HeldWork
)

// Status is where an approval stands. Only Allowed is a yes.
type Status string

// The statuses.
const (
	Pending Status = "pending"
	Allowed Status = "allowed"
	Denied  Status = "denied"
	Expired Status = "expired" // nobody answered in time, or the question is gone
)

// Approval is a question for a person.
type Approval struct {
	ID          string          `json:"id" jsonschema:"Its id"`
	Kind        Kind            `json:"kind" jsonschema:"tool, task, permission, work or question"`
	Subject     string          `json:"subject" jsonschema:"The tool, or the task's id"`
	Server      string          `json:"server,omitempty" jsonschema:"The upstream server, if the tool is one's"`
	Arguments   json.RawMessage `json:"arguments" jsonschema:"Exactly what a yes covers"`
	RequestedBy string          `json:"requestedBy" jsonschema:"Who asks"`
	TaskID      string          `json:"taskId,omitempty" jsonschema:"The task that waits for it"`
	Status      Status          `json:"status" jsonschema:"pending, allowed, denied or expired"`
	CreatedAt   time.Time       `json:"createdAt" jsonschema:"When it was asked"`
	ExpiresAt   time.Time       `json:"expiresAt,omitzero" jsonschema:"When a call's question, or its answer, lapses"`
	DecidedBy   string          `json:"decidedBy,omitempty" jsonschema:"Who answered"`
	DecidedAt   time.Time       `json:"decidedAt,omitzero" jsonschema:"When it stopped being pending"`
	Reason      string          `json:"reason,omitempty" jsonschema:"Why"`
	Unused      bool            `json:"unused,omitempty" jsonschema:"It is a yes to a call that has not been made"`
}

// Row is an approval as it is stored.
type Row struct {
	Approval
	// Key comes from KeyOf. It is empty once the answer has been used.
	Key string `json:"key,omitempty"`
	// PausedIDs are the ids of the task, its ancestors and its run, whose timeouts are paused while the approval is pending.
	PausedIDs []string `json:"holds,omitempty"`
	// WaitedUntil, unless it is zero, is when the asker last stopped waiting, or will.
	WaitedUntil time.Time `json:"waitedUntil,omitzero"`
}

// KeyOf returns the Key of a question. The order of keys in the arguments and white space do not matter.
func KeyOf(asker, subject string, arguments json.RawMessage) string {
	value, _ := schema.Parse(arguments) // it has been checked
	canonical, _ := json.Marshal([]any{asker, subject, value})
	return store.Hash(string(canonical))
}

// Get returns the approval with the given id, or unique ending of one.
func Get(tx *store.Tx, ref string) (*Row, error) {
	r, err := store.Find[Row](tx, "approvals", "approval", ref)
	return r.asOf(tx.Now), err
}

// asOf marks a pending approval as expired once its time is up, since the stored row changes only at the next Sweep.
func (r *Row) asOf(now time.Time) *Row {
	if r != nil && r.Status == Pending && r.IsPastExpiry(now) {
		r.Status, r.DecidedAt = Expired, r.ExpiresAt
	}
	return r
}

// IsPastExpiry reports whether ExpiresAt has passed.
func (r *Row) IsPastExpiry(now time.Time) bool {
	return !r.ExpiresAt.IsZero() && !now.Before(r.ExpiresAt)
}

// ByKey returns the approval with a key, or nil if there is none or its answer has been used.
func ByKey(tx *store.Tx, key string) (*Row, error) {
	r, err := store.First(store.Docs[Row](tx, "SELECT doc FROM approvals WHERE key = ?", key))
	return r.asOf(tx.Now), err
}

// Insert stores a new question.
func Insert(tx *store.Tx, r *Row) error {
	r.ID, r.Status, r.CreatedAt = store.NewID("approval"), Pending, tx.Now
	err := tx.Exec("INSERT INTO approvals (id, ending, status, task_id, doc) VALUES (?, ?, '', ?, '{}')", r.ID, store.ShortID(r.ID), store.NullIfEmpty(r.TaskID))
	if err != nil {
		return fault.Wrap(err, "cannot store the new approval")
	}
	for _, id := range r.PausedIDs {
		if err := tx.Exec("INSERT INTO holds (held_id, approval_id) VALUES (?, ?)", id, r.ID); err != nil {
			return err
		}
	}
	return r.saveWithEvent(tx, "approval:requested")
}

// Save stores a change to the approval, without an event.
func (r *Row) Save(tx *store.Tx) error {
	var expires time.Time
	if r.Status == Pending {
		expires = r.ExpiresAt
	}
	err := tx.Exec("UPDATE approvals SET status = ?, key = ?, expires_at = ?, doc = ? WHERE id = ?", r.Status, store.NullIfEmpty(r.Key), store.NullIfZero(expires), store.JSON{V: r}, r.ID)
	return fault.Wrap(err, "cannot save the approval %s", r.ID)
}

// Close gives an approval its final status.
func (r *Row) Close(tx *store.Tx, status Status, by, reason string) error {
	r.Status, r.DecidedBy, r.Reason, r.DecidedAt = status, by, reason, cmp.Or(r.DecidedAt, tx.Now)
	return r.saveWithEvent(tx, "approval:decided")
}

func (r *Row) saveWithEvent(tx *store.Tx, eventType string) error {
	if err := r.Save(tx); err != nil {
		return err
	}
	brief := r.Approval
	brief.Arguments = json.RawMessage("{}") // events reach alerts and logs, so only approvals/list shows the arguments
	return events.Append(tx, eventType, r.ID, brief)
}

// Sweep records the approvals that have expired, and returns when the next one will.
func Sweep(tx *store.Tx) (next time.Time, err error) {
	for {
		r, err := store.First(store.Docs[Row](tx, "SELECT doc FROM approvals WHERE expires_at IS NOT NULL ORDER BY expires_at LIMIT 1"))
		if r == nil {
			return next, err
		} else if !r.IsPastExpiry(tx.Now) {
			return r.ExpiresAt, nil
		}
		if err := r.asOf(tx.Now).Close(tx, Expired, "", "nobody answered in time"); err != nil {
			return next, err
		}
	}
}

// Withdraw expires a task's pending approvals and voids its unused answers, except for the approval whose key is keep.
func Withdraw(tx *store.Tx, taskID, keep, reason string) error {
	open, err := store.Docs[Row](tx, "SELECT doc FROM approvals WHERE task_id = ? AND key IS NOT NULL AND key <> ?", taskID, keep)
	for _, r := range open {
		r.Key = ""
		if r.Status == Pending {
			err = r.Close(tx, Expired, "", reason)
		} else {
			err = r.Save(tx)
		}
		if err != nil {
			break
		}
	}
	return fault.Wrap(err, "cannot withdraw the approvals of %s", taskID)
}

// Filter selects approvals. It is the input of approvals/list.
type Filter struct {
	Status     Status `json:"status,omitempty" enum:"pending,allowed,denied,expired" jsonschema:"Only those with this status"`
	ApprovalID string `json:"approvalId,omitempty" jsonschema:"Only this one"`
	store.Page
}

// List returns the matching approvals, newest first, and how many there are in all.
func List(tx *store.Tx, f Filter) ([]Approval, int, error) {
	var where store.Where
	if f.ApprovalID != "" {
		r, err := Get(tx, f.ApprovalID)
		if err != nil {
			return nil, 0, err
		}
		where.Equal("id", r.ID)
	}
	where.Equal("status", string(f.Status))
	rows, total, err := store.List[Row](tx, "approvals", where, "id DESC", f.Page)
	list := []Approval{}
	for _, r := range rows {
		list = append(list, r.asOf(tx.Now).Approval)
	}
	return list, total, fault.Wrap(err, "cannot list the approvals")
}

// Waited returns how long a task or a run has waited for people since a time. Waits that overlap count once.
func Waited(tx *store.Tx, id string, since time.Time) (waited time.Duration, err error) {
	rows, err := store.Docs[Row](tx, "SELECT a.doc FROM holds h CROSS JOIN approvals a WHERE h.held_id = ? AND a.id = h.approval_id ORDER BY a.id", id)
	for _, r := range rows {
		from := slices.MaxFunc([]time.Time{r.CreatedAt, since}, time.Time.Compare)
		until := slices.MinFunc([]time.Time{cmp.Or(r.DecidedAt, tx.Now), cmp.Or(r.WaitedUntil, tx.Now)}, time.Time.Compare)
		if until.After(from) {
			waited, since = waited+until.Sub(from), until
		}
	}
	return waited, err
}

// Refusal explains why the approval was denied or expired.
func (r *Row) Refusal() string {
	if r.Status == Expired {
		return "its approval expired, which is a refusal: " + r.Reason
	}
	return strings.TrimSuffix(r.DecidedBy+" refused it: "+r.Reason, ": ")
}
