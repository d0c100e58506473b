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

// Beats is how often in a term a node renews its row.
const Beats = 6

// retry is the wait after a renewal that failed.
const retry = 250 * time.Millisecond

// errLapsed is why a tenure ends.
var errLapsed = errors.New("its daemon could not renew its lease")

// Presence keeps a daemon's row in a shared store. Set its exported fields, then call Start.
// A nil Presence is that of a daemon with a store of its own, which is always present and always leads.
type Presence struct {
	DB  *store.DB
	Log *zap.Logger
	// Describe returns the daemon as it is now, and coordination.leaseTime.
	Describe func() (Node, time.Duration)
	// Changed is called when the tenure begins, and when another node's time has run out.
	Changed func()

	mu           sync.Mutex // guards the fields below
	since        time.Time  // of the row
	tenure, lead span
	lapse        *time.Timer
	// steadyAt is when others will have had the same chance to renew as this daemon, after a time in which it had none.
	steadyAt time.Time
	// turned is closed when lead begins.
	turned chan struct{}
}

// span is a time that has an end. The zero value has ended.
type span struct {
	context.Context
	end context.CancelCauseFunc
}

func (s span) lasts() bool { return s.Context != nil && s.Err() == nil }

func begin(parent context.Context) (s span) {
	s.Context, s.end = context.WithCancelCause(parent)
	return s
}

// Start joins the store, and keeps the row until leave is called.
func (p *Presence) Start(ctx context.Context) (leave func(), err error) {
	p.turned = make(chan struct{})
	if err := p.beat(ctx, true); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var beating sync.WaitGroup
	beating.Go(func() { p.keep(ctx) })
	return func() {
		stop()
		beating.Wait()
		p.lapse.Stop()
		self, _ := p.Describe()
		if err := p.DB.Write(context.Background(), func(tx *store.Tx) error { return Leave(tx, self.ID) }); err != nil {
			p.Log.Warn("cannot tell the other daemons that this one has left", zap.Error(err))
		}
	}, nil
}

func (p *Presence) keep(ctx context.Context) {
	for failing := false; ; {
		_, term := p.Describe()
		wait := term / Beats
		if failing {
			wait = retry
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		err := p.beat(ctx, false)
		if err != nil && !failing && ctx.Err() == nil {
			p.Log.Error("cannot renew this daemon's lease", zap.Error(err))
		} else if err == nil && failing {
			p.Log.Info("this daemon's lease is renewed again")
		}
		if failing = err != nil; failing {
			p.mu.Lock()
			p.steadyAt = time.Now().Add(term / 2)
			p.mu.Unlock()
		}
	}
}

// beat renews the row, or makes it if another daemon has removed it.
func (p *Presence) beat(ctx context.Context, first bool) (err error) {
	self, term := p.Describe()
	began := time.Now() // before the database reads its clock, so this daemon gives up before any other may take over
	var all []*Node
	var renewed string
	if !first {
		err = p.DB.Aside(func(tx *store.Tx) (err error) {
			self.Since, self.ExpiresAt = p.since, tx.Now.Add(term)
			renewed, err = store.Value[string](tx, "UPDATE nodes SET expires_at = ?, doc = ? WHERE id = ? RETURNING id", self.ExpiresAt.UnixMilli(), store.JSON{V: self}, self.ID)
			if err == nil {
				all, err = All(tx)
			}
			return err
		})
	}
	if err == nil && renewed == "" {
		p.resign()
		all, err = store.Update(ctx, p.DB, func(tx *store.Tx) ([]*Node, error) { return admit(tx, &self, term) })
	}
	if err == nil && p.renewed(self, all, began.Add(term), term) {
		p.Changed()
	}
	return err
}

func admit(tx *store.Tx, self *Node, term time.Duration) ([]*Node, error) {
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
	if err := Join(tx, self, term); err != nil {
		return nil, err
	}
	return All(tx)
}

func (p *Presence) resign() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tenure.lasts() {
		p.tenure.end(errLapsed)
	}
}

// renewed extends the tenure or begins one, and reports whether there is something to act on.
func (p *Presence) renewed(self Node, all []*Node, until time.Time, term time.Duration) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.since = self.Since; p.lapse == nil || !p.lapse.Stop() || !p.tenure.lasts() {
		if p.tenure.lasts() {
			p.tenure.end(errLapsed)
		}
		p.tenure, p.steadyAt, changed = begin(context.Background()), time.Now().Add(term/2), true
	}
	tenure := p.tenure
	p.lapse = time.AfterFunc(time.Until(until), func() { tenure.end(errLapsed) })

	oldest := slices.IndexFunc(all, func(n *Node) bool { return n.Kind == Daemon })
	switch leads := oldest >= 0 && all[oldest].ID == self.ID; {
	case leads && !p.lead.lasts():
		p.lead = begin(tenure)
		close(p.turned)
		p.turned = make(chan struct{})
	case !leads && p.lead.lasts():
		p.lead.end(nil)
	}
	now := p.DB.Now()
	return changed || slices.ContainsFunc(all, func(n *Node) bool { return !n.ExpiresAt.After(now) })
}

// LeaseContext returns a context that ends when others may take this daemon for gone. All that it does under a lease must end with that.
func (p *Presence) LeaseContext() context.Context {
	if p == nil {
		return context.Background()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tenure.Context
}

// MayExpireOthers reports whether this daemon may take others for gone. After an outage of the database it may not, until they too could have renewed.
func (p *Presence) MayExpireOthers() bool {
	if p == nil {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tenure.lasts() && time.Now().After(p.steadyAt)
}

// Lead waits until this is the oldest daemon, which does what only one should. It returns a context that ends when it no longer is, or nil if ctx ends first.
func (p *Presence) Lead(ctx context.Context) context.Context {
	for p != nil {
		p.mu.Lock()
		lead, turned := p.lead, p.turned
		p.mu.Unlock()
		if lead.lasts() {
			return lead.Context
		}
		select {
		case <-turned:
		case <-ctx.Done():
			return nil
		}
	}
	return context.Background()
}
