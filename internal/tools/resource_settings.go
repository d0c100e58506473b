package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/call"
)

func (k *Kit) settingsResource() call.Resource {
	return call.Resource{
		URI: "file:///config/settings.json", Name: "settings", Description: "The settings in force, with secrets masked.",
		MIMEType: jsonType, Permission: "admin.config",
		Read: asJSON(func(context.Context, string) (map[string]any, error) { return k.Settings.Get().Masked(), nil }),
	}
}
