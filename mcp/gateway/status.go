package gateway

import (
	"context"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/mcp/gateway/custom"
)

// State is a running server's connection state and call statistics.
type State struct {
	ID    string `json:"id" jsonschema:"Its id"`
	Name  string `json:"name,omitempty" jsonschema:"Its name"`
	State string `json:"state" jsonschema:"connecting, connected, retrying or failed"`
	Error string `json:"error,omitempty" jsonschema:"What is wrong"`
	Tools int    `json:"tools" jsonschema:"How many it has"`
	CallStats
	Sandboxed *InstanceState `json:"sandboxed,omitempty" jsonschema:"Its second instance, once an attempt has called it"`
}

// InstanceState is the connection state of the instance that takes attempts' calls.
type InstanceState struct {
	State string `json:"state" jsonschema:"As the server's own"`
	Error string `json:"error,omitempty" jsonschema:"What is wrong"`
}

// States returns the State of each server, in the order of the file.
func (g *Gateway) States() []State {
	states := []State{}
	for _, u := range g.all() {
		state := u.status()
		if second := u.sandboxed.current(); second != nil {
			s := second.status()
			state.Sandboxed = &InstanceState{s.State, s.Error}
		}
		states = append(states, state)
	}
	return states
}

func (u *upstream) status() State {
	open := u.breaker.IsOpen()
	u.mu.Lock()
	state := State{ID: u.ID, Name: u.Name, State: u.state, Error: u.problem, Tools: len(u.tools), CallStats: u.stats}
	u.mu.Unlock()
	state.MeanMs = math.Round(state.MeanMs*1000) / 1000
	if open && state.Error == "" {
		state.Error = "its calls keep failing, so its circuit breaker is open"
	}
	if err := u.account.SaveError(); err != nil && state.Error == "" {
		state.Error = "its sign-in will be lost when the daemon stops: " + err.Error()
	}
	return state
}

// Loosened describes each server and custom tool whose entry makes an exception to the sandbox.
func (g *Gateway) Loosened() []string {
	g.mu.Lock()
	entries := custom.Entries(g.fromJSON, g.fromMarkdown)
	for _, s := range g.servers {
		entries = append(entries, s.entry())
	}
	g.mu.Unlock()
	list := []string{}
	for _, entry := range entries {
		if entry.Loosened() {
			list = append(list, fmt.Sprintf("attempts' calls of %s %s", entry, entry.Describe(g.Settings.Get().Sandbox)))
		}
	}
	return list
}

// Tail returns the last lines of a server's log.
func (g *Gateway) Tail(id string, lines int) (string, error) {
	if _, err := g.find(id); err != nil {
		return "", err
	}
	page, err := g.logs().Tail(nil, id, 1, lines)
	return page.Text, err
}

// CallStats counts a server's calls since it was started.
type CallStats struct {
	Calls    int64   `json:"calls" jsonschema:"Calls since it was started"`
	Failures int64   `json:"failures" jsonschema:"Those that failed"`
	MeanMs   float64 `json:"meanMs" jsonschema:"Their mean time"`
	MaxMs    float64 `json:"maxMs" jsonschema:"The longest"`
}

func (u *upstream) recordCall(took time.Duration, failed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	f, ms := &u.stats, float64(took.Microseconds())/1000
	f.Calls++
	if failed {
		f.Failures++
	}
	f.MaxMs = max(f.MaxMs, ms)
	f.MeanMs += (ms - f.MeanMs) / float64(f.Calls)
}

// Status says whether a server works, as far as is known.
type Status struct {
	ID      string `json:"id" jsonschema:"Its id"`
	State   string `json:"state,omitempty" jsonschema:"As system/status has it. Absent if it has not been tried"`
	Tools   int    `json:"tools" jsonschema:"How many it has"`
	Problem string `json:"problem,omitempty" jsonschema:"What is wrong"`
}

// Statuses returns the Status of each server. Before Start, it checks only that a server's variables and program exist.
func (g *Gateway) Statuses(ctx context.Context) []Status {
	list := []Status{}
	if g.ready != nil {
		g.AwaitServers(ctx, func() bool { return false })
		for _, s := range g.States() {
			list = append(list, Status{s.ID, s.State, s.Tools, s.Error})
		}
		return list
	}
	for _, s := range g.servers {
		o := Status{ID: s.ID, Problem: s.Unusable}
		if _, err := exec.LookPath(s.Command); err != nil && o.Problem == "" && s.Command != "" && !strings.Contains(s.Command, "/") && s.Env["PATH"] == "" {
			o.Problem = fmt.Sprintf("its program %q is not on PATH", s.Command)
		}
		if err := g.checkLogin(s); err != nil && o.Problem == "" {
			o.Problem = err.Error()
		}
		list = append(list, o)
	}
	return list
}
