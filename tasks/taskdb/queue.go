package taskdb

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Lane says who may take a task. The queue is indexed by lane, so the next task
// is found without looking at those that no free agent could take.
type Lane struct {
	Command        bool     `json:"command,omitempty"` // it needs no agent
	AgentID        string   `json:"agentId,omitempty"`
	AgentType      string   `json:"agentType,omitempty"`
	Capabilities   []string `json:"capabilities,omitempty"`
	Runtime        string   `json:"runtime,omitempty"`
	Worktree       bool     `json:"worktree,omitempty"` // rules out external agents
	RunID          string   `json:"runId,omitempty"`    // the run whose own agents may also take the task
	MaxConcurrency int      `json:"atOnce,omitempty"`   // that run's concurrency limit
	// ParentID separates children, whose budget is already reserved, so they do not wait behind a task that is out of budget.
	ParentID string `json:"parentId,omitempty"`
	// Sandboxed says that the parent is in a sandbox. That rules out external agents and, for work with no worktree,
	// those that work outside the root in any folder but ParentDir.
	Sandboxed bool   `json:"sandboxed,omitempty"`
	ParentDir string `json:"parentDir,omitempty"`
	// Budget keeps a task from waiting behind one that asks for more than is left.
	Budget tasks.Budget `json:"budget,omitzero"`
	// Backlog is the account of an imported task, so that no other waits behind it once that is spent.
	Backlog string `json:"backlog,omitempty"`
}

func (l Lane) key() string {
	key, _ := json.Marshal(l) // it holds only text
	return string(key)
}

// Head is the first task in a lane.
type Head struct {
	TaskID   string
	Lane     Lane
	priority int
	key      string
}

// Compare orders heads by who goes first: the higher priority, then the older.
func (h Head) Compare(other Head) int {
	return cmp.Or(other.priority-h.priority, cmp.Compare(h.TaskID, other.TaskID))
}

func firstInLane(tx *store.Tx, comparison, key string) (*Head, error) {
	heads, err := store.Rows(tx, func(h *Head) []any { return []any{&h.TaskID, &h.priority, &h.key} },
		"SELECT id, priority, lane FROM tasks WHERE lane "+comparison+" ? ORDER BY lane, priority DESC, id LIMIT 1", key)
	if len(heads) == 0 {
		return nil, err
	}
	return &heads[0], json.Unmarshal([]byte(heads[0].key), &heads[0].Lane)
}

// Heads returns the first task of every lane that has any.
func Heads(tx *store.Tx) ([]Head, error) {
	var heads []Head
	for after := ""; ; {
		next, err := firstInLane(tx, ">", after)
		if next == nil || err != nil {
			return heads, err
		}
		heads, after = append(heads, *next), next.key
	}
}

// Next returns the task that is now first in h's lane, or nil.
func (h Head) Next(tx *store.Tx) (*Head, error) { return firstInLane(tx, "=", h.key) }

// Due returns the ids of tasks whose retry delay is over.
func Due(tx *store.Tx) ([]string, error) {
	return store.Column[string](tx, "SELECT id FROM tasks WHERE ready_at > 0 AND ready_at <= ? ORDER BY ready_at LIMIT 256", tx.Now.UnixMilli())
}

// NextDue returns when the next retry delay ends, or the zero time if there is none.
func NextDue(tx *store.Tx) (time.Time, error) {
	millis, err := store.Value[int64](tx, "SELECT ready_at FROM tasks WHERE ready_at > 0 ORDER BY ready_at LIMIT 1")
	if millis == 0 {
		return time.Time{}, err
	}
	return time.UnixMilli(millis), err
}

// WithTimers returns the tasks that have a timer: a retry delay, or a time to try merging.
func WithTimers(tx *store.Tx) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT doc FROM tasks WHERE ready_at > 0 UNION ALL SELECT doc FROM tasks WHERE merge_at IS NOT NULL")
}
