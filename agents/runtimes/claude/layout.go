package claude

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

const maxSettings = 64 << 20

// Layout says where Claude Code keeps what, for a user with some variables.
func (Driver) Layout(env []string, tempDir string) home.Layout {
	userHome, custom := text.Getenv(env, "HOME"), text.Getenv(env, "CLAUDE_CONFIG_DIR")
	dir := cmp.Or(custom, filepath.Join(userHome, ".claude"))
	layout := home.Layout{
		Places: map[string]string{"CLAUDE_CONFIG_DIR": "."},
		Env:    map[string]string{"CLAUDE_CODE_TMPDIR": tempDir, "DISABLE_AUTOUPDATER": "1"},
		Settings: []home.Settings{
			{From: dir, To: ".", Names: []string{
				"settings.json", "keybindings.json", "*.md", "*.sh", "*.py", "*.js", "*.mjs",
				"agents", "commands", "skills", "plugins", "rules", "output-styles", "hooks", "scripts", "bin",
			}},
			// It has the account and an API key, but also other projects' prompts and the secrets of servers that an agent does not get.
			{From: cmp.Or(custom, userHome), To: ".", Names: []string{".claude.json"}, Without: []string{"projects", "githubRepoPaths", "mcpServers"}},
		},
		Read: append(cloudLogins(env, dir), filepath.Join(dir, "local")), // where an older installer put the program
		Login: home.Login{
			File: filepath.Join(dir, ".credentials.json"), Copy: ".credentials.json", Without: []string{"mcp*"},
			Section: "claudeAiOauth", Tokens: []string{"accessToken", "refreshToken"}, Expiries: []string{"expiresAt", "refreshTokenExpiresAt"},
		},
		Conversations: []string{"projects/*/*.jsonl", "projects/*/*-*-*-*-*"}, // the second has its subagents and long results
		Earlier: home.Earlier{
			From: dir, To: ".", Mark: `"entrypoint":"sdk-cli"`,
			Pattern: func(id string) string { return "projects/*/" + id + ".jsonl" },
		},
	}
	if store := text.Getenv(env, "CLAUDE_SECURESTORAGE_CONFIG_DIR"); store != "" {
		layout.Places["CLAUDE_SECURESTORAGE_CONFIG_DIR"], layout.Login.File = ".", filepath.Join(store, ".credentials.json")
	}
	return layout
}

// cloudLogins returns the credentials of the cloud that the variables, or those in the user's settings, tell Claude Code to use.
func cloudLogins(env []string, dir string) (paths []string) {
	env = proc.AppendEnv(env, settingsEnv(os.DirFS(dir), "settings.json"))
	if isOn(env, "CLAUDE_CODE_USE_BEDROCK") {
		paths = append(paths, filepath.Join(text.Getenv(env, "HOME"), ".aws"))
		for _, name := range []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"} {
			paths = append(paths, text.Getenv(env, name))
		}
	}
	if isOn(env, "CLAUDE_CODE_USE_VERTEX") {
		paths = append(paths, driver.GoogleCredentials(env))
	}
	return paths
}

// settingsEnv returns the variables that a file of settings sets. There may be no such file.
func settingsEnv(folder fs.FS, name string) map[string]string {
	var settings struct{ Env map[string]string }
	content, _ := driver.ReadHead(folder, name, maxSettings)
	_ = json.Unmarshal(content, &settings)
	return settings.Env
}

// signInHint says how to mend a refused login.
func signInHint() string {
	if runtime.GOOS == "darwin" {
		return "run `claude setup-token` and start the daemon with CLAUDE_CODE_OAUTH_TOKEN set to that, since a sandboxed agent cannot reach the keychain, or set ANTHROPIC_API_KEY"
	}
	return "run `claude` to sign in, or start the daemon with ANTHROPIC_API_KEY set"
}
