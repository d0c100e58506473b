package proc

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	// termGrace is the time between SIGTERM and SIGKILL.
	termGrace = 3 * time.Second
	// killTimeout is how long to wait after SIGKILL. Only a process stuck in the kernel, or another user's, outlasts it.
	killTimeout = 10 * time.Second
	markPrefix  = "CLAUDE_FLOW_OWNER_"
)

// Owner identifies the processes of one piece of work.
type Owner struct {
	tag uint64
	// began, if set, is a time before any of the owner's processes started, and lastPID the newest pid at that time.
	began   time.Time
	lastPID int
}

// minPIDWrapTime is too short for any machine to go through all its pids.
const minPIDWrapTime = 200 * time.Millisecond

type ownerKey struct{}

// NewOwner derives an owner from the path of the work's own folder, so that after a crash it can be derived again.
func NewOwner(folder string) Owner {
	sum := sha256.Sum256([]byte(folder))
	return Owner{tag: binary.BigEndian.Uint64(sum[:])>>2 | 1<<61}
}

// MakeOwner creates the folder, so that Sweep finds the work after a crash, and returns its Owner. Call release when the work ends.
func MakeOwner(folder string) (o Owner, release func(), err error) {
	return NewOwner(folder), func() { _ = RemoveFolder(folder) }, os.MkdirAll(folder, 0o700)
}

// Context returns a context in which Run starts processes for o. o must have no processes yet.
func (o Owner) Context(ctx context.Context) context.Context {
	o.began, o.lastPID = time.Now(), lastPID()
	return context.WithValue(ctx, ownerKey{}, o)
}

// Env is the variable that marks a process as o's. Its name is o's own, so nested owners do not hide each other.
func (o Owner) Env() string { return markPrefix + strconv.FormatUint(o.tag, 36) + "=1" }

// Mark returns the sandbox.Policy.Mark of o's sandboxed processes.
func (o Owner) Mark() uint64 { return o.tag }

// End ends all of o's processes, and returns when they are gone.
func (o Owner) End() { o.terminate(0) }

// End ends the processes of the Owner in ctx.
func End(ctx context.Context) {
	if o, ok := ctx.Value(ownerKey{}).(Owner); ok {
		o.End()
	}
}

// candidates returns the processes that could be o's. Listing every process costs more than
// a short task does, so for a recent owner it lists only the newer pids.
func (o Owner) candidates(group int) (found []process) {
	last := lastPID()
	if o.lastPID == 0 || last < o.lastPID || group != 0 && (group <= o.lastPID || group > last) || time.Since(o.began) > minPIDWrapTime {
		return allProcesses()
	} else if last > o.lastPID {
		found = listProcesses(o.lastPID)
	}
	if lastPID() < last { // pids have just wrapped around
		return allProcesses()
	}
	return found
}

// Sweep ends the processes of others and of every owner whose folder is in dir. It removes dir, and returns how many folders it held.
func Sweep(dir string, others ...Owner) (int, error) {
	var folders []os.DirEntry
	if info, err := os.Lstat(dir); err == nil && info.IsDir() { // it need not exist, and an agent may have made it a symlink
		folders, _ = os.ReadDir(dir)
	}
	for _, folder := range folders {
		if owner := NewOwner(filepath.Join(dir, folder.Name())); !slices.Contains(others, owner) {
			others = append(others, owner)
		}
	}
	var ending sync.WaitGroup
	for _, owner := range others {
		ending.Go(owner.End)
	}
	ending.Wait()
	var err error
	for _, folder := range folders {
		err = errors.Join(err, RemoveFolder(filepath.Join(dir, folder.Name())))
	}
	return len(folders), errors.Join(err, os.RemoveAll(dir))
}

func (o Owner) terminate(group int) {
	known := map[int]uint64{} // pid → start time; a process stays ours once its parent has died
	begin := time.Now()
	for pause := time.Millisecond; time.Since(begin) < termGrace+killTimeout; pause = min(2*pause, 50*time.Millisecond) {
		members := o.members(group, known)
		if len(members) == 0 {
			return
		}
		for _, p := range members {
			if time.Since(begin) > termGrace {
				p.signal(syscall.SIGKILL)
			} else if known[p.pid] != p.started {
				p.signal(syscall.SIGTERM)
			}
			known[p.pid] = p.started
		}
		time.Sleep(pause)
	}
}

// members returns the processes that carry o's mark or are in the given group, and their descendants.
func (o Owner) members(group int, known map[int]uint64) []process {
	var members []process
	children := map[int][]process{}
	for _, p := range o.candidates(group) {
		started, seen := known[p.pid]
		if slices.Contains(p.tags, o.tag) || seen && started == p.started || group != 0 && p.group == group {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}

func (p process) signal(signal syscall.Signal) {
	// On Linux the handle pins the process, so once the start time matches no other can take its place.
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	defer handle.Release()
	if now, ok := inspect(p.pid); ok && now.started == p.started {
		_ = handle.Signal(signal) // it may have just ended
	}
}
