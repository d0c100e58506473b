package dispatch

import (
	"slices"

	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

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

func (p *picker) pick(strategy string, free []*roster.Row, load *lifecycle.Load) *roster.Row {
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
	chosen := slices.MinFunc(free, func(a, b *roster.Row) int {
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
