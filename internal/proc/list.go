package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxListings bounds the rounds of listProcesses on a machine that keeps spawning short-lived processes.
const maxListings = 50

// process is a living process. Its pid and start time together identify it, as a pid alone is reused.
type process struct {
	pid, parent, group int
	started            uint64
	// tags identify the owners that have marked the process.
	tags []uint64
}

// listProcesses returns the other processes whose pids are above a number.
func listProcesses(above int) (found []process) {
	listed := map[int]bool{os.Getpid(): true}
	// A process that exits before it is inspected may have forked since the listing, so list again.
	for round, missed := 0, true; missed && round < maxListings; round++ {
		missed = false
		for _, pid := range pids() {
			if pid <= above || listed[pid] {
				continue
			}
			listed[pid] = true
			tags := ownerTags(pid)
			if p, alive := inspect(pid); alive {
				p.tags = tags
				found = append(found, p)
			} else {
				missed = true
			}
		}
	}
	return found
}

// lastListing is the latest list of all processes, shared by the whole program.
var lastListing struct {
	sync.Mutex
	began time.Time
	found []process
}

// allProcesses returns a listing that began after the call. Callers that arrive during one listing share
// the next, so ending many owners at once costs little more than ending one.
func allProcesses() []process {
	asked := time.Now()
	lastListing.Lock()
	defer lastListing.Unlock()
	if !lastListing.began.After(asked) {
		lastListing.began = time.Now()
		lastListing.found = listProcesses(0)
	}
	return lastListing.found
}

// tagsInEnviron returns the owner tags in a block of NUL-terminated variables.
func tagsInEnviron(environment []byte) (tags []uint64) {
	for variable := range bytes.SplitSeq(environment, []byte{0}) {
		if rest, ok := bytes.CutPrefix(variable, []byte(markPrefix)); ok {
			if tag, err := strconv.ParseUint(strings.TrimSuffix(string(rest), "=1"), 36, 64); err == nil {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}
