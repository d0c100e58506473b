package taskdb

import (
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

// IDsWithPrefix returns the newest ids that begin with prefix: one more than the 100 that an MCP completion may hold.
// table is tasks, or another that is keyed by such ids. It goes into the SQL as it is, so it must never come from a caller.
func IDsWithPrefix(tx *store.Tx, table, prefix string) ([]string, error) {
	ids, err := store.Column[string](tx, "SELECT id FROM "+table+" WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT 101", prefix, prefix+"~")
	return ids, fault.Wrap(err, "cannot list the ids of %s", table)
}
