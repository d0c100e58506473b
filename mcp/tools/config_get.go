package tools

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// ConfigQuery is the input of config/get.
type ConfigQuery struct {
	Section string `json:"section,omitempty" jsonschema:"Only this part, such as mcp or mcp.loadBalancer"`
}

// ConfigResult is its result.
type ConfigResult struct {
	Config  map[string]any `json:"config" jsonschema:"The settings in force, with *** for secrets"`
	Section string         `json:"section,omitempty" jsonschema:"The part that you asked for"`
}

func (ts *ConfigTools) configGet() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "config/get", Title: "Show the settings", Permission: "admin.config", Effect: pipeline.Reads, Fast: true,
		Description: "Show the settings in force, with defaults. Use it to learn a limit.",
		Returns:     "the settings, with secrets masked.",
		Errors:      "not_found for an unknown section.",
		Example:     `{"section":"orchestrator"}`,
	}, func(_ context.Context, in ConfigQuery) (ConfigResult, error) {
		tree := ts.Settings.Get().Masked()
		for name := range strings.FieldsFuncSeq(in.Section, func(r rune) bool { return r == '.' }) {
			section, ok := tree[name].(map[string]any)
			if value := tree[name]; !ok && value != nil {
				section = map[string]any{name: value}
			} else if !ok {
				return ConfigResult{}, fault.New(fault.NotFound, "nothing is set at %q; at that level there are %s",
					text.FirstLine(in.Section, 80), strings.Join(slices.Sorted(maps.Keys(tree)), ", "))
			}
			tree = section
		}
		return ConfigResult{tree, in.Section}, nil
	})
}
