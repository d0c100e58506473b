package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// idleDelay is how long nothing must have run before that is announced, so that a script's pause between two tasks is not.
const idleDelay = 3 * time.Second

// idleEvent is the data of the event system:idle.
type idleEvent struct {
	// Unfinished counts the tasks that wait, and Approvals what waits in the inbox.
	Unfinished int64 `json:"unfinished"`
	Approvals  int   `json:"approvals"`
}

// announceIdle appends system:idle once all work has ended, or waits for a person, a limit or a machine.
func (p *pass) announceIdle() error {
	news, err := p.newsIfIdle()
	if news == 0 || err != nil {
		return err
	}
	if news == p.idle.news {
		p.nextIdle.since = p.idle.since
	}
	p.nextIdle = idleness{news, cmp.Or(p.nextIdle.since, p.tx.Now)}
	if due := p.nextIdle.since.Add(idleDelay); due.After(p.tx.Now) {
		p.wakeAt(due)
		return nil
	}
	counts, err := taskdb.Counts(p.tx)
	if err != nil {
		return err
	}
	data := idleEvent{Unfinished: counts[tasks.Pending] + counts[tasks.Queued] + counts[tasks.Running]}
	if _, data.Approvals, err = inbox.List(p.tx, inbox.Filter{Status: inbox.Pending, Page: store.Page{Limit: 1}}); err != nil {
		return err
	}
	if err := taskdb.ClearNews(p.tx, news); err != nil {
		return err
	}
	p.nextIdle = idleness{}
	return events.Append(p.tx, "system:idle", "daemon", data)
}

// idleness says since when nothing has run, and how much news there has been all that time.
type idleness struct {
	news  int64
	since time.Time
}

// newsIfIdle returns taskdb.News, or 0 if work is under way or about to go on by itself.
func (p *pass) newsIfIdle() (int64, error) {
	if len(p.granted) > 0 {
		return 0, nil
	}
	news, err := taskdb.News(p.tx)
	if news == 0 || err != nil {
		return 0, err
	}
	if working, err := p.anyLeaseAtWork(); working || err != nil {
		return 0, err
	}
	timed, err := taskdb.WithTimers(p.tx)
	goesOn := func(task *taskdb.Row) bool {
		if !task.ReadyAt.IsZero() { // with no error, it cannot start until something is mended
			return task.Error != nil
		}
		return !task.Git.MergeAt.IsZero() && task.Git.Blocked == "" && task.WaitsBehind(timed) == nil
	}
	if err != nil || slices.ContainsFunc(timed, goesOn) {
		return 0, err
	}
	return news, nil
}

// anyLeaseAtWork reports whether an attempt or a merge runs that does not wait for a person's yes.
func (p *pass) anyLeaseAtWork() (bool, error) {
	if len(p.load.Leases) == 0 {
		return false, nil
	}
	waiting, err := inbox.PausedByPending(p.tx)
	for id := range p.load.Leases {
		if !slices.Contains(waiting, id) {
			return true, err
		}
	}
	return false, err
}
