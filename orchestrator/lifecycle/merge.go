package lifecycle

import (
	"cmp"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/placement"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// QueueMerge puts a completed task's work in the merge queue. The task is running again until that has landed.
// pr says whether that is by a pull request. If it is nil, the task or else the settings say.
func (l *Rules) QueueMerge(tx *store.Tx, task *taskdb.Row, pr *bool) error {
	switch changes := task.Changes; {
	case task.Held != nil:
		return fault.New(fault.Conflict, "the work of %s cannot be merged yet: %s", task.Named(), describeHeld(task.Held))
	case task.IsReverted():
		return fault.New(fault.Conflict, "%s was merged, and then reverted by the commit %.12s; to bring it back, revert that task or commit", task.Named(), changes.Landed.RevertedBy)
	case pr != nil && *pr && task.ParentID != "":
		return errChildPullRequest
	case pr != nil && *pr != task.Git.PR && task.Git.Merge && !task.Status.Ended():
		return l.switchDelivery(tx, task, *pr)
	case changes != nil && changes.Merged, task.Git.Merge && !task.Status.Ended():
		return nil
	case !task.Status.Ended() || task.Status == tasks.Failed || len(task.Attempts) == 0 || task.Attempts[len(task.Attempts)-1].Outcome != "completed": // work that was cancelled in the merge queue may be merged
		return fault.New(fault.Conflict, "%s is %s; only completed work can be merged", task.Named(), task.Status)
	case changes == nil || changes.Branch == "":
		return fault.New(fault.Conflict, "%s left no work on a branch, so there is nothing to merge", task.Named())
	case !task.Git.IsBranch:
		return fault.New(fault.Conflict, "%s started from a commit and not from a branch; merge %s yourself", task.Named(), changes.Branch)
	}
	if err := checkParent(tx, task); err != nil {
		return err
	}
	if err := standInForTask(tx, task); err != nil {
		return err
	}
	if dependency, err := taskdb.UnsettledDependency(tx, task.ID); err != nil {
		return err
	} else if dependency != nil && task.Judging.BuiltOnHeld {
		return fault.New(fault.Conflict, "%s builds on the work of %s, which has not been accepted; settle that one first", task.Named(), dependency.Named())
	}
	l.landBy(task, *cmp.Or(pr, new(task.Git.PR || !task.Git.Merge && task.ParentID == "" && l.settings.Get().Orchestrator.PR)))
	task.Git.ByHand = !task.Git.PR && (task.Git.ByHand || !task.Git.Merge && task.ParentID == "")
	task.Git.Merge, task.Failures, task.Interruptions = true, 0, 0
	task.Git.JoinQueue(tx.Now)
	if lease, err := taskdb.LeaseOf(tx, task.ID); err != nil {
		return err
	} else if lease != nil {
		return fault.New(fault.Conflict, "the last merge of %s is still being stopped; try again in a few seconds", task.Named())
	}
	return resume(tx, task)
}

func (l *Rules) commitMessage(task *taskdb.Row) string {
	return deliver.Message(task.Git.Message, deliver.Masked(task.Task, task.WithSecrets(l.settings.Get().SecretSet())), task.Git.Author)
}

// SetMessage gives a task's commit a person's message, unless that is blank. The caller saves the task.
func SetMessage(task *taskdb.Row, message string) error {
	switch {
	case strings.TrimSpace(message) == "":
		return nil
	case !task.Status.Ended() || task.Changes != nil && task.Changes.Merged:
		return fault.New(fault.Conflict, "the message of %s can be changed only while it has ended, and is not merged", task.Named())
	}
	task.Git.Message, task.Git.Passed = message, checkout.MergeCandidate{}
	return nil
}

// switchDelivery has a task that is on its way to its base go by a pull request, or directly. A merge that is under way is stopped, and starts again.
func (l *Rules) switchDelivery(tx *store.Tx, task *taskdb.Row, pr bool) error {
	if task.HasOpenPullRequest() {
		return fault.New(fault.Conflict, "%s has an open pull request; merge that on the forge, or cancel the task first", task.Named())
	}
	l.landBy(task, pr)
	if task.Git.MergeAt.IsZero() {
		return taskdb.Save(tx, task, "task:progress")
	}
	task.Git.ByHand, task.Git.Blocked, task.Message = task.Git.ByHand && !pr, "", ""
	task.Git.JoinQueue(tx.Now)
	if err := taskdb.Revoke(tx, task.ID, "it is to land another way"); err != nil {
		return err
	}
	return taskdb.Save(tx, task, "task:progress")
}

func (l *Rules) landBy(task *taskdb.Row, pr bool) {
	if pr {
		task.Git.Remote = cmp.Or(task.Git.Remote, deliver.ForgeRemote(l.settings.Get()))
	} else if task.Git.PR {
		task.Git.Remote = l.settings.Get().Orchestrator.Remote
	}
	task.Git.PR = pr
}

// resume makes a task that had ended running again.
func resume(tx *store.Tx, task *taskdb.Row) error {
	task.Message, task.Error, task.Dismissed = "", nil, false
	if err := taskdb.Move(tx, task, tasks.Running); err != nil {
		return err
	}
	if err := reopenRun(tx, task.RunID); err != nil {
		return err
	}
	return propagate(tx, task)
}

// blockedRetryDelay returns how long to wait before trying a blocked task again. The longer it has been blocked, the longer the wait.
func blockedRetryDelay(tx *store.Tx, task *taskdb.Row) time.Duration {
	since := task.CreatedAt
	if n := len(task.Attempts); n > 0 {
		since = task.Attempts[n-1].EndedAt
	}
	return min(max(tx.Now.Sub(since)/10, time.Second), time.Minute)
}

// needsDelivery reports whether a task whose attempt succeeded has work to be merged or pushed.
func needsDelivery(task *taskdb.Row) bool {
	return task.Changes != nil && len(task.Changes.Files) > 0 && (task.Git.Merge || task.Git.Remote != "" && task.TryOf == "")
}

// StartMerge gives the merge queue a lease on each task of a batch, and returns the first. The work runs under that one.
func (l *Rules) StartMerge(tx *store.Tx, batch []*taskdb.Row, token, queue string, load *placement.Load) (*taskdb.Lease, error) {
	var leader *taskdb.Lease
	for _, task := range batch {
		if moved, rechecked := l.adoptSharedRemote(task), l.usePresentChecks(task); moved || rechecked {
			if err := taskdb.Save(tx, task, ""); err != nil {
				return nil, err
			}
		}
		lease := &taskdb.Lease{TaskID: task.ID, Attempt: len(task.Attempts)}
		lease.TakeOver(taskdb.MergeQueue, l.topology.NodeID, queue)
		if leader == nil {
			leader = lease
			continue
		}
		lease.Leader, leader.Batch = leader.ID, append(leader.Batch, task.ID)
		if err := lease.Grant(tx, auth.NewToken(auth.AttemptPrefix)); err != nil {
			return nil, err
		}
	}
	load.Add(leader)
	return leader, leader.Grant(tx, token)
}

// RecordOffers stores the commits that are about to land under a lease, or be pushed. It refuses once the lease is revoked.
func RecordOffers(tx *store.Tx, lease *taskdb.Lease, candidates map[string]checkout.MergeCandidate) error {
	if lease.Revoked != "" || lease.Holder != taskdb.MergeQueue {
		return fault.New(fault.Conflict, "the merge has been stopped, since %s", lease.Revoked)
	}
	for _, id := range append([]string{lease.TaskID}, lease.Batch...) {
		c, offered := candidates[id]
		if !offered {
			continue
		}
		if err := attempt.ValidateCommits(c.Onto, c.Work, c.Commit); err != nil {
			return err
		}
		task, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		task.Git.Offer(c)
		if err := taskdb.Save(tx, task, ""); err != nil {
			return err
		}
	}
	return nil
}
