package taskdb

import (
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// Judging says how far a task's work has come through the gates.
type Judging struct {
	// ToldFindings and ToldBaseFailure are set once the agent has had its chance to deal with each.
	ToldFindings    bool `json:"toldFindings,omitempty"`
	ToldBaseFailure bool `json:"toldBaseFailure,omitempty"`
	// Recheck makes the next attempt judge the work that there is, with no agent.
	Recheck bool `json:"recheck,omitempty"`
	// Judged stands for the files, the base and the checks that the task's evidence is of.
	Judged string `json:"judged,omitempty"`
	// Fork is the newest commit of the base that the work has started from. It is never compared with an older one.
	Fork   string          `json:"fork,omitempty"`
	Failed verify.FailedOn `json:"failed,omitzero"`
	// FailOnBase are the checks that fail without the work, so a revert leaves them out.
	FailOnBase []string `json:"failOnBase,omitempty"`
	// BuiltOnHeld says that the work started from that of a dependency which a person had yet to accept.
	// Behind is set while it is finished, and waits for that.
	BuiltOnHeld bool `json:"builtOnHeld,omitempty"`
	Behind      bool `json:"behind,omitempty"`
}

// Reopened returns what still holds for a task that is to be judged afresh.
func (j Judging) Reopened() Judging {
	return Judging{Fork: j.Fork, FailOnBase: j.FailOnBase, BuiltOnHeld: j.BuiltOnHeld, Behind: j.Behind}
}

// IsHeld reports whether the task's work is finished, and waits for a person to judge it or the work that it builds on.
func (r *Row) IsHeld() bool { return r.Held != nil || r.Judging.Behind }

// offersHeldWork reports whether dependents may start from work that is held: nothing is wrong with it but its findings.
// The dependents of a task with allowFailure would go on even if it were refused, so they wait.
func (r *Row) offersHeldWork() bool {
	if r.Held == nil || r.AllowFailure {
		return r.Judging.Behind
	}
	e := r.Evidence
	return e != nil && !e.NoChange && e.BaseUnknown == "" && (e.Review == nil || e.Review.Verdict == tasks.Approved) &&
		!slices.ContainsFunc(e.BaseFailures, func(f tasks.BaseFailure) bool { return !f.Accepted })
}

// QueueLane returns the lane that the task waits in. To judge work again takes no agent, unless a review must be paid for.
func (r *Row) QueueLane() Lane {
	if r.Judging.Recheck && r.Review == "" {
		return Lane{Command: true, RunID: r.Lane.RunID, MaxConcurrency: r.Lane.MaxConcurrency, ParentID: r.Lane.ParentID}
	}
	return r.Lane
}

// UnsettledDependency returns a dependency that has not ended well, or nil. Unlike an unmet one, it may have held work that the task can start from.
func UnsettledDependency(tx *store.Tx, id string) (*Row, error) {
	return store.First(store.Docs[Row](tx, `SELECT t.doc FROM dependencies d CROSS JOIN tasks t
		WHERE d.task_id = ? AND t.id = d.needs_id AND (d.met = 0 OR t.status = 'pending') LIMIT 1`, id))
}

// acceptedPrefix begins the counter of each failure of the base that a person has accepted.
const acceptedPrefix = "acceptedFailure."

// AcceptedFailures returns the ids of the failures that are accepted for every task of the project.
func AcceptedFailures(tx *store.Tx) ([]string, error) {
	counters, err := store.Counters(tx, acceptedPrefix)
	maps.DeleteFunc(counters, func(_ string, value int64) bool { return value <= 0 })
	return slices.Sorted(maps.Keys(counters)), fault.Wrap(err, "cannot read which failures are accepted")
}

// SetAccepted adds failures to AcceptedFailures, or removes them.
func SetAccepted(tx *store.Tx, ids []string, accepted bool) error {
	if len(ids) == 0 {
		return nil
	}
	counters, err := store.Counters(tx, acceptedPrefix)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if delta := int64(store.BoolToInt(accepted)) - counters[id]; delta != 0 && err == nil {
			err = store.AddToCounter(tx, acceptedPrefix+id, delta)
		}
	}
	return fault.Wrap(err, "cannot record which failures are accepted")
}
