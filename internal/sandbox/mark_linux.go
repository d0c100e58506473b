package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// anonymousMark is that of a sandbox whose Policy has no Mark.
const anonymousMark = 1 << 60

// MarkOf returns the Mark of the sandbox that a process is in, whichever daemon made that, or 0 if it is in none.
// It fails for a process that has ended, which may have been in one.
//
// The mark is the hard limit on file locks, which Linux does not enforce. Children inherit it, seccomp keeps them from
// changing it, and any user may read it. A process with the same limit as this one does not count as sandboxed.
func MarkOf(pid int) (uint64, error) {
	limits, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	if err != nil {
		return 0, fmt.Errorf("cannot read the limits of process %d: %w", pid, err)
	}
	_, line, _ := strings.Cut(string(limits), "Max file locks")
	fields := strings.Fields(line)
	if len(fields) < 2 {
		return 0, fmt.Errorf("process %d has ended", pid)
	}
	mark, _ := strconv.ParseUint(fields[1], 10, 64) // 0 for "unlimited"
	var own unix.Rlimit
	if mark < anonymousMark || unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil && own.Max == mark {
		return 0, nil
	}
	return mark, nil
}
