package maintenance

import (
	"context"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Checklists ticks the items that no commit can, since they are only in the user's own copy of a file. Set its fields, then call Start.
type Checklists struct {
	DB   *store.DB
	Bus  *events.Bus
	Repo *checkout.Repo
	Log  *zap.Logger
}

// Start follows the merges and reverts from now on. stop first handles those that have come by then.
func (c Checklists) Start(ctx context.Context) (stop func(), err error) {
	seq, err := c.Bus.LastSeq(ctx)
	if err != nil {
		return nil, fault.Wrap(err, "cannot find the newest event")
	}
	return startDraining(ctx, func(waiting, running context.Context) {
		seq := c.follow(waiting, running, seq, math.MaxInt64)
		if last, err := c.Bus.LastSeq(running); err == nil {
			c.follow(running, running, seq, last)
		}
	}), nil
}

// follow handles the events after seq until waiting ends, and returns the last of them.
func (c Checklists) follow(waiting, running context.Context, seq, upTo int64) int64 {
	for seq < upTo && waiting.Err() == nil {
		list, err := c.Bus.Next(waiting, seq)
		if err != nil {
			select {
			case <-time.After(time.Second):
			case <-waiting.Done():
			}
		}
		for _, e := range list {
			if seq = e.Seq; e.Type != "task:merged" && e.Type != "task:reverted" {
				continue
			}
			if err := c.tick(running, e.Subject); err != nil {
				c.Log.Warn("cannot tick a task's box in the work tree", zap.String("task", e.Subject), zap.Error(err))
			}
		}
	}
	return seq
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
