package dispatch

import (
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/agentdb"
	"github.com/claudeflow/claude-flow/internal/lifecycle"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestStrategies(t *testing.T) {
	var free []*agentdb.Row
	for id, priority := range map[string]int{"a": 1, "b": 2, "c": 3} {
		free = append(free, &agentdb.Row{Agent: agents.Agent{ID: id, Priority: priority}})
	}
	slices.SortFunc(free, func(a, b *agentdb.Row) int { return a.Priority - b.Priority })
	for strategy, want := range map[string]string{"round-robin": "abcabc", "least-connections": "bcbcab", "weighted": "cbacbc"} {
		var p picker
		got, load := "", &lifecycle.Load{ByAgent: map[string]int{"a": 2}}
		for range 6 {
			chosen := p.pick(strategy, free, load)
			load.ByAgent[chosen.ID]++
			got += chosen.ID
		}
		testkit.Equal(t, strategy+" "+got, strategy+" "+want)
	}
}
