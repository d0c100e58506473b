package maintenance

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Checklists ticks the items that no commit can, since they are only in the user's own copy of a file. Set its fields, then call Run.
type Checklists struct {
	DB   *store.DB
	Bus  *events.Bus
	Repo *checkout.Repo
	Log  *zap.Logger
}

// Run goes on until ctx ends.
func (c Checklists) Run(ctx context.Context) {
	seq, err := c.Bus.LastSeq(ctx)
	if err != nil {
		return // the store has failed, which the health check reports
	}
	for ctx.Err() == nil {
		list, err := c.Bus.Next(ctx, seq)
		if err != nil {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
		for _, e := range list {
			if seq = e.Seq; e.Type != "task:merged" && e.Type != "task:reverted" {
				continue
			}
			if err := c.tick(ctx, e.Subject); err != nil && ctx.Err() == nil {
				c.Log.Warn("cannot tick a task's box in the work tree", zap.String("task", e.Subject), zap.Error(err))
			}
		}
	}
}

func (c Checklists) tick(ctx context.Context, taskID string) error {
	task, err := store.View(ctx, c.DB, func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, taskID) })
	if err != nil {
		return err
	}
	box, has := task.Box()
	if !has {
		return nil
	}
	box.Ticked = !task.IsReverted()
	return c.Repo.TickUncommitted(ctx, task.Backlog.Tree, box)
}
