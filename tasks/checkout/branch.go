package checkout

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const (
	// maxChangedFiles is how many files a task's record names.
	maxChangedFiles = 1000
	// recoverTimeout bounds the push in Recover, since a daemon waits for that to start.
	recoverTimeout = 30 * time.Second
)

// TaskBranch is a task's branch, which may be on another machine. It travels to a worker as JSON.
type TaskBranch struct {
	Repo *Repo `json:"-"`
	Plan
	// Start is the newest commit of the base that the branch was given.
	Start string
	// SharedRemote is the remote through which several machines exchange work, or empty for one machine.
	SharedRemote string
	// Accepted is the commit that the task's record has for the branch, if it has one.
	Accepted string
	// Secrets are kept from every remote.
	Secrets Secrets
}

// Acquire brings the branch, and the commits that it needs, to this machine. If it succeeds, call Release with localTip afterwards.
func (b *TaskBranch) Acquire(ctx context.Context) (localTip string, err error) {
	if err := b.Repo.checkTrust(); err != nil {
		return "", err
	}
	if b.SharedRemote == "" {
		b.fetchFormerlyShared(ctx)
		return "", nil
	}
	needed := b.Bring
	if !b.Base.Live && b.Base.Remote == "" { // the base is a commit
		needed = append([]string{b.Base.Name}, needed...)
	}
	if err := b.Repo.RecoverWorktree(ctx, b.Name, b.Branch); err != nil {
		return "", err
	}
	if err := b.Repo.Fetch(ctx, b.SharedRemote, needed...); err != nil {
		return "", err
	}
	return b.Repo.RestoreBranch(ctx, b.Secrets, b.SharedRemote, b.Branch, b.Accepted)
}

// Release deletes this machine's copy of a shared branch, given a commit of it that the remote has.
func (b *TaskBranch) Release(ctx context.Context, published string) {
	if b.SharedRemote != "" {
		_ = b.Repo.ArchiveBranch(context.WithoutCancel(ctx), b.Branch, published) // the next Acquire tries again
	}
}

// Publish pushes a commit to the shared remote, under a ref of the attempt's own. It returns Leaks if that would take a secret there.
func (b *TaskBranch) Publish(ctx context.Context, attempt int, commit string) error {
	return b.publishAs(ctx, strconv.Itoa(attempt), commit)
}

func (b *TaskBranch) publishAs(ctx context.Context, name, commit string) error {
	if err := b.checkLeaks(ctx, b.SharedRemote, commit); err != nil {
		return err
	}
	return b.Repo.Publish(ctx, b.SharedRemote, b.Branch, name, commit)
}

// fetchFormerlyShared fetches work that was done while the project had several machines, and so is only on the remote.
// It ignores errors: work that it cannot fetch is reported later, as any missing branch is.
func (b *TaskBranch) fetchFormerlyShared(ctx context.Context) {
	remote := b.Base.Remote
	if remote == "" {
		return
	}
	_ = b.Repo.Fetch(ctx, remote, b.Bring...)
	if b.Accepted != "" && b.Repo.Tip(ctx, b.Branch) == "" && b.Repo.RemoteHas(ctx, remote, b.Branch, b.Accepted) { // or the next line would push it
		_, _ = b.Repo.RestoreBranch(ctx, b.Secrets, remote, b.Branch, b.Accepted)
	}
}

// ChangesAt describes a commit of the branch, compared with the commit at which it parted from base.
func (b *TaskBranch) ChangesAt(ctx context.Context, commit, base string) (*tasks.Changes, error) {
	r := b.Repo
	from, err := r.mergeBase(ctx, base, commit)
	if err != nil {
		return nil, err
	}
	changes, err := r.ChangedFiles(ctx, from, commit)
	if err != nil {
		return nil, err
	}
	files := []string{}
	for _, c := range changes[:min(len(changes), maxChangedFiles)] {
		files = append(files, b.Secrets.Known.Mask(c.Name))
	}
	left := r.readKeptRecord(b.Name).LeftOut
	for i, item := range left {
		mask := b.Secrets.Known.Mask
		left[i] = tasks.LeftOut{Name: mask(item.Name), Reason: mask(item.Reason), KeptAt: mask(item.KeptAt)}
	}
	return &tasks.Changes{Branch: b.Branch, Commit: commit, From: from, Files: files, LeftOut: left}, nil
}

// currentChanges returns what the branch holds now, or nil if there is no such branch.
func (b *TaskBranch) currentChanges(ctx context.Context) (*tasks.Changes, error) {
	if tip := b.Repo.Tip(ctx, b.Branch); tip != "" {
		return b.ChangesAt(ctx, tip, b.Base.Ref())
	}
	return nil, nil
}

// Recover commits and removes the worktree that a crash left of an attempt. It returns the changes that the task can go on from, if any.
func (b *TaskBranch) Recover(ctx context.Context, attempt int) (*tasks.Changes, error) {
	if err := b.Repo.RecoverWorktree(ctx, b.Name, b.Branch); err != nil {
		return nil, err
	}
	changes, err := b.currentChanges(ctx)
	if changes == nil || b.SharedRemote == "" {
		return changes, err
	}
	pushCtx, cancel := context.WithTimeout(ctx, recoverTimeout)
	defer cancel()
	if changes, err = b.cleanToShare(ctx, changes, true); err == nil {
		err = b.Publish(pushCtx, attempt, changes.Commit)
	}
	if err != nil {
		return nil, errors.Join(err, b.Repo.ArchiveBranch(ctx, b.Branch, ""))
	}
	return changes, b.Repo.ArchiveBranch(ctx, b.Branch, changes.Commit)
}

// SyncForPerson returns what the branch holds, for a person who opens the task on this machine.
// It fetches the accepted work first, and publishes any commits that the person has added.
func (b *TaskBranch) SyncForPerson(ctx context.Context, accepted *tasks.Changes) (*tasks.Changes, error) {
	if accepted != nil && accepted.Branch != "" {
		b.Accepted = accepted.Commit
	}
	if b.SharedRemote == "" || b.Branch == "" {
		b.fetchFormerlyShared(ctx)
		return b.currentChanges(ctx)
	}
	if b.Base.Remote != "" {
		if _, err := b.Repo.resolve(ctx, b.Base); err != nil { // this fetches it
			return nil, err
		}
	}
	if b.Accepted != "" && !b.Repo.BranchWasAt(ctx, b.Branch, b.Accepted) {
		if _, err := b.Repo.RestoreBranch(ctx, b.Secrets, b.SharedRemote, b.Branch, b.Accepted); err != nil {
			return nil, err
		}
	}
	changes, err := b.currentChanges(ctx)
	if changes != nil && (accepted == nil || changes.Commit != accepted.Commit) {
		if changes, err = b.cleanToShare(ctx, changes, false); err == nil {
			err = b.publishAs(ctx, changes.Commit[:12], changes.Commit)
		}
	}
	return changes, err
}

// ConflictError returns the failure of work with conflicts: a phrase, followed by the files.
func ConflictError(phrase string, files []string) *tasks.Error {
	return &tasks.Error{Kind: tasks.KindConflict, Message: phrase + " " + text.Head(strings.Join(files, ", "), 1000)}
}
