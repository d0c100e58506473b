// Command claude-flow-fleet is claude-flow with Temporal's SDK. claude-flow hands over to it for a worker, and for a daemon with fleet.temporal.
package main

import (
	"os"
	"runtime"

	"github.com/claudeflow/claude-flow/cmd/cli"
	"github.com/claudeflow/claude-flow/orchestrator/cluster/fleet"
)

func main() {
	runtime.MemProfileRate = 0 // nothing reads the profile, which a dependency turns on
	os.Exit(cli.Main(os.Args[1:], &cli.Fleet{Dial: fleet.Dial, Work: fleet.Work}))
}
