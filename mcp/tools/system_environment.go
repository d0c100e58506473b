package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// Environment is the result of system/environment.
type Environment struct {
	Runtimes       []runtimes.Found `json:"runtimes" jsonschema:"Each runtime, and its program"`
	DefaultRuntime string           `json:"defaultRuntime" jsonschema:"The runtime of an agent that names none"`
	Servers        []gateway.Status `json:"servers" jsonschema:"Each upstream server, and what is wrong with it"`
	Broken         []string         `json:"broken" jsonschema:"The gateway's files that are not in force"`
	Loosened       []string         `json:"loosened" jsonschema:"The exceptions to the sandbox that servers and custom tools have"`
	Untrusted      []string         `json:"untrusted" jsonschema:"What waits for claude-flow trust"`
	Withheld       []string         `json:"withheld" jsonschema:"The names of the variables that commands and checks do not get"`
	warningList
}

func (ts *SystemTools) systemEnvironment() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/environment", Title: "Show what the daemon sees", Permission: "admin.system", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Say which programs the daemon finds and which variables it keeps back. It has the environment of whoever started it. `claude-flow doctor` calls this.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (Environment, error) {
		out := Environment{
			Runtimes: ts.Runtimes.Find(), DefaultRuntime: ts.Runtimes.Default(), Loosened: ts.Gateway.Loosened(), Withheld: []string{},
			Servers: ts.Gateway.Statuses(ctx), Broken: append([]string{}, ts.Gateway.BrokenFiles()...), warningList: newWarnings(gatewayWarnings(ctx, ts.Gateway, ts.DB)...),
		}
		out.Untrusted = reasons(awaitingTrust(ts.Settings.Get(), ts.Gateway, ts.Trust))
		inherited := ts.Settings.Get().ChildEnv(ts.Environ)
		for _, variable := range ts.Environ {
			if name, _, _ := strings.Cut(variable, "="); !slices.Contains(inherited, variable) && !strings.HasPrefix(name, "CLAUDE_FLOW_") {
				out.Withheld = append(out.Withheld, name)
			}
		}
		slices.Sort(out.Withheld)
		return out, nil
	})
}
