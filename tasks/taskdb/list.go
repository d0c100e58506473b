package taskdb

import (
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Filter selects tasks. It is the input of tasks/list.
type Filter struct {
	Status  tasks.Status `json:"status,omitempty" enum:"pending,queued,assigned,running,completed,failed,cancelled,skipped" jsonschema:"Only this status"`
	AgentID string       `json:"agentId,omitempty" jsonschema:"Only this agent's"`
	Type    string       `json:"type,omitempty" jsonschema:"Only this type"`
	RunID   string       `json:"runId,omitempty" jsonschema:"Only this run's"`
	Search  string       `json:"search,omitempty" max:"200" jsonschema:"Words in its text or paths"`
	Outcome Outcome      `json:"outcome,omitempty" enum:"verified,unverified,merged,unmerged,reverted,needsYou,failed" jsonschema:"Only this outcome"`
	Since   time.Time    `json:"since,omitzero" jsonschema:"Ended, or else created, from then"`
	Until   time.Time    `json:"until,omitzero" jsonschema:"And before then"`
	store.Page
}

// List returns the ids of the matching tasks, newest first, and how many there are in all.
func List(tx *store.Tx, f Filter) (ids []string, total int, err error) {
	var where store.Where
	where.Equal("status", string(f.Status))
	where.Equal("agent_id", f.AgentID)
	where.Equal("type", f.Type)
	where.Equal("run_id", f.RunID)
	if f.readsDocuments() {
		return search(tx, f, where)
	}
	if f.AgentID+f.Type+f.RunID != "" {
		total, err = store.Value[int](tx, "SELECT COUNT(*) FROM tasks"+where.SQL(), where.Args...)
	} else {
		var counts map[tasks.Status]int64
		counts, err = Counts(tx)
		for status, n := range counts {
			if f.Status == "" || f.Status == status {
				total += int(n)
			}
		}
	}
	if err != nil {
		return nil, 0, err
	}
	ids, err = store.Column[string](tx, "SELECT id FROM tasks"+where.SQL()+" ORDER BY id DESC LIMIT ? OFFSET ?", append(where.Args, f.Size(), f.Offset)...)
	return ids, total, fault.Wrap(err, "cannot list the tasks")
}

// Counts returns how many tasks have each status.
func Counts(tx *store.Tx) (map[tasks.Status]int64, error) {
	counters, err := store.Counters(tx, "tasks.")
	counts := map[tasks.Status]int64{}
	for status := range transitions {
		counts[status] = counters[string(status)]
	}
	return counts, err
}
