package lifecycle

import (
	"cmp"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// share has a task from before there was a remote land there too, since no one clone's base is the real one any more.
func (l *Rules) share(task *taskdb.Row) (changed bool) {
	if changed = task.Git.IsBranch && task.Git.Remote == "" && task.ParentID == "" && l.topology.SharedRemote(l.settings.Get()) != ""; changed {
		task.Git.Remote = l.topology.SharedRemote(l.settings.Get())
	}
	return changed
}

// Route is where work could start now. The zero value is on this daemon.
type Route struct {
	// Queue is that of the workers who would do it.
	Queue string
	// Elsewhere says that it is for another daemon to start.
	Elsewhere bool
	Hold      Hold
}

// Open reports whether this daemon may start the work.
func (r Route) Open() bool { return !r.Elsewhere && r.Hold.Reason == "" }

// Route finds a place for an attempt on a runtime, which is empty for a command.
func (l *Rules) Route(load *Load, parentID, runtime string) Route {
	switch {
	case !l.topology.Distributed():
		return Route{}
	case l.topology.Fleet != nil && l.topology.Fleet.Err() != nil:
		return Route{Hold: unreachable(l.topology.Fleet.Err())}
	case parentID != "":
		return l.besideParent(load, parentID)
	case l.topology.Fleet != nil:
		return load.amongWorkers(runtime)
	}
	return l.amongDaemons(load, runtime)
}

// RouteMerge finds a place for delivering a task's work. A machine with its runtime is the likeliest to have what its checks need.
func (l *Rules) RouteMerge(load *Load, task *taskdb.Row) Route {
	if l.topology.Fleet == nil && task.ParentID == "" {
		return Route{} // it takes no place, so any daemon will do
	}
	route := l.Route(load, task.ParentID, task.Runtime)
	if route.Hold.Absent {
		return l.Route(load, task.ParentID, "")
	}
	return route
}

func unreachable(err error) Hold {
	return Hold{Reason: err.Error() + "; it goes on by itself when that is back", Absent: true}
}

// besideParent keeps a child on its parent's machine, whose files and unfinished branch it starts from and merges into.
func (l *Rules) besideParent(load *Load, parentID string) Route {
	parent := load.Leases[parentID]
	if parent != nil && parent.Holder == taskdb.Daemon && parent.Queue == "" {
		return Route{Elsewhere: parent.Node != l.topology.NodeID}
	}
	var worker *cluster.Node
	if parent != nil && parent.Holder == taskdb.Daemon {
		worker = cluster.Find(load.Nodes, parent.Worker)
	}
	switch {
	case worker == nil:
		return Route{Hold: Hold{Reason: "it runs on the machine that its parent does, once its parent is running again"}}
	case load.byPlace[worker.ID] >= worker.Places:
		return Route{Hold: Hold{Reason: "its parent's worker has as many child tasks as it has places; it starts when one of them ends"}}
	}
	return Route{Queue: worker.ID, Elsewhere: l.topology.Fleet == nil}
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
		return Route{Hold: Hold{Reason: reason, Absent: true}}
	} else if len(free) == 0 {
		return Route{Hold: Hold{Reason: "no worker has the runtime " + runtime + "; start `claude-flow worker` on a machine that has its program", Absent: true}}
	}
	for queue := range free {
		free[queue] -= load.byPlace[queue]
	}
	best := slices.MaxFunc(slices.Sorted(maps.Keys(free)), func(a, b string) int { return cmp.Compare(free[a], free[b]) })
	if free[best] <= 0 {
		return Route{Hold: Hold{Reason: "every worker that could take it is busy; it starts when one has a place, or another joins"}}
	}
	return Route{Queue: best}
}

// amongDaemons gives each of those that have the runtime an equal share of the places. If none has it, an attempt fails and says so.
func (l *Rules) amongDaemons(load *Load, runtime string) Route {
	having := func(runtime string) []*cluster.Node {
		return slices.DeleteFunc(slices.Clone(load.Nodes), func(n *cluster.Node) bool { return n.Kind != cluster.Daemon || !n.Takes(runtime) })
	}
	able := having(runtime)
	if len(able) == 0 {
		able = having("")
	}
	return Route{Elsewhere: cluster.Find(able, l.topology.NodeID) == nil || load.byPlace[l.topology.NodeID]*len(able) >= l.settings.Get().Orchestrator.MaxConcurrentAgents}
}

// occupy counts a lease against its daemon or its queue. One on a worker that has gone or is going takes nothing from the others.
func (load *Load) occupy(lease *taskdb.Lease) {
	worker := cluster.Find(load.Nodes, lease.Worker)
	switch {
	case load.byPlace == nil:
	case lease.Queue == "" && lease.Holder == taskdb.Daemon:
		load.byPlace[lease.Node]++
	case lease.Queue != "" && (lease.Worker == "" || lease.Queue == lease.Worker):
		load.byPlace[lease.Queue]++
	case worker != nil && !worker.Draining:
		load.byPlace[worker.Queue]++
	}
}
