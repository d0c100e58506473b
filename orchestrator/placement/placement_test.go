package placement_test

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// stubFleet is a fleet whose Err is fixed.
type stubFleet struct {
	cluster.Fleet
	err error
}

func (f stubFleet) Err() error { return f.err }

// world is a store's transaction, and the settings that its load is read with.
type world struct {
	t        *testing.T
	tx       *store.Tx
	settings *config.Config
	topology cluster.Topology
}

func eachWorld(t *testing.T, test func(*testing.T, *world)) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		w := &world{t: t, tx: tx, settings: config.Default()}
		w.settings.Orchestrator.MaxConcurrentAgents = 2
		test(t, w)
	})
}

func (w *world) load() *placement.Load {
	set := runtimes.New(project.Project{Root: w.t.TempDir()}, nil, nil)
	apply, err := set.Prepare(w.settings)
	testkit.OK(w.t, err)
	apply()
	load, err := placement.Read(w.tx, w.settings, set, w.topology)
	testkit.OK(w.t, err)
	return load
}

func (w *world) task(task tasks.Task) *taskdb.Row {
	row := &taskdb.Row{Task: task}
	testkit.OK(w.t, taskdb.Insert(w.tx, row, "", true))
	return row
}

func (w *world) agent() *roster.Row {
	agent, err := roster.Insert(w.tx, agents.Spec{Type: "coder", Name: "a", Options: agents.Options{Runtime: "claude", MaxConcurrentTasks: 1}}, "")
	testkit.OK(w.t, err)
	return agent
}

// lease gives a new task a lease of the daemon's, and returns the task's id.
func (w *world) lease(lease taskdb.Lease) string {
	lease.TaskID, lease.Holder = w.task(tasks.Task{}).ID, cmp.Or(lease.Holder, taskdb.Daemon)
	testkit.OK(w.t, lease.Grant(w.tx, lease.TaskID))
	return lease.TaskID
}

func (w *world) join(node cluster.Node) { testkit.OK(w.t, cluster.Join(w.tx, &node, time.Minute)) }

func (w *world) agents(task *taskdb.Row) placement.Agents {
	found, err := w.load().Agents(w.tx, task.ID, task.Lane)
	testkit.OK(w.t, err)
	return found
}

func TestMergesClientsAndWaitingParentsTakeNoPlace(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.lease(taskdb.Lease{})
		w.lease(taskdb.Lease{Holder: taskdb.MergeQueue})
		w.lease(taskdb.Lease{Holder: taskdb.Client})
		parent := w.lease(taskdb.Lease{AgentID: "agent_1", Delegated: true})
		testkit.Equal(t, w.load().Full(), true)
		w.task(tasks.Task{ParentID: parent})
		testkit.Equal(t, w.load().Total, 1)
	})
}

func TestAnAgentIsFreeUnlessItIsBusyOrItsRuntimeIsPaused(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		task := w.task(tasks.Task{})
		testkit.Equal(t, w.agents(task).AnyEligible, false)
		agent := w.agent()
		testkit.Equal(t, len(w.agents(task).Free), 1)

		pause := roster.Pause{Runtime: "claude", Until: w.tx.Now.Add(time.Hour), Reason: "its limit was reached"}
		testkit.OK(t, pause.Save(w.tx))
		testkit.Equal(t, w.agents(task).Hold.Until.Equal(pause.Until), true)
		w.tx.Now = pause.Until.Add(time.Second)
		testkit.Equal(t, len(w.agents(task).Free), 1)
		w.lease(taskdb.Lease{Runtime: "claude"})
		testkit.Has(t, w.agents(task).Hold.Reason, "one attempt is finding out")

		w.lease(taskdb.Lease{AgentID: agent.ID})
		testkit.Equal(t, w.agents(task), placement.Agents{AnyEligible: true})
	})
}

