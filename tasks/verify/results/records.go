package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// reportsFolder, in scratch, has a file of records for each run of a runner. Their names begin with the time.
const reportsFolder = "reports"

// Statuses that only a record has.
const (
	// running stands if the process dies, and then means Failed.
	running Status = "running"
	// withdrawn takes back an earlier record.
	withdrawn Status = "withdrawn"
)

const neverEnded = "it started and never ended: the process exited, crashed or was stopped"

// A record is one line of JSON, as every hook writes it. It replaces the file's earlier record with the same ID.
// Its File may be absolute, and stands for the Suite if there is none.
type record struct {
	ID string `json:"id"`
	Test
}

// report is the file of records that a shim writes. Errors are dropped, since the check must run as it would without it.
type report struct{ file *os.File }

func createReport(scratch string) report {
	file, _ := os.CreateTemp(filepath.Join(scratch, reportsFolder), fmt.Sprintf("%d-*.jsonl", time.Now().UnixMilli()))
	return report{file}
}

func (r report) write(id string, t Test) {
	_ = json.NewEncoder(r.file).Encode(record{id, t})
}

func readRecords(scratch *untrusted) (tests []Test) {
	var names []string
	for _, entry := range scratch.list(reportsFolder) {
		names = append(names, path.Join(reportsFolder, entry.Name()))
	}
	slices.Sort(names)
	for _, name := range names {
		tests = append(tests, parseRecords(scratch.read(name, maxFileBytes), maxTests-len(tests))...)
	}
	return tests
}

func parseRecords(data []byte, limit int) (tests []Test) {
	positions := map[string]int{}
	for line := range bytes.Lines(data) {
		var r record
		if json.Unmarshal(line, &r) != nil {
			continue
		}
		if i, seen := positions[r.ID]; seen {
			tests[i] = r.Test
		} else if len(tests) < limit {
			positions[r.ID], tests = len(tests), append(tests, r.Test)
		}
	}
	for i, t := range tests {
		if t.Status == running {
			tests[i].Status, tests[i].Message = Failed, cmp.Or(t.Message, neverEnded)
		}
	}
	return slices.DeleteFunc(tests, func(t Test) bool {
		return t.Status != Failed && (t.Name == "" || t.Status != Passed && t.Status != Skipped)
	})
}
