package codex

import (
	"cmp"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/text"
)

func codexHome(env []string) string {
	return cmp.Or(text.Getenv(env, "CODEX_HOME"), filepath.Join(text.Getenv(env, "HOME"), ".codex"))
}

// Layout says where Codex keeps what, for a user with some variables.
func (Driver) Layout(env []string, _ string) home.Layout {
	dir := codexHome(env)
	return home.Layout{
		Places: map[string]string{"CODEX_HOME": ".", "CODEX_SQLITE_HOME": "."},
		Settings: []home.Settings{
			{From: dir, To: ".", Names: []string{"*.toml", "*.md", "*.sh", "*.py", ".env", "hooks.json", "hooks", "agents", "prompts", "rules", "plugins"}},
			{From: filepath.Join(dir, "skills"), To: "skills", Names: []string{"[^.]*"}}, // Codex unpacks its own into .system
		},
		Read: []string{filepath.Join(dir, "packages"), filepath.Join(text.Getenv(env, "HOME"), ".agents")}, // its installer's, and more skills
		Login: home.Login{
			File: filepath.Join(dir, "auth.json"), Copy: "auth.json",
			Section: "tokens", Tokens: []string{"access_token", "refresh_token", "id_token"}, Account: "account_id", RenewedAt: "last_refresh",
		},
		Conversations: []string{"sessions"},
		Earlier:       home.Earlier{From: dir, To: ".", Mark: driver.BriefingMark, Pattern: rolloutPattern},
	}
}
