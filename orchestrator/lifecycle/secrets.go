package lifecycle

import (
	"context"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Secrets returns the secrets of this machine, for masking. It may run git, so it is called outside a transaction.
func (l *Rules) Secrets(ctx context.Context) *secret.Set {
	certain, likely := l.settings.Get().KnownSecrets(l.repo.Root(), nil)
	return secret.NewSet(append(certain, l.repo.NotIn(ctx, "HEAD", likely)...))
}

// BranchSecrets returns what a branch may not take to a remote when no attempt is at work on it. task may be nil.
func (l *Rules) BranchSecrets(ctx context.Context, db *store.DB, task *taskdb.Row) (checkout.Secrets, error) {
	certain, likely := l.settings.Get().KnownSecrets(l.repo.Root(), nil)
	known := secret.NewSet(append(certain, likely...))
	if task != nil {
		known = task.WithSecrets(known)
	}
	allowed, err := store.View(ctx, db, taskdb.Allowed)
	return checkout.Secrets{Known: known, Allowed: allowed}, err
}

// AddSecrets stores the fingerprints of secrets that a running attempt has found.
func AddSecrets(tx *store.Tx, taskID string, fingerprints []secret.Fingerprint) error {
	task, err := taskdb.Get(tx, taskID)
	if err != nil {
		return err
	}
	task.Secrets.Add(fingerprints)
	return taskdb.Save(tx, task, "")
}

const allowedFeedback = "The user says that what was taken for a secret is none, so it may stay. Put it back if it has been taken out."

// AllowSecrets records that the values for which a task's work was last rejected are no secrets. It retries the task if that has failed.
func (l *Rules) AllowSecrets(tx *store.Tx, task *taskdb.Row) error {
	if len(task.Secrets.Suspects) == 0 {
		return fault.New(fault.Conflict, "the latest work of %s was not rejected for a secret; to see how it went, run: claude-flow tasks show %s", task.Named(), store.ShortID(task.ID))
	}
	if err := taskdb.Allow(tx, task.Secrets.Suspects); err != nil {
		return err
	}
	task.Secrets.Suspects = nil
	feedback := strings.TrimSpace(task.Feedback + "\n\n" + allowedFeedback)
	if task.Status == tasks.Failed {
		return l.Retry(tx, task, feedback, tasks.Budget{})
	}
	if !task.Status.Ended() && !task.NeedsApproval { // an approval covers the feedback too
		task.Feedback = feedback
	}
	return taskdb.Save(tx, task, "")
}
