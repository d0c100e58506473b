package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/fsnotify/fsnotify"
	"github.com/gofrs/flock"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// Lock makes a process the project's daemon, until it is released or the process ends.
type Lock struct {
	project Project
	flock   *flock.Flock
	file    fs.FileInfo
}

// ErrLocked says that another process has the state folder.
var ErrLocked = errors.New("a daemon already runs")

// AcquireLock takes the project's Lock.
func (p Project) AcquireLock(ctx context.Context) (*Lock, error) {
	// A client that checks for a daemon holds the lock for an instant, so retry.
	ctx, cancel := context.WithTimeout(ctx, 50*lockRetry)
	defer cancel()
	l := &Lock{project: p, flock: flock.New(p.File(lockFile))}
	_, err := l.flock.TryLockContext(ctx, lockRetry)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w for %s; use it, or end it with `claude-flow stop`", ErrLocked, p.Root)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock the state folder: %w", err)
	}
	if l.file, err = os.Stat(p.File(lockFile)); err == nil {
		err = l.Withdraw() // remove a killed daemon's daemon.json
	}
	if err != nil {
		return nil, errors.Join(err, l.Release())
	}
	return l, nil
}

// Release gives the project up.
func (l *Lock) Release() error { return l.flock.Unlock() }

// Held reports whether the lock file is still the one that was locked. If not, nothing keeps a second daemon out.
func (l *Lock) Held() bool {
	now, err := os.Stat(l.project.File(lockFile))
	return err == nil && os.SameFile(now, l.file) || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// WaitUntilLost returns true once the lock is no longer Held. It returns false when ctx ends, or if the file cannot be watched.
func (l *Lock) WaitUntilLost(ctx context.Context) bool {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return false
	}
	defer watcher.Close()
	_ = watcher.Add(l.project.File(lockFile)) // if it has gone already, Held says so
	for l.Held() {
		select {
		case <-watcher.Events:
		case err := <-watcher.Errors:
			if !errors.Is(err, fsnotify.ErrEventOverflow) {
				return false
			}
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// Announce tells clients that the daemon is ready.
func (l *Lock) Announce(d Daemon) error {
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return fault.Wrap(l.project.Save(daemonFile, data), "cannot publish the daemon's address")
}

// Withdraw tells clients that the daemon takes no more calls.
func (l *Lock) Withdraw() error {
	if !l.Held() {
		return nil // the file may be another daemon's by now
	}
	if err := os.Remove(l.project.File(daemonFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
