package peer

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// A process can keep its descriptors from being seen: by turning off core dumps, by holding them in a thread or in a
// message, or by moving them during the search. So these functions go only by what it cannot change: its mark, user and cgroup.

// maxListings bounds the rounds of sandboxCouldHold on a machine that keeps spawning short-lived processes.
const maxListings = 50

// sandboxCouldHold reports whether any sandboxed process could hold a socket. In doubt, one could. cgroups is from cgroupMount.
func sandboxCouldHold(s socket, cgroups string) bool {
	if _, err := sandbox.MarkOf(1); err != nil { // /proc is mounted with hidepid, which can hide this user's processes too
		return s.inode == 0 || s.uid == os.Geteuid()
	}
	seen := map[int]bool{}
	for range maxListings {
		pids, err := numbersIn("/proc")
		if err != nil {
			return true
		}
		complete := true
		for _, pid := range pids {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			mark, err := sandbox.MarkOf(pid)
			if mark != 0 && couldHold(pid, s, cgroups) {
				return true
			}
			// One that has ended may have forked since the listing.
			complete = complete && err == nil && mark == 0
		}
		if complete {
			return false
		}
	}
	return true
}

// couldHold reports whether a sandboxed process could hold a socket, which it or another in its sandbox would have created.
func couldHold(pid int, s socket, cgroups string) bool {
	status, err := os.ReadFile(procPath(pid, "status"))
	field := func(name string) []string { return strings.Fields(lineAfter(status, name+":")) }
	if err != nil || slices.Contains(field("State"), "Z") && slices.Equal(field("Threads"), []string{"1"}) {
		return false // it has ended
	}
	// Root can become any user, also in a sandbox.
	users := field("Uid")
	if s.inode != 0 && os.Geteuid() != 0 && !slices.Contains(users, "0") && !slices.Contains(users, strconv.Itoa(s.uid)) {
		return false
	}
	cgroup := cgroupOf(pid, cgroups)
	return s.cgroup == 0 || cgroup == 0 || cgroup == s.cgroup
}

// cgroupMount returns where the cgroups are mounted, or "". A mount counts only if it gives this process the cgroup that its own socket has.
func cgroupMount(ours socket) string {
	for _, mount := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/unified"} {
		if ours.cgroup != 0 && cgroupOf(os.Getpid(), mount) == ours.cgroup {
			return mount
		}
	}
	return ""
}

// cgroupOf returns the id of a process's cgroup, which is the inode of its folder, or 0.
func cgroupOf(pid int, mount string) uint64 {
	list, _ := os.ReadFile(procPath(pid, "cgroup")) // the process may have ended
	path := lineAfter(list, "0::")
	var kind unix.Statfs_t
	var folder unix.Stat_t
	if mount == "" || path == "" || unix.Statfs(mount+path, &kind) != nil || kind.Type != unix.CGROUP2_SUPER_MAGIC || unix.Stat(mount+path, &folder) != nil {
		return 0
	}
	return folder.Ino
}

// lineAfter returns the rest of the line that begins with a prefix, or "".
func lineAfter(text []byte, prefix string) string {
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSuffix(rest, "\n")
		}
	}
	return ""
}
