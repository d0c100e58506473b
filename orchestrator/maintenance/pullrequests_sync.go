package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/backlog"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// follower asks a forge about one task, as that was when it was read.
type follower struct {
	*PullRequests
	forge forge.Forge
	task  *taskdb.Row
}

// update changes the task, unless its pull request has ended or been pushed to meanwhile.
func (f follower) update(ctx context.Context, change func(*store.Tx, *taskdb.Row) error) error {
	return f.DB.Write(ctx, func(tx *store.Tx) error {
		task, err := taskdb.Get(tx, f.task.ID)
		if err != nil || !task.HasOpenPullRequest() || !task.Git.Pull.PushedAt.Equal(f.task.Git.Pull.PushedAt) {
			return err
		}
		return change(tx, task)
	})
}

func (f follower) sync(ctx context.Context) error {
	unwanted := f.task.Status == tasks.Cancelled || f.task.Status == tasks.Completed || f.task.Status == tasks.Failed && f.task.Dismissed
	request, err := f.findOrCreate(ctx, !unwanted)
	switch {
	case err != nil:
		return err
	case request == nil, request.State == forge.Closed:
		return f.update(ctx, lifecycle.RecordClosed)
	case request.State == forge.Merged:
		return f.recordMerged(ctx, request)
	case unwanted:
		if err := f.forge.Close(ctx, request.Number); err != nil {
			return err
		}
		return f.update(ctx, lifecycle.RecordClosed)
	case !f.task.Git.Pull.Awaited:
		return nil
	}
	if err := f.describe(ctx, request); err != nil {
		return err
	}
	return f.sendBackIfNeeded(ctx, request)
}

// findOrCreate looks for the request by its branch first, since a crash may have come between opening it and storing its number.
func (f follower) findOrCreate(ctx context.Context, create bool) (request *forge.PullRequest, err error) {
	known := f.task.PullRequest
	if known.Number != 0 {
		return f.forge.Get(ctx, known.Number)
	}
	if request, err = f.forge.Find(ctx, known.Branch); request == nil && err == nil && create {
		request, err = f.forge.Create(ctx, f.draft(ctx))
	}
	if request == nil || err != nil {
		return nil, err
	}
	return request, f.update(ctx, func(tx *store.Tx, task *taskdb.Row) error {
		return lifecycle.RecordPullRequest(tx, task, request.Number, request.URL, "")
	})
}

func (f follower) draft(ctx context.Context) forge.Draft {
	secrets := f.task.WithSecrets(f.Rules.Secrets(ctx))
	title, body := deliver.Describe(deliver.Masked(f.task.Task, secrets), f.task.Git.Message, f.task.Git.Author)
	return forge.Draft{Head: f.task.PullRequest.Branch, Base: f.task.Git.Base, Title: secrets.Mask(title), Body: secrets.Mask(body)}
}

// describe writes the description once for each push.
func (f follower) describe(ctx context.Context, request *forge.PullRequest) error {
	pull := f.task.Git.Pull
	if pull.Described == pull.Pushed.Commit {
		return nil
	}
	if draft := f.draft(ctx); draft.Body != request.Body {
		if err := f.forge.Update(ctx, request.Number, draft); err != nil {
			return err
		}
	}
	return f.update(ctx, func(tx *store.Tx, task *taskdb.Row) error {
		return lifecycle.RecordPullRequest(tx, task, request.Number, request.URL, pull.Pushed.Commit)
	})
}

// offered returns the task's own candidate that a request is at, if it is at one.
func (f follower) offered(request *forge.PullRequest) (checkout.MergeCandidate, bool) {
	i := slices.IndexFunc(f.task.Git.Offered, func(c checkout.MergeCandidate) bool { return c.Commit == request.HeadCommit })
	if i < 0 {
		return f.task.Git.Pull.Pushed, false
	}
	return f.task.Git.Offered[i], true
}

