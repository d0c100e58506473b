package dispatch

import (
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// fill starts tasks, best first, until there is no place or no free agent for any that is left.
func (d *Dispatcher) fill(tx *store.Tx, load *lifecycle.Load) (started []*launch, err error) {
	if d.Rules.Full(load) {
		return nil, nil
	}
	heads, err := tasks.Heads(tx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(heads, tasks.Head.Compare)
	for len(heads) > 0 && !d.Rules.Full(load) {
		head := heads[0]
		heads = heads[1:]
		var agent *agents.Row
		if !head.Lane.Command {
			if agent, err = d.choose(tx, head.Lane, load); err != nil {
				return nil, err
			} else if agent == nil {
				continue
			}
		}
		l, err := d.prepare(tx, head.TaskID, agent)
		if err != nil {
			return nil, err
		}
		load.Add(l.lease)
		started = append(started, l)

		next, err := head.Next(tx)
		if err != nil {
			return nil, err
		}
		if next != nil {
			i, _ := slices.BinarySearchFunc(heads, *next, tasks.Head.Compare)
			heads = slices.Insert(heads, i, *next)
		}
	}
	return started, nil
}

// choose returns the agent for a lane's next task, or nil if it must wait.
func (d *Dispatcher) choose(tx *store.Tx, lane tasks.Lane, load *lifecycle.Load) (*agents.Row, error) {
	free, staffed, err := d.Rules.Free(tx, lane, load)
	if err == nil && !staffed { // its agents were terminated, or there was no runtime when it was created
		if _, err = d.Rules.Recruit(tx, lane); err == nil {
			free, _, err = d.Rules.Free(tx, lane, load)
		} else if fault.From(err).Kind != fault.Internal {
			err = nil // waitingOn says what is missing
		}
	}
	if len(free) == 0 || err != nil {
		return nil, err
	}
	strategy := d.Rules.Settings.Get().MCP.LoadBalancer.Strategy
	d.Metrics.Count(metrics.Assignment, strategy)
	return d.picker.pick(strategy, free, load), nil
}

// picker chooses among free agents. Its memory is only about fairness, so it may be lost.
type picker struct {
	turn   int
	agents map[string]*standing
}

type standing struct {
	lastTurn int
	credit   int
}

// maxRemembered bounds the memory of agents that have long been terminated.
const maxRemembered = 10_000

func (p *picker) pick(strategy string, free []*agents.Row, load *lifecycle.Load) *agents.Row {
	if p.agents == nil || len(p.agents) > maxRemembered {
		p.agents = map[string]*standing{}
	}
	weight := 0
	for _, a := range free {
		if p.agents[a.ID] == nil {
			p.agents[a.ID] = &standing{}
		}
		if strategy == "weighted" {
			p.agents[a.ID].credit += a.Priority
			weight += a.Priority
		}
	}
	chosen := slices.MinFunc(free, func(a, b *agents.Row) int {
		x, y := p.agents[a.ID], p.agents[b.ID]
		switch {
		case strategy == "least-connections" && load.ByAgent[a.ID] != load.ByAgent[b.ID]:
			return load.ByAgent[a.ID] - load.ByAgent[b.ID]
		case strategy == "weighted" && x.credit != y.credit:
			return y.credit - x.credit
		}
		return x.lastTurn - y.lastTurn
	})
	p.turn++
	p.agents[chosen.ID].lastTurn = p.turn
	p.agents[chosen.ID].credit -= weight
	return chosen
}
