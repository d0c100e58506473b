package lifecycle

import (
	"cmp"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Load is the work in hand.
type Load struct {
	// Total counts the attempts that take one of the daemon's places.
	Total                     int
	ByAgent, ByRuntime, byRun map[string]int
	Pauses                    map[string]roster.Pause
	Leases                    map[string]*taskdb.Lease // by task

	// Nodes are the live ones, where work may run on several machines. byPlace counts the attempts of each daemon, and on each queue of workers.
	Nodes   []*cluster.Node
	byPlace map[string]int
}

// NewLoad reads the work in hand. A parent that waits for children takes no place, or they might never get one.
func (l *Rules) NewLoad(tx *store.Tx) (*Load, error) {
	load := &Load{ByAgent: map[string]int{}, ByRuntime: map[string]int{}, byRun: map[string]int{}, Leases: map[string]*taskdb.Lease{}}
	leases, err := taskdb.Leases(tx)
	if err == nil && l.topology.Distributed() {
		load.byPlace = map[string]int{}
		load.Nodes, err = cluster.Live(tx)
	}
	if err != nil {
		return nil, err
	}
	for _, lease := range leases {
		var children []string
		if lease.Holder == taskdb.Daemon && lease.AgentID != "" && lease.Delegated {
			if children, err = taskdb.UnfinishedChildren(tx, lease.TaskID); err != nil {
				return nil, err
			}
		}
		if load.Leases[lease.TaskID] = lease; len(children) == 0 && lease.Holder != taskdb.MergeQueue {
			load.add(lease)
		}
		// A parent that waits holds a worker's place all the same, unless it is a child itself and so has none of those.
		if len(children) == 0 || lease.Queue != "" && lease.ParentID == "" {
			load.occupy(lease)
		}
	}
	load.Pauses, err = roster.Pauses(tx)
	return load, err
}

func (load *Load) add(lease *taskdb.Lease) {
	if lease.Holder == taskdb.Daemon {
		load.Total++
	}
	load.Leases[lease.TaskID] = lease
	load.ByAgent[lease.AgentID]++
	load.ByRuntime[lease.Runtime]++
	load.byRun[lease.RunID]++
}

// RunIsFull reports whether a lane's run has as many steps running as it may.
func (load *Load) RunIsFull(lane taskdb.Lane) bool {
	return lane.AtOnce > 0 && load.byRun[lane.RunID] >= lane.AtOnce
}

func (l *Rules) places(load *Load) int {
	return l.settings.Get().Orchestrator.MaxConcurrentAgents - load.Total
}

// Full reports whether the daemon may start no more attempts.
func (l *Rules) Full(load *Load) bool { return l.places(load) <= 0 }

// Hold is why a queued task cannot start.
type Hold struct {
	Reason string
	// Until is when time alone will end it, if it will.
	Until time.Time
	// hopeless says that nothing will end it.
	hopeless bool
	// Budget says that it is for want of a budget which no running attempt could give back.
	Budget bool
	// Absent says that it waits for a worker or for Temporal, which a person may have to bring back.
	Absent bool
}

// Outlook is who could start on a queued task now.
type Outlook struct {
	// Free is oldest first.
	Free []*roster.Row
	// Staffed says that some agent could take it, if not now.
	Staffed bool
	// Hold is what keeps an agent that is not at its limit from starting.
	Hold Hold
}

// Outlook looks at the agents that the daemon could start on a queued task.
func (l *Rules) Outlook(tx *store.Tx, taskID string, lane taskdb.Lane, load *Load) (o Outlook, err error) {
	eligible, err := roster.Eligible(tx, lane)
	if err != nil {
		return o, err
	}
	o.Staffed = len(eligible) > 0
	task := sync.OnceValues(func() (*taskdb.Row, error) { return taskdb.Get(tx, taskID) })
	for _, agent := range eligible {
		running := load.ByRuntime[agent.Runtime]
		if !startable(agent) || load.ByAgent[agent.ID] >= agent.MaxConcurrentTasks || l.runtimes.Full(agent.Runtime, running) {
			continue
		}
		hold := cmp.Or(paused(tx, load.Pauses[agent.Runtime], running), l.Route(load, lane.ParentID, agent.Runtime).Hold)
		if hold.Reason == "" {
			row, err := task()
			if err != nil {
				return o, err
			}
			if _, hold, err = l.fund(tx, row, agent, load); err != nil {
				return o, err
			}
		}
		if hold.Reason == "" {
			o.Free = append(o.Free, agent)
		} else if o.Hold.Until.IsZero() || !hold.Until.IsZero() && hold.Until.Before(o.Hold.Until) {
			o.Hold = hold
		}
	}
	return o, nil
}
