package lifecycle

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// linkToParent makes a new task the child of the one whose attempt asked for it, and returns the parent.
func (l *Rules) linkToParent(tx *store.Tx, task *taskdb.Row, parentID string) (*taskdb.Row, error) {
	parent, err := taskdb.Get(tx, parentID)
	if err != nil {
		return nil, err
	}
	if err := checkNotReviewing(tx, parent.ID); err != nil {
		return nil, err
	}
	children, err := taskdb.CountChildren(tx, parent.ID)
	if err != nil {
		return nil, err
	}
	switch limits := l.settings.Get().Orchestrator; {
	case parent.Status != tasks.Running:
		return nil, fault.New(fault.Conflict, "%s is %s, so it can delegate no more", parent.Named(), parent.Status)
	case parent.Depth >= limits.MaxTaskDepth:
		return nil, fault.New(fault.Forbidden, "tasks may be delegated %d deep (orchestrator.maxTaskDepth); do this work yourself", limits.MaxTaskDepth)
	case children >= limits.MaxChildTasks:
		return nil, fault.New(fault.Forbidden, "a task may have %d children (orchestrator.maxChildTasks); do the rest yourself", limits.MaxChildTasks)
	}
	task.ParentID, task.Depth, task.AsksPermission = parent.ID, parent.Depth+1, parent.AsksPermission || l.runtimes.NeedsApproval(parent.Runtime)
	if parent.AssignedAgent != "" { // whose runtime is another while that has fallen back
		agent, err := roster.Get(tx, parent.AssignedAgent)
		if err != nil {
			return nil, err
		}
		task.AsksPermission = task.AsksPermission || l.runtimes.NeedsApproval(agent.Runtime)
	}
	task.Secrets.Add(parent.Secrets.Fingerprints)
	if parent.Delegated {
		return parent, nil
	}
	parent.Delegated = true
	lease, err := taskdb.LeaseOf(tx, parent.ID)
	if lease != nil {
		lease.Delegated = true
		err = lease.Save(tx)
	}
	if err != nil {
		return nil, err
	}
	return parent, taskdb.Save(tx, parent, "")
}

// inheritFromParent gives a child task to an implementer on its parent's runtime, unless its spec says otherwise.
func inheritFromParent(spec *tasks.Spec, parent *taskdb.Row) {
	if spec.AssignToAgent == "" {
		spec.AssignToAgentType, spec.Runtime = cmp.Or(spec.AssignToAgentType, "implementer"), cmp.Or(spec.Runtime, parent.Runtime)
	}
}

// confineChild keeps the child of a sandboxed task from the agents that could write more than its parent can.
func (l *Rules) confineChild(tx *store.Tx, lane *taskdb.Lane, parent *taskdb.Row) error {
	if parent == nil || l.settings.Get().Sandbox.Off() || parent.IsCommandInRoot() {
		return nil
	}
	if lane.Runtime == agents.External {
		return fault.New(fault.Forbidden, "a task in a sandbox cannot delegate to an external agent, which has none; name another runtime")
	}
	lane.Sandboxed = true
	if parent.AssignedAgent == "" {
		return nil
	}
	agent, err := roster.Get(tx, parent.AssignedAgent)
	if err == nil {
		lane.ParentDir = agent.WorkingDirectory
	}
	return err
}

// cancelChildren cancels the children of a task that will not wait for them.
func cancelChildren(tx *store.Tx, task *taskdb.Row) error {
	if !task.Delegated {
		return nil
	}
	ids, err := taskdb.UnfinishedChildren(tx, task.ID)
	if err != nil {
		return err
	}
	return cancelAll(tx, ids, parentEnded)
}

const parentEnded = "its parent ended"

// touchParent counts a child's end as activity of its parent, which restarts the parent's stall timeout.
func touchParent(tx *store.Tx, child *taskdb.Row) error {
	if child.ParentID == "" {
		return nil
	}
	parent, err := taskdb.Get(tx, child.ParentID)
	if err != nil {
		return err
	}
	parent.ActiveAt = tx.Now
	if parent.Question != nil && parent.Dialogue.ForChild == child.ID && child.Message != parentEnded {
		return resumeWith(tx, parent, tasks.Message{Kind: tasks.Answered, By: child.ID, Text: "None is needed, since that task is " + string(child.Status) + "."})
	}
	return taskdb.Save(tx, parent, "")
}

// checkParent refuses more work on a child whose parent has finished, and so would never collect the result.
func checkParent(tx *store.Tx, task *taskdb.Row) error {
	if task.ParentID == "" {
		return nil
	}
	parent, err := taskdb.Get(tx, task.ParentID)
	if err == nil && (parent.Status.Ended() || !parent.Git.MergeAt.IsZero() || parent.Git.Pull.Awaited) {
		return fault.New(fault.Conflict, "%s was delegated by %s, which has finished; retry that one", task.Named(), parent.Named())
	} else if err != nil {
		return err
	}
	return checkNotReviewing(tx, parent.ID)
}

// BeginReview ends a task's delegating for the rest of its attempt, so that its reviewer cannot change the work through a child.
func BeginReview(tx *store.Tx, lease *taskdb.Lease) error {
	lease.Reviewing = true
	if err := lease.Save(tx); err != nil {
		return err
	}
	task, err := taskdb.Get(tx, lease.TaskID)
	if err != nil {
		return err
	}
	return cancelChildren(tx, task)
}

func checkNotReviewing(tx *store.Tx, parentID string) error {
	lease, err := taskdb.LeaseOf(tx, parentID)
	if lease != nil && lease.Reviewing {
		return fault.New(fault.Forbidden, "the work of %s is being reviewed, so no child may change it", parentID)
	}
	return err
}

// noteIncompleteChildren sets the message of a task that completes although some of its children did not.
func noteIncompleteChildren(tx *store.Tx, task *taskdb.Row, status tasks.Status) error {
	if status != tasks.Completed || !task.Delegated {
		return nil
	}
	children, err := taskdb.Children(tx, task.ID)
	var incomplete []string
	for _, child := range children {
		if child.Status != tasks.Completed {
			incomplete = append(incomplete, fmt.Sprintf("%q %s (%s)", child.MaskedLabel(), store.ShortID(child.ID), child.Status))
		}
	}
	if len(incomplete) > 0 {
		task.Message = fmt.Sprintf("%d of its %d child tasks did not complete: %s", len(incomplete), len(children), strings.Join(incomplete, ", "))
	}
	return err
}
