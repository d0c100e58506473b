package tools

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

const maxSeen = 1000

// lastSeen has the unfinished tasks that callers have asked about most lately. While PostgreSQL
// is away those who follow one are told so in its waitingOn, and can go on waiting.
type lastSeen struct {
	mu   sync.Mutex // guards list
	list []sighting
}

type sighting struct {
	task tasks.Task
	at   time.Time
}

// keep notes a task that a caller has been shown.
func (s *lastSeen) keep(db *store.DB, task tasks.Task) {
	if !db.Shared() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = slices.DeleteFunc(s.list, func(was sighting) bool { return was.task.ID == task.ID })
	if !task.Status.Ended() {
		task.Output, task.Checks, task.Changes = nil, []tasks.Check{}, nil // which may be large, and which brief would cut for the caller too
		s.list = append(s.list[max(0, len(s.list)-maxSeen+1):], sighting{brief(task), db.Now()})
	}
}

// recall returns a task as it was last seen, or else the error that keeps it from being read.
func (s *lastSeen) recall(ref string, outage error) (tasks.Task, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, was := range s.list {
		if store.EndsWith(was.task.ID, ref) {
			was.task.WaitingOn = fmt.Sprintf("%v, so this is the task in brief as it stood at %s; work goes on by itself when that is back", outage, was.at.Format(time.RFC3339))
			return was.task, nil
		}
	}
	return tasks.Task{}, outage
}
