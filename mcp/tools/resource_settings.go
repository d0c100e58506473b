package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (k *Kit) settingsResource() pipeline.Resource {
	return pipeline.Resource{
		URI: "file:///config/settings.json", Name: "settings", Description: "The settings in force, with secrets masked.",
		MIMEType: jsonType, Permission: "admin.config",
		Read: asJSON(func(context.Context, string) (map[string]any, error) { return k.Settings.Get().Masked(), nil }),
	}
}
