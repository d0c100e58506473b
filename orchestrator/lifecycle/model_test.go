package lifecycle_test

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// model is what the manual promises of tasks. Where the rules pass each change along the graph, it works every status out again.
type model struct {
	now   time.Time
	tasks []*modelTask // each after its dependencies
}

type modelTask struct {
	id                                      string
	needs                                   []*modelTask
	priority, maxAttempts                   int
	external, allowFailure, failOnInterrupt bool

	status                            tasks.Status
	attempts, failures, interruptions int
	// resting is the pause before another attempt, and blameless says that it was cancelled for a dependency.
	resting, blameless bool
	// blocks says that its dependents have been cancelled for it.
	blocks bool
	// leased outlasts a cancel, until the attempt has stopped.
	leased  bool
	expires time.Time
}

type ending string

const (
	succeeds    ending = "succeeds"
	fails       ending = "fails"
	interrupted ending = "is interrupted"
)

const (
	leaseTerm  = time.Minute
	claimLimit = 2
)

func (t *modelTask) done() bool {
	return t.status == tasks.Completed || t.status == tasks.Failed && t.allowFailure
}

func (t *modelTask) lost() bool {
	return t.status == tasks.Cancelled || t.status == tasks.Failed && !t.allowFailure
}

func (t *modelTask) doomed() bool { return slices.ContainsFunc(t.needs, (*modelTask).lost) }

// derive gives each task that waits the status that follows from its dependencies.
func (m *model) derive() {
	for _, t := range m.tasks {
		if t.blameless && !t.doomed() {
			t.status, t.blameless = tasks.Pending, false
		}
		// A task that ran on after it lost a dependency is not cancelled for that until its pause is over.
		newlyDoomed := slices.ContainsFunc(t.needs, func(need *modelTask) bool { return need.lost() && !need.blocks })
		switch {
		case t.status != tasks.Pending && t.status != tasks.Queued:
		case newlyDoomed, t.doomed() && !t.resting:
			t.status, t.blameless, t.resting = tasks.Cancelled, true, false
		case t.resting, slices.ContainsFunc(t.needs, func(need *modelTask) bool { return !need.done() }):
			t.status = tasks.Pending
		default:
			t.status = tasks.Queued
		}
	}
	for _, t := range m.tasks {
		t.blocks = t.lost()
	}
}

func (m *model) where(holds func(*modelTask) bool) []*modelTask {
	return slices.DeleteFunc(slices.Clone(m.tasks), func(t *modelTask) bool { return !holds(t) })
}

func (m *model) start(t *modelTask) {
	t.status, t.attempts, t.leased, t.expires = tasks.Running, t.attempts+1, true, m.now.Add(leaseTerm)
}

// next returns what a claim gets, or nil.
func (m *model) next() (best *modelTask) {
	if len(m.where(func(t *modelTask) bool { return t.external && t.leased })) == claimLimit {
		return nil
	}
	for _, t := range m.tasks {
		if t.external && t.status == tasks.Queued && (best == nil || t.priority > best.priority) {
			best = t
		}
	}
	return best
}

// holds reports whether a client may still answer for an attempt.
func (m *model) holds(t *modelTask, attempt int) bool {
	return t.status == tasks.Running && attempt == t.attempts // however late, until the lease is ended
}

func (t *modelTask) settle(attempt int, how ending) {
	if !t.leased || attempt != t.attempts {
		return
	}
	switch t.leased = false; {
	case t.status == tasks.Cancelled:
		return
	case how == succeeds:
		t.status = tasks.Completed
		return
	case how == fails:
		t.failures++
		t.resting = t.failures < t.maxAttempts
	default:
		t.interruptions++
		t.resting = t.interruptions <= 5 && !t.failOnInterrupt
	}
	if t.status = tasks.Failed; t.resting {
		t.status = tasks.Pending
	}
}

func (t *modelTask) cancel() {
	if t.status == tasks.Pending || t.status == tasks.Queued || t.status == tasks.Running {
		t.status, t.resting = tasks.Cancelled, false
	}
}

func (t *modelTask) retry() (accepted bool) {
	if accepted = (t.status == tasks.Failed || t.status == tasks.Cancelled) && !t.leased && !t.doomed(); accepted {
		t.status, t.failures, t.interruptions = tasks.Pending, 0, 0
	}
	return accepted
}

func (m *model) wake() {
	for _, t := range m.tasks {
		t.resting = false
	}
}

func (m *model) lapse() {
	for _, t := range m.tasks {
		if t.external && (t.status != tasks.Running || !m.now.Before(t.expires)) {
			t.settle(t.attempts, interrupted)
			m.derive()
		}
	}
}

func (m *model) restart() {
	for _, t := range m.tasks {
		if t.expires = m.now.Add(leaseTerm); !t.external {
			t.settle(t.attempts, interrupted)
			m.derive()
		}
	}
}
