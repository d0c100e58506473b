package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/workflows"
)

// Execute starts a run of a plan, or returns the one that has the idempotency key.
func (l *Rules) Execute(tx *store.Tx, plan *workflows.Plan, key string, origin Origin) (run *workflows.Row, warnings []string, err error) {
	if key != "" {
		if run, err = workflows.ByKey(tx, key); run != nil || err != nil {
			return run, []string{"a run with this idempotencyKey already exists, so nothing was started"}, err
		}
	}
	if err := l.checkRoom(tx, len(plan.Steps)); err != nil {
		return nil, nil, err
	}
	if run, err = workflows.Insert(tx, plan, key); err != nil {
		return nil, nil, err
	}
	agentIDs, err := l.spawnAgents(tx, plan, run.ID)
	if err != nil {
		return nil, nil, err
	}
	taskIDs := map[string]string{}
	var first []*tasks.Row
	for position, step := range plan.Steps {
		spec := step.Spec
		spec.AssignToAgent = cmp.Or(agentIDs[spec.AssignToAgent], spec.AssignToAgent)
		spec.Dependencies = nil
		for _, id := range step.Dependencies {
			spec.Dependencies = append(spec.Dependencies, taskIDs[id])
		}
		task, notes, err := l.insert(tx, spec, origin, run.ID)
		if err == nil {
			err = l.checkStaffed(tx, task)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("step %s: %w", step.ID, err)
		}
		if err := workflows.AddStep(tx, run.ID, position, step, task.ID); err != nil {
			return nil, nil, err
		}
		for _, note := range notes {
			warnings = append(warnings, "step "+step.ID+": "+note)
		}
		if taskIDs[step.ID] = task.ID; len(step.Dependencies) == 0 {
			first = append(first, task)
		}
	}
	for _, task := range first {
		if err := l.advance(tx, task); err != nil {
			return nil, nil, err
		}
	}
	run, err = workflows.Get(tx, run.ID)
	return run, warnings, err
}

func (l *Rules) spawnAgents(tx *store.Tx, plan *workflows.Plan, runID string) (ids map[string]string, err error) {
	ids = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(plan.Agents)) {
		agent, _, err := l.Spawn(tx, *plan.Agents[name], runID)
		if err == nil {
			err = l.Runtimes.Installed(agent.Runtime)
		}
		if err != nil {
			return nil, fmt.Errorf("agent %s: %w", name, err)
		}
		ids[name] = agent.ID
	}
	return ids, nil
}

// checkStaffed refuses a step that nobody could take. A run that stopped half-way for that would be worse than none.
func (l *Rules) checkStaffed(tx *store.Tx, task *tasks.Row) error {
	if eligible, err := agents.Eligible(tx, task.Lane); len(eligible) > 0 || err != nil {
		return err
	}
	reason, err := l.Stuck(tx, task.Lane)
	if reason != "" {
		return fault.New(fault.Unavailable, "%s", reason)
	}
	return err
}

// CancelRun ends a run and all of its tasks.
func (l *Rules) CancelRun(tx *store.Tx, run *workflows.Row) error {
	if run.Status.Ended() {
		return nil
	}
	ids, err := workflows.Unfinished(tx, run.ID, math.MaxInt32)
	if err != nil {
		return err
	}
	run.Cancelled = true
	if err := workflows.Save(tx, run, run.Status); err != nil {
		return err
	}
	return l.cancelAll(tx, ids, "its run was cancelled")
}

// settleRun ends a run whose tasks have all ended, and its agents with it.
func (l *Rules) settleRun(tx *store.Tx, runID string) error {
	if runID == "" {
		return nil
	}
	verdict, err := workflows.Verdict(tx, runID)
	if err != nil || !verdict.Ended() {
		return err
	}
	run, err := workflows.Get(tx, runID)
	if err != nil {
		return err
	}
	if run.Cancelled {
		verdict = tasks.Cancelled
	}
	if err := setAgents(tx, runID, agents.Terminated, "its run ended"); err != nil {
		return err
	}
	return workflows.Save(tx, run, verdict)
}

func reopenRun(tx *store.Tx, runID string) error {
	if runID == "" {
		return nil
	}
	run, err := workflows.Get(tx, runID)
	if err != nil || !run.Status.Ended() {
		return err
	}
	run.Cancelled = false
	if err := workflows.Save(tx, run, tasks.Running); err != nil {
		return err
	}
	return setAgents(tx, runID, agents.Idle, "its run was reopened")
}

func setAgents(tx *store.Tx, runID string, status agents.Status, reason string) error {
	own, err := agents.OfRun(tx, runID, status == agents.Terminated)
	if err != nil {
		return err
	}
	for _, agent := range own {
		if status != agents.Terminated && !agent.EndedWithRun {
			continue // someone terminated it
		}
		agent.EndedWithRun = status == agents.Terminated
		if err := agents.Save(tx, agent, status, reason); err != nil {
			return err
		}
	}
	return nil
}
