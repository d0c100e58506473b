package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/dispatch"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// join makes the daemon one of those that share its store, if that is shared.
func (o *Orchestrator) join(ctx context.Context) error {
	k := o.kit
	if !k.DB.Shared() {
		return nil
	}
	self := o.self
	self.Alone = k.Topology.SharedRemote(k.Settings.Get()) == "" && project.InRepository(k.Project.Root)
	self.HasFleet = k.Settings.Get().Fleet.Temporal.Address != ""
	k.Dispatcher.Presence = &cluster.Presence{DB: k.DB, Log: o.log, Changed: k.Dispatcher.Wake, Describe: func() (cluster.Node, time.Duration) {
		now := self
		now.Runtimes, now.Draining = k.Runtimes.Present(), k.Dispatcher.Draining()
		return now, k.Settings.Get().Coordination.LeaseTime.Std()
	}}
	leave, err := k.Dispatcher.Presence.Start(ctx)
	if err != nil {
		return err
	}
	o.onClose(leave)
	return cmp.Or(k.Project.NoteStore(k.Settings.Get().Store.URL), o.warnOfLeftBehind(ctx))
}

// warnOfLeftBehind keeps a project that has changed its store from seeming to have had no work.
func (o *Orchestrator) warnOfLeftBehind(ctx context.Context) error {
	path := o.kit.Project.File(project.Database)
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	held, err := store.View(ctx, o.kit.DB, store.Holding)
	if held == "" && err == nil {
		warning := "the database in store.url is empty, and what the project did before is in " + path + "; to move that, run `claude-flow restore " + path + "`"
		o.log.Warn(warning)
		o.notices = append(o.notices, warning)
	}
	return err
}

// findTopology names the daemon if its store is shared, and dials the fleet if the settings have one.
func (o *Orchestrator) findTopology(ctx context.Context) (err error) {
	k, dial := o.kit, dispatch.DialerOf(ctx)
	if k.DB.Shared() {
		if o.self, err = cluster.Identify(k.Project, cluster.Daemon); err != nil {
			return err
		}
		k.Topology.NodeID = o.self.ID
	}
	if k.Temporal = k.Settings.Get().Fleet.Temporal; k.Temporal.Address == "" {
		return nil
	} else if dial == nil {
		return errors.New("fleet.temporal works only in the claude-flow command, and not in a daemon that another program embeds")
	}
	if k.QueuePrefix, err = store.Update(ctx, k.DB, dispatch.Prefix); err != nil {
		return err
	}
	fleet, err := dial(k.Temporal, k.Project.Root, k.QueuePrefix, o.log, k.Dispatcher.Wake)
	if err != nil {
		return err
	}
	o.onClose(fleet.Close)
	k.Topology.Fleet = fleet
	return nil
}

// probeFleet adds the health checks of a daemon whose attempts go to workers.
func (o *Orchestrator) probeFleet(context.Context) error {
	k, fleet := o.kit, o.kit.Topology.Fleet
	if fleet == nil {
		return nil
	}
	k.Health.Probes = append(k.Health.Probes,
		maintenance.Probe{Name: "temporal", Failing: maintenance.Degraded, Check: func(context.Context, bool) error { return fleet.Err() }},
		maintenance.Probe{Name: "workers", Failing: maintenance.Degraded, Check: func(ctx context.Context, _ bool) error {
			live, err := store.View(ctx, k.DB, cluster.Live)
			if reason := cluster.NoWorker(live); err == nil && reason != "" {
				return errors.New(reason)
			}
			return err
		}})
	return nil
}
