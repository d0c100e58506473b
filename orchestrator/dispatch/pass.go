package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// pass is one look at the store, in one transaction.
type pass struct {
	*Dispatcher
	tx   *store.Tx
	load *lifecycle.Load

	started []*launch
	// kept are the ids of the leases whose work this daemon goes on with, each with why it is revoked, if it is.
	kept map[string]string
	// missed is the next value of missing.
	missed map[string]time.Time
	// Nothing starts while the daemon is draining, or is absent from the nodes of a shared store.
	draining, absent bool
	// starved deals with tasks that want for budget. That waits until the rest have started, as it may cancel some of those.
	starved []func() error
	// next is when a timer next needs a pass.
	next time.Time
}

func (p *pass) wakeAt(t time.Time) {
	if !t.IsZero() && (p.next.IsZero() || t.Before(p.next)) {
		p.next = t
	}
}

func (p *pass) run() (err error) {
	if err := p.tend(); err != nil || p.draining || p.absent {
		return err
	}
	deadline, err := p.Rules.ExpireRuns(p.tx)
	if err := cmp.Or(err, p.Rules.ReleaseDue(p.tx)); err != nil {
		return err
	}
	p.wakeAt(deadline)
	if p.load, err = p.Rules.NewLoad(p.tx); err != nil {
		return err
	}
	for _, step := range []func() error{p.check, p.merge, p.fill} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, starve := range p.starved {
		if err := starve(); err != nil {
			return err
		}
	}
	due, err := taskdb.NextDue(p.tx)
	p.wakeAt(due)
	return err
}

// check starts the checks of external agents' answers. They run here, even with a fleet: the work was not done on a worker.
func (p *pass) check() error {
	for _, id := range slices.Sorted(maps.Keys(p.load.Leases)) {
		lease := p.load.Leases[id]
		if lease.Holder != taskdb.Answered || p.Rules.Full(p.load) {
			continue
		}
		task, err := taskdb.Get(p.tx, id)
		if err == nil {
			err = p.launch(task, func(token string) (*taskdb.Lease, error) { return lease, p.Rules.Check(p.tx, lease, token, p.load) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// merge starts the next merge that has a place, unless one is under way.
func (p *pass) merge() error {
	for _, lease := range p.load.Leases {
		if lease.Holder == taskdb.MergeQueue {
			return nil
		}
	}
	for passed := 0; passed < maxPassed; passed++ {
		task, err := taskdb.NextMerge(p.tx, passed)
		if task == nil {
			return err
		} else if task.Git.MergeAt.After(p.tx.Now) {
			p.wakeAt(task.Git.MergeAt)
			return nil
		}
		if route := p.Rules.RouteMerge(p.load, task); route.Open() {
			return p.launch(task, func(token string) (*taskdb.Lease, error) {
				return p.Rules.StartMerge(p.tx, task, token, route.Queue, p.load)
			})
		}
	}
	return nil
}

// maxPassed bounds how many merges that have no place a pass looks beyond.
const maxPassed = 100

// start begins an attempt at a queued task. agent is nil for a task with a command.
func (p *pass) start(taskID string, agent *roster.Row, route lifecycle.Route) error {
	task, err := taskdb.Get(p.tx, taskID)
	if err != nil {
		return err
	}
	return p.launch(task, func(token string) (*taskdb.Lease, error) {
		return p.Rules.Start(p.tx, task, agent, token, route.Queue, p.load)
	})
}

// launch has grant make a lease under a new token, and readies its work to begin once the pass has committed.
func (p *pass) launch(task *taskdb.Row, grant func(token string) (*taskdb.Lease, error)) (err error) {
	l, token := &launch{}, auth.NewToken(auth.AttemptPrefix)
	if l.lease, err = grant(token); err == nil && l.lease.Queue == "" {
		l.order, err = p.order(p.tx, task, l.lease, token)
	}
	p.started = append(p.started, l)
	return err
}

// fill starts tasks, best first, until there is no place or no free agent for any that is left.
func (p *pass) fill() error {
	if p.Rules.Full(p.load) {
		return nil
	}
	heads, err := taskdb.Heads(p.tx)
	if err != nil {
		return err
	}
	slices.SortFunc(heads, taskdb.Head.Compare)
	for len(heads) > 0 && !p.Rules.Full(p.load) {
		head := heads[0]
		heads = heads[1:]
		if left, err := p.offer(head); err != nil {
			return err
		} else if !left {
			continue
		}
		next, err := head.Next(p.tx)
		if err != nil {
			return err
		}
		if next != nil {
			i, _ := slices.BinarySearchFunc(heads, *next, taskdb.Head.Compare)
			heads = slices.Insert(heads, i, *next)
		}
	}
	return nil
}

// offer starts the first task of a lane if it can, and reports whether that has left the queue.
func (p *pass) offer(head taskdb.Head) (left bool, err error) {
	if p.load.RunIsFull(head.Lane) {
		return false, nil
	} else if head.Lane.Command {
		if route := p.Rules.Route(p.load, head.Lane.ParentID, ""); route.Open() {
			return true, p.start(head.TaskID, nil, route)
		}
		return false, nil
	}
	o, err := p.Rules.Outlook(p.tx, head.TaskID, head.Lane, p.load)
	if err == nil && !o.Staffed { // its agents were terminated, or there was no runtime when it was created
		if _, err = p.Rules.Recruit(p.tx, head.Lane); err == nil {
			o, err = p.Rules.Outlook(p.tx, head.TaskID, head.Lane, p.load)
		} else if fault.From(err).Kind != fault.Internal {
			err = nil // waitingOn says what is missing
		}
	}
	route := func(agent *roster.Row) lifecycle.Route {
		return p.Rules.Route(p.load, head.Lane.ParentID, agent.Runtime)
	}
	switch free := slices.DeleteFunc(o.Free, func(agent *roster.Row) bool { return !route(agent).Open() }); {
	case err != nil:
		return false, err
	case len(free) > 0:
		strategy := p.Settings.Get().MCP.LoadBalancer.Strategy
		p.Metrics.Count(metrics.Assignment, strategy)
		agent := p.picker.pick(strategy, free, p.load)
		return true, p.start(head.TaskID, agent, route(agent))
	case len(o.Free) == 0 && o.Hold.Budget:
		p.starved = append(p.starved, func() error { return p.Rules.Starve(p.tx, head.TaskID, o.Hold) })
	}
	p.wakeAt(o.Hold.Until)
	return false, nil
}
