package tools

import (
	"context"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxWait keeps an answer inside the time that MCP clients allow.
const maxWait = 45 * time.Second

// stopWait is the longest that ending an attempt's processes can take.
const stopWait = 20 * time.Second

// awaitStopped waits for the attempts that have been told to stop so far.
func awaitStopped(ctx context.Context, db *store.DB, bus *events.Bus) error {
	var stopping []*taskdb.Lease
	return bus.Await(ctx, "task:", stopWait, func() (bool, error) {
		leases, err := store.View(ctx, db, taskdb.Leases)
		first := stopping == nil
		stopping = slices.DeleteFunc(leases, func(l *taskdb.Lease) bool {
			return l.Revoked == "" || !first && !slices.ContainsFunc(stopping, func(was *taskdb.Lease) bool { return was.Account() == l.Account() })
		})
		return len(stopping) == 0, err
	})
}
