package placement

import (
	"cmp"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Route is where work could start now. The zero value is on this daemon.
type Route struct {
	// Queue is the Temporal queue of the workers that would do it.
	Queue string
	// Elsewhere says that another daemon should start it.
	Elsewhere bool
	Hold      Hold
}

// Open reports whether this daemon may start the work.
func (r Route) Open() bool { return !r.Elsewhere && r.Hold.Reason == "" }

// Route finds a machine for an attempt on a runtime, which is empty for a command.
func (load *Load) Route(parentID, runtime string) Route {
	switch {
	case !load.topology.Distributed():
		return Route{}
	case load.FleetHold.Reason != "":
		return Route{Hold: load.FleetHold}
	case parentID != "":
		return load.besideParent(parentID)
	case load.topology.Fleet != nil:
		return load.amongWorkers(runtime)
	}
	return load.amongDaemons(runtime)
}

// RouteMerge finds a machine to merge or push a task's work. A machine with its runtime is the likeliest to have what its checks need.
func (load *Load) RouteMerge(task *taskdb.Row) Route {
	if load.topology.Fleet == nil && task.ParentID == "" {
		return Route{} // it takes no place, so any daemon will do
	}
	route := load.Route(task.ParentID, task.Runtime)
	if route.Hold.NeedsMachine {
		return load.Route(task.ParentID, "")
	}
	return route
}

// besideParent keeps a child task on its parent's machine, since it starts from the parent's files and merges into its unfinished branch.
func (load *Load) besideParent(parentID string) Route {
	parent := load.Leases[parentID]
	if parent != nil && parent.Holder == taskdb.Daemon && parent.Queue == "" {
		return Route{Elsewhere: parent.Node != load.topology.NodeID}
	}
	var worker *cluster.Node
	if parent != nil && parent.Holder == taskdb.Daemon {
		worker = cluster.Find(load.Nodes, parent.Worker)
	}
	switch {
	case worker == nil:
		return Route{Hold: Hold{Reason: "it runs on the machine that its parent does, once its parent is running again"}}
	case load.byMachine[worker.ID] >= worker.Places:
		return Route{Hold: Hold{Reason: "its parent's worker has as many child tasks as it has places; it starts when one of them ends"}}
	}
	return Route{Queue: worker.ID, Elsewhere: load.topology.Fleet == nil}
}

// amongWorkers picks the queue with the most free places. Which of its workers gets the attempt is for Temporal to say.
func (load *Load) amongWorkers(runtime string) Route {
	free := map[string]int{}
	for _, n := range load.Nodes {
		if n.Kind == cluster.Worker && n.Takes(runtime) {
			free[n.Queue] += n.Places
		}
	}
	if reason := cluster.NoWorker(load.Nodes); reason != "" {
		return Route{Hold: Hold{Reason: reason, NeedsMachine: true}}
	} else if len(free) == 0 {
		return Route{Hold: Hold{Reason: "no worker has the runtime " + runtime + "; start `claude-flow worker` on a machine that has its program", NeedsMachine: true}}
	}
	for queue := range free {
		free[queue] -= load.byMachine[queue]
	}
	best := slices.MaxFunc(slices.Sorted(maps.Keys(free)), func(a, b string) int { return cmp.Compare(free[a], free[b]) })
	if free[best] <= 0 {
		return Route{Hold: Hold{Reason: "every worker that could take it is busy; it starts when one has a place, or another joins"}}
	}
	return Route{Queue: best}
}

// amongDaemons gives each daemon that has the runtime an equal share of the places. If none has it, an attempt fails and says so.
func (load *Load) amongDaemons(runtime string) Route {
	daemonsWith := func(runtime string) []*cluster.Node {
		return slices.DeleteFunc(slices.Clone(load.Nodes), func(n *cluster.Node) bool { return n.Kind != cluster.Daemon || !n.Takes(runtime) })
	}
	able := daemonsWith(runtime)
	if len(able) == 0 {
		able = daemonsWith("")
	}
	return Route{Elsewhere: cluster.Find(able, load.topology.NodeID) == nil || load.byMachine[load.topology.NodeID]*len(able) >= load.settings.Orchestrator.MaxConcurrentAgents}
}
