package tools

import (
	"context"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxWait keeps a call within the timeout of MCP clients.
const maxWait = 45 * time.Second

// stopTimeout is the longest that ending an attempt's processes can take.
const stopTimeout = 20 * time.Second

// awaitStopped waits until the attempts whose leases are revoked now have ended. It ignores any that are revoked later.
func awaitStopped(ctx context.Context, db *store.DB, bus *events.Bus) error {
	var stopping []*taskdb.Lease
	return bus.Await(ctx, "task:", stopTimeout, func() (bool, error) {
		leases, err := store.View(ctx, db, taskdb.Leases)
		first := stopping == nil
		stopping = slices.DeleteFunc(leases, func(l *taskdb.Lease) bool {
			return l.Revoked == "" || !first && !slices.ContainsFunc(stopping, func(was *taskdb.Lease) bool { return was.Account() == l.Account() })
		})
		return len(stopping) == 0, err
	})
}
