package proc

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 3 * time.Second
	// patience is how long SIGKILL gets. Only a process stuck in the kernel, or another user's, outlasts it.
	patience = 10 * time.Second
)

// Owner identifies the processes of one piece of work.
type Owner struct{ tag uint64 }

type ownerKey struct{}

// NewOwner derives an owner from names that are unique to the work, so a restarted daemon can derive it again.
func NewOwner(names ...string) Owner {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return Owner{tag: binary.BigEndian.Uint64(sum[:])>>2 | 1<<61}
}

// Context returns a context in which Run starts processes for o.
func (o Owner) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, ownerKey{}, o)
}

// Env is the variable that marks a process as o's. Its name is o's own, so nested owners do not hide each other.
func (o Owner) Env() string { return "CLAUDE_FLOW_OWNER_" + strconv.FormatUint(o.tag, 36) + "=1" }

// End ends all of o's processes, and returns when they are gone.
func (o Owner) End() { o.end(0) }

// process is a living process. Its pid and start time together identify it, as a pid alone is reused.
type process struct {
	pid, parent, group int
	started            uint64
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
	for _, p := range processes() {
		started, seen := known[p.pid]
		switch {
		case p.pid == os.Getpid():
		case seen && started == p.started, group != 0 && p.group == group, o.marks(p.pid):
			members = append(members, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].pid]...)
	}
	return members
}

func (o Owner) inEnvironment(block []byte) bool { return bytes.Contains(block, []byte(o.Env()+"\x00")) }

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
