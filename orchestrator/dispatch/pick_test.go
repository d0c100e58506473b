package dispatch

import (
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestStrategies(t *testing.T) {
	var free []*roster.Row
	for id, priority := range map[string]int{"a": 1, "b": 2, "c": 3} {
		free = append(free, &roster.Row{Agent: agents.Agent{ID: id, Priority: priority}})
	}
	slices.SortFunc(free, func(a, b *roster.Row) int { return a.Priority - b.Priority })
	for strategy, want := range map[string]string{"round-robin": "abcabc", "least-connections": "bcbcab", "weighted": "cbacbc"} {
		var p picker
		got, running := "", map[string]int{"a": 2}
		for range 6 {
			chosen := p.pick(strategy, free, running)
			running[chosen.ID]++
			got += chosen.ID
		}
		testkit.Equal(t, strategy+" "+got, strategy+" "+want)
	}
}
