package maintenance

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

const hookTimeout = time.Minute

// Alerts runs the hooks in orchestrator.onEvent, one at a time and in the order of their events. Set its fields, then call Start.
//
// It follows the event log like any other reader, and stores its position after each event that had a hook.
// So a crash may repeat a hook, but skips none.
type Alerts struct {
	DB       *store.DB
	Bus      *events.Bus
	Settings *config.Live
	Trust    *trust.Guard
	Project  project.Project
	Environ  []string
	Idle     *idle.Timer
	Log      *zap.Logger

	// Presence is nil unless the store is shared. Then only the daemon that leads runs hooks.
	Presence *cluster.Presence

	saved int64 // the stored position: the seq of the next event to run hooks for, or 0 while there are no hooks
}

// Start begins with the events that the last daemon's hooks did not get to, as when its stop ran out of time.
func (a *Alerts) Start(ctx context.Context) (stop func(), err error) {
	seq, err := a.loadPosition(ctx)
	if err != nil {
		return nil, err
	}
	return startDraining(ctx, func(waiting, running context.Context) { a.run(waiting, running, seq) }), nil
}

// run serves each period in which this daemon is the leader.
func (a *Alerts) run(waiting, running context.Context, seq int64) {
	for lead := a.Presence.Lead(waiting); lead != nil; lead = a.Presence.Lead(waiting) {
		if a.Presence != nil { // another leader may have moved the position meanwhile
			last, err := a.loadPosition(running)
			switch {
			case waiting.Err() != nil:
				return
			case err != nil: // the store is unreachable
				time.Sleep(time.Second)
				continue
			case a.saved > 0:
				seq = last
			}
		}
		seq = a.serve(lead, waiting, running, seq)
		if waiting.Err() != nil {
			return
		}
	}
}

// loadPosition returns the last event that hooks have been run for, or the newest event if no position is stored.
func (a *Alerts) loadPosition(ctx context.Context) (int64, error) {
	counters, err := store.View(ctx, a.DB, func(tx *store.Tx) (map[string]int64, error) { return store.Counters(tx, "hooks.") })
	if err != nil {
		return 0, fault.Wrap(err, "cannot read how far the hooks have got")
	}
	a.saved = counters["next"]
	if a.saved > 0 {
		return a.saved - 1, nil
	}
	return a.Bus.LastSeq(ctx)
}

// serve runs hooks until the daemon no longer leads, or stops. At a stop it first runs those that are due.
func (a *Alerts) serve(lead, waiting, running context.Context, seq int64) int64 {
	waiting, stopWaiting := context.WithCancel(waiting)
	defer stopWaiting()
	running, kill := context.WithCancel(running)
	defer kill()
	defer context.AfterFunc(lead, func() { stopWaiting(); kill() })()
	seq = a.follow(waiting, running, seq, math.MaxInt64)
	if last, err := a.Bus.LastSeq(running); err == nil {
		seq = a.follow(running, running, seq, last)
	}
	if lead.Err() == nil {
		a.savePosition(seq)
	}
	return seq
}

// follow runs the hooks of the events after seq, and returns the last event that it finished with.
func (a *Alerts) follow(waiting, running context.Context, seq, upTo int64) int64 {
	for seq < upTo {
		if hooked := len(a.Settings.Get().Orchestrator.OnEvent) > 0; hooked != (a.saved > 0) {
			a.savePosition(seq)
		}
		batch, err := a.Bus.Next(waiting, seq)
		if waiting.Err() != nil && err != nil {
			break
		} else if err != nil { // the store is unreachable
			time.Sleep(time.Second)
		}
		for _, e := range batch {
			ran := a.runHooks(running, e.Event)
			if running.Err() != nil {
				return seq
			}
			seq = e.Seq
			if ran {
				a.savePosition(seq)
			}
		}
	}
	return seq
}

func (a *Alerts) savePosition(seq int64) {
	next := seq + 1
	if len(a.Settings.Get().Orchestrator.OnEvent) == 0 {
		next = 0 // so that the first hook ever set is not given the whole history
	}
	err := a.DB.Write(context.Background(), func(tx *store.Tx) error {
		counters, err := store.Counters(tx, "hooks.")
		if err != nil {
			return err
		}
		return store.AddToCounter(tx, "hooks.next", next-counters["next"])
	})
	if err != nil {
		a.Log.Error("cannot store how far the hooks have got", zap.Error(err))
		return
	}
	a.saved = next
}

func (a *Alerts) runHooks(ctx context.Context, e events.Event) (ran bool) {
	settings := a.Settings.Get()
	for _, hook := range settings.Orchestrator.OnEvent {
		if !events.Filter(hook.Types).Match(e) {
			continue
		}
		c := proc.Shell(hook.Command)
		c.Dir, c.Stdin = a.Project.Root, string(jsonrpc.Raw(e))+"\n"
		c.Env = settings.ChildEnv(a.Environ)
		err := a.Trust.CheckUnchanged(hook.Scripts(a.Project.Root)...)
		if err == nil {
			err = a.execute(ctx, c)
		}
		if err != nil {
			a.Log.Warn("a command in orchestrator.onEvent failed", zap.String("event", e.Type), zap.Error(err))
		}
		ran = true
	}
	return ran
}

func (a *Alerts) execute(ctx context.Context, c proc.Command) error {
	release, _ := a.Idle.Hold()
	defer release()
	owner, releaseOwner, err := proc.MakeOwner(filepath.Join(a.Project.WorkDir(), "hook"))
	if err != nil {
		return err
	}
	defer releaseOwner()
	ctx, cancel := context.WithTimeout(owner.Context(ctx), hookTimeout)
	defer cancel()
	result, err := proc.Capture(ctx, c, 4<<10, io.Discard)
	if err == nil && result.StatusCode != 0 {
		err = errors.New("it " + result.ExitSummary())
	}
	return err
}
