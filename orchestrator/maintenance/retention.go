package maintenance

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/memory/memorydb"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// sweepInterval is how long expired data may stay on disk. No caller sees an expired entry meanwhile.
const sweepInterval = time.Minute

// Sweeper deletes expired events, audit records, task logs and memory entries. Set its fields, then call Run.
// It works in small batches, each its own transaction, so that no caller waits long for the writer however much is due.
type Sweeper struct {
	DB       *store.DB
	Logs     logs.Folder
	Settings *config.Live
	Log      *zap.Logger
}

// Run goes on until ctx ends.
func (s Sweeper) Run(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.Settings.Changed()
		for _, batch := range []func(context.Context) (more bool, err error){s.sweepEntries, s.sweepEvents, s.sweepAudit} {
			more, err := true, error(nil)
			for more && err == nil {
				more, err = batch(ctx)
			}
			if err != nil && ctx.Err() == nil {
				s.Log.Error("cannot delete what is past its time", zap.Error(err))
			}
		}
		select {
		case <-time.After(sweepInterval):
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (s Sweeper) cutoff() time.Time {
	return s.DB.Now().Add(-s.Settings.Get().Orchestrator.Retention.Std())
}

func (s Sweeper) sweepEntries(ctx context.Context) (more bool, err error) {
	var storedBefore time.Time
	if days := s.Settings.Get().Memory.RetentionDays; days > 0 {
		storedBefore = s.DB.Now().AddDate(0, 0, -days)
	}
	return store.Update(ctx, s.DB, func(tx *store.Tx) (bool, error) { return memorydb.Sweep(tx, storedBefore) })
}

func (s Sweeper) sweepAudit(ctx context.Context) (more bool, err error) {
	return store.Update(ctx, s.DB, func(tx *store.Tx) (bool, error) { return audit.DeleteExpired(tx, s.cutoff()) })
}

// sweepEvents deletes a batch of old events, and the logs of the tasks whose end is among them.
// The logs go first: after a crash in between, the events are still there to find the rest by.
func (s Sweeper) sweepEvents(ctx context.Context) (more bool, err error) {
	var old []events.Event
	var ended []string
	cutoff := s.cutoff()
	err = s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		old, err = events.Expired(tx, cutoff)
		if err != nil {
			return err
		}
		for _, e := range old {
			if !(events.Filter{"task:completed", "task:failed", "task:cancelled", "task:skipped"}).Match(e) {
				continue
			}
			task, err := taskdb.Get(tx, e.Subject)
			if err != nil {
				return err
			} else if task.Status.Ended() && task.CompletedAt.Before(cutoff) {
				ended = append(ended, task.ID)
			}
		}
		return nil
	})
	if len(old) == 0 || err != nil {
		return false, err
	}
	for _, id := range ended {
		if err := s.Logs.Remove(id); err != nil {
			s.Log.Warn("cannot delete an old log", zap.Error(err))
		}
	}
	return true, s.DB.Write(ctx, func(tx *store.Tx) error {
		for _, id := range ended {
			if err := logs.Drop(tx, id); err != nil {
				return err
			}
		}
		return events.DeleteThrough(tx, old[len(old)-1].Seq)
	})
}
