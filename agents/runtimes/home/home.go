// Package home gives an agent CLI in the sandbox a private home in place of the user's own folder for it.
//
// Each task has one for each runtime. An attempt finds the user's settings and login there, and the task's conversation.
// Only the conversation is kept afterwards, and only a renewal of the login goes back to the user.
package home

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// A task's folder has these. The sandbox may write only the first.
const (
	homeFolder = "home"
	lockFile   = "lock"
	loanFile   = "login.json"
	// dirFile has the working directory of the last use.
	dirFile = "dir"
)

const (
	// keptFor is how long a conversation is kept after its last use.
	keptFor = 30 * 24 * time.Hour
	// lockWait is enough for a Sweep that holds the lock.
	lockWait  = 5 * time.Second
	lockRetry = 20 * time.Millisecond
	// maxCopy bounds what is read of the copy of a login, and maxUsersFile what is read of settings or a conversation.
	maxCopy, maxUsersFile = 1 << 20, 256 << 20
)

// Home is a private home that is in use.
type Home struct {
	// Dir must be writable in the sandbox, and Read readable.
	Dir  string
	Read []string
	// Env points the CLI at it.
	Env []string
	// Moved says that it was last used with another working directory.
	Moved bool

	lock          *flock.Flock
	conversations []string
	discard       []string
	// stopSyncing ends the exchange of renewals, after a last one.
	stopSyncing func() error
}

func folders(p project.Project) string { return p.Outside("agents") }

// Open prepares the home of a job's task for a runtime. Close it once the CLI has ended.
func Open(ctx context.Context, p project.Project, runtime string, layout Layout, job agents.Job, locate Locator) (_ *Home, err error) {
	if err := Sweep(p); err != nil {
		fmt.Fprintf(job.Log, "! %v\n", err)
	}
	folder := filepath.Join(folders(p), url.PathEscape(runtime+"-"+job.TaskID))
	_, statErr := os.Stat(folder)
	h := &Home{
		Dir: filepath.Join(folder, homeFolder), lock: flock.New(filepath.Join(folder, lockFile)),
		conversations: layout.Conversations, discard: layout.Discard, stopSyncing: func() error { return nil },
	}
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return nil, err
	}
	lockCtx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := h.lock.TryLockContext(lockCtx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("the task's conversation is in use; leave `claude-flow tasks open`, and try again")
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, h.Close())
		}
	}()
	if statErr == nil { // a sandboxed process has named the conversation since, and could name any of the user's
		layout.Earlier = Earlier{}
	}
	lastDir, _ := os.ReadFile(filepath.Join(folder, dirFile)) // there is none at first
	h.Moved = len(lastDir) > 0 && string(lastDir) != job.Dir
	// Replacing the file also tells Sweep when the folder was last used.
	if err := errors.Join(File{folder, dirFile}.write([]byte(job.Dir)), settleLoan(folder), h.fill(layout, job, locate)); err != nil {
		return nil, err
	}
	if file, ok := locate(layout.Login.File); ok {
		stop, err := lend(ctx, folder, layout.Login, file)
		if err != nil {
			return nil, fmt.Errorf("cannot copy the login %s: %w", layout.Login.File, err)
		}
		h.stopSyncing = stop
	}
	return h, nil
}

func (h *Home) fill(layout Layout, job agents.Job, locate Locator) error {
	if err := h.clear(); err != nil { // after a crash
		return err
	}
	root, err := os.OpenRoot(h.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	places := map[string]string{}
	for name, place := range layout.Places {
		places[name] = filepath.Join(h.Dir, place)
		err = errors.Join(err, root.MkdirAll(place, 0o700))
	}
	h.Env, h.Read = proc.AppendEnv(nil, places, layout.Env), slices.Clone(layout.Read)
	for _, settings := range layout.Settings {
		read, copyErr := settings.copyInto(root, locate)
		h.Read, err = append(h.Read, read...), errors.Join(err, root.MkdirAll(settings.To, 0o700), copyErr)
	}
	for name, usual := range layout.Shadowed {
		from := cmp.Or(text.Getenv(job.Env, name), filepath.Join(text.Getenv(job.Env, "HOME"), usual))
		err = errors.Join(err, shadow(root, from, layout.Places[name]))
	}
	return errors.Join(err, layout.Earlier.copyInto(root, job.Conversation, locate), markDir(root, layout.DirMarker, job.Dir))
}

// Close hands back a renewed login, and removes all but the conversation.
func (h *Home) Close() error {
	err := h.stopSyncing()
	if err == nil { // or the renewal is kept for the next try
		err = h.clear()
	}
	return errors.Join(err, h.lock.Unlock())
}

// clear removes all but the conversation.
func (h *Home) clear() error {
	if err := os.Chmod(h.Dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(h.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(driver.Untrusted(h.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case matchesAny(h.discard, name):
			err = removeAll(root, name)
		case entry.IsDir() && matchesAny(parents(h.conversations), name):
			return root.Chmod(name, 0o700)
		case !matchesAny(h.conversations, name) || !entry.IsDir() && !entry.Type().IsRegular():
			err = removeAll(root, name)
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// parents returns the patterns of all the folders on the way to some patterns.
func parents(patterns []string) (dirs []string) {
	for _, pattern := range patterns {
		for dir := path.Dir(pattern); dir != "."; dir = path.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// removeAll removes read-only folders too.
func removeAll(root *os.Root, name string) error {
	if err := root.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = fs.WalkDir(driver.Untrusted(root.Name()), name, func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.IsDir() {
			_ = root.Chmod(name, 0o700) // the removal reports what is left
		}
		return nil
	})
	return root.RemoveAll(name)
}

// replace writes a file in one step, and never through what is in its place.
func replace(root *os.Root, name string, content []byte, mode fs.FileMode) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	draft := name + "." + strings.ToLower(rand.Text())
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft) // the first error says more
	}
	return err
}

// Sweep hands back the logins that were renewed before a crash, and removes the homes that have long been unused.
func Sweep(p project.Project) (err error) {
	entries, _ := os.ReadDir(folders(p)) // there is none before the first attempt
	for _, entry := range entries {
		folder := filepath.Join(folders(p), entry.Name())
		info, infoErr := entry.Info()
		old := infoErr == nil && time.Since(info.ModTime()) > keptFor
		if _, loanErr := os.Stat(filepath.Join(folder, loanFile)); loanErr != nil && !old {
			continue
		}
		lock := flock.New(filepath.Join(folder, lockFile))
		if free, _ := lock.TryLock(); !free {
			continue
		}
		folderErr := settleLoan(folder)
		if folderErr == nil && old {
			folderErr = proc.RemoveAll(folder)
		}
		err = errors.Join(err, folderErr, lock.Unlock())
	}
	return err
}
