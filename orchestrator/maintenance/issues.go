package maintenance

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

const issuesInterval = time.Minute

// Issues imports the new issues of each label that is watched. Set its fields, then call Run.
// Several daemons may do so at once, since an import finds in its transaction what is new.
type Issues struct {
	DB    *store.DB
	Bus   *events.Bus
	Rules *lifecycle.Rules
	Idle  *idle.Timer
	Log   *zap.Logger
	// Settings and Project say whether a watch's creator still has the rights for it.
	Settings *config.Live
	Project  project.Project
}

// Run goes on until ctx ends. It looks as the daemon starts, and then once a minute while there is a watch.
func (s Issues) Run(ctx context.Context) {
	changed, unwatch := s.Bus.Watch(taskdb.WatchEvent)
	defer unwatch()
	hold := idle.Holder{Timer: s.Idle}
	defer hold.Set(false)
	for next := time.Now(); ctx.Err() == nil; {
		settingsChanged := s.Settings.Changed()
		watches, err := store.View(ctx, s.DB, taskdb.Watches)
		if err != nil && ctx.Err() == nil {
			s.Log.Error("cannot read which labels are watched", zap.Error(err))
		}
		watches = slices.DeleteFunc(watches, func(watch *taskdb.WatchRow) bool { return s.stopIfRevoked(ctx, watch) })
		hold.Set(len(watches) > 0)

		if !time.Now().Before(next) {
			for _, watch := range watches {
				s.look(ctx, watch)
			}
			next = time.Now().Add(issuesInterval)
		}
		var due <-chan time.Time
		if len(watches) > 0 || err != nil {
			due = time.After(time.Until(next))
		}
		select {
		case <-due:
		case <-changed:
		case <-settingsChanged:
		case <-ctx.Done():
		}
	}
}

// stopIfRevoked reports whether a watch's creator has lost the rights for it, and records that. It goes on if they are given back.
func (s Issues) stopIfRevoked(ctx context.Context, watch *taskdb.WatchRow) bool {
	err := watch.Grant.Check(s.Settings.Get().MCP.Auth, s.Project, s.DB.Now())
	if err != nil {
		s.record(ctx, watch, "it has stopped, since "+err.Error(), nil)
	}
	return err != nil
}

// look imports what is new, and records on the watch what it did not take.
func (s Issues) look(ctx context.Context, watch *taskdb.WatchRow) {
	items, skipped, hasNew, err := s.Rules.ReadIssues(ctx, s.DB, watch.Label)
	if s.stopIfRevoked(ctx, watch) { // while the forge was being asked
		return
	}
	if hasNew {
		err = s.take(ctx, watch, items)
	}
	reason := ""
	if err != nil {
		reason = text.Head(s.Rules.Secrets(ctx).Mask(err.Error()), 1000)
	}
	s.record(ctx, watch, reason, skipped)
}

func (s Issues) record(ctx context.Context, watch *taskdb.WatchRow, reason string, skipped []backlog.Skipped) {
	if ctx.Err() != nil || reason == watch.Error && slices.Equal(skipped, watch.Skipped) {
		return
	}
	watch.Error, watch.Skipped = reason, skipped
	if err := s.whileWatched(ctx, watch, func(tx *store.Tx) error { return taskdb.SaveWatch(tx, watch) }); err != nil && ctx.Err() == nil {
		s.Log.Error("cannot record how a watch stands", zap.String("label", watch.Label), zap.Error(err))
	}
}

func (s Issues) take(ctx context.Context, watch *taskdb.WatchRow, items []*backlog.Item) error {
	origin := lifecycle.Origin{Caller: watch.CreatedBy, Exec: watch.NeedsExec}
	if err := s.Rules.InspectRepo(ctx, &origin, watch.Spec); err != nil {
		return err
	}
	return s.whileWatched(ctx, watch, func(tx *store.Tx) error {
		_, err := s.Rules.Import(tx, lifecycle.Import{Label: watch.Label, Items: items, Spec: watch.Spec, ByWatch: true}, origin)
		return err
	})
}

// whileWatched makes a change, unless the watch has been stopped or replaced since it was read.
func (s Issues) whileWatched(ctx context.Context, watch *taskdb.WatchRow, change func(*store.Tx) error) error {
	return s.DB.Write(ctx, func(tx *store.Tx) error {
		now, err := taskdb.WatchOf(tx, watch.Label)
		if now == nil || !now.CreatedAt.Equal(watch.CreatedAt) {
			return err
		}
		return change(tx)
	})
}
