package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// Execute starts a run of a plan, or returns the one that has the idempotency key.
func (l *Rules) Execute(tx *store.Tx, plan *plan.Plan, key string, origin Origin) (run *runs.Row, warnings []string, err error) {
	if key != "" {
		if run, err = runs.ByKey(tx, key); run != nil || err != nil {
			return run, []string{"a run with this idempotencyKey already exists, so nothing was started"}, err
		}
	}
	if err := l.checkQueueSize(tx, len(plan.Steps)); err != nil {
		return nil, nil, err
	}
	if run, err = runs.Insert(tx, plan, key); err != nil {
		return nil, nil, err
	}
	agentIDs, err := l.spawnAgents(tx, plan, run.ID)
	if err != nil {
		return nil, nil, err
	}
	warnings = slices.Clone(plan.Warnings)
	taskIDs, warned := map[string]string{}, map[string]bool{}
	var first []*taskdb.Row
	for position, step := range plan.Steps {
		spec := step.Spec
		spec.AssignToAgent = cmp.Or(agentIDs[spec.AssignToAgent], spec.AssignToAgent)
		spec.Dependencies = nil
		for _, id := range step.Dependencies {
			spec.Dependencies = append(spec.Dependencies, taskIDs[id])
		}
		task, notes, err := l.insert(tx, spec, origin, run.ID, step.StepOptions)
		if err == nil {
			err = l.checkHasAgent(tx, task)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("step %s: %w", step.ID, err)
		}
		if err := runs.AddStep(tx, run.ID, position, step, task.ID); err != nil {
			return nil, nil, err
		}
		for _, note := range notes {
			if !warned[note] && !strings.HasPrefix(note, spawnedWarning) {
				warnings, warned[note] = append(warnings, "step "+step.ID+": "+note), true
			}
		}
		taskIDs[step.ID] = task.ID
		if len(step.Dependencies) == 0 {
			first = append(first, task)
		}
	}
	for _, task := range first {
		if task, err = taskdb.Get(tx, task.ID); err == nil && task.Status == tasks.Pending { // an earlier one may have failed the run already
			err = advance(tx, task)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	run, err = runs.Get(tx, run.ID)
	return run, warnings, err
}

func (l *Rules) spawnAgents(tx *store.Tx, plan *plan.Plan, runID string) (ids map[string]string, err error) {
	ids = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(plan.Agents)) {
		agent, _, err := l.Spawn(tx, *plan.Agents[name], runID)
		if err == nil && plan.Agents[name].Runtime != agents.External {
			err = l.checkInstalled(tx, agent.Runtime)
		}
		if err != nil {
			return nil, fmt.Errorf("agent %s: %w", name, err)
		}
		ids[name] = agent.ID
	}
	return ids, nil
}

// checkHasAgent refuses a step that no agent could take, so that the run fails at once and not half-way.
func (l *Rules) checkHasAgent(tx *store.Tx, task *taskdb.Row) error {
	if eligible, err := roster.Eligible(tx, task.Lane, l.DefaultRuntime); len(eligible) > 0 || err != nil {
		return err
	}
	reason, err := l.WhyStuck(tx, task.Lane)
	if reason != "" {
		return fault.New(fault.Unavailable, "%s", reason)
	}
	return err
}

// CancelRun ends a run and all of its tasks.
func CancelRun(tx *store.Tx, run *runs.Row) error {
	if run.Status.Ended() {
		return nil
	}
	run.Cancelled = true
	return stopRun(tx, run, "its run was cancelled")
}

// stopRun stores a run that is not to go on, and cancels its tasks.
func stopRun(tx *store.Tx, run *runs.Row, reason string) error {
	ids, err := taskdb.UnfinishedInRun(tx, run.ID, math.MaxInt32)
	if err != nil {
		return err
	}
	if err := runs.Save(tx, run, run.Status); err != nil {
		return err
	}
	return cancelAll(tx, ids, reason)
}

// ExpireRuns fails the runs that are past their time limits, and returns when the next one may be. Waiting for a person does not count.
func ExpireRuns(tx *store.Tx) (next time.Time, err error) {
	for {
		run, err := runs.NextDeadline(tx)
		if run == nil {
			return next, err
		} else if run.Deadline.After(tx.Now) {
			return run.Deadline, nil
		}
		waited, err := inbox.Waited(tx, run.ID, run.Since)
		if err != nil {
			return next, err
		}
		if left := run.Timeout + waited - tx.Now.Sub(run.Since); left > 0 {
			run.Deadline = tx.Now.Add(max(left, time.Second))
			if err := runs.Save(tx, run, run.Status); err != nil {
				return next, err
			}
			continue
		}
		run.Error, run.Deadline = fmt.Sprintf("it ran past its time limit of %s", run.Timeout), time.Time{}
		if err := stopRun(tx, run, "its run ran out of time"); err != nil {
			return next, err
		}
	}
}

// RetryRun retries the steps of a run that failed or were cancelled. limit, unless it is zero, replaces the run's budget.
// authorize may refuse a step.
func (l *Rules) RetryRun(tx *store.Tx, run *runs.Row, limit tasks.Budget, authorize func(*taskdb.Row) error) error {
	steps, err := taskdb.RunSteps(tx, run.ID)
	steps = slices.DeleteFunc(steps, func(s workflows.Step) bool { return s.Status != tasks.Failed && s.Status != tasks.Cancelled })
	switch {
	case err != nil:
		return err
	case len(steps) == 0 && (limit == (tasks.Budget{}) || run.Status.Ended()):
		return fault.New(fault.Conflict, "%s is %s, and has no step that failed or was cancelled", run.ID, run.Status)
	case limit != (tasks.Budget{}):
		if err := runs.SetBudget(tx, run, limit); err != nil {
			return err
		}
	}
	// All are reopened before any goes on, or one that fails again at once would end the run without the rest.
	for _, phase := range []func(*taskdb.Row) error{
		func(task *taskdb.Row) error {
			if err := authorize(task); err != nil {
				return err
			}
			return l.reopen(tx, task, "", tasks.Budget{})
		},
		func(task *taskdb.Row) error { return propagate(tx, task) },
		func(task *taskdb.Row) error {
			if task.Status != tasks.Pending {
				return nil
			}
			return advance(tx, task)
		},
	} {
		for _, step := range steps {
			task, err := taskdb.Get(tx, step.TaskID)
			if err == nil {
				err = phase(task)
			}
			if err != nil {
				return fmt.Errorf("step %s: %w", step.Step, err)
			}
		}
	}
	return nil
}

// settleRun ends a run whose tasks have all ended, and its agents with it. stepFailed says that one of them has just failed.
func settleRun(tx *store.Tx, runID string, stepFailed bool) error {
	if runID == "" {
		return nil
	}
	status, err := runs.StatusFromTasks(tx, runID)
	if err != nil || !status.Ended() && !stepFailed {
		return err
	}
	run, err := runs.Get(tx, runID)
	if err != nil {
		return err
	}
	switch {
	case !status.Ended() && run.FailFast && run.Error == "":
		run.Error = "a step failed, and failurePolicy is fail-fast"
		return stopRun(tx, run, "another step failed")
	case !status.Ended():
		return nil
	case run.Cancelled:
		status = tasks.Cancelled
	case run.Error != "":
		status = tasks.Failed
	}
	if err := setRunAgentsStatus(tx, runID, agents.Terminated, "its run ended"); err != nil {
		return err
	}
	return runs.Save(tx, run, status)
}

func reopenRun(tx *store.Tx, runID string) error {
	if runID == "" {
		return nil
	}
	run, err := runs.Get(tx, runID)
	if err != nil || !run.Status.Ended() {
		return err
	}
	run.Cancelled, run.Error = false, ""
	if err := runs.Save(tx, run, tasks.Running); err != nil {
		return err
	}
	return setRunAgentsStatus(tx, runID, agents.Idle, "its run was reopened")
}

func setRunAgentsStatus(tx *store.Tx, runID string, status agents.Status, reason string) error {
	own, err := roster.OfRun(tx, runID, status == agents.Terminated)
	if err != nil {
		return err
	}
	for _, agent := range own {
		if status != agents.Terminated && !agent.EndedWithRun {
			continue // someone terminated it
		}
		agent.EndedWithRun = status == agents.Terminated
		if err := roster.Save(tx, agent, status, reason); err != nil {
			return err
		}
	}
	return nil
}
