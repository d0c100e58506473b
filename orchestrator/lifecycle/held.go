package lifecycle

import (
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

// Work that only a person can judge leaves its task Pending, with an approval in the inbox. A yes covers the commit that was shown.

// hold puts a running task's finished work in the inbox.
func hold(tx *store.Tx, task *taskdb.Row, reason string) error {
	shown := inbox.HeldWork{Name: task.MaskedLabel(), Reason: reason, Evidence: *task.Evidence}
	if task.Git.Merge {
		shown.MergesInto, shown.ByPullRequest = task.Git.Base, task.Git.PR
	}
	if task.Output != nil {
		shown.AgentSays = headAndTail(task.Output.Text)
	}
	arguments := jsonrpc.Raw(shown)
	approval := &inbox.Row{Key: inbox.KeyOf(task.ID, string(inbox.Work), arguments), Approval: inbox.Approval{
		Kind: inbox.Work, Subject: task.ID, Arguments: arguments, RequestedBy: task.CreatedBy, TaskID: task.ID,
	}}
	if err := insertApproval(tx, approval); err != nil {
		return err
	}
	task.Held = &tasks.Held{TaskID: task.ID, ApprovalID: approval.ID, Reason: reason}
	task.Error, task.Verified, task.Message = nil, false, describeHeld(task.Held)
	if err := cancelChildren(tx, task); err != nil {
		return err
	}
	if err := taskdb.Move(tx, task, tasks.Pending); err != nil {
		return err
	}
	return propagate(tx, task)
}

func describeHeld(held *tasks.Held) string {
	if held.Question != nil {
		who := "it needs you"
		if held.ApprovalID == "" {
			who = "it waits for its parent"
		}
		return fmt.Sprintf("%s, since %s (to answer: claude-flow tasks answer %s TEXT)", who, text.Head(held.Reason, 600), store.ShortID(held.TaskID))
	}
	return fmt.Sprintf("it needs you, since %s; to accept it: claude-flow approvals allow %s", text.Head(held.Reason, 600), store.ShortID(held.ApprovalID))
}

// accept lets held work go on. A failure of the base is accepted for every task, so others that wait only for that go on too.
func accept(tx *store.Tx, task *taskdb.Row, approval *inbox.Row) error {
	var failures []string
	for _, failure := range verify.OpenBaseFailures(task.Evidence) {
		if !failure.StopsTests {
			failures = append(failures, failure.ID)
		}
	}
	if err := taskdb.SetAccepted(tx, failures, true); err != nil {
		return err
	}
	if err := release(tx, task, approval); err != nil || len(failures) == 0 {
		return err
	}
	accepted, err := taskdb.AcceptedFailures(tx)
	if err != nil {
		return err
	}
	others, err := inbox.PendingWork(tx)
	for _, other := range others {
		waiting, err := taskdb.Get(tx, other.TaskID)
		if err != nil {
			return err
		}
		if waiting.Held == nil || !waitsOnlyFor(waiting.Evidence, accepted) {
			continue
		}
		if err := other.Close(tx, inbox.Allowed, approval.DecidedBy, "the same failure was accepted for "+task.ID); err != nil {
			return err
		}
		if err := release(tx, waiting, other); err != nil {
			return err
		}
	}
	return err
}

func waitsOnlyFor(e *tasks.Evidence, accepted []string) bool {
	return !e.NoChange && e.BaseUnknown == "" && len(verify.OpenFindings(e)) == 0 && (e.Review == nil || e.Review.Verdict == tasks.Approved) &&
		!slices.ContainsFunc(verify.OpenBaseFailures(e), func(f tasks.BaseFailure) bool { return f.StopsTests || !slices.Contains(accepted, f.ID) })
}

// release marks all in a held task's evidence as accepted, and uses up its approval.
func release(tx *store.Tx, task *taskdb.Row, approval *inbox.Row) error {
	for i, finding := range task.Evidence.Findings {
		if finding.Standing == "" {
			task.Evidence.Findings[i].Standing = tasks.Accepted
		}
	}
	for i := range task.Evidence.BaseFailures {
		task.Evidence.BaseFailures[i].Accepted = true
	}
	task.Evidence.Accepted, approval.Key = true, ""
	if err := approval.Save(tx); err != nil {
		return err
	}
	task.Held, task.Message = nil, ""
	if err := proceed(tx, task); err != nil || task.Status.Ended() {
		return err
	}
	return propagate(tx, task)
}

// withdrawHeld takes a task's work out of the inbox, since the task is to run again. The task stays Pending.
func withdrawHeld(tx *store.Tx, task *taskdb.Row) error {
	held := task.Held
	if task.Held, task.Judging.Behind = nil, false; held != nil {
		approval, err := inbox.Get(tx, held.ApprovalID)
		if err != nil {
			return err
		}
		approval.Key = ""
		if err := approval.Close(tx, inbox.Expired, "", "its task runs again"); err != nil {
			return err
		}
	}
	return taskdb.Save(tx, task, "task:retrying")
}

// proceed delivers work that has passed or been accepted, or completes its task. Work that builds on held work first waits for that,
// and is then judged again. If the task was Pending and has not ended, the caller updates its dependents.
func proceed(tx *store.Tx, task *taskdb.Row) error {
	wasRunning := task.Status == tasks.Running
	switch {
	case task.Judging.BuiltOnHeld:
		if err := awaitDependencies(tx, task); err != nil || task.Status.Ended() || !wasRunning {
			return err
		}
		if err := propagate(tx, task); err != nil {
			return err
		}
	case !needsDelivery(task):
		return complete(tx, task)
	case wasRunning:
		task.Git.JoinQueue(tx.Now)
		if err := taskdb.Save(tx, task, "task:progress"); err != nil {
			return err
		}
	default:
		task.Git.JoinQueue(tx.Now)
		return taskdb.Move(tx, task, tasks.Running)
	}
	return cancelChildren(tx, task)
}

// awaitDependencies makes finished work wait for the held work that it builds on, or be judged again once that is settled.
func awaitDependencies(tx *store.Tx, task *taskdb.Row) error {
	dependency, err := taskdb.UnsettledDependency(tx, task.ID)
	switch {
	case err != nil:
		return err
	case dependency == nil:
		task.Judging.Behind, task.Judging.Recheck, task.ReadyAt = false, true, tx.Now
	case dependency.Status.Ended():
		task.Error = dependencyError(dependency)
		return end(tx, task, tasks.Cancelled)
	default:
		task.Judging.Behind = true
	}
	if task.Status == tasks.Pending {
		return taskdb.Save(tx, task, "task:pending")
	}
	return taskdb.Move(tx, task, tasks.Pending)
}

// mayStartFromHeldWork is false for a task that could act on such work, as a deployment would, that would not see it, or that could end and pass it on.
func mayStartFromHeldWork(task *taskdb.Row) bool {
	return !task.Lane.Command && !task.AllowFailure && !task.Git.Shared && !task.NeedsApproval && task.Lane.Runtime != agents.External &&
		len(task.Tries) == 0 && task.TryOf == ""
}

// maxHeldDistance bounds how far heldAhead follows a chain of dependencies.
const maxHeldDistance = 100

// heldAhead returns the held work or the question that a Pending task waits for, directly or not, or nil.
func heldAhead(tx *store.Tx, task *taskdb.Row) (*tasks.Held, error) {
	if len(task.Dependencies)+len(task.Tries) == 0 && task.RunID == "" {
		return nil, nil
	}
	if waits, err := inbox.AnyPending(tx); err != nil || !waits && task.ParentID == "" { // a child's question is not in the inbox
		return nil, err
	}
	for range maxHeldDistance {
		asking, err := askingTries(tx, task)
		if err != nil {
			return nil, err
		} else if len(asking) > 0 {
			return asking[0].WaitsFor(), nil
		}
		if task, err = taskdb.UnsettledDependency(tx, task.ID); task == nil || task.Status != tasks.Pending {
			return nil, err
		} else if held := task.WaitsFor(); held != nil {
			return held, nil
		}
	}
	return nil, nil
}
