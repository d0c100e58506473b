package gateway

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// Outlook is whether a server works, as far as can be told.
type Outlook struct {
	ID      string `json:"id" jsonschema:"Its id"`
	State   string `json:"state,omitempty" jsonschema:"As system/status has it. Absent if it has not been tried"`
	Tools   int    `json:"tools" jsonschema:"How many it has"`
	Problem string `json:"problem,omitempty" jsonschema:"What is wrong"`
}

// Glance reads the files for a gateway that will never be started. Its tools and its policy are not put in force.
func (g *Gateway) Glance() {
	g.warnings = map[string][]string{}
	_ = g.load() // which Broken reports
}

// Outlooks returns each server's. Of one that has not been started, it can tell only whether its variables and its program are there.
func (g *Gateway) Outlooks(ctx context.Context) []Outlook {
	list := []Outlook{}
	if g.ready != nil {
		g.Settle(ctx, func() bool { return false })
		for _, s := range g.States() {
			list = append(list, Outlook{s.ID, s.State, s.Tools, s.Error})
		}
		return list
	}
	for _, s := range g.servers {
		o := Outlook{ID: s.ID, Problem: s.Unusable}
		if _, err := exec.LookPath(s.Command); err != nil && o.Problem == "" && s.Command != "" && !strings.Contains(s.Command, "/") && s.Env["PATH"] == "" {
			o.Problem = fmt.Sprintf("its program %q is not on PATH", s.Command)
		}
		list = append(list, o)
	}
	return list
}
