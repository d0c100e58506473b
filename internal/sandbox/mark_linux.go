package sandbox

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// anonymousMark is that of a sandbox whose Policy has no Mark.
const anonymousMark = 1 << 60

// MarkOf returns the Mark of the sandbox that a process is in, whichever daemon made that.
//
// The mark is the hard limit on file locks, which Linux does not enforce. Children inherit it, seccomp keeps them from
// changing it, and any user may read it. A process with the same limit as this one does not count as sandboxed.
func MarkOf(pid int) (mark uint64, sandboxed bool) {
	limits, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits") // the process may have ended
	_, line, _ := strings.Cut(string(limits), "Max file locks")
	fields := strings.Fields(line)
	if len(fields) < 2 {
		return 0, false
	}
	mark, err := strconv.ParseUint(fields[1], 10, 64) // or "unlimited"
	var own unix.Rlimit
	if err != nil || mark < anonymousMark || unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil && own.Max == mark {
		return 0, false
	}
	return mark, true
}
