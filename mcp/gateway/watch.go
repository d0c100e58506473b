package gateway

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// busyPoll is the polling interval while the files are changing.
	busyPoll = 250 * time.Millisecond
	// idlePoll is the interval otherwise. Polling works through symlinks and mounts, where notifications do not.
	idlePoll = 2 * time.Second
	// missingPolls is for how many polls a file must stay missing or empty, since some editors leave it so for a moment as they save.
	missingPolls = 8
)

// fingerprint returns a text that changes whenever one of the files does.
func (g *Gateway) fingerprint() (fingerprint string, nonEmpty int) {
	for _, name := range slices.Concat(policyNames, serversNames, jsonToolsNames, markdownToolsNames) {
		if info, err := os.Stat(filepath.Join(g.folder(), name)); err == nil {
			fingerprint += fmt.Sprint(name, info.Size(), info.ModTime().UnixNano(), info.Mode(), info.Sys().(*syscall.Stat_t).Ino)
			if info.Size() > 0 {
				nonEmpty++
			}
		}
	}
	return fingerprint, nonEmpty
}

// watch reloads the files once they have changed and then stopped changing.
func (g *Gateway) watch() {
	var events <-chan fsnotify.Event
	var watchErrors <-chan error
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		defer watcher.Close()
		_ = watcher.Add(g.folder()) // which need not exist
		events, watchErrors = watcher.Events, watcher.Errors
	}
	var seen string
	wait := busyPoll
	for steady := 0; ; steady++ {
		var early <-chan fsnotify.Event
		if wait == idlePoll {
			early = events
		}
		select {
		case <-time.After(wait):
		case <-early:
		case <-watchErrors: // poll, whatever the error was
		case <-g.lifetime.Done():
			return
		}
		fingerprint, nonEmpty := g.fingerprint()
		if fingerprint != seen {
			seen, steady = fingerprint, 0
		}
		g.mu.Lock()
		wait = idlePoll
		if fingerprint != g.loadedFingerprint {
			wait = busyPoll
		}
		due := fingerprint != g.loadedFingerprint && (steady >= missingPolls || steady > 0 && nonEmpty >= g.nonEmpty)
		g.mu.Unlock()
		if due {
			g.Reload(false)
		}
	}
}
