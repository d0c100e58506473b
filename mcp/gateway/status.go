package gateway

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

// State is where a server stands.
type State struct {
	ID    string `json:"id" jsonschema:"Its id"`
	Name  string `json:"name,omitempty" jsonschema:"Its name"`
	State string `json:"state" jsonschema:"connecting, connected, retrying or failed"`
	Error string `json:"error,omitempty" jsonschema:"What is wrong"`
	Tools int    `json:"tools" jsonschema:"How many it has"`
	Figures
}

// States returns each server's, in the order of the file.
func (g *Gateway) States() []State {
	states := []State{}
	for _, u := range g.all() {
		open := u.breaker.IsOpen()
		u.mu.Lock()
		state := State{u.ID, u.Name, u.state, u.problem, len(u.tools), u.figures}
		u.mu.Unlock()
		if state.MeanMs = math.Round(state.MeanMs*1000) / 1000; open && state.Error == "" {
			state.Error = "its calls keep failing, so its circuit breaker is open"
		}
		states = append(states, state)
	}
	return states
}

// Tail returns the last lines of a server's log.
func (g *Gateway) Tail(id string, lines int) (string, error) {
	if !slices.ContainsFunc(g.all(), func(u *upstream) bool { return u.ID == id }) {
		return "", fault.New(fault.NotFound, "there is no server %q in mcp-servers.yaml", text.Line(id, 80))
	}
	page, err := g.logs().Tail(nil, id, 1, lines)
	return page.Text, err
}

// Figures count a server's calls since it was started.
type Figures struct {
	Calls    int64   `json:"calls" jsonschema:"Calls since it was started"`
	Failures int64   `json:"failures" jsonschema:"Those that failed"`
	MeanMs   float64 `json:"meanMs" jsonschema:"Their mean time"`
	MaxMs    float64 `json:"maxMs" jsonschema:"The longest"`
}

func (u *upstream) count(took time.Duration, failed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	f, ms := &u.figures, float64(took.Microseconds())/1000
	f.Calls, f.Failures, f.MaxMs = f.Calls+1, f.Failures+int64(store.Flag(failed)), max(f.MaxMs, ms)
	f.MeanMs += (ms - f.MeanMs) / float64(f.Calls)
}

// Outlook is whether a server works, as far as can be told.
type Outlook struct {
	ID      string `json:"id" jsonschema:"Its id"`
	State   string `json:"state,omitempty" jsonschema:"As system/status has it. Absent if it has not been tried"`
	Tools   int    `json:"tools" jsonschema:"How many it has"`
	Problem string `json:"problem,omitempty" jsonschema:"What is wrong"`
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
