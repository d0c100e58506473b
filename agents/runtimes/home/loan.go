package home

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/project"
)

const (
	// syncInterval is short, since a renewal spends the refresh token that every other copy has.
	syncInterval = 200 * time.Millisecond
	// renewalTime is how long an attempt that starts with an expired login keeps the others waiting for its renewal.
	renewalTime = 15 * time.Second
)

// loan is a copy of the user's login in a private home. It is stored beside the home, so that a crash loses no renewal.
type loan struct {
	Login Login `json:"login"`
	// Users is where Login.File leads.
	Users File `json:"users"`
	// Lent has the digests of the tokens that the copy was last given.
	Lent map[string]string `json:"lent"`

	folder string
	// seen is the user's file when it was last copied.
	seen []byte
}

// lend copies the user's login into a task's home, and passes renewals both ways until stop is called.
func lend(ctx context.Context, folder string, login Login, users File) (stop func() error, err error) {
	l := &loan{Login: login, Users: users, folder: folder}
	if err := os.MkdirAll(filepath.Join(project.UserDir(), "logins"), 0o700); err != nil {
		return nil, err
	}
	first := l.awaitRenewal(ctx)
	if err := l.sync(); err != nil {
		return nil, errors.Join(err, first.Unlock())
	}
	done := make(chan struct{})
	var syncing sync.WaitGroup
	syncing.Go(func() {
		defer first.Unlock() //nolint:errcheck // the others wait for a limited time
		ticker := time.NewTicker(syncInterval)
		defer ticker.Stop()
		for began, lent := time.Now(), l.Lent; ; {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			_ = l.sync() // the next one tries again, and the last one reports
			if !maps.Equal(lent, l.Lent) || time.Since(began) > renewalTime {
				_ = first.Unlock()
			}
		}
	})
	return func() error {
		close(done)
		syncing.Wait()
		return settleLoan(folder)
	}, nil
}

// lock returns one of the locks on the user's file, which all of the user's projects share.
func (l *loan) lock(purpose string) *flock.Flock {
	return flock.New(filepath.Join(project.UserDir(), "logins", fmt.Sprintf("%.8x.%s", sha256.Sum256([]byte(filepath.Join(l.Users.Dir, l.Users.Name))), purpose)))
}

// awaitRenewal lets one attempt go first if the login has expired, or each would spend the same refresh token.
// The lock that it returns is held if this attempt is the first.
func (l *loan) awaitRenewal(ctx context.Context) *flock.Flock {
	first := l.lock("renewal")
	found, _ := l.Users.read() // sync reports the error
	if !l.Login.isDue(found) {
		return first
	}
	ctx, cancel := context.WithTimeout(ctx, renewalTime)
	defer cancel()
	_, _ = first.TryLockContext(ctx, lockRetry) // it goes on without the lock, too
	if now, _ := l.Users.read(); !bytes.Equal(now, found) {
		_ = first.Unlock()
	}
	return first
}

// sync hands a renewal back to the user, and then gives the copy whatever else has changed in the user's file.
func (l *loan) sync() error {
	before, after, err := l.handBack()
	if err != nil || len(after) > 0 && !json.Valid(after) { // the user's CLI is writing it
		return err
	}
	if !bytes.Equal(before, l.seen) {
		if err := l.writeCopy(after); err != nil {
			return err
		}
	}
	l.seen = after
	if lent := l.Login.digests(after); l.Lent == nil || !maps.Equal(lent, l.Lent) {
		l.Lent = lent
		return File{l.folder, loanFile}.write(jsonrpc.Raw(l))
	}
	return nil
}

// handBack writes the copy's renewals to the user's file, and returns that as it was and as it is. Both are nil if there is none.
func (l *loan) handBack() (before, after []byte, err error) {
	lock := l.lock("write")
	if err := lock.Lock(); err != nil {
		return nil, nil, err
	}
	defer lock.Unlock() //nolint:errcheck // closing its file releases it in any case
	before, err = l.Users.read()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	copied, _ := driver.ReadHead(driver.Untrusted(filepath.Join(l.folder, homeFolder)), l.Login.Copy, maxCopy) // or it has no renewal
	if after = l.Login.merge(before, copied, l.Lent); after == nil {
		return before, before, nil
	}
	return before, after, l.Users.write(after)
}

// writeCopy removes the copy if content is nil, as it is once the user has signed out.
func (l *loan) writeCopy(content []byte) error {
	root, err := os.OpenRoot(filepath.Join(l.folder, homeFolder))
	if err != nil {
		return err
	}
	defer root.Close()
	if content == nil {
		return root.RemoveAll(l.Login.Copy)
	}
	return replace(root, l.Login.Copy, without(content, l.Login.Without), 0o600)
}

// settleLoan ends the loan in a task's folder, if it has one: it hands back a renewal, and removes the copy.
func settleLoan(folder string) error {
	record := filepath.Join(folder, loanFile)
	content, err := os.ReadFile(record)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if l := (&loan{folder: folder}); json.Unmarshal(content, l) == nil && len(l.Login.Tokens) > 0 {
		if _, _, err := l.handBack(); err != nil {
			return fmt.Errorf("cannot save a renewed login in %s: %w", l.Login.File, err)
		}
		_ = l.writeCopy(nil) // what the agent has put in its way goes with the rest of the home
	}
	return os.Remove(record)
}
