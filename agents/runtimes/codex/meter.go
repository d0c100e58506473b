package codex

import (
	"io/fs"
	"time"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/tasks"
)

// meter counts a run's tokens, in the main thread and in those of its subagents.
// Codex notifies of a request's tokens only once that request's tools have finished, and so of none that a cancel or a crash cuts off.
// Its rollout files have them earlier, but may be out of reach. The higher of the two counts is used.
type meter struct {
	home     fs.FS
	start    time.Time
	threads  map[string]*threadUsage
	reported tasks.Usage
}

type threadUsage struct {
	// started says that a turn has begun in this run. total is the last of Codex's own totals, which add up across resumes.
	started bool
	total   tokenCounts
	// notified is the sum of this run's notifications. released lacks the last of them while that may be the run's last request.
	notified, released tasks.Usage
	rollout            rolloutFile

	// mayBeLast says that the newest item may be the run's answer, and uncounted that no notification has covered it.
	mayBeLast, uncounted bool
}

func newMeter(home fs.FS, start time.Time) *meter {
	return &meter{home: home, start: start, threads: map[string]*threadUsage{}}
}

func (m *meter) thread(id string) *threadUsage {
	if m.threads[id] == nil {
		m.threads[id] = &threadUsage{rollout: rolloutFile{home: m.home, thread: id, since: m.start}}
	}
	return m.threads[id]
}

func (m *meter) turnStarted(thread string) { m.thread(thread).started = true }

func (m *meter) itemStarted(thread string, item *threadItem, isMain bool) {
	t := m.thread(thread)
	t.released, t.mayBeLast = t.notified, isMain && item.mayEndTurn()
	if item.isFromModel() {
		t.uncounted = true
		t.rollout.update()
	}
}

// count adds the request of a notification, and reports whether it was a new one.
// Codex repeats the last notification when it resumes a thread, and after some errors.
func (m *meter) count(n *notification) bool {
	t, last := m.thread(n.ThreadID), n.TokenUsage.Last.usage()
	isNew := t.started && n.TokenUsage.Total != t.total && last != tasks.Usage{}
	t.total = n.TokenUsage.Total
	if !isNew {
		return false
	}
	t.released, t.notified = t.notified, t.notified.Plus(last)
	if !t.mayBeLast {
		t.released = t.notified
	}
	t.mayBeLast, t.uncounted = false, false
	return true
}

// progress returns the usage so far, and whether it has changed. It leaves out a request that may be the last,
// since to stop at the budget then would save nothing and lose the answer.
func (m *meter) progress() (usage tasks.Usage, changed bool) {
	for _, t := range m.threads {
		usage = usage.Plus(higher(t.released, t.rollout.continued))
	}
	usage = driver.SanitizeUsage(usage)
	changed, m.reported = usage != m.reported, usage
	return usage, changed
}

// final returns the usage of a run that has ended, and whether it counts every request that the provider began to answer.
func (m *meter) final() (usage tasks.Usage, complete bool) {
	complete = true
	for _, t := range m.threads {
		t.rollout.update()
		counted := higher(t.notified, t.rollout.total)
		usage = usage.Plus(counted)
		complete = complete && (!t.uncounted || counted != t.notified)
	}
	sane := driver.SanitizeUsage(usage)
	return sane, complete && sane == usage
}

func higher(a, b tasks.Usage) tasks.Usage {
	if b.InputTokens+b.OutputTokens > a.InputTokens+a.OutputTokens {
		return b
	}
	return a
}

func (c tokenCounts) usage() tasks.Usage {
	return driver.SanitizeUsage(tasks.Usage{InputTokens: c.Input, CachedTokens: c.Cached, OutputTokens: c.Output})
}
