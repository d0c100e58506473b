package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/runtimes"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
)

// Load is how many attempts are running.
type Load struct {
	Total              int
	ByAgent, ByRuntime map[string]int
}

// NewLoad counts leases.
func NewLoad(leases []*tasks.Lease) *Load {
	load := &Load{ByAgent: map[string]int{}, ByRuntime: map[string]int{}}
	for _, lease := range leases {
		load.Add(lease)
	}
	return load
}

// Add counts one more lease.
func (load *Load) Add(lease *tasks.Lease) {
	load.Total++
	load.ByAgent[lease.AgentID]++
	load.ByRuntime[lease.Runtime]++
}

// Full reports whether the daemon may start no more attempts.
func (l *Rules) Full(load *Load) bool {
	return load.Total >= l.Settings.Get().Orchestrator.MaxConcurrentAgents
}

// Free returns the agents that could start on a lane's next task now, oldest first, and whether any ever could.
func (l *Rules) Free(tx *store.Tx, lane tasks.Lane, load *Load) (free []*agents.Row, staffed bool, err error) {
	eligible, err := agents.Eligible(tx, lane)
	staffed = slices.ContainsFunc(eligible, Startable)
	return slices.DeleteFunc(eligible, func(a *agents.Row) bool {
		return !Startable(a) || load.ByAgent[a.ID] >= a.MaxConcurrentTasks || l.Runtimes.Full(a.Runtime, load.ByRuntime[a.Runtime])
	}), staffed, err
}

// Describe returns a task as callers see it. WaitingOn is worked out here, since it changes without the task changing.
func (l *Rules) Describe(tx *store.Tx, row *tasks.Row) (task tasks.Task, err error) {
	task = row.Task
	switch {
	case row.Status == tasks.Pending && !row.ReadyAt.IsZero():
		task.WaitingOn = fmt.Sprintf("attempt %d did not succeed; the next can start at %s", len(row.Attempts), row.ReadyAt.Format(time.RFC3339))
	case row.Status == tasks.Pending:
		task.WaitingOn, err = explainPending(tx, row)
	case row.Status == tasks.Queued:
		task.WaitingOn, err = l.explainQueued(tx, row.Lane)
	}
	return task, err
}

func explainPending(tx *store.Tx, row *tasks.Row) (string, error) {
	id, err := tasks.Unmet(tx, row.ID)
	if id == "" {
		return "", err
	}
	dependency, err := tasks.Get(tx, id)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("it depends on %q (%s), which is %s; it is queued once its dependencies complete", dependency.Label(), id, dependency.Status), nil
}

func (l *Rules) explainQueued(tx *store.Tx, lane tasks.Lane) (string, error) {
	if reason, err := l.Stuck(tx, lane); reason != "" || err != nil {
		return reason, err
	}
	leases, err := tasks.Leases(tx)
	if err != nil {
		return "", err
	}
	load := NewLoad(leases)
	if l.Full(load) {
		return fmt.Sprintf("all %d places for attempts are in use; it starts when one is free, or orchestrator.maxConcurrentAgents is raised", load.Total), nil
	}
	if !lane.Command {
		if free, staffed, err := l.Free(tx, lane, load); staffed && len(free) == 0 || err != nil {
			return "every agent that could take it is at its own or its runtime's limit; it starts when one of their tasks ends", err
		}
	}
	return "it starts as soon as the tasks ahead of it have started", nil
}

// Stuck says why the tasks in a lane cannot run until someone acts, or returns "".
func (l *Rules) Stuck(tx *store.Tx, lane tasks.Lane) (string, error) {
	if lane.Command {
		return "", nil
	}
	eligible, err := agents.Eligible(tx, lane)
	switch {
	case err != nil || slices.ContainsFunc(eligible, Startable):
		return "", err
	case len(eligible) == 0 && lane.AgentID != "":
		return "its agent " + lane.AgentID + " is terminated; give it to another with tasks/assign", nil
	case lane.AgentID != "" || lane.Runtime == runtimes.External:
		return "only external agents could take it, and the daemon does not run those; give it to another with tasks/assign", nil
	}
	runtime := cmp.Or(lane.Runtime, l.Runtimes.Default())
	if runtime == runtimes.External {
		return runtimes.NoCLI(l.Runtimes.Names()), nil
	}
	if missing := l.Runtimes.Installed(runtime); missing != nil {
		return missing.Error(), nil
	}
	return "", nil // the dispatcher will make an agent for it
}
