package dispatch

import (
	"maps"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// pass is one look at the store, in one transaction.
type pass struct {
	*Dispatcher
	tx   *store.Tx
	load *placement.Load
	// startsNothing is set while the daemon is draining, has settings that wait for trust, or is absent from the nodes of a shared store.
	startsNothing bool

	granted []*grant
	// kept has the ids of the leases whose work this daemon goes on with, each with why it is revoked, or "".
	kept map[string]string
	// stillMissing is the next value of Dispatcher.workerMissingSince.
	stillMissing map[string]time.Time
	unfunded     []unfundedTask
	// nextIdle is the next value of Dispatcher.idle.
	nextIdle idleness
	// next is when a timer next needs a pass.
	next time.Time
}

// unfundedTask is a queued task that a budget holds up.
type unfundedTask struct {
	id   string
	hold placement.Hold
}

func newPass(d *Dispatcher, tx *store.Tx, startsNothing bool) *pass {
	return &pass{Dispatcher: d, tx: tx, startsNothing: startsNothing, kept: map[string]string{}, stillMissing: map[string]time.Time{}}
}

func (p *pass) wakeAt(t time.Time) {
	if !t.IsZero() && (p.next.IsZero() || t.Before(p.next)) {
		p.next = t
	}
}

func (p *pass) run() error {
	if err := p.reconcileLeases(); err != nil || p.startsNothing {
		return err
	}
	deadline, err := lifecycle.ExpireRuns(p.tx)
	if err != nil {
		return err
	}
	p.wakeAt(deadline)
	if err := lifecycle.ReleaseDue(p.tx); err != nil {
		return err
	}
	if p.load, err = p.Rules.ReadLoad(p.tx); err != nil {
		return err
	}
	for _, step := range []func() error{p.startChecks, p.startMerge, p.claimTasks} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, task := range p.unfunded { // last, since failing one may cancel others that the steps above look at
		if err := lifecycle.HoldForBudget(p.tx, task.id, task.hold); err != nil {
			return err
		}
	}
	due, err := taskdb.NextDue(p.tx)
	if err != nil {
		return err
	}
	p.wakeAt(due)
	return p.announceIdle()
}

// startChecks starts the checks of external agents' answers. They run here even with a fleet, since the work was not done on a worker.
func (p *pass) startChecks() error {
	for _, id := range slices.Sorted(maps.Keys(p.load.Leases)) {
		lease := p.load.Leases[id]
		if lease.Holder != taskdb.Answered || p.load.Full() {
			continue
		}
		task, err := taskdb.Get(p.tx, id)
		if err != nil {
			return err
		}
		err = p.grant(task, func(token string) (*taskdb.Lease, error) {
			return lease, p.Rules.StartChecks(p.tx, lease, token, p.load)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// grant has newLease store a lease under a new token, and prepares its work to start once the pass has committed.
func (p *pass) grant(task *taskdb.Row, newLease func(token string) (*taskdb.Lease, error)) error {
	token := auth.NewToken(auth.AttemptPrefix)
	lease, err := newLease(token)
	if err != nil {
		return err
	}
	g := &grant{lease: lease}
	p.granted = append(p.granted, g)
	if lease.Queue == "" {
		g.request, err = p.newRequest(p.tx, task, lease, token)
	}
	return err
}
