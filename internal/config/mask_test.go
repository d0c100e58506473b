package config_test

import (
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMaskedSettingsShowNoSecret(t *testing.T) {
	c, err := load(t, `{
		"store":{"url":"postgres://ann:hush-store@localhost/db"},
		"mcp":{"auth":{"tokens":["hush-admin-token"],"jwtSecret":"hush-jwt","users":[{"username":"u","password":"hush-password","permissions":[]}]}},
		"runtimes":{"r":{"command":"cat","args":["--api-key","hush-a","--token=hush-b","x: ${VENDOR_API_KEY}"],"env":{"ANY":"hush-env"}}}
	}`, "VENDOR_API_KEY=hush-vendor", nil, nil)
	testkit.OK(t, err)
	shown, err := json.Marshal(c.Masked())
	testkit.OK(t, err)
	testkit.Lacks(t, string(shown), "hush")
	testkit.Has(t, string(shown), `["--api-key","***","--token=***","x: ***"]`, `"tlsEnabled":false`, `"taskTimeout":"1h0m0s"`)
	testkit.Equal(t, c.Mask("hush-store, hush-admin-token"), "***, ***")
	testkit.Equal(t, c.RuntimeSecrets(), []string{"hush-vendor"})
}
