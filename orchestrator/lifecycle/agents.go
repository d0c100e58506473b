package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Spawn adds an agent. runID is empty unless it is a workflow's own.
func (l *Rules) Spawn(tx *store.Tx, spec agents.Spec, runID string) (agent *roster.Row, warnings []string, err error) {
	if err := fault.Problems(proc.EnvProblems("environment", spec.Environment)); err != nil {
		return nil, nil, err
	}
	chosen := spec.Runtime != ""
	spec.Runtime = cmp.Or(spec.Runtime, l.DefaultRuntime(tx))
	if err := l.runtimes.CheckKnown(spec.Runtime); err != nil {
		return nil, nil, err
	}
	if spec.Runtime == agents.External && !chosen {
		warnings = append(warnings, "the agent's runtime is external, so its tasks wait for a client to take them with tasks/claim; for the daemon to run them, "+runtimes.InstallHint(l.runtimes.Names()))
	} else if spec.Runtime == agents.External && spec.Budget != (tasks.Budget{}) {
		return nil, nil, fault.New(fault.Invalid, "an external agent cannot have a budget, since the daemon does not see what it spends")
	} else if err := l.checkInstalled(tx, spec.Runtime); err != nil && spec.Runtime != agents.External {
		warnings = append(warnings, err.Error())
	}
	if namesake, _ := roster.Get(tx, spec.Name); namesake != nil && runID == "" && namesake.RunID == "" && namesake.Status != agents.Terminated {
		warnings = append(warnings, "another agent has that name, so each is now reached only by its id")
	}
	agent, err = roster.Insert(tx, spec, runID)
	return agent, warnings, err
}

// Terminate takes an agent off the roster. Unless graceful, its running attempts are interrupted.
func Terminate(tx *store.Tx, agent *roster.Row, reason string, graceful bool) error {
	if err := roster.Save(tx, agent, agents.Terminated, reason); err != nil || graceful {
		return err
	}
	leases, err := taskdb.Leases(tx)
	if err != nil {
		return err
	}
	for _, lease := range leases {
		if lease.AgentID != agent.ID {
			continue
		}
		if err := taskdb.Revoke(tx, lease.TaskID, "its agent was terminated"); err != nil {
			return err
		}
		if err := roster.AppendEvent(tx, agent, "agent:error", "its attempt at "+lease.TaskID+" is being interrupted"); err != nil {
			return err
		}
	}
	return nil
}

// Assign gives a task that is still to run, or could be retried, to one agent.
func Assign(tx *store.Tx, task *taskdb.Row, agent *roster.Row) error {
	switch {
	case task.Status == tasks.Running || task.Status == tasks.Completed:
		return fault.New(fault.Conflict, "%s is %s, so it cannot be given to another agent", task.Named(), task.Status)
	case task.Lane.Command:
		return fault.New(fault.Conflict, "%s runs a command, which needs no agent", task.Named())
	case task.AwaitsTries():
		return fault.New(fault.Conflict, "%s is done by its tries; assign one of those", task.Named())
	}
	if err := pin(task, agent); err != nil {
		return err
	}
	return taskdb.Save(tx, task, "task:assigned")
}

func pin(task *taskdb.Row, agent *roster.Row) error {
	if agent.Status == agents.Terminated {
		return fault.New(fault.Conflict, "the agent %s is terminated; choose one from agents/list, or spawn another", agent.Name)
	}
	if agent.RunID != "" && agent.RunID != task.RunID {
		return fault.New(fault.Conflict, "the agent %s belongs to %s and ends with it; choose or declare another", agent.Name, agent.RunID)
	}
	lane := taskdb.Lane{
		AgentID: agent.ID, Worktree: task.Lane.Worktree, RunID: task.RunID,
		ParentID: task.ParentID, Sandboxed: task.Lane.Sandboxed, ParentDir: task.Lane.ParentDir,
	}
	if lacks := agent.Lacks(lane); lacks != "" {
		return fault.New(fault.Invalid, "the agent %s does not have %s, which the task needs", agent.Name, lacks)
	}
	task.Lane, task.AssignedAgent = lane, agent.ID
	return nil
}

