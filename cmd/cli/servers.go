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

// noteUnknownServer is for --service on records. Those of a server that has been removed are still there, so it is no error.
func noteUnknownServer(ctx context.Context, source caller, id string) {
	var status tools.Status
	if id == "" || id == custom.Server || source.Call(ctx, "system/status", nil, &status) != nil { // the caller may lack its permission
		return
	}
	if !slices.ContainsFunc(status.Servers, func(s gateway.State) bool { return s.ID == id }) {
		note("There is no server %q in mcp-servers.yaml now; `claude-flow status` lists them.", id)
	}
}
