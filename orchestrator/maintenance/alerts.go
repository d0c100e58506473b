package maintenance

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

// This file runs the commands in orchestrator.onEvent.
//
// A Runner reads the event log like any other reader, and stores how far it has got after each event that had a hook.
// So a crash may repeat a hook, but skips none. Start at Runner.follow.

const (
	hookTime = time.Minute
	// lastCall is how long a stop waits for the hooks that are due. The rest run under the next daemon.
	lastCall = 2 * time.Second
)

// Alerts runs hooks one at a time, in the order of their events, and each at least once. Set its fields, then call Start.
type Alerts struct {
	DB       *store.DB
	Bus      *events.Bus
	Settings *config.Live
	Project  project.Project
	Environ  []string
	Idle     *idle.Timer
	Log      *zap.Logger

	// Presence is nil unless the store is shared. Then only the daemon that leads runs hooks.
	Presence *cluster.Presence

	saved int64 // the place in the log that the store has; 0 while there are no hooks
}

// Start begins with the events that the last daemon's hooks did not get to.
func (r *Alerts) Start(ctx context.Context) (stop func(), err error) {
	seq, err := r.place(ctx)
	if err != nil {
		return nil, err
	}
	running, abandon := context.WithCancel(context.WithoutCancel(ctx))
	waiting, stopWaiting := context.WithCancel(running)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lead := r.Presence.Lead(waiting); lead != nil; lead = r.Presence.Lead(waiting) {
			if r.Presence != nil { // another daemon may have gone on meanwhile
				last, err := r.place(running)
				if waiting.Err() != nil {
					return
				} else if err != nil { // the store is away
					<-time.After(time.Second)
					continue
				} else if r.saved > 0 {
					seq = last
				}
			}
			if seq = r.serve(lead, waiting, running, seq); waiting.Err() != nil {
				return
			}
		}
	}()
	return func() {
		defer abandon()
		defer time.AfterFunc(lastCall, abandon).Stop()
		stopWaiting()
		<-done
	}, nil
}

// place returns the last event that hooks have been run for.
func (r *Alerts) place(ctx context.Context) (int64, error) {
	counters, err := store.View(ctx, r.DB, func(tx *store.Tx) (map[string]int64, error) { return store.Counters(tx, "hooks.") })
	now, nowErr := r.Bus.Now(ctx)
	r.saved = counters["next"]
	return cmp.Or(r.saved, now+1) - 1, cmp.Or(err, nowErr)
}

// serve runs hooks until the daemon no longer leads, or stops. In that case it first runs those that are due.
func (r *Alerts) serve(lead, waiting, running context.Context, seq int64) int64 {
	waiting, stopWaiting := context.WithCancel(waiting)
	defer stopWaiting()
	running, abandon := context.WithCancel(running)
	defer abandon()
	defer context.AfterFunc(lead, func() { stopWaiting(); abandon() })()
	seq = r.follow(waiting, running, seq, math.MaxInt64)
	if last, err := r.Bus.Now(running); err == nil {
		seq = r.follow(running, running, seq, last)
	}
	if lead.Err() == nil {
		r.save(seq)
	}
	return seq
}

// follow runs the hooks of the events after seq, and returns the last event that it finished with.
func (r *Alerts) follow(waiting, running context.Context, seq, upTo int64) int64 {
	for seq < upTo {
		if hooked := len(r.Settings.Get().Orchestrator.OnEvent) > 0; hooked != (r.saved > 0) {
			r.save(seq)
		}
		batch, err := r.Bus.Next(waiting, seq)
		if waiting.Err() != nil && err != nil {
			break
		} else if err != nil { // the store is away
			<-time.After(time.Second)
		}
		for _, e := range batch {
			ran := r.run(running, e.Event)
			if running.Err() != nil {
				return seq
			}
			if seq = e.Seq; ran {
				r.save(seq)
			}
		}
	}
	return seq
}

func (r *Alerts) save(seq int64) {
	next := seq + 1
	if len(r.Settings.Get().Orchestrator.OnEvent) == 0 {
		next = 0 // so that the first hook ever set is not given the whole history
	}
	err := r.DB.Write(context.Background(), func(tx *store.Tx) error {
		counters, err := store.Counters(tx, "hooks.")
		return cmp.Or(err, store.Count(tx, "hooks.next", next-counters["next"]))
	})
	if err != nil {
		r.Log.Error("cannot store how far the hooks have got", zap.Error(err))
		return
	}
	r.saved = next
}

func (r *Alerts) run(ctx context.Context, e events.Event) (ran bool) {
	settings := r.Settings.Get()
	for _, hook := range settings.Orchestrator.OnEvent {
		if !events.Filter(hook.Types).Match(e) {
			continue
		}
		c := proc.Shell(hook.Command)
		c.Dir, c.Stdin = r.Project.Root, string(jsonrpc.Raw(e))+"\n"
		c.Env = settings.Inherited(r.Environ)
		if err := r.execute(ctx, c); err != nil {
			r.Log.Warn("a command in orchestrator.onEvent failed", zap.String("event", e.Type), zap.Error(err))
		}
		ran = true
	}
	return ran
}

func (r *Alerts) execute(ctx context.Context, c proc.Command) error {
	release, _ := r.Idle.Hold()
	defer release()
	owner, disown, err := proc.MakeOwner(filepath.Join(r.Project.Work(), "hook"))
	if err != nil {
		return err
	}
	defer disown()
	ctx, cancel := context.WithTimeout(owner.Context(ctx), hookTime)
	defer cancel()
	result, err := proc.Capture(ctx, c, 4<<10, io.Discard)
	if err == nil && result.StatusCode != 0 {
		err = errors.New("it " + result.Ending())
	}
	return err
}
