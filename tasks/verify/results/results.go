// Package results collects the result of each test that a check runs, with no change to the project's files.
//
// A check is any command line, so runners are reached through its environment: shims in PATH for go and cargo, a sitecustomize
// module for pytest and unittest, and a preloaded script for Node's runner, Jest, Vitest and Mocha. Each writes records to a folder,
// and keeps the name of that folder from its tests, so that a runner which a test starts reports nothing. Other runners are read
// from the JUnit XML that they write in the checkout.
package results

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Status is how a test ended.
type Status string

// The statuses. A test that is to do, expected to fail, pending or ignored is Skipped.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Test is one test's result. A Test with no Name stands for a whole Suite that failed apart from any test, because it did not
// compile or load, crashed or timed out. Its Status is Failed.
type Test struct {
	// Suite is where the test lives: a Go package, a file from the checkout's top, a Cargo target or a JUnit class.
	Suite string `json:"suite,omitempty"`
	// Name includes the groups, class or parent tests. It has no file or package in it, so a test that is moved keeps its Name.
	Name string `json:"name,omitempty"`
	// File is a path from the checkout's top, if the runner tells it.
	File   string `json:"file,omitempty"`
	Status Status `json:"status"`
	// Message says why the test failed.
	Message string `json:"message,omitempty"`
}

const (
	maxName    = 1000
	maxMessage = 480
)

// Collector collects the tests of one check.
type Collector struct {
	scratch, top folder
	// started is the file system's time, in nanoseconds. Whatever the check writes is later.
	started int64
	paths   paths
	output  cargoOutput
}

// Start prepares to collect the tests of one check. scratch is a new empty folder that the check may read, write and execute in.
// top is the checkout, in which all files from before the check must already be.
func Start(scratch, top string) (*Collector, error) {
	c := &Collector{}
	var err error
	if c.scratch, err = findFolder(scratch); err != nil {
		return nil, fmt.Errorf("finding the folder for test results: %w", err)
	}
	if c.top, err = findFolder(top); err != nil {
		return nil, fmt.Errorf("finding the checkout: %w", err)
	}
	c.paths = newPaths(c.top.path, filepath.Dir(c.scratch.path))
	if err := install(c.scratch.path); err != nil {
		return nil, fmt.Errorf("writing the hooks for test runners: %w", err)
	}
	reports, err := filetree.Stat(filepath.Join(c.scratch.path, reportsFolder))
	if err == nil {
		c.started, err = reports.Modified, filetree.AwaitTick(c.scratch.path)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the file system's clock: %w", err)
	}
	return c, nil
}

// Stdout must be given the check's standard output as it is printed.
func (c *Collector) Stdout() io.Writer { return c.output.stdout() }

// Stderr must be given the check's standard error as it is printed.
func (c *Collector) Stderr() io.Writer { return c.output.stderr() }

// Tests is called once the check's processes are gone. It returns nil if no runner reported anything.
// A broken or half-written report yields what can be read. The tests are sorted by Suite, and then in the runner's order.
func (c *Collector) Tests() []Test {
	scratch, top := c.scratch.open(), c.top.open()
	defer scratch.close()
	defer top.close()

	tests := append(readRecords(scratch), readPytestFallback(scratch, top)...)
	if len(tests) == 0 { // otherwise what looks like Cargo's output may be a test's
		tests = c.output.tests()
	}
	tests = append(tests, readJUnitReports(top, c.started, tests)...)
	for i, test := range tests {
		tests[i] = c.normalize(test)
	}
	slices.SortStableFunc(tests, func(a, b Test) int { return strings.Compare(a.Suite, b.Suite) })
	return tests
}

// normalize makes a test the same in every checkout, and bounds its size.
func (c *Collector) normalize(t Test) Test {
	file := c.paths.relative(t.File)
	t.Suite = text.Head(c.paths.replace(cmp.Or(t.Suite, file, t.File)), maxName)
	t.Name = text.Head(c.paths.replace(t.Name), maxName)
	t.File = ""
	if fs.ValidPath(file) && len(file) <= maxName {
		t.File = file
	}
	if t.Status == Failed {
		t.Message = text.Head(strings.TrimSpace(text.StripControls(c.paths.shorten(t.Message))), maxMessage)
	} else {
		t.Message = ""
	}
	return t
}
