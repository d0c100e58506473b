package dispatch

import (
	"cmp"

	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// tend looks at every lease. It ends those that nobody is working under any more, and finds this daemon's that must stop.
func (p *pass) tend() (err error) {
	var present []*cluster.Node
	if p.Topology.Distributed() {
		if p.Presence.Steady() { // in this transaction, so that a daemon's row and its leases go together
			err = cluster.Expire(p.tx)
		}
		if err == nil {
			present, err = cluster.All(p.tx)
		}
	}
	if err != nil {
		return err
	}
	p.absent = p.Presence != nil && cluster.Find(present, p.Topology.NodeID) == nil
	leases, err := taskdb.Leases(p.tx)
	for _, lease := range leases {
		if lease.Ours() {
			err = cmp.Or(p.watchWorker(lease, cluster.Find(present, lease.Worker)), p.tendOurs(lease, lease.Node == p.Topology.NodeID || cluster.Find(present, lease.Node) != nil))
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

// watchWorker revokes a lease whose worker has had no row for a term, which is time enough to find a daemon that was away.
// Temporal would keep that work alive for as long as the worker reaches it, though no report could come.
func (p *pass) watchWorker(lease *taskdb.Lease, worker *cluster.Node) error {
	if worker != nil && worker.ExpiresAt.After(p.tx.Now) { // an expired row stays until this daemon is steady, and Presence wakes it for that
		p.wakeAt(worker.ExpiresAt)
	}
	if worker != nil || lease.Worker == "" || lease.Node != p.Topology.NodeID || lease.Revoked != "" {
		return nil
	}
	p.missed[lease.ID] = cmp.Or(p.missing[lease.ID], p.tx.Now)
	if due := p.missed[lease.ID].Add(p.Settings.Get().Coordination.LeaseTime.Std()); due.After(p.tx.Now) {
		p.wakeAt(due)
		return nil
	}
	lease.Revoked = "its worker cannot reach the daemon, or is refused by it"
	return lease.Save(p.tx)
}

// tendOurs keeps, takes over or ends a lease that a daemon answers for. present says that the daemon is still there.
func (p *pass) tendOurs(lease *taskdb.Lease, present bool) error {
	mine := lease.Node == p.Topology.NodeID
	switch {
	case lease.Queue != "" && lease.Worker == "" && lease.Revoked != "":
		return p.Rules.Lose(p.tx, lease, lease.Revoked, nil) // no worker can take it now
	case present && !mine:
		return nil
	case p.held[lease.ID] != nil && mine:
	case lease.Queue != "" && p.Topology.Fleet != nil: // the work goes on, and needs only a daemon to follow it
		if p.draining || p.absent {
			return nil
		}
		lease.Node, p.started = p.Topology.NodeID, append(p.started, &launch{lease: lease})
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
