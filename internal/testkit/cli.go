package testkit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// CLI is a real agent CLI from .tools, set up to talk to a scripted model.
type CLI struct {
	// Runtime is the name of its built-in runtime.
	Runtime string
	// Settings are the JSON for runtimes.NAME: its command, and in env its own throwaway home, its model and a dummy key.
	Settings json.RawMessage
}

// newCLI takes env as NAME=value.
func newCLI(t testing.TB, runtime, command, model string, env ...string) CLI {
	t.Helper()
	variables := map[string]string{"HOME": t.TempDir(), "PATH": filepath.Dir(Tool(t, "bin/node")) + ":" + os.Getenv("PATH")}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return CLI{runtime, JSON(`{"command":%s,"model":%s,"env":%s}`, command, model, variables)}
}

// Claude returns Claude Code.
func Claude(t testing.TB, script func(Turn) Reply) CLI {
	t.Helper()
	return newCLI(t, "claude", Tool(t, "node_modules/.bin/claude"), "", Model(t, script)...)
}
