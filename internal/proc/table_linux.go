package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// mark stores the tag in the process's soft limit on file locks. Linux has not
// enforced that limit since 2.4, and unlike a variable it survives `env -i`.
// Where a hard limit forbids it, the variable is the only mark.
func (o Owner) mark(pid int) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: o.tag, Max: unix.RLIM_INFINITY}, nil)
}

func ownerTags(pid int) []uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) // both reads fail for another user's process
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return append(tagsInEnviron(environment), limit.Cur)
}

// lastPID returns the pid that was last given out, or 0 if that is not known.
func lastPID() int {
	var line [128]byte
	n, _ := loadavg().ReadAt(line[:], 0)
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(line[bytes.LastIndexByte(line[:n], ' ')+1 : n])))
	return pid
}

var loadavg = sync.OnceValue(func() *os.File {
	file, _ := os.Open("/proc/loadavg") // reading a nil or closed file fails, and lastPID is then 0
	var mounted unix.Statfs_t
	// A container's emulated file may be out of date.
	if unix.Statfs("/proc/loadavg", &mounted) != nil || mounted.Type != unix.PROC_SUPER_MAGIC {
		file.Close()
	}
	return file
})

func pids() (list []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			list = append(list, pid)
		}
	}
	return list
}

func inspect(pid int) (process, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return process{}, false
	}
	// Counted from after the name, which may hold anything. See proc_pid_stat(5).
	const state, parent, group, threads, started = 0, 1, 2, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started || fields[state] == "Z" && fields[threads] <= "1" {
		return process{}, false
	}
	p := process{pid: pid}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.group, _ = strconv.Atoi(fields[group])
	p.started, _ = strconv.ParseUint(fields[started], 10, 64)
	return p, true
}
