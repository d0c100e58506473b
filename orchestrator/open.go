package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/server"
	"github.com/claudeflow/claude-flow/mcp/terminal"
	"github.com/claudeflow/claude-flow/orchestrator/dashboard"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// claim reads the settings, and makes this the project's only daemon.
func (o *Orchestrator) claim(ctx context.Context) (err error) {
	k := o.kit
	if k.Project, err = project.Find(ctx, o.options.Dir, o.options.DataDir); err != nil {
		return err
	}
	k.Sources = config.Sources{Root: k.Project.Root, Environ: os.Environ(), Flags: o.options.Settings}
	if o.options.ConfigFile != "" {
		if k.Sources.File, err = filepath.Abs(o.options.ConfigFile); err != nil {
			return err
		}
	}
	settings, err := config.Load(k.Sources)
	if err != nil {
		return err
	}
	k.Settings, k.Started, k.Daemon = config.NewLive(settings), time.Now(), control{o}
	o.startedWith = *settings
	if err := k.Project.Prepare(); err != nil {
		return err
	}
	if o.lock, err = k.Project.Own(ctx); err != nil {
		return err
	}
	o.closers = append(o.closers, o.lock.Release)
	return o.openLog()
}

func (o *Orchestrator) openStore(ctx context.Context) (err error) {
	k := o.kit
	path, address := k.Project.File(project.Database), k.Settings.Get().Store.URL
	if err = k.Project.CheckStore(address); err != nil {
		return err
	} else if address == "" {
		k.DB, err = store.OpenSQLite(ctx, path)
	} else {
		path = "the database in store.url"
		k.DB, err = store.OpenPostgres(ctx, address)
	}
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", path, err)
	}
	o.closers = append(o.closers, k.DB.Close)
	if k.Bus, err = events.NewBus(ctx, k.DB, o.log); err != nil {
		return err
	}
	o.onClose(k.Bus.Close)
	k.Audit = audit.New(k.DB, o.log)
	o.onClose(k.Audit.Flush)
	return nil
}

// assemble wires the parts to each other. None of them is running yet.
func (o *Orchestrator) assemble(context.Context) error {
	k := o.kit
	var quiet *idle.Timer
	if o.background {
		quiet = idle.New(func() time.Duration { return k.Settings.Get().Orchestrator.IdleExit.Std() }, func() {
			o.log.Info("stopping, since there has been nothing to do for orchestrator.idleExit")
			o.finish()
		})
		o.onClose(quiet.Stop)
	}
	counts := metrics.New()
	k.Logs = logs.Folder(k.Project.File("logs"))
	k.Runtimes, k.Repo = runtimes.New(k.Project.Root, k.Sources.Environ, o.options.Runtimes), checkout.Open(k.Project, k.Sources.Environ)
	k.Rules = lifecycle.New(k.Settings, k.Runtimes, k.Repo, k.Topology)
	k.Pipeline = &pipeline.Pipeline{Settings: k.Settings, Audit: k.Audit, Metrics: counts, Log: o.log, Approve: k.Approve}
	k.Gateway = &gateway.Gateway{Project: k.Project, Settings: k.Settings, Pipeline: k.Pipeline, Environ: k.Sources.Environ, Log: o.log}
	k.Terminals = terminal.NewPool(k.Project.Work())
	o.onClose(k.Terminals.Close)
	k.Health = o.monitor(counts)
	page := dashboard.Dashboard{DB: k.DB}
	k.Server = &server.Server{
		Pipeline: k.Pipeline, Bus: k.Bus, Idle: quiet, Version: version.String(), Ready: k.Health.Ready, Pages: page.Route,
		Gate: &auth.Gate{Settings: k.Settings, OwnerToken: auth.NewToken("cf_"), Attempt: k.AttemptCaller, Dashboard: page.Caller, Watch: k.Bus.Watch},
	}
	d := k.Dispatcher
	d.Settings, d.Runtimes, d.Repo, d.Topology = k.Settings, k.Runtimes, k.Repo, k.Topology
	d.DB, d.Bus, d.Rules, d.Logs, d.Log, d.Metrics, d.Idle = k.DB, k.Bus, k.Rules, k.Logs, o.log, counts, quiet
	d.Site = &attempt.Site{Project: k.Project, Repo: k.Repo, Settings: k.Settings, Driver: k.Runtimes.Driver, Environ: k.Sources.Environ}
	catalog := k.Catalog()
	for _, own := range o.options.Tools {
		if own.tool == nil {
			return errors.New("a Tool must come from NewTool")
		}
		catalog.Tools = append(catalog.Tools, own.tool)
	}
	if err := k.Pipeline.Offer(catalog); err != nil {
		return err
	}
	apply, err := o.prepare(k.Settings.Get())
	if err != nil {
		return err
	}
	apply()
	return k.Gateway.Load()
}