// assignLane decides which agents may take a new task. parent is nil unless it is a child.
func (l *Rules) assignLane(tx *store.Tx, task, parent *taskdb.Row, spec tasks.Spec) (warnings []string, err error) {
	task.Lane = taskdb.Lane{
		AgentType: spec.AssignToAgentType, Runtime: spec.Runtime, RunID: task.RunID, ParentID: task.ParentID, Worktree: task.Git.Required,
		Capabilities: slices.Compact(slices.Sorted(slices.Values(spec.Capabilities))),
	}
	if task.Lane.Worktree && spec.Runtime == agents.External {
		return nil, fault.New(fault.Invalid, "an external agent works in its own folder, so its task cannot have a worktree, base or merge")
	}
	if err := l.confineChild(tx, &task.Lane, parent); err != nil {
		return nil, err
	}
	if spec.AssignToAgent == "" {
		return l.ensureAgent(tx, task)
	}
	agent, err := roster.Get(tx, spec.AssignToAgent)
	if err != nil {
		return nil, err
	}
	if lacks := agent.Lacks(task.Lane); lacks != "" {
		return nil, fault.New(fault.Invalid, "the agent %s does not have %s, which the task asks for", agent.Name, lacks)
	}
	if err := pin(task, agent); err != nil {
		return nil, err
	}
	return l.warnIfStuck(tx, task)
}

// spawnedWarning begins the warning that an agent was spawned for a task.
const spawnedWarning = "no agent could take the task"

// ensureAgent makes an agent for a task that none could take, or says why the task will wait.
func (l *Rules) ensureAgent(tx *store.Tx, task *taskdb.Row) (warnings []string, err error) {
	if task.Lane.Command {
		return nil, nil
	}
	eligible, err := roster.Eligible(tx, task.Lane, l.DefaultRuntime)
	if err != nil || slices.ContainsFunc(eligible, runByDaemon) || len(eligible) > 0 && task.Lane.Runtime == agents.External {
		return nil, err
	} else if len(eligible) > 0 {
		return l.warnIfStuck(tx, task)
	}
	agent, err := l.SpawnForLane(tx, task.Lane)
	if err != nil {
		return nil, err
	} else if agent == nil {
		return l.warnIfStuck(tx, task)
	}
	return []string{fmt.Sprintf(spawnedWarning+", so %s was made for it on the runtime %s", agent.Name, agent.Runtime)}, nil
}

// SpawnForLane makes an agent for a lane that has none. It returns nil if the lane is one agent's or there is
// no runtime to make one on, and an Unavailable or Invalid error if the runtime's program or settings are missing.
func (l *Rules) SpawnForLane(tx *store.Tx, lane taskdb.Lane) (*roster.Row, error) {
	runtime := cmp.Or(lane.Runtime, l.DefaultRuntime(tx))
	if lane.AgentID != "" || runtime == agents.External {
		return nil, nil
	}
	if err := l.checkInstalled(tx, runtime); err != nil {
		return nil, err
	}
	agentType := cmp.Or(lane.AgentType, roster.DefaultType)
	agent, _, err := l.Spawn(tx, agents.Spec{Type: agentType, Name: agentType + "-" + store.ShortID(store.NewID("")), Options: agents.Options{
		Runtime: runtime, Capabilities: lane.Capabilities, MaxConcurrentTasks: max(3, l.settings.Get().Orchestrator.MaxConcurrentAgents),
	}}, lane.RunID)
	if err != nil {
		return nil, err
	}
	agent.ByDaemon = new(true)
	return agent, roster.Save(tx, agent, agent.Status, "")
}

func (l *Rules) warnIfStuck(tx *store.Tx, task *taskdb.Row) ([]string, error) {
	reason, err := l.WhyStuck(tx, task.Lane)
	if reason == "" {
		return nil, err
	}
	return []string{"the task will wait: " + reason}, err
}

func runByDaemon(agent *roster.Row) bool { return agent.Runtime != agents.External }

// DefaultRuntime returns the runtime of an agent that names none.
func (l *Rules) DefaultRuntime(tx *store.Tx) string {
	return l.runtimes.DefaultOf(func(name string) bool { return l.isAvailable(tx, name) })
}

// isAvailable reports whether a machine that takes attempts has a runtime's program now.
func (l *Rules) isAvailable(tx *store.Tx, runtime string) bool {
	return l.topology.Fleet == nil && l.runtimes.CheckInstalled(runtime) == nil || l.installedElsewhere(tx, runtime)
}

// fallbacks returns those of a runtime that are available.
func (l *Rules) fallbacks(tx *store.Tx, runtime string) []string {
	return slices.DeleteFunc(l.runtimes.Fallbacks(runtime), func(name string) bool { return !l.isAvailable(tx, name) })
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
