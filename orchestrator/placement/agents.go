package placement

import (
	"cmp"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Agents are those that the daemon could start on a queued task now.
type Agents struct {
	// Free is oldest first.
	Free []*roster.Row
	// AnyEligible says that some agent could take the task, if not now.
	AnyEligible bool
	// Hold is what keeps an agent that is not at its limit from starting. Of several, it is the one that ends first.
	Hold Hold
}

// Agents looks at the agents that could take a queued task.
func (load *Load) Agents(tx *store.Tx, taskID string, lane taskdb.Lane) (found Agents, err error) {
	eligible, err := roster.Eligible(tx, lane, load.DefaultRuntime)
	if err != nil {
		return found, err
	}
	found.AnyEligible = len(eligible) > 0
	var task *taskdb.Row // read only if a budget must be checked
	for _, agent := range eligible {
		runtime := load.RuntimeOf(tx, agent)
		atLimit := load.ByAgent[agent.ID] >= agent.MaxConcurrentTasks || load.runtimes.AtCapacity(runtime, load.byRuntime[runtime])
		if agent.Runtime == agents.External || atLimit {
			if until := load.Pauses[agent.Runtime].Until; runtime != agent.Runtime && found.Hold.Until.IsZero() {
				found.Hold.Until = until
			}
			continue
		}
		hold := cmp.Or(load.pauseHold(tx, runtime), load.Route(lane.ParentID, runtime).Hold)
		if runtime != agent.Runtime && hold.Reason != "" && hold.Until.IsZero() {
			hold.Until = load.Pauses[agent.Runtime].Until
		}
		if hold.Reason == "" {
			if task == nil {
				if task, err = taskdb.Get(tx, taskID); err != nil {
					return found, err
				}
			}
			if _, hold, err = load.Reserve(tx, task, agent); err != nil {
				return found, err
			}
		}
		if hold.Reason == "" {
			found.Free = append(found.Free, agent)
		} else if found.Hold.Until.IsZero() || !hold.Until.IsZero() && hold.Until.Before(found.Hold.Until) {
			found.Hold = hold
		}
	}
	return found, nil
}

// RuntimeOf returns the runtime that an agent's next attempt runs on: its own or, while that is at a limit, the first of its fallbacks that is not paused.
// If all are, it is the one whose pause ends first.
func (load *Load) RuntimeOf(tx *store.Tx, agent *roster.Row) string {
	soonest := agent.Runtime
	if p := load.Pauses[soonest]; !p.Active(tx) || !p.Limited && !p.Fixed {
		return soonest
	}
	for _, next := range load.Fallbacks(tx, agent.Runtime) {
		if p := load.Pauses[next]; !p.Active(tx) {
			return next
		} else if p.Until.Before(load.Pauses[soonest].Until) {
			soonest = next
		}
	}
	return soonest
}

// pauseHold says what keeps a runtime from starting an attempt. After a pause whose end was a guess, one attempt goes first as a probe.
func (load *Load) pauseHold(tx *store.Tx, runtime string) Hold {
	switch p := load.Pauses[runtime]; {
	case p.Active(tx):
		return Hold{Reason: p.Describe(), Until: p.Until}
	case !p.Until.IsZero() && !p.Fixed && load.byRuntime[runtime] > 0:
		return Hold{Reason: "the runtime " + p.Runtime + " was paused, and one attempt is finding out whether it works again"}
	}
	return Hold{}
}
