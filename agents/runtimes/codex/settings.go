package codex

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/text"
)

// tokenVariable passes Codex the token for the daemon's tools, since any local user can read a process's arguments.
const tokenVariable = "CLAUDE_FLOW_MCP_TOKEN"

// jobSettings returns the settings that override the user's, each as KEY=TOML.
func jobSettings(job agents.Job, withKey bool) []string {
	const server, shell = "mcp_servers." + driver.ServerName, "shell_environment_policy.set."
	settings := []string{
		`approval_policy="never"`,
		// Codex's sandbox cannot start inside ours, and by itself refuses `git commit`.
		`sandbox_mode="` + noSandbox + `"`,
		`web_search="live"`,
		`allow_login_shell=false`,                     // a login shell would replace the task's PATH
		`features.shell_snapshot=false`,               // or the environment, keys and all, is copied to a file
		`features.unbounded_connection_retries=false`, // or it waits for ever for a provider that is down
		`features.instant_interrupt=false`,            // or a message discards the reply under way, whose tokens are then not reported
		`features.goals=false`,                        // or it starts turns by itself
		`features.skill_mcp_dependency_install=false`, // or a repository's skill can add a server
		`features.default_mode_request_user_input=true`,
		`suppress_unstable_features_warning=true`,
		`projects=` + untrusted(job.Dir),
		server + `.url=` + tomlString(job.URL+"/mcp"),
		server + `.bearer_token_env_var=` + tomlString(tokenVariable),
		server + `.default_tools_approval_mode="approve"`,
		server + `.required=true`,
		server + `.tool_timeout_sec=120`,
		shell + `CLAUDE_FLOW_OUTPUT=` + tomlString(text.Getenv(job.Env, "CLAUDE_FLOW_OUTPUT")),
	}
	// Commands get only the secrets that the task has. Each is blanked, since a list of exclusions would replace the user's own.
	for _, name := range []string{tokenVariable, "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"} {
		if text.Getenv(job.Env, name) == "" {
			settings = append(settings, shell+name+`=""`)
		}
	}
	if withKey {
		settings = append(settings, `cli_auth_credentials_store=`+tomlString(inMemory))
	}
	return settings
}

// untrusted returns a table that marks dir and each folder above it as untrusted. Codex then loads nothing from a .codex folder there,
// and does not add dir to the user's trusted projects. It also leaves out AGENTS.md.
func untrusted(dir string) string {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		resolved = dir
	}
	var entries []string
	for _, folder := range []string{filepath.Clean(dir), resolved} {
		for last := ""; folder != last; last, folder = folder, filepath.Dir(folder) {
			entries = append(entries, tomlString(folder)+`={trust_level="untrusted"}`)
		}
	}
	slices.Sort(entries)
	return "{" + strings.Join(slices.Compact(entries), ",") + "}"
}

func asArguments(settings []string) (args []string) {
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}

// tomlString quotes s. TOML has JSON's escapes, and needs one more.
func tomlString(s string) string {
	quoted, _ := json.Marshal(s)
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}
