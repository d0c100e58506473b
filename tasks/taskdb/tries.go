package taskdb

import (
	"cmp"

	"github.com/claudeflow/claude-flow/internal/store"
)

// Choice says how far a task with tries has come in choosing among them.
type Choice struct {
	// Rivals are the tries that the evidence cannot tell apart, while the reviewer has yet to choose.
	Rivals []string `json:"rivals,omitempty"`
	// Commit is the work of the chosen try, which the task's own branch starts from. AgentID did that work.
	Commit  string `json:"commit,omitempty"`
	AgentID string `json:"agentId,omitempty"`
}

// AwaitsTries reports whether the task has tries, and nothing to do itself until they have ended.
func (r *Row) AwaitsTries() bool {
	return len(r.Tries) > 0 && r.Choice.AgentID == ""
}

// Tries returns the tries of a task that have been started, in the order of its Tries.
func Tries(tx *store.Tx, r *Row) (tries []*Row, err error) {
	for _, try := range r.Tries {
		if try.TaskID == "" {
			continue
		}
		row, err := Get(tx, try.TaskID)
		if err != nil {
			return nil, err
		}
		tries = append(tries, row)
	}
	return tries, nil
}

// TimeWorked returns how many milliseconds the attempts of a task and its tries have run, and how many of those were more than rechecks.
func TimeWorked(tx *store.Tx, r *Row) (milliseconds int64, attempts int, err error) {
	tries, err := Tries(tx, r)
	for _, row := range append(tries, r) {
		for _, a := range row.Attempts {
			attempts += store.BoolToInt(!a.Recheck)
			milliseconds += max(1, cmp.Or(a.EndedAt, tx.Now).Sub(a.StartedAt).Milliseconds())
		}
	}
	return milliseconds, attempts, err
}
