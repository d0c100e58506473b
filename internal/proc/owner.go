package proc

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 3 * time.Second
	// patience is how long SIGKILL gets. Only a process stuck in the kernel, or another user's, outlasts it.
	patience   = 10 * time.Second
	markPrefix = "CLAUDE_FLOW_OWNER_"
)

// Owner identifies the processes of one piece of work.
type Owner struct {
	tag uint64
	// began, if it is set, is a moment before any of its processes, and lastPID the newest process then.
	began   time.Time
	lastPID int
}

// brief is a time in which no machine goes through all its pids.
const brief = 200 * time.Millisecond

type ownerKey struct{}

// NewOwner derives an owner from the path of the work's own folder, so that after a crash it can be derived again.
func NewOwner(folder string) Owner {
	sum := sha256.Sum256([]byte(folder))
	return Owner{tag: binary.BigEndian.Uint64(sum[:])>>2 | 1<<61}
}

// MakeOwner is NewOwner for work that has no folder yet. It makes that, so Sweep finds the work after a crash. Call release when the work has ended.
func MakeOwner(folder string) (o Owner, release func(), err error) {
	return NewOwner(folder), func() { os.RemoveAll(folder) }, os.MkdirAll(folder, 0o700)
}

// Context returns a context in which Run starts processes for o, which has none yet.
func (o Owner) Context(ctx context.Context) context.Context {
	o.began, o.lastPID = time.Now(), lastPID()
	return context.WithValue(ctx, ownerKey{}, o)
}

// Env is the variable that marks a process as o's. Its name is o's own, so nested owners do not hide each other.
func (o Owner) Env() string { return markPrefix + strconv.FormatUint(o.tag, 36) + "=1" }

// End ends all of o's processes, and returns when they are gone.
func (o Owner) End() { o.end(0) }

// End ends the processes of the Owner in ctx.
func End(ctx context.Context) {
	if o, ok := ctx.Value(ownerKey{}).(Owner); ok {
		o.End()
	}
}

// candidates returns the processes that could be o's. Looking at all of the machine's costs more than a short task does, so for one it is only the new ones.
func (o Owner) candidates(group int) (found []process) {
	last := lastPID()
	if o.lastPID == 0 || last < o.lastPID || group != 0 && (group <= o.lastPID || group > last) || time.Since(o.began) > brief {
		return everyProcess()
	} else if last > o.lastPID {
		found = census(o.lastPID)
	}
	if lastPID() < last { // the numbers have just begun again
		return everyProcess()
	}
	return found
}

// Sweep ends the processes of every owner whose folder is in dir or among others, and removes dir. It returns how many folders that held.
func Sweep(dir string, others ...Owner) (int, error) {
	folders, _ := os.ReadDir(dir) // it need not exist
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
	return len(folders), os.RemoveAll(dir)
}

func (o Owner) end(group int) {
	known := map[int]uint64{} // pid → start time; a process stays ours once its parent has died
	begin := time.Now()
	for pause := time.Millisecond; time.Since(begin) < grace+patience; pause = min(2*pause, 50*time.Millisecond) {
		members := o.members(group, known)
		if len(members) == 0 {
			return
		}
		for _, p := range members {
			if time.Since(begin) > grace {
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
		if started, seen := known[p.pid]; slices.Contains(p.marks, o.tag) || seen && started == p.started || group != 0 && p.group == group {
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
