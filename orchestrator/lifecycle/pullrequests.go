package lifecycle

import (
	"cmp"
	"context"
	"errors"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// A task that lands by a pull request is running, with no lease, from when its work is pushed until the forge says what came of it.

var errChildPullRequest = fault.New(fault.Invalid, "a child's work lands with its parent's, so leave out pr")

// wantsPullRequest applies orchestrator.pr to a task that is to land, and to an agent's task of its own that could.
func (l *Rules) wantsPullRequest(spec tasks.Spec, origin Origin) bool {
	switch {
	case spec.PR != nil:
		return *spec.PR
	case !l.settings.Get().Orchestrator.PR || origin.ParentID != "":
		return false
	case spec.Merge != nil:
		return *spec.Merge
	}
	return spec.Command == "" && spec.Runtime != agents.External && spec.Workspace != "shared" && !origin.Workflow && origin.repoStates[spec.Base].IsBranch
}

// CheckForge refuses a pull request that could not be opened until a person has acted, as for want of a token. It is called outside a transaction.
func (l *Rules) CheckForge(ctx context.Context) error {
	if l.Forges == nil {
		return nil
	}
	if _, err := l.Forges.Get(ctx, ""); errors.Is(err, forge.ErrRefused) {
		return fault.New(fault.Invalid, "no pull request can be opened: %s", explainRefusal(err))
	}
	return nil
}

// explainRefusal words a forge.ErrRefused for the user.
func explainRefusal(err error) string {
	if forge.NeedsToken(err) {
		return err.Error() + ". The daemon reads a token as it starts, so after setting one, run: claude-flow restart"
	}
	return err.Error()
}

// awaitPullRequest follows a push to the branch of a task's pull request.
func awaitPullRequest(tx *store.Tx, task *taskdb.Row, pushed checkout.MergeCandidate) error {
	if !task.HasOpenPullRequest() {
		task.PullRequest = &tasks.PullRequest{Branch: task.PullBranch(), State: tasks.PullRequestOpen}
	}
	g := &task.Git
	if g.Pull.Feedback != "" && g.Pull.Pushed == pushed {
		addWarnings(task, "its agent changed nothing in answer to what the forge reported")
	}
	g.Pull = taskdb.Pull{Pushed: pushed, PushedAt: tx.Now, Awaited: true, Seen: g.Pull.Seen, Closed: g.Pull.Closed}
	g.LeaveQueue()
	return taskdb.Save(tx, task, "task:pushed")
}

// RecordPullRequest stores a request that has been opened, or whose description has been written, for the commit described.
func RecordPullRequest(tx *store.Tx, task *taskdb.Row, number int, url, described string) error {
	task.PullRequest.Number, task.PullRequest.URL, task.Git.Pull.Described = number, url, described
	if task.Git.Pull.Awaited {
		task.Git.Blocked, task.Message = "", AwaitsForge+url
	}
	return taskdb.Save(tx, task, "task:progress")
}

// RecordObstacle shows what is wrong with a pull request that waits, or with "" that nothing is.
func RecordObstacle(tx *store.Tx, task *taskdb.Row, obstacle string) error {
	task.Git.Pull.Obstacle = obstacle
	return taskdb.Save(tx, task, "task:progress")
}

// RebuildPullRequest has the merge queue push a task's work again, on its base as that is now. That needs no agent.
func RebuildPullRequest(tx *store.Tx, task *taskdb.Row) error {
	if !task.Git.Pull.Awaited {
		return nil
	}
	task.Git.Pull.Awaited, task.Git.Pull.Rebuild, task.Git.Pull.Obstacle, task.Message = false, true, "", ""
	task.Git.JoinQueue(tx.Now)
	return taskdb.Save(tx, task, "task:progress")
}

// DescribeAwaited says that a task waits for its pull request, and what may keep that from being merged.
func DescribeAwaited(task *taskdb.Row) string {
	if obstacle := task.Git.Pull.Obstacle; obstacle != "" {
		return AwaitsForge + task.PullRequest.URL + " (" + obstacle + "; to send it back to its agent: claude-flow tasks retry " + store.ShortID(task.ID) + ")"
	}
	return AwaitsForge + task.PullRequest.URL
}

// RecordForgeError shows why the forge cannot be asked about a task that waits for it. An empty reason says that it can again.
func RecordForgeError(tx *store.Tx, task *taskdb.Row, reason string) error {
	if !task.Git.Pull.Awaited || task.Git.Blocked == reason {
		return nil
	}
	task.Git.Blocked, task.Message = reason, reason
	if reason == "" {
		return taskdb.Save(tx, task, "task:progress")
	}
	return taskdb.Save(tx, task, "task:blocked")
}

// ForgeFeedback is what a forge has against a task's pull request.
type ForgeFeedback struct {
	// IDs are those of the failed checks and the reviews.
	IDs []string
	// Summary says it in a line, and Text is for the agent.
	Summary, Text string
	// Head is the branch's commit, if someone else has pushed that.
	Head string
}

// SendBackFromForge uses up an attempt of a task that waits for its pull request. If that was its last, the task fails, and the request stays open.
func (l *Rules) SendBackFromForge(tx *store.Tx, task *taskdb.Row, feedback ForgeFeedback) error {
	pull := &task.Git.Pull
	pull.Seen, pull.Feedback, pull.Head = append(pull.Seen, feedback.IDs...), feedback.Text, feedback.Head
	task.Git.Refresh, task.Judging = true, task.Judging.Reopened()
	failure := &tasks.Error{Kind: tasks.KindVerify, Message: feedback.Summary}
	task.Attempts[len(task.Attempts)-1].Error = failure
	return l.fail(tx, task, failure)
}

// RecordClosed cancels a task whose pull request has been closed, unless that has ended.
func RecordClosed(tx *store.Tx, task *taskdb.Row) error {
	task.PullRequest.State, task.Git.Pull = tasks.PullRequestClosed, taskdb.Pull{Closed: task.Git.Pull.Closed + 1}
	if task.Status.Ended() {
		return taskdb.Save(tx, task, "task:changed")
	}
	return Cancel(tx, task, "its pull request was closed without being merged")
}

// RecordMerged completes a task whose pull request has been merged, whatever it is doing. An attempt that is under way is stopped first.
func (l *Rules) RecordMerged(tx *store.Tx, task *taskdb.Row, merged taskdb.MergedPull) error {
	task.PullRequest.State, task.Git.Pull.Merged = tasks.PullRequestMerged, &merged
	lease, err := taskdb.LeaseOf(tx, task.ID)
	switch {
	case err != nil:
		return err
	case lease == nil:
		return l.landByPullRequest(tx, task)
	}
	if err := taskdb.Revoke(tx, task.ID, "its pull request was merged"); err != nil {
		return err
	}
	return taskdb.Save(tx, task, "task:progress")
}

func (l *Rules) landByPullRequest(tx *store.Tx, task *taskdb.Row) error {
	merged := *task.Git.Pull.Merged
	task.Git.Pull = taskdb.Pull{}
	if task.Status == tasks.Completed && task.Changes.Merged { // its base was found to have the work
		if found, landed := task.Changes.Landed, merged.Changes.Landed; found != nil && found.AlreadyThere && found.Commit == landed.Commit {
			found.AlreadyThere, found.ByHand, found.With = false, true, ""
		}
		return taskdb.Save(tx, task, "task:changed")
	}
	if task.Status != tasks.Running && task.Status != tasks.Pending {
		if err := taskdb.Move(tx, task, tasks.Pending); err != nil {
			return err
		}
		if err := reopenRun(tx, task.RunID); err != nil {
			return err
		}
		if err := propagate(tx, task); err != nil { // which revives the tasks that were cancelled for it
			return err
		}
	}
	warning := merged.Warning
	if task.Changes.Commit != merged.Changes.Landed.Work {
		merged.Changes.Branch = task.Changes.Branch
		warning = cmp.Or(warning, "its pull request was merged without the task's latest work, which stays on the branch "+task.Changes.Branch)
	}
	if warning != "" {
		addWarnings(task, warning)
	}
	task.Error, task.Message, task.Dismissed = nil, "", false
	return l.completeLanded(tx, task, &merged.Changes, merged.Included, warning == "")
}
