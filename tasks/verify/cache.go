package verify

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
)

const (
	// cacheFormat changes whenever Run does, or how checks are run or tests are named.
	cacheFormat   = "3"
	maxCachedRuns = 100
	maxRunAge     = 7 * 24 * time.Hour
)

// Cache keeps runs of checks, in a folder that no sandbox can reach.
type Cache struct {
	Dir string
	// making has a channel for each run that is under way, which is closed afterwards.
	making sync.Map
}

// Key returns the name of the run on a git tree. conditions stands for all else that it depends on.
func Key(tree, conditions string) string { return digest(cacheFormat, tree, conditions) }

// Get returns the run with a key, which it makes and keeps if there is none. Attempts that want the same run wait for one.
func (c *Cache) Get(ctx context.Context, key string, create func() (*Run, error)) (*Run, error) {
	done := make(chan struct{})
	for {
		other, taken := c.making.LoadOrStore(key, done)
		if !taken {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer close(done)
	defer c.making.Delete(key)
	if run := c.read(key); run != nil {
		return run, nil
	}
	run, err := create()
	if err == nil {
		_ = c.Put(key, run) // the next attempt runs the checks again
	}
	return run, err
}

// Passed returns the run with a key if every check passed in it at the first try, and else nil.
func (c *Cache) Passed(key string) *Run {
	run := c.read(key)
	if run == nil || len(run.Checks) == 0 || slices.ContainsFunc(run.Checks, func(c CheckRun) bool { return !c.Passed || c.Flaky }) {
		return nil
	}
	return run
}

func (c *Cache) read(key string) *Run {
	file, run := filepath.Join(c.Dir, key), &Run{Cached: true}
	info, err := os.Stat(file)
	if err != nil || time.Since(info.ModTime()) > maxRunAge {
		return nil
	}
	if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, run) != nil {
		return nil
	}
	return run
}

// Put keeps a run, unless something that may pass, such as a failed download, kept its checks from running.
func (c *Cache) Put(key string, run *Run) error {
	if run.Obstacle != "" && !run.TimedOut {
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return fault.Wrap(err, "cannot create the folder for the results of checks")
	}
	c.evict()
	return document.Replace(filepath.Join(c.Dir, key), 0o600, func(file io.Writer) error { return json.NewEncoder(file).Encode(run) })
}

func (c *Cache) evict() {
	entries, _ := os.ReadDir(c.Dir) // what cannot be removed now is tried again next time
	if len(entries) < maxCachedRuns {
		return
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range files[:len(files)/4] {
		os.Remove(filepath.Join(c.Dir, info.Name()))
	}
}
