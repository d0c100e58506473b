// Command claude-flow runs coding agents on a durable task graph, and serves it over MCP.
package main

import (
	"os"
	"runtime"

	"github.com/claudeflow/claude-flow/cmd/cli"
)

func main() {
	runtime.MemProfileRate = 0 // nothing reads the profile, which a dependency turns on
	os.Exit(cli.Main(os.Args[1:], nil))
}
