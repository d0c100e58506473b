package tools

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

const maxCached = 1000

// taskCache has the unfinished tasks that callers have read most recently. While PostgreSQL is unreachable, a caller
// that follows one gets the cached copy, with the outage in its waitingOn, and can go on waiting.
type taskCache struct {
	mu   sync.Mutex // guards list
	list []cachedTask
}

type cachedTask struct {
	task tasks.Task
	at   time.Time
}

// put caches a task that a caller has been shown, or drops it if it has ended.
func (c *taskCache) put(db *store.DB, task tasks.Task) {
	if !db.Shared() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.list = slices.DeleteFunc(c.list, func(cached cachedTask) bool { return cached.task.ID == task.ID })
	if !task.Status.Ended() {
		task.Output, task.Checks, task.Changes = nil, []tasks.Check{}, nil // they may be large, and brief would cut the caller's copy too
		c.list = append(c.list[max(0, len(c.list)-maxCached+1):], cachedTask{brief(task), db.Now()})
	}
}

// get returns a task from the cache, or else the outage as an error.
func (c *taskCache) get(ref string, outage error) (tasks.Task, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cached := range c.list {
		if store.MatchesShortID(cached.task.ID, ref) {
			cached.task.WaitingOn = fmt.Sprintf("%v, so this is the task in brief as it stood at %s; work goes on by itself when that is back", outage, cached.at.Format(time.RFC3339))
			return cached.task, nil
		}
	}
	return tasks.Task{}, outage
}
