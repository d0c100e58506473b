package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// pass is one look at the store, in one transaction.
type pass struct {
	*Dispatcher
	tx   *store.Tx
	load *lifecycle.Load

	started []*launch
	revoked []*tasks.Lease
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
	if err := p.tend(); err != nil || p.draining {
		return err
	}
	deadline, err := p.Rules.ExpireRuns(p.tx)
	if err := cmp.Or(err, p.Rules.Wake(p.tx)); err != nil {
		return err
	}
	p.wakeAt(deadline)
	if p.load, err = lifecycle.NewLoad(p.tx); err != nil {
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
	due, err := tasks.NextDue(p.tx)
	p.wakeAt(due)
	return err
}

// tend ends the leases that clients have lost, and finds the daemon's own that are revoked.
func (p *pass) tend() error {
	leases, err := tasks.Leases(p.tx)
	for _, lease := range leases {
		switch {
		case lease.Revoked == "" && !lease.Expired(p.tx.Now):
			p.wakeAt(lease.ExpiresAt)
		case lease.Holder == tasks.Client || lease.Holder == tasks.Answered:
			if err := p.Rules.Lapse(p.tx, lease); err != nil {
				return err
			}
		default:
			p.revoked = append(p.revoked, lease)
		}
	}
	return err
}

// check starts the checks of external agents' answers.
func (p *pass) check() error {
	for _, id := range slices.Sorted(maps.Keys(p.load.Leases)) {
		lease := p.load.Leases[id]
		if lease.Holder != tasks.Answered || p.Rules.Full(p.load) {
			continue
		}
		token := auth.NewToken(auth.AttemptPrefix)
		if err := lifecycle.Check(p.tx, lease, token, p.load); err != nil {
			return err
		}
		if err := p.add(p.takeOver(p.tx, lease, token)); err != nil {
			return err
		}
	}
	return nil
}

// merge starts the next merge, unless one is under way.
func (p *pass) merge() error {
	for _, lease := range p.load.Leases {
		if lease.Holder == tasks.MergeQueue {
			return nil
		}
	}
	task, err := tasks.NextMerge(p.tx)
	if task == nil {
		return err
	} else if task.Git.MergeAt.After(p.tx.Now) {
		p.wakeAt(task.Git.MergeAt)
		return nil
	}
	token := auth.NewToken(auth.AttemptPrefix)
	lease, err := lifecycle.StartMerge(p.tx, task, token)
	if err != nil {
		return err
	}
	return p.add(p.takeOver(p.tx, lease, token))
}

func (p *pass) add(l *launch, err error) error {
	p.started = append(p.started, l)
	return err
}

// fill starts tasks, best first, until there is no place or no free agent for any that is left.
func (p *pass) fill() error {
	if p.Rules.Full(p.load) {
		return nil
	}
	heads, err := tasks.Heads(p.tx)
	if err != nil {
		return err
	}
	slices.SortFunc(heads, tasks.Head.Compare)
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
			i, _ := slices.BinarySearchFunc(heads, *next, tasks.Head.Compare)
			heads = slices.Insert(heads, i, *next)
		}
	}
	return nil
}

// offer starts the first task of a lane if it can, and reports whether that has left the queue.
func (p *pass) offer(head tasks.Head) (left bool, err error) {
	if p.load.RunIsFull(head.Lane) {
		return false, nil
	} else if head.Lane.Command {
		return true, p.add(p.start(p.tx, head.TaskID, nil, p.load))
	}
	o, err := p.Rules.Outlook(p.tx, head.TaskID, head.Lane, p.load)
	if err == nil && !o.Staffed { // its agents were terminated, or there was no runtime when it was created
		if _, err = p.Rules.Recruit(p.tx, head.Lane); err == nil {
			o, err = p.Rules.Outlook(p.tx, head.TaskID, head.Lane, p.load)
		} else if fault.From(err).Kind != fault.Internal {
			err = nil // waitingOn says what is missing
		}
	}
	switch {
	case err != nil:
		return false, err
	case len(o.Free) > 0:
		strategy := p.Rules.Settings.Get().MCP.LoadBalancer.Strategy
		p.Metrics.Count(metrics.Assignment, strategy)
		return true, p.add(p.start(p.tx, head.TaskID, p.picker.pick(strategy, o.Free, p.load), p.load))
	case o.Hold.Budget:
		p.starved = append(p.starved, func() error { return p.Rules.Starve(p.tx, head.TaskID, o.Hold) })
	}
	p.wakeAt(o.Hold.Until)
	return false, nil
}