func TestAReservationIsAShareOfWhatIsLeft(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.settings.Orchestrator.DailyBudget = tasks.Budget{USD: 10}
		agent, open, capped := w.agent(), w.task(tasks.Task{}), w.task(tasks.Task{Budget: tasks.Budget{USD: 3}})
		reserve := func(task *taskdb.Row) (placement.Reservation, placement.Hold) {
			reservation, hold, err := w.load().Reserve(w.tx, task, agent)
			testkit.OK(t, err)
			return reservation, hold
		}
		day := budget.Day(w.tx.Now)
		reservation, _ := reserve(open)
		testkit.Equal(t, reservation, placement.Reservation{Amount: budget.Amount{USD: 5}, Accounts: []string{open.ID, agent.ID, day}})
		reservation, _ = reserve(capped)
		testkit.Equal(t, reservation.Amount.USD, 3)

		w.lease(taskdb.Lease{Reserved: budget.Amount{USD: 8}, Accounts: []string{day}})
		_, hold := reserve(capped)
		testkit.Has(t, hold.Reason, "it starts if they leave enough")
		testkit.Equal(t, hold.NeedsBudget, false)

		testkit.OK(t, budget.Charge(w.tx, day, budget.Amount{USD: 10}))
		_, hold = reserve(open)
		testkit.Equal(t, hold.NeedsBudget && !hold.Permanent && hold.Until.Equal(budget.Tomorrow(w.tx.Now)), true)
		testkit.OK(t, budget.Charge(w.tx, capped.ID, budget.Amount{USD: 3}))
		_, hold = reserve(capped)
		testkit.Equal(t, hold.Permanent, true)
	})
}

func TestWorkGoesToTheQueueWithMostFreePlacesAndAChildToItsParent(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.topology.Fleet = stubFleet{}
		testkit.Equal(t, w.load().Route("", "").Hold.NeedsMachine, true)
		w.join(cluster.Node{ID: "worker_1", Kind: cluster.Worker, Queue: "plain", Places: 2})
		w.join(cluster.Node{ID: "worker_2", Kind: cluster.Worker, Queue: "coding", Places: 1, Runtimes: []string{"claude"}})
		testkit.Equal(t, w.load().Route("", ""), placement.Route{Queue: "plain"})
		testkit.Equal(t, w.load().Route("", "claude"), placement.Route{Queue: "coding"})
		testkit.Has(t, w.load().Route("", "codex").Hold.Reason, "no worker has the runtime codex")
		testkit.Equal(t, w.load().RouteMerge(&taskdb.Row{Runtime: "codex"}), placement.Route{Queue: "plain"})

		parent := w.lease(taskdb.Lease{Queue: "coding", Worker: "worker_2"})
		testkit.Has(t, w.load().Route("", "claude").Hold.Reason, "is busy")
		testkit.Equal(t, w.load().Route(parent, "claude"), placement.Route{Queue: "worker_2"})

		w.topology.Fleet = stubFleet{err: errors.New("Temporal is down")}
		testkit.Has(t, w.load().Route("", "").Hold.Reason, "Temporal is down")
	})
}

func TestDaemonsShareThePlacesEqually(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.topology.NodeID = "daemon_1"
		w.join(cluster.Node{ID: "daemon_1", Kind: cluster.Daemon})
		w.join(cluster.Node{ID: "daemon_2", Kind: cluster.Daemon, Runtimes: []string{"claude"}})
		testkit.Equal(t, w.load().Route("", "").Open(), true)
		testkit.Equal(t, w.load().Route("", "claude"), placement.Route{Elsewhere: true})
		w.lease(taskdb.Lease{Node: "daemon_1"})
		testkit.Equal(t, w.load().Route("", ""), placement.Route{Elsewhere: true})
	})
}

// recoveringFleet is a fleet that comes back just after it is first asked.
type recoveringFleet struct{ stubFleet }

func (f *recoveringFleet) Err() error {
	defer func() { f.err = nil }()
	return f.err
}

func TestTemporalMayComeBackWhileWorkIsRouted(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.topology.Fleet = &recoveringFleet{stubFleet{err: errors.New("Temporal is down")}}
		testkit.Has(t, w.load().Route("", "").Hold.Reason, "Temporal is down")
	})
}
