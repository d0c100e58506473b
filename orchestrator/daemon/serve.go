package daemon

import (
	"context"
	"os"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// serve starts the parts. Attempts call the listeners, so those open before the dispatcher starts and close after it stops.
func (d *Daemon) serve(ctx context.Context) (err error) {
	release, _ := d.idleTimer.Hold()
	defer release()
	if err := d.server.Start(ctx); err != nil {
		return err
	}
	if err := d.listen(); err != nil {
		return err
	}
	d.dispatcher.Runner.URL = d.privateURL
	if d.client, err = mcp.NewClient(d.privateURL, d.server.Gate.OwnerToken); err != nil {
		return err
	}
	d.onClose(d.client.Close)
	alerts := &maintenance.Alerts{
		DB: d.db, Bus: d.bus, Settings: d.settings, Project: d.project, Environ: d.sources.Environ,
		Idle: d.idleTimer, Log: d.log, Presence: d.dispatcher.Presence, Trust: d.sources.Trust,
	}
	stopAlerts, err := alerts.Start(ctx)
	if err != nil {
		return err
	}
	d.onClose(stopAlerts)
	if err := d.appendEvent("system:ready"); err != nil {
		return err
	}
	d.closers = append(d.closers, d.lock.Withdraw)
	d.onClose(func() {
		if err := d.appendEvent("system:shutdown"); err != nil {
			d.log.Error("cannot announce the stop", zap.Error(err))
		}
	})
	// It outlasts the dispatcher, which lands work as it recovers and as it stops.
	stopChecklists, err := maintenance.Checklists{DB: d.db, Bus: d.bus, Repo: d.repo, Log: d.log}.Start(ctx)
	if err != nil {
		return err
	}
	d.onClose(stopChecklists)
	if err := d.dispatcher.Start(ctx); err != nil {
		return err
	}
	d.gateway.Start(ctx) // only now, since the dispatcher begins by ending what an earlier daemon left
	d.onClose(d.gateway.Close)
	d.onClose(func() {
		ctx, cancel := context.WithTimeout(d.interrupted, d.settings.Get().Orchestrator.ShutdownTimeout.Std())
		defer cancel()
		d.dispatcher.Stop(ctx)
	})

	d.startMaintenance()
	d.log.Info("ready", zap.String("root", d.project.Root), zap.String("version", d.server.Version), zap.Int("pid", os.Getpid()))
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, warning := range d.exposureWarnings(d.settings.Get().MCP.Auth) {
		d.log.Warn(warning)
	}
	for _, reason := range d.held() {
		d.log.Warn(reason)
	}
	return d.publish()
}

// startMaintenance starts the loops that run until the daemon is asked to stop.
func (d *Daemon) startMaintenance() {
	var running sync.WaitGroup
	d.onClose(running.Wait)
	running.Go(func() { d.health.Run(d.stopping) })
	running.Go(func() { maintenance.Sweeper{DB: d.db, Logs: d.logs, Settings: d.settings, Log: d.log}.Run(d.stopping) })
	running.Go(func() { maintenance.ApprovalExpirer{DB: d.db, Bus: d.bus, Log: d.log}.Run(d.stopping) })
	running.Go(func() { d.landings.Run(d.stopping) })
	schedules := &maintenance.Scheduler{
		DB: d.db, Bus: d.bus, Rules: d.rules, Idle: d.idleTimer, Log: d.log, Plan: d.tools.Workflows.PlanSchedule,
	}
	running.Go(func() { schedules.Run(d.stopping) })
	running.Go(func() { d.pullRequests.Run(d.stopping) })
	running.Go(func() {
		maintenance.Issues{DB: d.db, Bus: d.bus, Rules: d.rules, Idle: d.idleTimer, Log: d.log, Settings: d.settings, Project: d.project}.Run(d.stopping)
	})
	running.Go(func() {
		if d.lock.WaitUntilLost(d.stopping) {
			d.lockLost()
		}
	})
}

// publish tells local clients how to reach the daemon, and what they should pass on to the user. The caller holds d.mu.
func (d *Daemon) publish() error {
	settings := d.settings.Get()
	info := project.Daemon{
		PID: os.Getpid(), URL: d.privateURL, Token: d.server.Gate.OwnerToken, Version: d.server.Version,
		Config: settings.File, Stamp: d.project.SettingsStamp(settings.File),
		Warnings: slices.Concat(settings.Warnings, d.startWarnings), Background: d.options.Background, Flags: d.options.Settings,
		AuthEnabled: settings.MCP.Auth.Enabled, Held: d.held(), Sandbox: true, Service: d.options.Service,
	}
	if d.public != nil {
		info.Public = d.public.url
		info.Warnings = slices.Concat(info.Warnings, d.exposureWarnings(settings.MCP.Auth))
	}
	d.published = info
	return d.lock.Announce(info)
}

func (d *Daemon) appendEvent(eventType string) error {
	return d.db.Write(context.Background(), func(tx *store.Tx) error {
		return events.Append(tx, eventType, "daemon", struct {
			Version string `json:"version"`
		}{d.server.Version})
	})
}
