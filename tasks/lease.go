package tasks

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/claudeflow/claude-flow/internal/store"
)

// Lease exists for as long as an attempt's processes may be alive, which can be
// a little longer than its task is running. A task has at most one.
type Lease struct {
	TaskID  string
	Attempt int
	AgentID string
	Runtime string
	// Revoked is why the attempt must stop, or empty.
	Revoked string
}

func leases(tx *store.Tx, where string, args ...any) ([]*Lease, error) {
	return store.Rows(tx, func(l **Lease) []any {
		*l = &Lease{}
		return []any{&(*l).TaskID, &(*l).Attempt, &(*l).AgentID, &(*l).Runtime, &(*l).Revoked}
	}, "SELECT task_id, attempt, agent_id, runtime, revoked FROM leases "+where, args...)
}

// Leases returns every lease.
func Leases(tx *store.Tx) ([]*Lease, error) { return leases(tx, "ORDER BY task_id") }

// LeaseOf returns a task's lease, or nil.
func LeaseOf(tx *store.Tx, taskID string) (*Lease, error) {
	return store.First(leases(tx, "WHERE task_id = ?", taskID))
}

// LeaseByToken returns the lease that a token still stands for, or nil.
func LeaseByToken(tx *store.Tx, token string) (*Lease, error) {
	return store.First(leases(tx, "WHERE token_hash = ? AND revoked = ''", hash(token)))
}

// Grant stores the lease under a token, of which only a hash is kept.
func (l *Lease) Grant(tx *store.Tx, token string) error {
	return tx.Exec("INSERT INTO leases (task_id, attempt, token_hash, agent_id, runtime, revoked) VALUES (?, ?, ?, ?, ?, '')",
		l.TaskID, l.Attempt, hash(token), l.AgentID, l.Runtime)
}

// Revoke tells the task's attempt, if it has one, to stop.
func Revoke(tx *store.Tx, taskID, reason string) error {
	return tx.Exec("UPDATE leases SET revoked = ? WHERE task_id = ? AND revoked = ''", reason, taskID)
}

// Release removes the lease.
func (l *Lease) Release(tx *store.Tx) error {
	return tx.Exec("DELETE FROM leases WHERE task_id = ?", l.TaskID)
}

func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
