package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

// HeartbeatsPerLease is how often a node renews its row in each coordination.leaseTime.
const HeartbeatsPerLease = 6

// retryDelay is the wait after a renewal that failed.
const retryDelay = 250 * time.Millisecond

// errLeaseExpired is why a LeaseContext ends.
var errLeaseExpired = errors.New("its daemon could not renew its lease")

// Presence keeps a daemon's row in a shared store. Set its exported fields, then call Start.
// A nil Presence is that of a daemon with a store of its own, which is always present and always leads.
type Presence struct {
	DB  *store.DB
	Log *zap.Logger
	// Describe returns the daemon as it is now, and coordination.leaseTime.
	Describe func() (Node, time.Duration)
	// Changed is called when this daemon gains or regains its lease, and when another node has expired.
	Changed func()

	mu    sync.Mutex // guards the fields below
	since time.Time  // when the row was made
	// lease lasts while the row is renewed in time, and lead while this is also the oldest daemon.
	lease, lead period
	expiry      *time.Timer
	// othersExpireAt is when the other nodes will have had a chance to renew their rows, after an outage in which this daemon had none.
	othersExpireAt time.Time
	// becameLeader is closed when lead begins.
	becameLeader chan struct{}
}

// period is a context that can be ended. The zero value has ended.
type period struct {
	context.Context
	end context.CancelCauseFunc
}

func (s period) active() bool { return s.Context != nil && s.Err() == nil }

func beginPeriod(parent context.Context) (s period) {
	s.Context, s.end = context.WithCancelCause(parent)
	return s
}

// Start joins the store, and keeps the row until leave is called.
func (p *Presence) Start(ctx context.Context) (leave func(), err error) {
	p.becameLeader = make(chan struct{})
	if err := p.renew(ctx, true); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() { p.keepRenewing(ctx) })
	return func() {
		stop()
		renewing.Wait()
		p.expiry.Stop()
		self, _ := p.Describe()
		if err := p.DB.Write(context.Background(), func(tx *store.Tx) error { return Leave(tx, self.ID) }); err != nil {
			p.Log.Warn("cannot tell the other daemons that this one has left", zap.Error(err))
		}
	}, nil
}

func (p *Presence) keepRenewing(ctx context.Context) {
	for failing := false; ; {
		_, leaseTime := p.Describe()
		wait := leaseTime / HeartbeatsPerLease
		if failing {
			wait = retryDelay
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		err := p.renew(ctx, false)
		if err != nil && !failing && ctx.Err() == nil {
			p.Log.Error("cannot renew this daemon's lease", zap.Error(err))
		} else if err == nil && failing {
			p.Log.Info("this daemon's lease is renewed again")
		}
		failing = err != nil
		if failing {
			p.mu.Lock()
			p.othersExpireAt = time.Now().Add(leaseTime / 2)
			p.mu.Unlock()
		}
	}
}

// renew renews the row, or makes it if another daemon has removed it.
func (p *Presence) renew(ctx context.Context, first bool) (err error) {
	self, leaseTime := p.Describe()
	began := time.Now() // before the database reads its clock, so this daemon gives up before any other may take over
	var all []*Node
	var renewed string
	if !first {
		err = p.DB.WriteUnlocked(func(tx *store.Tx) (err error) {
			self.Since, self.ExpiresAt = p.since, tx.Now.Add(leaseTime)
			renewed, err = store.Value[string](tx, "UPDATE nodes SET expires_at = ?, doc = ? WHERE id = ? RETURNING id", self.ExpiresAt.UnixMilli(), store.JSON{V: self}, self.ID)
			if err == nil {
				all, err = All(tx)
			}
			return err
		})
	}
	if err == nil && renewed == "" {
		p.endLease()
		all, err = store.Update(ctx, p.DB, func(tx *store.Tx) ([]*Node, error) { return admit(tx, &self, leaseTime) })
	}
	if err == nil && p.extendLease(self, all, began.Add(leaseTime), leaseTime) {
		p.Changed()
	}
	return err
}

// admit joins a daemon to the store, unless it could not work with those that are there.
func admit(tx *store.Tx, self *Node, leaseTime time.Duration) ([]*Node, error) {
	live, err := Live(tx)
	if err != nil {
		return nil, err
	}
	for _, other := range live {
		switch {
		case other.Kind != Daemon || other.ID == self.ID:
		case other.HasFleet != self.HasFleet:
			return nil, fault.New(fault.Conflict, "the daemon at %s uses this database too, and only one of the two has workers; give both the same fleet.temporal", other.Name)
		case other.Alone || self.Alone:
			return nil, fault.New(fault.Conflict, "the daemon at %s uses this database too, and daemons share a git repository only through a remote; set orchestrator.remote for both", other.Name)
		}
	}
	if err := Join(tx, self, leaseTime); err != nil {
		return nil, err
	}
	return All(tx)
}

func (p *Presence) endLease() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lease.active() {
		p.lease.end(errLeaseExpired)
	}
}

// extendLease extends the lease or begins a new one, and reports whether Changed should be called.
func (p *Presence) extendLease(self Node, all []*Node, until time.Time, leaseTime time.Duration) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.since = self.Since
	if p.expiry == nil || !p.expiry.Stop() || !p.lease.active() {
		if p.lease.active() {
			p.lease.end(errLeaseExpired)
		}
		p.lease, p.othersExpireAt, changed = beginPeriod(context.Background()), time.Now().Add(leaseTime/2), true
	}
	lease := p.lease
	p.expiry = time.AfterFunc(time.Until(until), func() { lease.end(errLeaseExpired) })

	oldest := slices.IndexFunc(all, func(n *Node) bool { return n.Kind == Daemon })
	switch leads := oldest >= 0 && all[oldest].ID == self.ID; {
	case leads && !p.lead.active():
		p.lead = beginPeriod(lease)
		close(p.becameLeader)
		p.becameLeader = make(chan struct{})
	case !leads && p.lead.active():
		p.lead.end(nil)
	}
	now := p.DB.Now()
	return changed || slices.ContainsFunc(all, func(n *Node) bool { return !n.ExpiresAt.After(now) })
}

// LeaseContext returns a context that ends when other daemons may take over this one's work. All work under its leases must end with it.
func (p *Presence) LeaseContext() context.Context {
	if p == nil {
		return context.Background()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lease.Context
}

// MayExpireOthers reports whether this daemon may remove expired nodes. After an outage of the database, it waits until they too could have renewed.
func (p *Presence) MayExpireOthers() bool {
	if p == nil {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lease.active() && time.Now().After(p.othersExpireAt)
}

// Lead waits until this daemon is the leader: the oldest one, which does the jobs that only one should.
// It returns a context that ends with the leadership, or nil if ctx ends first.
func (p *Presence) Lead(ctx context.Context) context.Context {
	for p != nil {
		p.mu.Lock()
		lead, becameLeader := p.lead, p.becameLeader
		p.mu.Unlock()
		if lead.active() {
			return lead.Context
		}
		select {
		case <-becameLeader:
		case <-ctx.Done():
			return nil
		}
	}
	return context.Background()
}
