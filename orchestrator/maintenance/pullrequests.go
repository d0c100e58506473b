package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxPollDelay is how seldom a request is asked about once it has been open for a while.
const maxPollDelay = time.Minute

// PullRequests opens tasks' pull requests, and follows each until it is merged or closed. Set its fields, then call Run.
// Several daemons may do so at once, since a forge has one open request for a branch, and each change is checked in its transaction.
type PullRequests struct {
	DB     *store.DB
	Bus    *events.Bus
	Rules  *lifecycle.Rules
	Forges *deliver.Forges
	Idle   *idle.Timer
	Log    *zap.Logger

	// Turn has a place for one, which is held while the forge is asked about a task. Forges want requests one at a time.
	Turn *semaphore.Weighted
}

// poll is when a task was last asked about, and in what state.
type poll struct {
	next  time.Time
	state string
}

// Run goes on until ctx ends. It sends no request unless a task has an open pull request.
func (p *PullRequests) Run(ctx context.Context) {
	changed, unwatch := p.Bus.Watch("task:pushed", "task:cancelled", "task:dismissed")
	defer unwatch()
	var polls map[string]poll
	hold := idle.Holder{Timer: p.Idle}
	defer hold.Set(false)
	for ctx.Err() == nil {
		open, err := store.View(ctx, p.DB, taskdb.WithOpenPullRequests)
		if err != nil && ctx.Err() == nil {
			p.Log.Error("cannot read which pull requests are open", zap.Error(err))
		}
		hold.Set(slices.ContainsFunc(open, func(task *taskdb.Row) bool { return !task.Status.Ended() }))

		var due <-chan time.Time
		if polls = p.pollDue(ctx, open, polls); len(open) > 0 || err != nil {
			wait := maxPollDelay
			for _, poll := range polls {
				wait = min(wait, time.Until(poll.next))
			}
			due = time.After(wait)
		}
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// pollDue asks about each task that has changed, or whose time has come. The longer ago its push, and the more are open, the longer the next wait.
func (p *PullRequests) pollDue(ctx context.Context, open []*taskdb.Row, earlier map[string]poll) map[string]poll {
	polls := map[string]poll{}
	for _, task := range open {
		last, state := earlier[task.ID], fmt.Sprint(task.Git.Pull.PushedAt, task.Status, task.Dismissed)
		if last.state != state || !time.Now().Before(last.next) {
			err := p.follow(ctx, task.ID)
			delay := min(max(-p.DB.Until(task.Git.Pull.PushedAt)/10, time.Duration(len(open))*time.Second), maxPollDelay)
			last = poll{time.Now().Add(delay), state}
			if limit, limited := errors.AsType[*forge.RateLimitError](err); limited && limit.Until.After(last.next) {
				last.next = limit.Until
			}
		}
		polls[task.ID] = last
	}
	return polls
}

// Refresh asks about a task now, if it has an open pull request.
func (p *PullRequests) Refresh(ctx context.Context, taskID string) {
	_ = p.follow(ctx, taskID) // it has been recorded
}

// follow brings a task and its pull request up to date with each other, and records on the task why it could not.
func (p *PullRequests) follow(ctx context.Context, taskID string) error {
	read := func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, taskID) }
	if task, err := store.View(ctx, p.DB, read); err != nil || !task.HasOpenPullRequest() { // so that other merges wait for no forge
		return err
	}
	if err := p.Turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.Turn.Release(1)
	task, err := store.View(ctx, p.DB, read)
	if err != nil || !task.HasOpenPullRequest() {
		return err
	}
	f := follower{PullRequests: p, task: task}
	if f.forge, err = p.Forges.Get(ctx, task.Git.Remote); err == nil {
		err = f.sync(ctx)
	}
	reason := ""
	if err != nil && ctx.Err() == nil {
		reason = text.Head("cannot follow its pull request: "+p.Rules.Secrets(ctx).Mask(err.Error()), 1000)
		if errors.Is(err, forge.ErrRefused) {
			p.Forges.Forget()
		}
	}
	if ctx.Err() == nil && reason != task.Git.Blocked {
		if failed := f.update(ctx, func(tx *store.Tx, task *taskdb.Row) error { return lifecycle.RecordForgeError(tx, task, reason) }); failed != nil {
			p.Log.Error("cannot record how a pull request stands", zap.String("task", taskID), zap.Error(failed))
		}
	}
	return err
}
