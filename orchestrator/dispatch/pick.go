package dispatch

import (
	"slices"

	"github.com/claudeflow/claude-flow/agents/roster"
)

// picker chooses among free agents. What it remembers only makes the choice fair, so it need not outlive the daemon.
type picker struct {
	turn   int
	agents map[string]*history
}

type history struct {
	lastTurn int
	credit   int
}

// maxRemembered bounds how many agents are remembered, since terminated ones are never removed.
const maxRemembered = 10_000

// pick applies mcp.loadBalancer.strategy. running counts the attempts of each agent.
func (p *picker) pick(strategy string, free []*roster.Row, running map[string]int) *roster.Row {
	if p.agents == nil || len(p.agents) > maxRemembered {
		p.agents = map[string]*history{}
	}
	weight := 0
	for _, a := range free {
		if p.agents[a.ID] == nil {
			p.agents[a.ID] = &history{}
		}
		if strategy == "weighted" {
			p.agents[a.ID].credit += a.Priority
			weight += a.Priority
		}
	}
	chosen := slices.MinFunc(free, func(a, b *roster.Row) int {
		x, y := p.agents[a.ID], p.agents[b.ID]
		switch {
		case strategy == "least-connections" && running[a.ID] != running[b.ID]:
			return running[a.ID] - running[b.ID]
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
