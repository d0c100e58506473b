package lifecycle

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Origin is who asked for work.
type Origin struct {
	Caller string
	// Tree is the linked work tree whose branch is the default base, or empty for the root.
	Tree string
	// Exec says that the caller needed the exec permission for it.
	Exec bool
	// ParentID is the task whose attempt is the caller, if one is.
	ParentID string
	// Workflow says that the tasks are a workflow's steps.
	Workflow bool

	repoStates map[string]checkout.State // by base
}

// Create adds a task, or returns the one that has its idempotency key.
func (l *Rules) Create(tx *store.Tx, spec tasks.Spec, origin Origin) (task *taskdb.Row, warnings []string, err error) {
	if spec.IdempotencyKey != "" {
		if origin.ParentID != "" { // each parent has keys of its own
			spec.IdempotencyKey = origin.ParentID + "\n" + spec.IdempotencyKey
		}
		if task, err = taskdb.ByKey(tx, spec.IdempotencyKey); task != nil || err != nil {
			return task, []string{"a task with this idempotencyKey already exists, so nothing was created"}, err
		}
	}
	if err := l.checkQueueSize(tx, 1); err != nil {
		return nil, nil, err
	}
	if task, warnings, err = l.insert(tx, spec, origin, "", taskdb.StepOptions{}); err != nil {
		return nil, nil, err
	}
	if task.Status == tasks.Pending {
		if err := advance(tx, task); err != nil {
			return nil, nil, err
		}
	}
	if task.Budget != (tasks.Budget{}) && !task.Lane.Command {
		if runtime := cmp.Or(spec.Runtime, l.DefaultRuntime(tx)); l.runtimes.Silent(runtime) && task.Lane.AgentID == "" {
			warnings = append(warnings, "the runtime "+runtime+" reports no usage, so its first attempt is charged the whole budget; leave the budget out to allow more")
		}
	}
	if task.Error != nil {
		warnings = append(warnings, "the task is already cancelled: "+task.Error.Message)
	}
	return task, warnings, nil
}

func (l *Rules) checkQueueSize(tx *store.Tx, wanted int) error {
	counts, err := taskdb.Counts(tx)
	limit := l.settings.Get().Orchestrator.TaskQueueSize
	if err == nil && counts[tasks.Pending]+counts[tasks.Queued]+int64(wanted) > int64(limit) {
		return fault.New(fault.Unavailable, "the queue is full (orchestrator.taskQueueSize is %d); wait for tasks to end, or cancel some", limit)
	}
	return err
}

// insert stores a task, as Queued if nothing could hold it back and else as Pending.
func (l *Rules) insert(tx *store.Tx, spec tasks.Spec, origin Origin, runID string, step taskdb.StepOptions) (*taskdb.Row, []string, error) {
	settings := l.settings.Get()
	if err := settings.Held.Err(); err != nil { // it would be stored without the project's checks
		return nil, nil, err
	}
	if err := checkSpec(spec, settings.Terminal.AllowedCommands); err != nil {
		return nil, nil, err
	}
	task := &taskdb.Row{
		Task: tasks.Task{
			Name: spec.Name, Type: spec.Type, Description: spec.Description, Priority: cmp.Or(spec.Priority, 5),
			Input: spec.Input, Command: spec.Command, Verify: spec.Verify, MaxAttempts: cmp.Or(spec.MaxAttempts, 1),
			AllowFailure: spec.AllowFailure, Budget: spec.Budget, RunID: runID, CreatedBy: origin.Caller, Dependencies: []string{},
		},
		Lane: taskdb.Lane{Command: true}, Env: spec.Env, Model: spec.Model,
		Timeout:       cmp.Or(spec.Timeout, settings.Orchestrator.TaskTimeout).Std(),
		NeedsApproval: spec.Approval, FailOnInterrupt: spec.OnInterrupt == "fail" || spec.OnInterrupt == "" && spec.Approval, NeedsExec: origin.Exec, Step: step,
	}
	if spec.Directory != "" {
		task.Directory = filepath.Clean(spec.Directory)
	}
	task.Secrets.Add(secret.Fingerprints(settings.SecretSet().Find(spec.Name + "\n" + spec.Description))) // its events and its summary quote these
	var parent *taskdb.Row
	err := l.planTries(tx, task, &spec, origin)
	if err != nil {
		return nil, nil, err
	}
	if origin.ParentID != "" {
		if parent, err = l.linkToParent(tx, task, origin.ParentID); err != nil {
			return nil, nil, err
		}
		inheritFromParent(&spec, parent)
		if spec.Command == "" && len(spec.Verify) == 0 { // its agent is told the folder too
			task.Directory = cmp.Or(task.Directory, parent.Directory)
		}
	}
	for _, ref := range spec.Dependencies {
		dependency, err := taskdb.Get(tx, ref)
		if err != nil {
			return nil, nil, err
		} else if parent != nil && dependency.ParentID != parent.ID { // any other may be waiting for the parent
			return nil, nil, fault.New(fault.Invalid, "a child task can depend only on other children of its parent, and %s is not one", dependency.Named())
		}
		task.Dependencies = append(task.Dependencies, dependency.ID)
	}
	slices.Sort(task.Dependencies)
	task.Dependencies = slices.Compact(task.Dependencies)

	warnings, err := l.planGit(task, parent, spec, origin)
	if err != nil {
		return nil, nil, err
	}
	if spec.Command == "" {
		task.MaxAttempts = cmp.Or(spec.MaxAttempts, settings.Coordination.MaxRetries+1)
		if spec.Verify == nil && parent == nil { // the parent's checks judge the whole
			task.Verify, task.DefaultVerify = settings.Orchestrator.Verify, true
		}
		notes, err := l.assignLane(tx, task, parent, spec)
		if err == nil {
			err = l.retryRefusedLogin(tx, task)
		}
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, notes...)
	} else if spec.AssignToAgent+spec.AssignToAgentType+spec.Runtime+spec.Model != "" || len(spec.Capabilities) > 0 || spec.Budget != (tasks.Budget{}) {
		warnings = append(warnings, "a task with a command runs without an agent, so its choice of agent, runtime, model or budget has no effect")
	}
	if err := l.planJudging(tx, task, spec); err != nil {
		return nil, nil, err
	}
	if warning := settings.MissingUnits["orchestrator.taskTimeout"]; warning != "" && spec.Timeout == 0 {
		warnings = append(warnings, warning)
	} else if task.Timeout < time.Second {
		warnings = append(warnings, fmt.Sprintf(`its timeout is only %s; a bare number is milliseconds, so write seconds as "30s"`, task.Timeout))
	}
	return task, warnings, taskdb.Insert(tx, task, spec.IdempotencyKey, runID == "" && !task.NeedsApproval && len(task.Dependencies)+len(task.Tries) == 0)
}

