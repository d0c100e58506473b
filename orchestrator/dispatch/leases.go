package dispatch

import (
	"cmp"

	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// reconcileLeases looks at every lease. It ends those that nobody is working under any more, and lists in p.kept those that this daemon goes on with.
func (p *pass) reconcileLeases() error {
	nodes, err := p.nodes()
	if err != nil {
		return err
	}
	if p.Presence != nil && cluster.Find(nodes, p.Topology.NodeID) == nil {
		p.startsNothing = true // other daemons take this one for gone
	}
	leases, err := taskdb.Leases(p.tx)
	if err != nil {
		return err
	}
	for _, lease := range leases {
		if lease.Leader == "" {
			if err := p.reconcile(lease, nodes); err != nil {
				return err
			}
		}
	}
	for _, lease := range leases { // afterwards, since these last only as long as their leaders'
		if lease.Leader == "" {
			continue
		}
		leader, err := taskdb.LeaseByID(p.tx, lease.Leader)
		if err == nil && leader == nil {
			err = p.Rules.SettleLost(p.tx, lease, "its batch was lost", nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nodes returns the cluster's nodes. It first removes those that have expired, in this transaction, so that a daemon's row and its leases go together.
func (p *pass) nodes() ([]*cluster.Node, error) {
	if !p.Topology.Distributed() {
		return nil, nil
	}
	if p.Presence.MayExpireOthers() {
		if err := cluster.Expire(p.tx); err != nil {
			return nil, err
		}
	}
	return cluster.All(p.tx)
}

func (p *pass) reconcile(lease *taskdb.Lease, nodes []*cluster.Node) error {
	switch {
	case lease.HeldByDaemon():
		if err := p.revokeIfWorkerMissing(lease, cluster.Find(nodes, lease.Worker)); err != nil {
			return err
		}
		return p.reconcileDaemonLease(lease, cluster.Find(nodes, lease.Node) != nil)
	case lease.Revoked != "" || lease.Expired(p.tx.Now):
		return p.Rules.SettleExpired(p.tx, lease)
	}
	p.wakeAt(lease.ExpiresAt)
	return nil
}

// revokeIfWorkerMissing revokes a lease whose worker has had no row for a whole leaseTime, which is long enough to find a daemon that was away.
// Temporal would keep the work alive for as long as the worker reaches Temporal, though no report could arrive.
func (p *pass) revokeIfWorkerMissing(lease *taskdb.Lease, worker *cluster.Node) error {
	if worker != nil && worker.ExpiresAt.After(p.tx.Now) { // an expired row stays until this daemon may remove it, and Presence wakes it for that
		p.wakeAt(worker.ExpiresAt)
	}
	if worker != nil || lease.Worker == "" || lease.Node != p.Topology.NodeID || lease.Revoked != "" {
		return nil
	}
	since := cmp.Or(p.workerMissingSince[lease.ID], p.tx.Now)
	p.stillMissing[lease.ID] = since
	if due := since.Add(p.leaseTime()); due.After(p.tx.Now) {
		p.wakeAt(due)
		return nil
	}
	lease.Revoked = "its worker cannot reach the daemon, or is refused by it"
	return lease.Save(p.tx)
}

// reconcileDaemonLease keeps, takes over or ends a lease that this or another daemon is responsible for.
func (p *pass) reconcileDaemonLease(lease *taskdb.Lease, daemonPresent bool) error {
	mine := lease.Node == p.Topology.NodeID
	switch {
	case lease.Queue != "" && lease.Worker == "" && lease.Revoked != "":
		return p.Rules.SettleLost(p.tx, lease, lease.Revoked, nil) // no worker can take it now
	case !mine && daemonPresent:
		return nil
	case mine && p.active[lease.ID] != nil:
		p.kept[lease.ID] = lease.Revoked
		return nil
	case lease.Queue != "" && p.Topology.Fleet != nil: // the work goes on, and needs only a daemon to follow it
		if p.startsNothing {
			return nil
		}
		lease.Node = p.Topology.NodeID
		p.granted = append(p.granted, &grant{lease: lease})
		p.kept[lease.ID] = lease.Revoked
		return lease.Save(p.tx)
	case mine: // the commit that granted it got no answer, or the fleet has been turned off
		return p.Rules.SettleLost(p.tx, lease, "its daemon lost track of it", nil)
	}
	return p.Rules.SettleLost(p.tx, lease, "its daemon stopped answering", nil)
}
