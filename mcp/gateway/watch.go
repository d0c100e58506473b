package gateway

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/claudeflow/claude-flow/internal/store"
)

const (
	// busyPoll is how often the files are looked at while they change.
	busyPoll = 250 * time.Millisecond
	// idlePoll is how often they are otherwise. Looking works through symlinks and mounts, where notification does not.
	idlePoll = 2 * time.Second
	// vacancy is how many looks a file must stay gone or empty for, as it is for a moment while some editors save.
	vacancy = 8
)

// stamp changes when a file does. filled counts those that have any content.
func (g *Gateway) stamp() (stamp string, filled int) {
	for _, name := range slices.Concat(policyNames, serversNames, jsonToolsNames, markdownToolsNames) {
		if info, err := os.Stat(filepath.Join(g.folder(), name)); err == nil {
			stamp += fmt.Sprint(name, info.Size(), info.ModTime().UnixNano(), info.Mode(), info.Sys().(*syscall.Stat_t).Ino)
			filled += store.Flag(info.Size() > 0)
		}
	}
	return stamp, filled
}

// watch reloads once the files have changed and then stayed as they are.
func (g *Gateway) watch() {
	var stirred <-chan fsnotify.Event
	var overflowed <-chan error
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		defer watcher.Close()
		_ = watcher.Add(g.folder()) // which need not exist
		stirred, overflowed = watcher.Events, watcher.Errors
	}
	for seen, steady, wait := "", 0, busyPoll; ; steady++ {
		var early <-chan fsnotify.Event
		if wait == idlePoll {
			early = stirred
		}
		select {
		case <-time.After(wait):
		case <-early:
		case <-overflowed: // the files are looked at whatever went wrong
		case <-g.life.Done():
			return
		}
		stamp, filled := g.stamp()
		if stamp != seen {
			seen, steady = stamp, 0
		}
		g.mu.Lock()
		if wait = idlePoll; stamp != g.loaded {
			wait = busyPoll
		}
		due := stamp != g.loaded && (steady >= vacancy || steady > 0 && filled >= g.filled)
		g.mu.Unlock()
		if due {
			g.Reload(false)
		}
	}
}