// planJudging sets how a new task's work is judged, and refuses a task whose work could land unchecked.
func (l *Rules) planJudging(tx *store.Tx, task *taskdb.Row, spec tasks.Spec) error {
	task.AllowTestChanges, task.Review = spec.AllowTestChanges, spec.Review
	switch {
	case task.ParentID != "" && (spec.AllowTestChanges || spec.Review != ""):
		return fault.New(fault.Forbidden, "a child's work is judged through its parent, so leave out allowTestChanges and review")
	case task.ParentID != "":
		return nil
	case spec.Command != "" && spec.Review != "":
		return fault.New(fault.Invalid, "a review is of an agent's work, so it cannot go with command")
	case spec.Command != "":
		return nil
	case task.Git.Merge && !task.Git.PR && task.DefaultVerify && len(task.Verify) == 0:
		return fault.New(fault.Invalid, "it has no checks, so its work would be merged unchecked; give it some with --verify or orchestrator.verify, or say that you mean this with --no-verify (an empty verify)")
	case task.Git.Base != "" && spec.Runtime != agents.External:
		task.Review = cmp.Or(spec.Review, l.settings.Get().Orchestrator.Review)
	}
	switch task.Review {
	case "":
		return nil
	case agents.External:
		return fault.New(fault.Invalid, "a review needs a runtime that the daemon runs, and not external")
	}
	if err := l.checkInstalled(tx, task.Review); err != nil {
		return fmt.Errorf("its reviewer cannot run: %w", err)
	}
	return nil
}

func checkSpec(spec tasks.Spec, allowed proc.Allowlist) error {
	for _, line := range append([]string{spec.Command}, spec.Verify...) {
		if _, err := allowed.Line(line); line != "" && err != nil {
			return err
		}
	}
	problems := proc.EnvProblems("env", spec.Env)
	if slices.ContainsFunc(spec.Verify, func(s string) bool { return strings.TrimSpace(s) == "" }) {
		problems = append(problems, "a command in verify must not be blank, since it would pass")
	}
	if strings.Contains(spec.Command+strings.Join(spec.Verify, ""), "\x00") {
		problems = append(problems, "command and verify cannot hold a NUL character")
	}
	if dir := spec.Directory; dir != "" && (!filepath.IsLocal(dir) || strings.Contains(dir, "\x00") || len(dir) > 1000) {
		problems = append(problems, fmt.Sprintf("directory must be a path from the project's root that stays inside it, such as services/api, not %.100q", dir))
	}
	if len(strings.Join(spec.Capabilities, "")) > 1000 {
		problems = append(problems, "capabilities are longer than the limit of 1000 bytes in all")
	}
	return fault.Problems(problems)
}
