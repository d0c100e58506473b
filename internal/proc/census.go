package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxListings bounds one census on a machine where short-lived processes never stop coming.
const maxListings = 50

// process is a living process. Its pid and start time together identify it, as a pid alone is reused.
type process struct {
	pid, parent, group int
	started            uint64
	// marks are the tags of the owners whose marks it carries.
	marks []uint64
}

// census returns the other processes whose pids are above a number.
func census(above int) (found []process) {
	listed := map[int]bool{os.Getpid(): true}
	// One that ended before it was looked at may have forked after the listing, so then there is another.
	for round, missed := 0, true; missed && round < maxListings; round++ {
		missed = false
		for _, pid := range pids() {
			if pid <= above || listed[pid] {
				continue
			}
			listed[pid] = true
			marks := marksOf(pid)
			if p, alive := inspect(pid); alive {
				p.marks = marks
				found = append(found, p)
			} else {
				missed = true
			}
		}
	}
	return found
}

// latest is the last census of all processes. They are the machine's, so there is one for the whole program.
var latest struct {
	sync.Mutex
	began time.Time
	found []process
}

// everyProcess returns a census that began after the call did. Those who ask during one share the next, so ending many owners at once costs little more than ending one.
func everyProcess() []process {
	asked := time.Now()
	latest.Lock()
	defer latest.Unlock()
	if !latest.began.After(asked) {
		latest.began = time.Now()
		latest.found = census(0)
	}
	return latest.found
}

// marksIn returns the tags in a block of variables that each end with a NUL.
func marksIn(environment []byte) (tags []uint64) {
	for variable := range bytes.SplitSeq(environment, []byte{0}) {
		if rest, ok := bytes.CutPrefix(variable, []byte(markPrefix)); ok {
			if tag, err := strconv.ParseUint(strings.TrimSuffix(string(rest), "=1"), 36, 64); err == nil {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}