func (f follower) sendBackIfNeeded(ctx context.Context, request *forge.PullRequest) error {
	var feedback lifecycle.ForgeFeedback
	pull := f.task.Git.Pull
	commit := pull.Pushed.Commit // a forge may show an earlier one for a while after a push
	if _, ours := f.offered(request); !ours && checkout.IsCommitID(request.HeadCommit) && !f.Forges.Repo.Contains(ctx, commit, request.HeadCommit) {
		commit, feedback.Head = request.HeadCommit, request.HeadCommit
	}
	failures, err := f.forge.Failures(ctx, commit)
	if err != nil {
		return err
	}
	reviews, err := f.forge.ChangeRequests(ctx, request.Number)
	if err != nil {
		return err
	}
	obstacle := deliver.FailedChecks(failures)
	tip := f.movedBase(ctx, request)
	if tip != "" {
		obstacle = strings.TrimPrefix(obstacle+", and the forge cannot merge it with "+f.task.Git.Base+" now", ", and ")
	}
	seen := func(id string) bool {
		if slices.Contains(pull.Seen, id) {
			return true
		}
		feedback.IDs = append(feedback.IDs, id)
		return false
	}
	failures = slices.DeleteFunc(failures, func(failure forge.Failure) bool { return seen("check " + failure.ID) })
	reviews = slices.DeleteFunc(reviews, func(review forge.Review) bool { return seen("review " + review.ID) })
	if len(feedback.IDs) == 0 {
		if tip != "" && feedback.Head == "" && f.ticksConflict(ctx, tip) {
			return f.update(ctx, lifecycle.RebuildPullRequest)
		}
		if obstacle == pull.Obstacle {
			return nil
		}
		return f.update(ctx, func(tx *store.Tx, task *taskdb.Row) error { return lifecycle.RecordObstacle(tx, task, obstacle) })
	}
	summary, prompt := deliver.Feedback(failures, reviews)
	secrets := f.task.WithSecrets(f.Rules.Secrets(ctx))
	feedback.Summary, feedback.Text = secrets.Mask(summary), secrets.Mask(prompt)
	return f.update(ctx, func(tx *store.Tx, task *taskdb.Row) error {
		if !task.Git.Pull.Awaited {
			return nil
		}
		return f.Rules.SendBackFromForge(tx, task, feedback)
	})
}

// movedBase returns the base's tip if the forge cannot merge the request, and the base has moved, so that it could conflict at all.
func (f follower) movedBase(ctx context.Context, request *forge.PullRequest) string {
	if !request.Unmergeable {
		return ""
	}
	tip, err := f.Forges.Repo.BaseTip(ctx, checkout.Base{Name: f.task.Git.Base, Remote: f.task.Git.Remote})
	if err != nil || tip == f.task.Git.Pull.Pushed.Onto {
		return ""
	}
	return tip
}

// ticksConflict reports whether a box that the request ticks is next to a line that has changed on the base.
func (f follower) ticksConflict(ctx context.Context, tip string) bool {
	boxes, _ := store.View(ctx, f.DB, func(tx *store.Tx) ([]backlog.Box, error) { return taskdb.Boxes(tx, f.task) }) // the next look tries again
	return slices.ContainsFunc(boxes, func(box backlog.Box) bool {
		return f.Forges.Repo.TicksConflict(ctx, f.task.Git.Pull.Pushed, tip, box.File)
	})
}

// recordMerged fetches what has landed first, so that the task's dependents can start from it.
func (f follower) recordMerged(ctx context.Context, request *forge.PullRequest) error {
	task, repo := f.task, f.Forges.Repo
	pushed, ours := f.offered(request)
	base := checkout.Base{Name: request.Base, Remote: task.Git.Remote}
	tip, err := repo.BaseTip(ctx, base)
	if err != nil {
		return err
	}
	landed := request.MergeCommit
	if !checkout.IsCommitID(landed) || !repo.Contains(ctx, tip, landed) {
		return fmt.Errorf("it has been merged, but %s of %s does not have its commit %.12s", base.Name, base.Remote, landed)
	}
	merged := taskdb.MergedPull{Changes: *task.Changes}
	merged.Changes.Merged, merged.Changes.Landed = true, &tasks.Landing{Commit: landed, Branch: base.Name, Work: pushed.Work, ByHand: true}
	if !ours {
		merged.Warning = "its pull request was merged with commits of someone else's, which the daemon has not checked"
	} else if failures, err := f.forge.Failures(ctx, pushed.Commit); err != nil && !errors.Is(err, forge.ErrRefused) {
		return err
	} else if len(failures) > 0 {
		merged.Warning = "its pull request was merged although " + deliver.FailedChecks(failures)
	}
	// Otherwise the forge may have rebased several commits, of which this is only the last.
	parents := repo.Parents(ctx, landed)
	whole := len(parents) > 1 || ours && slices.Equal(repo.Parents(ctx, pushed.Commit), []string{pushed.Onto})
	if whole && len(parents) > 0 {
		merged.Changes.From, merged.Changes.Commit = parents[0], landed
		if repo.Tip(ctx, task.Git.Branch) == "" || task.Git.Pull.Awaited && repo.DeleteMergedBranch(ctx, task.Git.Branch, pushed.Work) {
			merged.Changes.Branch = ""
		}
	}
	earlier, err := store.View(ctx, f.DB, func(tx *store.Tx) ([]*taskdb.Row, error) { return taskdb.UnlandedAtStart(tx, task) })
	if err != nil {
		return err
	}
	merged.Included = deliver.Included(ctx, repo, pushed.Onto, pushed.Work, taskdb.Unlanded(earlier))
	return f.update(ctx, func(tx *store.Tx, task *taskdb.Row) error { return f.Rules.RecordMerged(tx, task, merged) })
}
