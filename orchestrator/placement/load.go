// Package placement works out whether a queued task could start now: on which agent, on which machine, and with what budget.
//
// It only reads. The dispatcher acts on its answers, and package lifecycle puts them in a task's waitingOn.
// Read a Load, and then ask it for Agents, a Route and a Reservation. Each answers with a Hold when the task must wait.
package placement

import (
	"time"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Load is the work that is running, as of one transaction.
type Load struct {
	// Total counts the attempts against orchestrator.maxConcurrentAgents.
	Total            int
	ByAgent          map[string]int
	byRuntime, byRun map[string]int
	Pauses           map[string]roster.Pause  // by runtime
	Leases           map[string]*taskdb.Lease // by task

	// Nodes are the live daemons and workers. byMachine counts the attempts of each daemon, and on each queue of workers.
	// Both are nil unless the topology is Distributed.
	Nodes     []*cluster.Node
	byMachine map[string]int
	// FleetHold holds up all work while the fleet has an error.
	FleetHold Hold
	// DefaultRuntime returns the runtime of a task that names none, and Fallbacks those of a runtime.
	// Read sets both from the settings. Package lifecycle replaces them, since it knows what other machines have.
	DefaultRuntime func(*store.Tx) string
	Fallbacks      func(tx *store.Tx, runtime string) []string

	settings *config.Config
	runtimes *runtimes.Set
	topology cluster.Topology
}

// Read returns the current load. A parent that waits for its children is not counted, or they might never start.
func Read(tx *store.Tx, settings *config.Config, runtimes *runtimes.Set, topology cluster.Topology) (*Load, error) {
	load := &Load{
		ByAgent: map[string]int{}, byRuntime: map[string]int{}, byRun: map[string]int{}, Leases: map[string]*taskdb.Lease{},
		settings: settings, runtimes: runtimes, topology: topology, DefaultRuntime: func(*store.Tx) string { return runtimes.Default() },
		Fallbacks: func(_ *store.Tx, runtime string) []string { return runtimes.Fallbacks(runtime) },
	}
	leases, err := taskdb.Leases(tx)
	if err != nil {
		return nil, err
	}
	if topology.Distributed() {
		load.byMachine = map[string]int{}
		if load.Nodes, err = cluster.Live(tx); err != nil {
			return nil, err
		}
	}
	if topology.Fleet != nil {
		if err := topology.Fleet.Err(); err != nil {
			load.FleetHold = Hold{Reason: err.Error() + "; it goes on by itself when that is back", NeedsMachine: true}
		}
	}
	for _, lease := range leases {
		var children []string
		if lease.Holder == taskdb.Daemon && lease.AgentID != "" && lease.Delegated {
			if children, err = taskdb.UnfinishedChildren(tx, lease.TaskID); err != nil {
				return nil, err
			}
		}
		load.Leases[lease.TaskID] = lease
		switch {
		case len(children) == 0:
			load.Add(lease)
		case lease.Queue != "" && lease.ParentID == "": // a waiting parent still has its worker's place, which a child task never had
			load.addToMachine(lease)
		}
	}
	load.Pauses, err = roster.Pauses(tx)
	return load, err
}

// Add counts the work under a lease. A batch of merges counts once, and only against its machine.
func (load *Load) Add(lease *taskdb.Lease) {
	if lease.Leader == "" {
		load.addToMachine(lease)
	}
	if lease.Holder == taskdb.MergeQueue {
		return
	}
	if lease.Holder == taskdb.Daemon {
		load.Total++
	}
	load.Leases[lease.TaskID] = lease
	load.ByAgent[lease.AgentID]++
	load.byRuntime[lease.Runtime]++
	load.byRun[lease.RunID]++
}

// addToMachine counts a lease against its daemon or its queue. One on a worker that has gone or is draining takes no place from the others.
func (load *Load) addToMachine(lease *taskdb.Lease) {
	worker := cluster.Find(load.Nodes, lease.Worker)
	switch {
	case load.byMachine == nil:
	case lease.Queue == "" && lease.Holder == taskdb.Daemon:
		load.byMachine[lease.Node]++
	case lease.Queue != "" && (lease.Worker == "" || lease.Queue == lease.Worker):
		load.byMachine[lease.Queue]++
	case worker != nil && !worker.Draining:
		load.byMachine[worker.Queue]++
	}
}

// RunIsFull reports whether a lane's run has as many steps running as it may.
func (load *Load) RunIsFull(lane taskdb.Lane) bool {
	return lane.MaxConcurrency > 0 && load.byRun[lane.RunID] >= lane.MaxConcurrency
}

func (load *Load) freePlaces() int {
	return load.settings.Orchestrator.MaxConcurrentAgents - load.Total
}

// Full reports whether the daemon may start no more attempts.
func (load *Load) Full() bool { return load.freePlaces() <= 0 }

// Hold is why a queued task cannot start. The zero value is no hold.
type Hold struct {
	Reason string
	// Until is when time alone will end the hold, if it will.
	Until time.Time
	// NeedsBudget says that a budget is spent, and no running attempt could give enough back. Permanent says that the budget cannot grow either.
	NeedsBudget, Permanent bool
	// NeedsMachine says that the task waits for a worker or for Temporal, which a person may have to bring back.
	NeedsMachine bool
}
