package dispatch

import (
	"slices"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// claimTasks starts queued tasks, best first, until the daemon is full or no agent is free for any that is left.
// It looks only at the first task of each lane, since the rest of a lane need the same agents.
func (p *pass) claimTasks() error {
	if p.load.Full() {
		return nil
	}
	heads, err := taskdb.Heads(p.tx)
	if err != nil {
		return err
	}
	slices.SortFunc(heads, taskdb.Head.Compare)
	for len(heads) > 0 && !p.load.Full() {
		head := heads[0]
		heads = heads[1:]
		claimed, err := p.tryClaim(head)
		if err != nil {
			return err
		}
		if !claimed {
			continue
		}
		next, err := head.Next(p.tx)
		if err != nil {
			return err
		}
		if next != nil {
			i, _ := slices.BinarySearchFunc(heads, *next, taskdb.Head.Compare)
			heads = slices.Insert(heads, i, *next)
		}
	}
	return nil
}

// tryClaim starts the first task of a lane, if an agent and a machine are free for it.
func (p *pass) tryClaim(head taskdb.Head) (claimed bool, err error) {
	routeFor := func(agent *roster.Row) placement.Route {
		return p.load.Route(head.Lane.ParentID, p.load.RuntimeOf(p.tx, agent))
	}
	if p.load.RunIsFull(head.Lane) {
		return false, nil
	}
	if head.Lane.Command {
		if route := p.load.Route(head.Lane.ParentID, ""); route.Open() {
			return true, p.claim(head.TaskID, nil, route)
		}
		return false, nil
	}
	found, err := p.findAgents(head)
	if err != nil {
		return false, err
	}
	free := slices.DeleteFunc(found.Free, func(agent *roster.Row) bool { return !routeFor(agent).Open() })
	if len(free) > 0 {
		strategy := p.Settings.Get().MCP.LoadBalancer.Strategy
		p.Metrics.Count(metrics.Assignment, strategy)
		agent := p.picker.pick(strategy, free, p.load.ByAgent)
		return true, p.claim(head.TaskID, agent, routeFor(agent))
	}
	if len(found.Free) == 0 && found.Hold.NeedsBudget {
		p.unfunded = append(p.unfunded, unfundedTask{head.TaskID, found.Hold})
	}
	p.wakeAt(found.Hold.Until)
	return false, nil
}

// findAgents looks at the agents that could take a task. It spawns one if there is none:
// they were terminated, or no runtime was installed when the task was created.
func (p *pass) findAgents(head taskdb.Head) (placement.Agents, error) {
	found, err := p.load.Agents(p.tx, head.TaskID, head.Lane)
	if err != nil || found.AnyEligible {
		return found, err
	}
	if _, err := p.Rules.SpawnForLane(p.tx, head.Lane); err != nil {
		if fault.From(err).Kind != fault.Internal {
			return found, nil // waitingOn says what is missing
		}
		return found, err
	}
	return p.load.Agents(p.tx, head.TaskID, head.Lane)
}

// claim takes a task from the queue, under a new lease. agent is nil for a task with a command.
func (p *pass) claim(taskID string, agent *roster.Row, route placement.Route) error {
	task, err := taskdb.Get(p.tx, taskID)
	if err != nil {
		return err
	}
	return p.grant(task, func(token string) (*taskdb.Lease, error) {
		return p.Rules.Start(p.tx, task, agent, token, route.Queue, p.load)
	})
}
