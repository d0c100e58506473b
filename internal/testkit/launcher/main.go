// Command launcher is only the sandbox's launcher. scripts/test has programs with the race detector start it in place of themselves.
package main

import _ "github.com/claudeflow/claude-flow/internal/sandbox/launcher"

func main() {}
