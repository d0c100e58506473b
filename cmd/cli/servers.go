package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/gateway/custom"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func serverTable(servers []gateway.State) *table {
	t := newTable()
	for _, s := range servers {
		calls := "no calls"
		if s.Calls > 0 {
			calls = fmt.Sprintf("%d calls, %d failed, mean %.1f ms, longest %.1f ms", s.Calls, s.Failures, s.MeanMs, s.MaxMs)
		}
		t.add(s.ID, statusCell(s.State), plural(s.Tools, "tool"), calls, s.Error)
		if second := s.Sandboxed; second != nil {
			t.add(s.ID+" (sandboxed)", statusCell(second.State), "", "", second.Error)
		}
	}
	return t
}

func (a *app) printServer(all []gateway.State, id string) error {
	all = slices.DeleteFunc(all, func(s gateway.State) bool { return s.ID != id })
	if len(all) == 0 {
		return fmt.Errorf("there is no server %q in mcp-servers.yaml; `claude-flow status` lists them", id)
	} else if a.json {
		return printJSON(all[0])
	}
	serverTable(all).print()
	return nil
}

// noteUnknownServer says if --service names no server. That is not an error, since a removed server's records remain.
func noteUnknownServer(ctx context.Context, source caller, id string) {
	var status tools.Status
	if id == "" || id == custom.Server || source.Call(ctx, "system/status", nil, &status) != nil { // the caller may lack its permission
		return
	}
	if !slices.ContainsFunc(status.Servers, func(s gateway.State) bool { return s.ID == id }) {
		note("There is no server %q in mcp-servers.yaml now; `claude-flow status` lists them.", id)
	}
}
