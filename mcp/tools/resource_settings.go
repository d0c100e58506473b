package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (ts *ConfigTools) resources() []pipeline.Resource {
	return []pipeline.Resource{{
		URI: "file:///config/settings.json", Name: "settings", Description: "The settings in force, with secrets masked.",
		MIMEType: jsonType, Permission: "admin.config",
		Read: asJSON(func(context.Context, string) (map[string]any, error) { return ts.Settings.Get().Masked(), nil }),
	}}
}
