package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// maxScheduleWait bounds a wait, since timers stand still while the machine sleeps.
const maxScheduleWait = 30 * time.Second

// slotGrace is how long a daemon that cannot read a workflow leaves its slot to the others, whose checkouts may have it.
const slotGrace = 3 * time.Second

// Scheduler starts runs when their schedules say. Set its fields, then call Run.
//
// A slot is one time at which a schedule is due; package runs works those out. A slot is used up in the transaction
// that starts its run, so no crash can fire it twice or lose it, and every daemon of a store may try.
type Scheduler struct {
	DB    *store.DB
	Bus   *events.Bus
	Rules *lifecycle.Rules
	Idle  *idle.Timer
	Log   *zap.Logger
	// Plan reads a schedule's workflow as it is now.
	Plan func(context.Context, *runs.ScheduleRow) (*plan.Plan, lifecycle.Origin, error)
}

// Run goes on until ctx ends. While there is a schedule, the daemon is not idle.
func (s *Scheduler) Run(ctx context.Context) {
	changed, unwatch := s.Bus.Watch("workflow:")
	defer unwatch()
	hold := idle.Holder{Timer: s.Idle}
	for ctx.Err() == nil {
		hold.Set(true) // until the schedules have been read
		next, err := s.Tick(ctx, s.DB.Now())
		if err != nil && ctx.Err() == nil {
			s.Log.Error("cannot fire schedules", zap.Error(err))
			next = s.DB.Now().Add(time.Second)
		}
		hold.Set(!next.IsZero())
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(min(s.DB.Until(next), maxScheduleWait))
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// Tick does what is due at a time, and returns when something next is.
func (s *Scheduler) Tick(ctx context.Context, now time.Time) (next time.Time, err error) {
	schedules, err := store.View(ctx, s.DB, runs.Schedules)
	if err != nil {
		return next, fault.Wrap(err, "cannot read the schedules")
	}
	for _, schedule := range schedules {
		at := schedule.NextAt
		if !at.IsZero() && !at.After(now) || !schedule.Waiting.IsZero() {
			if at, err = s.fire(ctx, schedule, now); err != nil {
				return next, err
			}
		}
		if next.IsZero() || !at.IsZero() && at.Before(next) {
			next = at
		}
	}
	return next, nil
}

// fire starts a schedule's run if it should, and returns its next time. An error in the workflow costs only this slot.
func (s *Scheduler) fire(ctx context.Context, seen *runs.ScheduleRow, now time.Time) (next time.Time, err error) {
	plan, origin, startErr := s.Plan(ctx, seen)
	if later := seen.NextAt.Add(slotGrace); startErr != nil && s.DB.Shared() && later.After(now) && !seen.NextAt.After(now) {
		return later, nil
	} else if store.IsConnectionLost(startErr) {
		return next, startErr
	}
	write := func(tx *store.Tx) error {
		schedule, err := runs.ScheduleOf(tx, seen.Source)
		if schedule == nil || !schedule.CreatedAt.Equal(seen.CreatedAt) { // it was removed or replaced, and the event of that brings another tick
			return err
		}
		busy, err := runs.Running(tx, schedule.Source)
		if err != nil {
			return err
		}
		slot, skipReason, cronErr := schedule.Advance(now, busy)
		next = schedule.NextAt
		switch {
		case cronErr != nil || !slot.IsZero() && startErr != nil:
			schedule.Error = cmp.Or(cronErr, startErr).Error()
			err = schedule.AppendEvent(tx, "workflow:failed", schedule.Error)
		case !slot.IsZero():
			schedule.Error = ""
			_, _, err = s.Rules.Execute(tx, plan, fmt.Sprintf("schedule\n%s\n%d", schedule.Source, slot.UnixMilli()), origin)
		}
		if err == nil && skipReason != "" {
			err = schedule.AppendEvent(tx, "workflow:skipped", skipReason)
		}
		if err != nil {
			return err
		}
		return schedule.Save(tx)
	}
	if err = s.DB.Write(ctx, write); err != nil && ctx.Err() == nil && !store.IsConnectionLost(err) {
		startErr = err // the run has been rolled back, so record why and use up the slot
		err = s.DB.Write(ctx, write)
	}
	return next, err
}
