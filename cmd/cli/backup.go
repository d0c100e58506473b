package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) backup() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the project's state to a file, while work goes on",
		Long: `Copy the project's state to a file, while work goes on.
It holds the tasks, agents, runs, schedules, approvals, memory, events and audit log as they were at one moment.
It does not hold the logs that are kept as files, the tasks' git branches, or the settings.
It includes tasks' env values, so only you can read it. FILE is replaced only if it is an earlier backup.`,
		Example: "  claude-flow backup ~/shop.db", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			p, err := a.localProject(command.Context(), "backup")
			if err != nil {
				return err
			}
			file, err := filepath.Abs(args[0])
			if err != nil {
				return err
			} else if strings.HasSuffix(args[0], "/") {
				return usagef("name a file, such as %sbackup.db", args[0])
			} else if project.SameFile(filepath.Dir(file), p.State) {
				return usagef("a backup cannot go in the state folder; name a file elsewhere")
			}
			if err := a.copyState(command.Context(), p, file); err != nil {
				return fmt.Errorf("no backup was made: %w", err)
			}
			note("Saved and checked %s.", file)
			return nil
		},
	}
}

func (a *app) copyState(ctx context.Context, p project.Project, file string) error {
	errEmpty := fmt.Errorf("%s has no state yet, so there is nothing to back up", p.Root)
	address, err := a.storeURL(p)
	if err != nil {
		return err
	}
	if err := p.CheckStore(address); err != nil {
		return err
	}
	if address == "" {
		if _, err := os.Stat(p.File(project.Database)); errors.Is(err, fs.ErrNotExist) {
			return errEmpty
		}
		return store.Backup(ctx, p.File(project.Database), file)
	}
	db, err := store.OpenPostgresReadOnly(ctx, address)
	if errors.Is(err, fs.ErrNotExist) {
		return errEmpty
	} else if err != nil {
		return err
	}
	return errors.Join(db.Backup(ctx, file), db.Close())
}

func (a *app) restore() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Put a backup in place of the project's state",
		Long: `Put a backup in place of the project's state, which is kept as state.db.replaced-TIME.
It stops a daemon that has no attempts running, and starts none. Tasks that had not ended
when the backup was made run under the next daemon, even if they have run since.
With store.url it fills that database, which must be empty. This is how a project moves to PostgreSQL.`,
		Example: "  claude-flow restore ~/shop.db", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			p, err := a.localProject(ctx, "restore")
			if err != nil {
				return err
			}
			file, err := filepath.Abs(args[0])
			if err == nil {
				err = store.CheckBackup(ctx, file)
			}
			if err != nil {
				reason, _, _ := strings.Cut(err.Error(), "; the database is damaged")
				return fmt.Errorf("%s cannot be restored, so nothing was changed: %s", args[0], reason)
			}
			address, err := a.storeURL(p)
			if address != "" { // checked now, so that a restore that must fail does not stop the daemon
				err = withPostgres(ctx, address, func(db *store.DB) error { return db.Read(ctx, store.CheckEmpty) })
			}
			if err != nil {
				return err
			}
			return a.replaceState(ctx, p, file, address)
		},
	}
}

func withPostgres(ctx context.Context, address string, use func(*store.DB) error) error {
	db, err := store.OpenPostgres(ctx, address)
	if err == nil {
		err = errors.Join(use(db), db.Close())
	}
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	return nil
}

func (a *app) replaceState(ctx context.Context, p project.Project, file, address string) error {
	release, err := p.LockStart(ctx)
	if err != nil {
		return err
	}
	defer release()
	old, err := p.Daemon(ctx)
	if old != nil {
		err = a.stopAndWait(ctx, p, old, tools.StopInput{IfIdle: true})
	}
	if err != nil {
		return err
	}
	lock, err := p.AcquireLock(ctx)
	if err != nil {
		return err
	}
	if p.HasLeftoverWork() {
		warn("the last daemon crashed, and the checkouts of its tasks are left as they are, in " + p.Checkouts())
	}
	_, err = proc.Sweep(p.WorkDir()) // processes left by a crash, which the backup may have no record of
	oldState := ""
	if err == nil && address != "" {
		err = withPostgres(ctx, address, func(db *store.DB) error { return db.Import(ctx, file) })
	} else if err == nil {
		oldState, err = store.Restore(ctx, file, p.File(project.Database))
	}
	if err == nil {
		err = p.RecordStore(address)
	}
	if oldState != "" {
		note("The state that was there is now %s.", oldState)
	}
	if err = errors.Join(err, lock.Release()); err == nil {
		note("Restored. `claude-flow status` shows what will run when a daemon next starts.")
		if old != nil && old.Public != "" {
			note("To have the public port again: claude-flow start")
		}
	}
	return err
}
