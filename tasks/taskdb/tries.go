package taskdb

import "github.com/claudeflow/claude-flow/internal/store"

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
