package tools

import (
	"context"
	"runtime"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// Info is the result of system/info.
type Info struct {
	Name           string   `json:"name" jsonschema:"Always claude-flow"`
	Version        string   `json:"version" jsonschema:"The daemon's version"`
	Platform       string   `json:"platform" jsonschema:"Its operating system and processor"`
	Root           string   `json:"root" jsonschema:"The project root"`
	Runtimes       []string `json:"runtimes" jsonschema:"The runtimes that it knows"`
	DefaultRuntime string   `json:"defaultRuntime" jsonschema:"The runtime of an agent that names none"`
}

func (ts *SystemTools) systemInfo() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/info", Title: "Identify the daemon", Permission: "system.info", Effect: pipeline.Reads, Unlisted: true, Exempt: true, Fast: true,
		Description: "Say which daemon this is, and which runtimes it has.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (Info, error) {
		return Info{"claude-flow", ts.Server.Version, runtime.GOOS + "/" + runtime.GOARCH, ts.Root, ts.Runtimes.Names(), ts.DefaultRuntime(ctx)}, nil
	})
}
