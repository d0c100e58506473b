package checkout

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// orphanTimeout bounds the wait for an earlier daemon's git, which may be talking to a remote that has stopped answering.
const orphanTimeout = 30 * time.Second

// AwaitOrphans waits for the git commands of a daemon that crashed. They are left to finish, since half
// a checkout is worse than a whole one, and until then what they change cannot be judged.
func (r *Repo) AwaitOrphans(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, orphanTimeout)
	defer cancel()
	lock := flock.New(r.running)
	_, err := lock.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) { // with a new file, the next daemon does not wait for it too
		return errors.Join(errors.New("a git command of the last daemon is still running"), os.Remove(r.running), os.WriteFile(r.running, nil, 0o600))
	}
	return errors.Join(err, lock.Unlock())
}

// lockRunning returns an empty file whose lock AwaitOrphans waits for, or nil if no daemon has made that.
// It is git's standard input, so it is not kept by what git leaves in the background, such as a credential cache.
func (r *Repo) lockRunning() *os.File {
	file, err := os.Open(r.running)
	if err == nil {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) // refused only for the instant in which a daemon starts
	}
	return file
}
