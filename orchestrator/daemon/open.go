package daemon

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/logging"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
)

func (d *Daemon) loadSettings(ctx context.Context) (err error) {
	if d.project, err = project.Find(ctx, d.options.Dir, d.options.DataDir); err != nil {
		return err
	}
	var file string
	if d.options.ConfigFile != "" {
		if file, err = filepath.Abs(d.options.ConfigFile); err != nil {
			return fault.Wrap(err, "cannot find the settings file")
		}
	}
	d.sources = Sources(d.project, file, os.Environ())
	d.sources.Flags = d.options.Settings
	if err := d.sources.Trust.Register(); err != nil {
		return err
	}
	settings, err := config.Load(d.sources)
	if err != nil {
		return err
	}
	if err := settings.Held.ErrForPublicPort(); err != nil && d.options.Listen {
		return err
	}
	d.settings = config.NewLive(settings)
	d.startedWith = *settings
	d.started = time.Now()
	return nil
}

// lockProject makes this the project's only daemon.
func (d *Daemon) lockProject(ctx context.Context) (err error) {
	if err := d.project.Prepare(); err != nil {
		return err
	}
	if d.lock, err = d.project.AcquireLock(ctx); err != nil {
		return err
	}
	d.closers = append(d.closers, d.lock.Release)
	return nil
}

func (d *Daemon) openLog(context.Context) error {
	destination := d.settings.Get().Logging.Destination
	out := cmp.Or(d.options.Log, io.Writer(os.Stderr))
	if destination != "console" {
		file, err := d.project.OpenLog()
		if err != nil {
			return err
		}
		d.closers = append(d.closers, file.Close)
		if destination == "both" && !sameFile(out, file) {
			out = io.MultiWriter(out, file)
		} else {
			out = file
		}
	}
	d.log, d.logLevel = logging.New(out, d.settings)
	return nil
}

// sameFile is true of a detached daemon, whose standard error is the log file already.
func sameFile(w io.Writer, file *os.File) bool {
	other, ok := w.(*os.File)
	if !ok {
		return false
	}
	a, errA := other.Stat()
	b, errB := file.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

func (d *Daemon) openStore(ctx context.Context) (err error) {
	path, address := d.project.File(project.Database), d.settings.Get().Store.URL
	if err := d.project.CheckStore(address); err != nil {
		return err
	}
	if address == "" {
		d.db, err = store.OpenSQLite(ctx, path)
	} else {
		path = "the database in store.url"
		d.db, err = store.OpenPostgres(ctx, address)
	}
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", path, err)
	}
	d.closers = append(d.closers, d.db.Close)
	if d.bus, err = events.NewBus(ctx, d.db, d.log); err != nil {
		return err
	}
	d.onClose(d.bus.Close)
	d.audit = audit.New(d.db, d.log)
	d.onClose(d.audit.Flush)
	return nil
}
