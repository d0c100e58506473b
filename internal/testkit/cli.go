package testkit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

const dummyKey = "dummy-key"

// CLI is a real agent CLI from .tools, set up to talk to a scripted model. As JSON it is the settings under runtimes.NAME.
type CLI struct {
	// Runtime is the name of its built-in runtime.
	Runtime string `json:"-"`
	Command string `json:"command"`
	Model   string `json:"model,omitempty"`
	// Env has its own throwaway home and PATH, the model's address, and a dummy key.
	Env map[string]string `json:"env"`
}

// Runtimes returns the value of the setting "runtimes" for the CLIs.
func Runtimes(clis ...CLI) json.RawMessage {
	named := map[string]CLI{}
	for _, cli := range clis {
		named[cli.Runtime] = cli
	}
	return JSON("%s", named)
}

// cli takes env as NAME=value.
func (m *Model) cli(runtime, model string, env ...string) CLI {
	m.t.Helper()
	variables := map[string]string{"HOME": m.t.TempDir(), "PATH": filepath.Dir(Tool(m.t, "bin/node")) + ":" + os.Getenv("PATH")}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return CLI{runtime, Tool(m.t, "node_modules/.bin/"+runtime), model, variables}
}
