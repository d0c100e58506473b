package lifecycle

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

// DefaultRuntime returns the runtime of an agent that names none.
func (l *Rules) DefaultRuntime(tx *store.Tx) string {
	return l.runtimes.DefaultOf(func(name string) bool {
		return l.topology.Fleet == nil && l.runtimes.CheckInstalled(name) == nil || l.installedElsewhere(tx, name)
	})
}

// checkInstalled returns an error for a runtime that nothing could run. Workers come and go, so a task may wait for one.
func (l *Rules) checkInstalled(tx *store.Tx, runtime string) error {
	err := l.runtimes.CheckInstalled(runtime)
	if err != nil && (l.topology.Fleet != nil || l.installedElsewhere(tx, runtime)) {
		return l.runtimes.CheckKnown(runtime)
	}
	return err
}

// installedElsewhere reports whether another machine that takes attempts has a runtime's program.
func (l *Rules) installedElsewhere(tx *store.Tx, runtime string) bool {
	if !l.topology.Distributed() {
		return false
	}
	live, _ := cluster.Live(tx) // a failed query fails the whole transaction
	return slices.ContainsFunc(live, func(n *cluster.Node) bool {
		return n.ID != l.topology.NodeID && (n.Kind == cluster.Worker) == (l.topology.Fleet != nil) && n.Takes(runtime)
	})
}
