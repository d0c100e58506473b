package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// SearchPath is the result of system/path.
type SearchPath struct {
	Path           string   `json:"path" jsonschema:"The daemon's PATH"`
	Runtimes       []string `json:"runtimes" jsonschema:"The names of its runtimes, installed or not"`
	DefaultRuntime string   `json:"defaultRuntime" jsonschema:"The runtime of an agent that names none"`
}

func (ts *SystemTools) systemPath() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/path", Title: "Show where the daemon finds programs", Permission: "admin.system", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Say what the daemon's PATH is. The command line compares it with its own before it starts work.",
		Example:     `{}`,
	}, func(context.Context, struct{}) (SearchPath, error) {
		return SearchPath{Path: text.Getenv(ts.Environ, "PATH"), Runtimes: ts.Runtimes.Names(), DefaultRuntime: ts.Runtimes.Default()}, nil
	})
}
