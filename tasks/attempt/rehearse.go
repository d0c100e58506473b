package attempt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// rehearsalStages are workStages without those that do the work, and keep it.
func rehearsalStages(r *recorder) []Stage {
	return []Stage{limitsStage, sandboxStage, trustStage, checkoutStage, programsStage, r.afterCheckout, setupStage, r.afterSetUp, readyStage, gatesStage}
}

// Rehearse makes an attempt with no agent on a base: a checkout, the set-up and the default checks.
// It needs no daemon, may run beside one, and makes no branch. An error says that it could not begin, or that ctx ended.
func (r *Runner) Rehearse(ctx context.Context, base checkout.Base) (*Rehearsal, error) {
	settings := r.Settings.Get()
	if err := settings.Held.Err(); err != nil {
		return nil, err
	}
	dir := r.Project.Outside("rehearsal") // a daemon that starts ends all that it finds in its own folder
	unlock, err := r.lockRehearsal(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()

	id := "task_" + rand.Text()
	record := newRecorder()
	a := r.newAttempt(&Request{
		Phase: Work, Number: 1, Task: tasks.Task{ID: id, Verify: settings.Orchestrator.Verify}, DefaultVerify: true,
		Timeout: settings.Orchestrator.TaskTimeout.Std(), Setup: settings.Orchestrator.WorktreeSetup,
		Branch: &checkout.TaskBranch{Plan: checkout.Plan{Name: id, Base: base}},
	}, noDaemon{}, record)
	a.folder, a.tempDir = filepath.Join(dir, id), filepath.Join(dir, id)
	r.findSecrets(ctx, a)
	outcome := *a.run(ctx, rehearsalStages(record))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return record.finish(outcome), nil
}

// lockRehearsal lets one rehearsal at a time use a folder, and removes what one that was killed has left.
func (r *Runner) lockRehearsal(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fault.Wrap(err, "cannot create the rehearsal's folder")
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if mine, err := lock.TryLock(); !mine {
		return nil, cmp.Or(err, errors.New("another rehearsal of this project is running; wait for it to end"))
	}
	unlock = func() { _ = lock.Unlock() } // the lock ends with the process anyway
	left, err := os.ReadDir(dir)
	for _, entry := range left {
		folder := filepath.Join(dir, entry.Name())
		proc.NewOwner(folder).End()
		err = errors.Join(err, r.Trust.End(folder), r.Repo.RecoverWorktree(ctx, entry.Name(), ""), proc.RemoveFolder(folder))
	}
	if err != nil {
		unlock()
		return nil, fault.Wrap(err, "cannot remove what the last rehearsal left")
	}
	return unlock, nil
}

// noDaemon is the Host of a rehearsal, of which nothing is stored.
type noDaemon struct{}

func (noDaemon) Progress(context.Context, agents.Progress) (bool, error)   { return false, nil }
func (noDaemon) AppendLog(context.Context, logs.Piece) error               { return nil }
func (noDaemon) BeginReview(context.Context) error                         { return nil }
func (noDaemon) Blocked(context.Context, string) error                     { return nil }
func (noDaemon) AddSecrets(context.Context, []secret.Fingerprint) error    { return nil }
func (noDaemon) Activity(context.Context, time.Duration) (Activity, error) { return Activity{}, nil }
func (noDaemon) Finish(context.Context, Outcome) error                     { return nil }

func (noDaemon) Offer(context.Context, map[string]checkout.MergeCandidate) error { return nil }

func (noDaemon) Question(context.Context, tasks.Question) error { return nil }

func (noDaemon) Messages(context.Context, MessageQuery) (News, error) { return News{}, nil }

func (noDaemon) Ask(context.Context, PermissionRequest) (PermissionReply, error) {
	return PermissionReply{Refusal: "a rehearsal asks nobody"}, nil
}
