package acp

import (
	"cmp"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Layout says where the agent keeps what, for a user with some variables. It is empty for an agent that the driver does not know.
func (d Driver) Layout(env []string, _ string) home.Layout {
	if d.preset.layout == nil {
		return home.Layout{}
	}
	return d.preset.layout(env)
}

func geminiHome(env []string) string {
	return cmp.Or(text.Getenv(env, "GEMINI_CLI_HOME"), text.Getenv(env, "HOME"))
}

func geminiSessionPattern(id string) string {
	return ".gemini/tmp/*/chats/session-*-" + id[:min(8, len(id))] + ".jsonl"
}

func geminiLayout(env []string) home.Layout {
	userHome := geminiHome(env)
	dir := filepath.Join(userHome, ".gemini")
	layout := home.Layout{
		Places: map[string]string{"GEMINI_CLI_HOME": "."},
		Settings: []home.Settings{
			{From: dir, To: ".gemini", Names: []string{
				"settings.json", "keybindings.json", "google_accounts.json", "gemini-credentials.json", "installation_id", ".env", "*.md", "*.sh", "*.py",
				"trustedFolders.json", "trusted_hooks.json", "agents", "commands", "skills", "policies", "extensions", "hooks",
			}},
			{From: filepath.Join(userHome, ".agents"), To: ".agents", Names: []string{"skills"}},
		},
		Read: []string{text.Getenv(env, "GOOGLE_APPLICATION_CREDENTIALS"), text.Getenv(env, "GEMINI_SYSTEM_MD")},
		Login: home.Login{
			File: filepath.Join(dir, "oauth_creds.json"), Copy: ".gemini/oauth_creds.json",
			Tokens: []string{"access_token", "refresh_token", "id_token"}, Expiries: []string{"expiry_date"},
		},
		Conversations: []string{".gemini/tmp/*/chats"},
		Discard:       []string{".gemini/tmp/" + geminiStartFolder + "*"},
		DirMarker:     ".gemini/tmp/*/" + geminiMarker,
		Earlier:       home.Earlier{From: userHome, To: ".", Mark: driver.BriefingMark, Pattern: geminiSessionPattern},
	}
	if text.Getenv(env, "GOOGLE_GENAI_USE_VERTEXAI") != "" || text.Getenv(env, "GOOGLE_CLOUD_LOCATION") != "" {
		layout.Read = append(layout.Read, driver.GoogleCredentials(env))
	}
	return layout
}

// openCodeLayout has no Earlier: OpenCode keeps all conversations in one database.
func openCodeLayout(env []string) home.Layout {
	userHome := text.Getenv(env, "HOME")
	usual := map[string]string{"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"}
	own := func(variable string) string {
		return filepath.Join(cmp.Or(text.Getenv(env, variable), filepath.Join(userHome, usual[variable])), "opencode")
	}
	return home.Layout{
		Places:   map[string]string{"XDG_CONFIG_HOME": "config", "XDG_DATA_HOME": "data", "XDG_STATE_HOME": "state"},
		Env:      map[string]string{"OPENCODE_DB": "opencode.db", "OPENCODE_DISABLE_AUTOUPDATE": "1"},
		Shadowed: usual,
		Settings: []home.Settings{
			{From: own("XDG_CONFIG_HOME"), To: "config/opencode", Names: []string{"*"}},
			{From: own("XDG_DATA_HOME"), To: "data/opencode", Names: []string{"bin"}},
			{From: own("XDG_STATE_HOME"), To: "state/opencode", Names: []string{"model.json", "kv.json"}},
		},
		Read: []string{
			filepath.Join(userHome, ".opencode"), filepath.Join(userHome, ".agents"),
			filepath.Join(userHome, ".claude", "CLAUDE.md"), filepath.Join(userHome, ".claude", "skills"),
			text.Getenv(env, "OPENCODE_CONFIG"), text.Getenv(env, "OPENCODE_CONFIG_DIR"), text.Getenv(env, "OPENCODE_TUI_CONFIG"),
		},
		Login: home.Login{
			File: filepath.Join(own("XDG_DATA_HOME"), "auth.json"), Copy: "data/opencode/auth.json",
			Section: "*", Tokens: []string{"access", "refresh"}, Expiries: []string{"expires"}, Account: "accountId",
		},
		Conversations: []string{"data/opencode/opencode.db*"},
	}
}
