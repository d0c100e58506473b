package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lockFile is held by the daemon for as long as it lives.
	lockFile = "daemon.lock"
	// startLock is held by whoever is starting a daemon, or replacing one.
	startLock  = "start.lock"
	daemonFile = "daemon.json"
	lockRetry  = 5 * time.Millisecond
	// lockLinger bounds the wait for a dead daemon's lock, which a child that it had forked holds until exec.
	lockLinger = 2 * time.Second
)

// Daemon tells local clients how to reach the running daemon.
type Daemon struct {
	PID         int               `json:"pid"`
	URL         string            `json:"url"`
	Token       string            `json:"token"`
	Public      string            `json:"public,omitempty"` // the URL of the public listener
	Version     string            `json:"version"`
	Config      string            `json:"config,omitempty"` // the settings file it read
	Stamp       string            `json:"stamp"`            // of the settings, when it read them
	Warnings    []string          `json:"warnings,omitempty"`
	Sandbox     bool              `json:"sandbox,omitempty"` // its program has a sandbox, which the version does not say of two builds from source
	Held        []string          `json:"held,omitempty"`    // what waits for the project to be trusted
	Flags       map[string]string `json:"flags,omitempty"`   // the settings that it was started with, by key
	AuthEnabled bool              `json:"guarded,omitempty"` // mcp.auth is on
	Background  bool              `json:"background,omitempty"`
	Service     bool              `json:"service,omitempty"` // systemd or launchd runs it, by `claude-flow service install`
}

// SettingsStamp changes when the settings file or .env does. file is empty for the default one.
func (p Project) SettingsStamp(file string) (stamp string) {
	for _, path := range []string{cmp.Or(file, filepath.Join(p.Root, SettingsFile)), filepath.Join(p.Root, ".env")} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			stamp += fmt.Sprintf("%x.%x ", info.ModTime().UnixNano(), info.Size())
		}
	}
	return stamp
}

// HasLeftoverWork reports whether the last daemon left processes running. Call it only when no daemon runs.
func (p Project) HasLeftoverWork() bool {
	folders, _ := os.ReadDir(p.WorkDir())
	return len(folders) > 0
}

// CrashedDaemon returns the last daemon if it did not stop cleanly, and else nil. Call it only when no daemon runs.
func (p Project) CrashedDaemon() (d *Daemon) {
	data, _ := os.ReadFile(p.File(daemonFile)) // a clean stop removes the file
	if json.Unmarshal(data, &d) != nil {
		return nil
	}
	return d
}

// Daemon returns the running daemon, or nil if there is none. It waits for one that is starting or stopping.
func (p Project) Daemon(ctx context.Context) (*Daemon, error) {
	for began := time.Now(); ; {
		if locked, err := p.isLocked(); !locked {
			return nil, err
		}
		if data, err := os.ReadFile(p.File(daemonFile)); err == nil {
			var d Daemon
			if err := json.Unmarshal(data, &d); err != nil {
				return nil, fmt.Errorf("%s: %w", p.File(daemonFile), err)
			}
			// If the lock is still held after lockLinger, the daemon is alive in another pid namespace.
			if dead := errors.Is(syscall.Kill(d.PID, 0), syscall.ESRCH); !dead || time.Since(began) > lockLinger {
				return &d, nil
			}
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
			return nil, fmt.Errorf("the daemon for %s is still starting or stopping: %w", p.Root, ctx.Err())
		}
	}
}

func (p Project) isLocked() (bool, error) {
	lock := flock.New(p.File(lockFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot check the daemon's lock: %w", err)
	case free:
		return false, lock.Unlock()
	}
	return true, nil
}

// LockStart takes the lock that lets one client at a time start or replace the daemon.
func (p Project) LockStart(ctx context.Context) (release func(), err error) {
	if err := p.Prepare(); err != nil {
		return nil, err
	}
	lock := flock.New(p.File(startLock))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("waiting for another process to start the daemon: %w", err)
	}
	return func() { _ = lock.Unlock() }, nil // the lock goes with the process in any case
}
