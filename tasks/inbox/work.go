package inbox

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// HeldWork is what a person is shown of work that is held, and all that a yes covers.
type HeldWork struct {
	// Name is the task's label.
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// MergesInto is the branch that the work lands on after a yes, if it does.
	MergesInto string `json:"mergesInto,omitempty"`
	// ByPullRequest says that a yes only opens a pull request to that branch.
	ByPullRequest bool           `json:"byPullRequest,omitempty"`
	Evidence      tasks.Evidence `json:"evidence"`
	// AgentSays is the agent's last answer, which has its reason if it gave one.
	AgentSays string `json:"agentSays,omitempty"`
}

// PendingWork returns the approvals of all held work, oldest first.
func PendingWork(tx *store.Tx) ([]*Row, error) {
	rows, err := store.Docs[Row](tx, "SELECT doc FROM approvals WHERE status = 'pending' ORDER BY id")
	return slices.DeleteFunc(rows, func(r *Row) bool { return r.Kind != Work }), fault.Wrap(err, "cannot list the work that is held")
}

// AnyPending reports whether any approval waits for a person.
func AnyPending(tx *store.Tx) (bool, error) {
	found, err := store.Value[int](tx, "SELECT 1 FROM approvals WHERE status = 'pending' LIMIT 1")
	return found == 1, err
}

// PausedByPending returns the ids of the tasks and runs that wait for an approval, themselves or through a child.
// It looks only at those of running attempts.
func PausedByPending(tx *store.Tx) (ids []string, err error) {
	rows, err := store.Docs[Row](tx, "SELECT doc FROM approvals WHERE status = 'pending' AND task_id IN (SELECT task_id FROM leases)")
	for _, r := range rows {
		ids = append(ids, r.PausedIDs...)
	}
	return ids, fault.Wrap(err, "cannot list what waits for approvals")
}
