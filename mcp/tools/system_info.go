package tools

import (
	"context"
	"runtime"

	"github.com/claudeflow/claude-flow/internal/store"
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

func (k *Kit) systemInfo() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/info", Title: "Identify the daemon", Permission: "system.info", Effect: pipeline.Reads, Unlisted: true, Exempt: true, Brief: true,
		Description: "Say which daemon this is, and which runtimes it has.",
		Example:     `{}`,
	}, func(ctx context.Context, _ struct{}) (Info, error) {
		return Info{"claude-flow", k.Server.Version, runtime.GOOS + "/" + runtime.GOARCH, k.Project.Root, k.Runtimes.Names(), k.defaultRuntime(ctx)}, nil
	})
}

// defaultRuntime falls back on what this machine has, if the store cannot say what the others do.
func (k *Kit) defaultRuntime(ctx context.Context) string {
	name := k.Runtimes.Default()
	if k.Topology.Distributed() && k.DB != nil {
		_ = k.DB.Read(ctx, func(tx *store.Tx) error { name = k.Rules.DefaultRuntime(tx); return nil })
	}
	return name
}