// serve starts the parts. Attempts call the listeners, so those open before the dispatcher starts and close after it stops.
func (o *Orchestrator) serve(ctx context.Context) error {
	k := o.kit
	release, _ := k.Server.Idle.Hold()
	defer release()
	if err := k.Server.Start(ctx); err != nil {
		return err
	}
	private, err := o.listen()
	if err != nil {
		return err
	}
	k.Dispatcher.Site.URL = private
	if o.client, err = mcp.NewClient(private, k.Server.Gate.OwnerToken); err != nil {
		return err
	}
	o.onClose(o.client.Close)
	alerts := &maintenance.Alerts{DB: k.DB, Bus: k.Bus, Settings: k.Settings, Project: k.Project, Environ: k.Sources.Environ, Idle: k.Server.Idle, Log: o.log, Presence: k.Dispatcher.Presence}
	stopAlerts, err := alerts.Start(ctx)
	if err != nil {
		return err
	}
	o.onClose(stopAlerts)
	if err := o.announce("system:ready"); err != nil {
		return err
	}
	o.closers = append(o.closers, o.lock.Withdraw)
	o.onClose(func() {
		if err := o.announce("system:shutdown"); err != nil {
			o.log.Error("cannot announce the stop", zap.Error(err))
		}
	})
	if err := k.Dispatcher.Start(ctx); err != nil {
		return err
	}
	k.Gateway.Start(ctx) // only now, since the dispatcher begins by ending what an earlier daemon left
	o.onClose(k.Gateway.Close)
	o.onClose(func() {
		patience, cancel := context.WithTimeout(o.hurry, k.Settings.Get().Orchestrator.ShutdownTimeout.Std())
		defer cancel()
		k.Dispatcher.Stop(patience)
	})

	o.startUpkeep()
	o.log.Info("ready", zap.String("root", k.Project.Root), zap.String("version", k.Server.Version), zap.Int("pid", os.Getpid()))
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, warning := range o.exposure(k.Settings.Get().MCP.Auth) {
		o.log.Warn(warning)
	}
	return o.publish()
}

// startUpkeep starts the loops that run until the daemon is asked to stop.
func (o *Orchestrator) startUpkeep() {
	k := o.kit
	var watching sync.WaitGroup
	o.onClose(watching.Wait)
	watching.Go(func() { k.Health.Run(o.done) })
	watching.Go(func() { maintenance.Sweeper{DB: k.DB, Logs: k.Logs, Settings: k.Settings, Log: o.log}.Run(o.done) })
	watching.Go(func() { o.expire(o.done) })
	schedules := &maintenance.Scheduler{DB: k.DB, Bus: k.Bus, Rules: k.Rules, Idle: k.Server.Idle, Log: o.log, Plan: k.PlanSchedule}
	watching.Go(func() { schedules.Run(o.done) })
	watching.Go(func() {
		if o.lock.Vanished(o.done) {
			o.abandon()
		}
	})
}

// publish tells local clients how to reach the daemon, and what they should pass on to the user. The caller holds o.mu.
func (o *Orchestrator) publish() error {
	k, settings := o.kit, o.kit.Settings.Get()
	d := project.Daemon{
		PID: os.Getpid(), URL: k.Dispatcher.Site.URL, Token: k.Server.Gate.OwnerToken, Version: k.Server.Version,
		Config: settings.File, Stamp: k.Project.Stamp(settings.File), Warnings: slices.Concat(settings.Warnings, o.notices), Background: o.background,
		Flags: o.options.Settings, Guarded: settings.MCP.Auth.Enabled,
	}
	if o.public != nil {
		d.Public, d.Warnings = o.public.url, slices.Concat(d.Warnings, o.exposure(settings.MCP.Auth))
	}
	return o.lock.Announce(d)
}

func (o *Orchestrator) announce(eventType string) error {
	return o.kit.DB.Write(context.Background(), func(tx *store.Tx) error {
		return events.Append(tx, eventType, "daemon", struct {
			Version string `json:"version"`
		}{o.kit.Server.Version})
	})
}

// abandon stops at once, since another daemon could now take the project over.
func (o *Orchestrator) abandon() {
	o.log.Error("stopping, since the lock file in the state folder has gone")
	o.rush()
	o.finish()
}
