package checkout

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks/checkout/setupcache"
)

// The pool keeps the files of checkouts that are not in use, so that the next one need not write them all.
// An entry is a folder, named for the time at which it was added. It comes and goes by a rename, so no lock is needed.

const (
	// maxPooled entries are kept for days. The surplus of many tasks at once is kept only for the next that may be queued.
	maxPooled     = 8
	surplusMaxAge = 5 * time.Minute
	// leavingFolder, in the pool, has the entries that are being deleted.
	leavingFolder = "leaving"
	// poolFormat changes whenever baseline does.
	poolFormat = "2"

	// The parts of an entry.
	pooledFiles, pooledSpare, pooledBaseline = "files", "spare", "baseline-" + poolFormat
	// pooledFolder, in the private folder, is an entry on its way in or out.
	pooledFolder = "pooled"
)

// Release gives up the checkout. What was added to it is deleted, and the rest goes to the pool. The next to take that deletes what was changed.
func (t *Tree) Release(context.Context) error {
	if err := os.RemoveAll(filepath.Join(t.private, workFile)); err != nil { // as in Remove
		return err
	}
	if err := t.addToPool(); err != nil {
		fmt.Fprintf(t.log, "cannot keep the worktree for a later task: %v\n", err)
	}
	return t.Remove()
}

func (t *Tree) addToPool() error {
	entry := filepath.Join(t.private, pooledFolder)
	if err := errors.Join(t.removeAdded(), os.MkdirAll(entry, 0o700), os.MkdirAll(t.baseline.Spare.Dir, 0o700), os.MkdirAll(t.repo.pool, 0o700)); err != nil {
		return err
	}
	err := errors.Join(writeGob(filepath.Join(entry, pooledBaseline), t.baseline),
		os.Rename(t.top, filepath.Join(entry, pooledFiles)), os.Rename(t.baseline.Spare.Dir, filepath.Join(entry, pooledSpare)))
	if err != nil {
		return err
	}
	if err := os.Rename(entry, filepath.Join(t.repo.pool, strconv.FormatInt(time.Now().UnixNano(), 10))); err != nil {
		return err
	}
	t.repo.trimPoolAt(time.Now())
	return nil
}

// trimPoolAt deletes the entries that are too old. If the rest are too many to keep for long, it runs again later.
func (r *Repo) trimPoolAt(now time.Time) {
	r.trimming.Lock()
	defer r.trimming.Unlock()
	names := r.pooled()
	for i, name := range names {
		added, _ := strconv.ParseInt(name, 10, 64)
		if age := now.Sub(time.Unix(0, added)); age > setupcache.MaxAge || i >= maxPooled && age >= surplusMaxAge {
			_ = os.MkdirAll(filepath.Join(r.pool, leavingFolder), 0o700)
			_ = os.Rename(filepath.Join(r.pool, name), filepath.Join(r.pool, leavingFolder, name)) // unless a task has just taken it
		}
	}
	_ = proc.RemoveAll(filepath.Join(r.pool, leavingFolder)) // or the next time does
	if r.nextTrim != nil {
		r.nextTrim.Stop()
	}
	if len(names) > maxPooled {
		r.nextTrim = time.AfterFunc(surplusMaxAge, func() { r.trimPoolAt(time.Now()) })
	}
}

// pooled returns the names of the entries, newest first.
func (r *Repo) pooled() (names []string) {
	entries, _ := os.ReadDir(r.pool) // it need not exist
	for _, entry := range slices.Backward(entries) {
		if entry.Name() != leavingFolder {
			names = append(names, entry.Name())
		}
	}
	return names
}

// takeFromPool gives a checkout that has no files yet those of an entry, and their baseline, if there is one.
func (t *Tree) takeFromPool() error {
	entry := filepath.Join(t.private, pooledFolder)
	if !slices.ContainsFunc(t.repo.pooled(), func(name string) bool { return os.Rename(filepath.Join(t.repo.pool, name), entry) == nil }) {
		return nil
	}
	var taken baseline
	if readGob(filepath.Join(entry, pooledBaseline), &taken) == nil && os.Rename(filepath.Join(entry, pooledFiles), t.top) == nil {
		taken.Spare.Dir = t.baseline.Spare.Dir
		t.baseline = taken
		_ = os.Rename(filepath.Join(entry, pooledSpare), taken.Spare.Dir) // without it, the set-up's files are copied
	}
	return proc.RemoveAll(entry)
}

func writeGob(name string, value any) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(value), file.Close())
}

func readGob(name string, value any) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return gob.NewDecoder(bufio.NewReader(file)).Decode(value)
}
