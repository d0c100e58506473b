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
	eligible, err := roster.Eligible(tx, lane)
	if err != nil {
		return found, err
	}
	found.AnyEligible = len(eligible) > 0
	var task *taskdb.Row // read only if a budget must be checked
	for _, agent := range eligible {
		atLimit := load.ByAgent[agent.ID] >= agent.MaxConcurrentTasks || load.runtimes.AtCapacity(agent.Runtime, load.byRuntime[agent.Runtime])
		if agent.Runtime == agents.External || atLimit {
			continue
		}
		hold := cmp.Or(load.pauseHold(tx, agent.Runtime), load.Route(lane.ParentID, agent.Runtime).Hold)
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
