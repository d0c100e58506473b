package dispatch

import (
	"cmp"

	"github.com/claudeflow/claude-flow/internal/nodes"
	"github.com/claudeflow/claude-flow/internal/taskdb"
)

// tend looks at every lease. It ends those that nobody is working under any more, and finds this daemon's that must stop.
func (p *pass) tend() (err error) {
	var present []*nodes.Node
	if p.Rules.Roams() {
		if p.Presence.Steady() { // in this transaction, so that a daemon's row and its leases go together
			err = nodes.Expire(p.tx)
		}
		if err == nil {
			present, err = nodes.All(p.tx)
		}
	}
	if err != nil {
		return err
	}
	p.absent = p.Presence != nil && nodes.Find(present, p.Rules.Node) == nil
	leases, err := taskdb.Leases(p.tx)
	for _, lease := range leases {
		if lease.Ours() {
			if worker := nodes.Find(present, lease.Worker); worker != nil {
				p.wakeAt(worker.ExpiresAt)
			} else if lease.Worker != "" {
				err = p.miss(lease)
			}
			err = cmp.Or(err, p.tendOurs(lease, lease.Node == p.Rules.Node || nodes.Find(present, lease.Node) != nil))
		} else if lease.Revoked != "" || lease.Expired(p.tx.Now) {
			err = p.Rules.Lapse(p.tx, lease)
		} else {
			p.wakeAt(lease.ExpiresAt)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// miss is for a lease whose worker is off the roll. Temporal would keep that work alive for as long as the worker reaches it,
// though no report could come. It is revoked after a term, in which a worker finds a daemon that was away.
func (p *pass) miss(lease *taskdb.Lease) error {
	if lease.Node != p.Rules.Node || lease.Revoked != "" {
		return nil
	}
	p.missed[lease.ID] = cmp.Or(p.missing[lease.ID], p.tx.Now)
	if due := p.missed[lease.ID].Add(p.Rules.Settings.Get().Coordination.LeaseTime.Std()); due.After(p.tx.Now) {
		p.wakeAt(due)
		return nil
	}
	lease.Revoked = "its worker cannot reach the daemon, or is refused by it"
	return lease.Save(p.tx)
}

// tendOurs is for a lease of a daemon's, who may be gone.
func (p *pass) tendOurs(lease *taskdb.Lease, present bool) error {
	mine := lease.Node == p.Rules.Node
	switch {
	case lease.Queue != "" && lease.Worker == "" && lease.Revoked != "":
		return p.Rules.Lose(p.tx, lease, lease.Revoked, nil) // no worker can take it now
	case present && !mine:
		return nil
	case p.held[lease.ID] != nil && mine:
	case lease.Queue != "" && p.Fleet != nil: // the work goes on, and needs only a daemon to follow it
		if p.draining || p.absent {
			return nil
		}
		lease.Node, p.started = p.Rules.Node, append(p.started, &launch{lease: lease})
		if err := lease.Save(p.tx); err != nil {
			return err
		}
	case mine: // its commit got no answer, or the fleet has been turned off
		return p.Rules.Lose(p.tx, lease, "its daemon lost track of it", nil)
	default:
		return p.Rules.Lose(p.tx, lease, "its daemon stopped answering", nil)
	}
	p.kept[lease.ID] = lease.Revoked
	return nil
}
