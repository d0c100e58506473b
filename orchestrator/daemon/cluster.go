package daemon

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/dispatch"
)

// findTopology gives the daemon an id if its store is shared, and a fleet if the settings have one.
func (d *Daemon) findTopology(context.Context) (err error) {
	d.planFleet()
	if d.db.Shared() {
		d.self, err = cluster.Identify(d.project, cluster.Daemon)
		d.topology.NodeID = d.self.ID
	}
	return err
}

// lateFleet lets the parts be built with a fleet that is dialed only later, or never in an offline reader.
type lateFleet struct{ cluster.Fleet }

func (f *lateFleet) Err() error {
	if f.Fleet == nil {
		return nil
	}
	return f.Fleet.Err()
}

func (p *parts) planFleet() {
	if p.settings.Get().Fleet.Temporal.Address != "" {
		p.topology.Fleet = &p.fleet
	}
}

// dialFleet comes after joinCluster, so that only a member of the cluster serves the project's Temporal queue.
func (d *Daemon) dialFleet(ctx context.Context) error {
	if d.topology.Fleet == nil {
		return nil
	}
	if d.options.DialFleet == nil {
		return errors.New("fleet.temporal works only in the claude-flow command, and not in a daemon that another program embeds")
	}
	prefix, err := store.Update(ctx, d.db, dispatch.QueuePrefix)
	if err != nil {
		return err
	}
	if d.fleet.Fleet, err = d.options.DialFleet(d.settings.Get().Fleet.Temporal, d.project.Root, prefix, d.log, d.dispatcher.Wake); err != nil {
		return err
	}
	d.onClose(d.fleet.Close)
	d.tools.Fleet.QueuePrefix = prefix
	return nil
}

// joinCluster makes the daemon one of those that share its store, if that is shared.
func (d *Daemon) joinCluster(ctx context.Context) error {
	if !d.db.Shared() {
		return nil
	}
	self := d.self
	self.Alone = d.topology.SharedRemote(d.settings.Get()) == "" && project.InRepository(d.project.Root)
	self.HasFleet = d.topology.Fleet != nil
	d.dispatcher.Presence = &cluster.Presence{DB: d.db, Log: d.log, Changed: d.dispatcher.Wake, Describe: func() (cluster.Node, time.Duration) {
		now := self
		now.Runtimes, now.Draining = d.runtimes.InstalledNames(), d.dispatcher.Draining()
		return now, d.settings.Get().Coordination.LeaseTime.Std()
	}}
	leave, err := d.dispatcher.Presence.Start(ctx)
	if err != nil {
		return err
	}
	d.onClose(leave)
	if err := d.project.RecordStore(d.settings.Get().Store.URL); err != nil {
		return err
	}
	return d.warnOfUnmovedData(ctx)
}

// warnOfUnmovedData warns if the shared store is empty while the project has an SQLite file, so that its work does not seem lost.
func (d *Daemon) warnOfUnmovedData(ctx context.Context) error {
	path := d.project.File(project.Database)
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	held, err := store.View(ctx, d.db, store.FirstUsedTable)
	if held == "" && err == nil {
		warning := "the database in store.url is empty, and what the project did before is in " + path + "; to move that, run `claude-flow restore " + path + "`"
		d.log.Warn(warning)
		d.startWarnings = append(d.startWarnings, warning)
	}
	return err
}
