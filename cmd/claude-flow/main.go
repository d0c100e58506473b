// Command claude-flow runs coding agents on a durable task graph, and serves it over MCP.
package main

import (
	"os"

	"github.com/claudeflow/claude-flow/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
