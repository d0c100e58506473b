package cluster

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
)

// Topology says which other machines a daemon works with. The zero value is a daemon that works alone.
type Topology struct {
	// NodeID is this daemon's id if other daemons may share its store, and else empty.
	NodeID string
	// Fleet is nil unless attempts go to workers.
	Fleet Fleet
}

// Distributed reports whether a task's attempts may run on different machines.
func (t Topology) Distributed() bool { return t.NodeID != "" || t.Fleet != nil }

// SharedRemote returns the git remote through which those machines exchange work, or "".
func (t Topology) SharedRemote(settings *config.Config) string {
	if !t.Distributed() {
		return ""
	}
	return settings.Orchestrator.Remote
}

// Fleet sends attempts to workers. It sees only their ids: a worker calls fleet/take for the request, and fleet/report with the outcome.
type Fleet interface {
	// Run has a worker on a queue make the attempt with that id, or waits for it if it was sent before. The worker must send
	// a heartbeat within each leaseTime. Once revoked ends, it is told to stop. Run returns when the attempt or ctx has ended.
	Run(ctx, revoked context.Context, id, queue string, leaseTime time.Duration)
	// Err says why no attempt can be sent now, or is nil.
	Err() error
	Close()
}

// Dialer returns the Fleet of the project whose queues begin with prefix. The Fleet calls changed whenever its Err changes.
type Dialer func(settings config.Temporal, root, prefix string, log *zap.Logger, changed func()) (Fleet, error)
