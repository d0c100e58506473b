package cli

import (
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/internal/gateway"
)

func serverTable(servers []gateway.State) *table {
	t := newTable()
	for _, s := range servers {
		calls := fmt.Sprintf("%d calls, %d failed, mean %.1f ms, longest %.1f ms", s.Calls, s.Failures, s.MeanMs, s.MaxMs)
		t.add(s.ID, state(s.State), count(s.Tools, "tool"), map[bool]string{true: calls, false: "no calls"}[s.Calls > 0], s.Error)
	}
	return t
}

// printServer shows the upstream server with an id.
func (a *app) printServer(all []gateway.State, id string) error {
	if all = slices.DeleteFunc(all, func(s gateway.State) bool { return s.ID != id }); len(all) == 0 {
		return fmt.Errorf("there is no server %q in mcp-servers.yaml; `claude-flow status` lists them", id)
	} else if a.json {
		return printJSON(all[0])
	}
	serverTable(all).print()
	return nil
}
