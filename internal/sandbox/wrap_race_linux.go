//go:build race

package sandbox

import (
	"cmp"
	"os"
)

// A program with the race detector takes three times as long to start, and the tests start tens of thousands of sandboxed processes.
func init() { launcherProgram = cmp.Or(os.Getenv("FLOW_TEST_LAUNCHER"), launcherProgram) }
