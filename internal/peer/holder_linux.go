package peer

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	maxRecent = 8
	// nearby is how many descriptors are tried around the one that a process last connected with.
	nearby = 4
)

// descriptor is where a process holds a socket.
type descriptor struct{ pid, fd int }

// recent is where the latest holders had their sockets, the last first. It only orders the search, and is never taken for the answer.
var recent struct {
	sync.Mutex
	list []descriptor
}

// findHolder returns a process that holds a socket. It looks first at those that have called before, and then at the newest.
func findHolder(s socket) (pid int, found bool) {
	if user := os.Geteuid(); user != 0 && user != s.uid {
		return 0, false // only root may see another user's descriptors
	}
	link := "socket:[" + strconv.FormatUint(s.inode, 10) + "]"
	recent.Lock()
	known := slices.Clone(recent.list)
	recent.Unlock()

	known = slices.DeleteFunc(known, func(d descriptor) bool { return unix.Kill(d.pid, 0) == unix.ESRCH })
	holder, found := search(link, known)
	if found {
		known = slices.DeleteFunc(known, func(d descriptor) bool { return d.pid == holder.pid })
		recent.Lock()
		recent.list = append([]descriptor{holder}, known[:min(len(known), maxRecent-1)]...)
		recent.Unlock()
	}
	return holder.pid, found
}

func search(link string, known []descriptor) (descriptor, bool) {
	for _, last := range known {
		for i := range nearby {
			if d := (descriptor{last.pid, last.fd + i}); d.leadsTo(link) {
				return d, true
			}
		}
	}
	for _, last := range known {
		if d, found := searchProcess(last.pid, link); found {
			return d, true
		}
	}
	for _, pid := range newestFirst() {
		if d, found := searchProcess(pid, link); found {
			return d, true
		}
	}
	return descriptor{}, false
}

func searchProcess(pid int, link string) (descriptor, bool) {
	fds, _ := numbersIn(procPath(pid, "fd")) // it may have ended, or be closed to us
	for _, fd := range slices.Backward(fds) {
		if d := (descriptor{pid, fd}); d.leadsTo(link) {
			return d, true
		}
	}
	return descriptor{}, false
}

func (d descriptor) leadsTo(link string) bool {
	var target [64]byte
	n, err := unix.Readlink(procPath(d.pid, "fd/"+strconv.Itoa(d.fd)), target[:])
	return err == nil && string(target[:n]) == link
}

// newestFirst lists the processes downward from the pid that was last given out, since pids wrap around.
func newestFirst() []int {
	pids, _ := numbersIn("/proc") // without it, no holder is found
	load, _ := os.ReadFile("/proc/loadavg")
	last, _ := strconv.Atoi(strings.TrimSpace(string(load[strings.LastIndexByte(string(load), ' ')+1:])))
	older, _ := slices.BinarySearch(pids, last+1)
	pids = slices.Concat(pids[older:], pids[:older])
	slices.Reverse(pids)
	return pids
}

// numbersIn returns the names in a folder of /proc that are numbers. The kernel lists them in ascending order.
func numbersIn(path string) (numbers []int, err error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }
