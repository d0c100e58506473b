package taskdb

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

// Holder is who is working under a lease.
type Holder string

// The holders.
const (
	// Daemon runs the attempt, or the checks of an external agent's answer.
	Daemon Holder = "daemon"
	// Client is an external agent, which must renew its lease.
	Client Holder = "client"
	// Answered is the state between Client and Daemon: the client has reported, and the checks have not begun.
	Answered Holder = "answered"
	// MergeQueue lands the work of an attempt that has succeeded.
	MergeQueue Holder = "merge"
)

// Lease exists for as long as someone may be working on a task, which can be
// a little longer than the task is running. A task has at most one.
type Lease struct {
	// ID changes each time that a daemon takes up work under the lease. Reports under an earlier ID are ignored.
	ID       string `json:"id,omitempty"`
	TaskID   string `json:"taskId"`
	Attempt  int    `json:"attempt"`
	Holder   Holder `json:"holder"`
	AgentID  string `json:"agentId,omitempty"`
	Runtime  string `json:"runtime,omitempty"`
	ParentID string `json:"parentId,omitempty"`
	RunID    string `json:"runId,omitempty"`
	// Delegated is set if the task has children. Only then does the daemon look up whether it waits for any.
	Delegated bool `json:"delegated,omitempty"`
	// Reviewing is set once a reviewer uses the lease's token, which may then start no child.
	Reviewing bool `json:"reviewing,omitempty"`
	// Node is the daemon responsible for the lease, in a cluster.
	Node string `json:"node,omitempty"`
	// Queue is set if the work is sent to a worker, and Worker once one has taken it.
	Queue  string `json:"queue,omitempty"`
	Worker string `json:"worker,omitempty"`
	// Batch are the other tasks that are merged under this lease. Each has a lease too, whose Leader is this one's ID.
	Batch  []string `json:"batch,omitempty"`
	Leader string   `json:"leader,omitempty"`
	// Revoked is why the work must stop, or empty.
	Revoked string `json:"revoked,omitempty"`

	// Reserved is set aside in each of the Accounts. Of that, the agent may spend Cap, and the task's children Pool.
	Cap      budget.Amount `json:"cap,omitzero"`
	Reserved budget.Amount `json:"reserved,omitzero"`
	Pool     budget.Amount `json:"pool,omitzero"`
	Accounts []string      `json:"accounts,omitempty"`

	// Spent is what the agent has reported so far, and Cost what that would be charged.
	Spent tasks.Usage   `json:"spent,omitzero"`
	Cost  budget.Amount `json:"cost,omitzero"`
	// Silent says that the runtime reports no usage, so that the attempt will be charged all of Cap.
	Silent bool `json:"silent,omitempty"`

	// Duration is how far each renewal by a Client extends ExpiresAt.
	Duration  time.Duration `json:"term,omitempty"`
	ExpiresAt time.Time     `json:"expiresAt,omitzero"`
	// PausedFor is how much of the time since the attempt began does not count against its timeout.
	PausedFor time.Duration `json:"skipped,omitempty"`
	// Answer is what the Client reported.
	Answer *tasks.Output `json:"answer,omitempty"`
}

// Leases returns every lease.
func Leases(tx *store.Tx) ([]*Lease, error) {
	return store.CachedDocs[Lease](tx, "leases", "ORDER BY task_id")
}

// LeaseOf returns a task's lease, or nil.
func LeaseOf(tx *store.Tx, taskID string) (*Lease, error) {
	return store.First(store.Docs[Lease](tx, "SELECT doc FROM leases WHERE task_id = ?", taskID))
}

// TaskOfLease returns the id of the task that a lease's ID is for.
func TaskOfLease(id string) string {
	taskID, _, _ := strings.Cut(id, ".")
	return taskID
}

// LeaseByID returns the lease whose current ID is id, or nil.
func LeaseByID(tx *store.Tx, id string) (*Lease, error) {
	l, err := LeaseOf(tx, TaskOfLease(id))
	if l == nil || l.ID != id {
		return nil, err
	}
	return l, nil
}

// TakeOver gives the lease to a daemon under a new ID. The daemon does the work itself or, if queue is set, sends it to a worker.
func (l *Lease) TakeOver(holder Holder, node, queue string) {
	l.ID = fmt.Sprintf("%s.%d.%s", l.TaskID, l.Attempt, rand.Text()[:8])
	l.Holder, l.Node, l.Queue = holder, node, queue
}

// HeldByDaemon reports whether a daemon or a worker holds the lease, and not a client.
func (l *Lease) HeldByDaemon() bool { return l.Holder == Daemon || l.Holder == MergeQueue }

// LeaseByToken returns the unrevoked lease that has a token, or nil. An expired lease is returned until the
// dispatcher ends it, since only the dispatcher can tell whether the time really passed.
func LeaseByToken(tx *store.Tx, token string) (*Lease, error) {
	l, err := store.First(store.Docs[Lease](tx, "SELECT doc FROM leases WHERE token_hash = ?", store.Hash(token)))
	if l == nil || l.Revoked != "" {
		return nil, err
	}
	return l, nil
}

// Expired reports whether a client has let the lease run out.
func (l *Lease) Expired(now time.Time) bool { return l.Holder == Client && !now.Before(l.ExpiresAt) }

// Account names what the task's children are charged to during this attempt.
func (l *Lease) Account() string { return fmt.Sprintf("%s#%d", l.TaskID, l.Attempt) }

// Grant stores the lease under a token, of which only a hash is kept. Any earlier token stops working.
func (l *Lease) Grant(tx *store.Tx, token string) error {
	err := tx.Exec("INSERT INTO leases (task_id, agent_id, token_hash, doc) VALUES (?, ?, ?, ?) ON CONFLICT (task_id) DO UPDATE SET agent_id = excluded.agent_id, token_hash = excluded.token_hash, doc = excluded.doc",
		l.TaskID, l.AgentID, store.Hash(token), store.JSON{V: l})
	return fault.Wrap(err, "cannot grant a lease on %s", l.TaskID)
}

// Save stores a change to the lease.
func (l *Lease) Save(tx *store.Tx) error {
	return fault.Wrap(tx.Exec("UPDATE leases SET doc = ? WHERE task_id = ?", store.JSON{V: l}, l.TaskID), "cannot save the lease on %s", l.TaskID)
}

// AgentHasLease reports whether an agent holds any lease.
func AgentHasLease(tx *store.Tx, agentID string) (bool, error) {
	found, err := store.Value[int](tx, "SELECT 1 FROM leases WHERE agent_id = ? LIMIT 1", agentID)
	return found == 1, err
}

// Revoke tells whoever is working on a task to stop. That stops all of its batch.
func Revoke(tx *store.Tx, taskID, reason string) error {
	l, err := LeaseOf(tx, taskID)
	if l == nil || l.Revoked != "" {
		return err
	}
	l.Revoked = reason
	if err := l.Save(tx); err != nil || l.Leader == "" {
		return err
	}
	leader, err := LeaseByID(tx, l.Leader)
	if leader == nil {
		return err
	}
	return Revoke(tx, leader.TaskID, "another task of its batch was stopped")
}

// Release removes the lease.
func (l *Lease) Release(tx *store.Tx) error {
	return fault.Wrap(tx.Exec("DELETE FROM leases WHERE task_id = ?", l.TaskID), "cannot release the lease on %s", l.TaskID)
}
