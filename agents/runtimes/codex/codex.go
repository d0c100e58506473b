// Package codex is the driver for Codex.
package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
)

const (
	// codexTokenVariable takes the token for the daemon's tools to Codex, since any user of the machine can read a process's arguments.
	codexTokenVariable = "CLAUDE_FLOW_MCP_TOKEN"
	// maxCodexRole is well below the longest argument that Linux allows.
	maxCodexRole = 64 << 10
)

var (
	codexVariables = []string{"CODEX_*", "OPENAI_*"}
	// codexParent is what a daemon inherits when Codex started it. An agent is a session of its own.
	codexParent = []string{"CODEX_SANDBOX*", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI"}
)

// codex runs `codex exec`, and reads its stream of JSON lines. It writes nothing in Codex's home.
type codex struct {
	config.Runtime
	environ []string // the daemon's own, with the vendor's credentials
}

// New returns the driver for a runtime of the kind codex.
func New(r config.Runtime, environ []string) agents.Runtime { return codex{r, environ} }

func (c codex) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	role := job.SystemPrompt + driver.Briefing
	if len(tomlString(role)) > maxCodexRole {
		role, job.Prompt = driver.Briefing, job.SystemPrompt+"\n\n"+job.Prompt
	}
	env := c.env(ctx, job)
	home := cmp.Or(driver.ValueIn(env, "CODEX_HOME"), filepath.Join(driver.ValueIn(env, "HOME"), ".codex"))
	for thread := parseCodexThread(job.Conversation); ; thread = (codexThread{}) {
		stream := newCodexStream(job, thread, home)
		exit, err := driver.RunJSONLines(ctx, job, proc.Command{Path: c.Command, Args: c.arguments(job, role, thread.id), Env: env}, stream.take)
		if thread.id == "" || stream.started || err != nil || ctx.Err() != nil {
			return stream.outcome(exit, err, zoneOf(env))
		}
		fmt.Fprintln(job.Log, driver.StartingOver)
	}
}

// Interactive returns the command that opens a conversation on a terminal.
func (c codex) Interactive(conversation string) []string {
	return slices.Concat([]string{c.Command}, c.Args, []string{"resume", parseCodexThread(conversation).id})
}

func (c codex) arguments(job agents.Job, role, thread string) []string {
	const server, shell = "mcp_servers." + driver.ServerName, "shell_environment_policy.set."
	args := slices.Clip(c.Args)
	for _, setting := range []string{
		`approval_policy="never"`,
		// The sandbox shuts commands out of a worktree's Git folder, and leaves entries of its own among the work.
		`sandbox_mode="danger-full-access"`,
		`web_search="live"`,
		`allow_login_shell=false`,                     // a login shell would replace the task's PATH
		`features.shell_snapshot=false`,               // or the environment, keys and all, is copied to a file
		`features.unbounded_connection_retries=false`, // or it waits for ever for a provider that is down
		`developer_instructions=` + tomlString(role),
		`project_doc_fallback_filenames=["CLAUDE.md"]`,
		server + `.url=` + tomlString(job.URL+"/mcp"),
		server + `.bearer_token_env_var=` + tomlString(codexTokenVariable),
		server + `.default_tools_approval_mode="approve"`,
		server + `.required=true`,
		server + `.tool_timeout_sec=120`,
		shell + `CLAUDE_FLOW_OUTPUT=` + tomlString(driver.ValueIn(job.Env, "CLAUDE_FLOW_OUTPUT")),
	} {
		args = append(args, "-c", setting)
	}
	// Commands get only the secrets that the task has. Each is blanked, since a list of exclusions would replace the user's own.
	for _, name := range []string{codexTokenVariable, "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"} {
		if driver.ValueIn(job.Env, name) == "" {
			args = append(args, "-c", shell+name+`=""`)
		}
	}
	args = append(args, "exec", "--json", "--skip-git-repo-check")
	if job.Model != "" {
		args = append(args, "--model="+job.Model) // one word, so a model's name can never be read as a flag
	}
	if thread != "" {
		args = append(args, "resume", thread)
	}
	return append(args, "-")
}

func (c codex) env(ctx context.Context, job agents.Job) []string {
	env := driver.WithVendor(job, c.environ, codexVariables, codexParent)
	// Codex takes a key only from CODEX_API_KEY, and prefers it to a login, which a key meant for other programs must not displace.
	if key := driver.ValueIn(env, "OPENAI_API_KEY"); key != "" && driver.ValueIn(env, "CODEX_API_KEY") == "" {
		status, err := proc.Run(ctx, proc.Command{
			Path: c.Command, Args: append(slices.Clip(c.Args), "login", "status"), Dir: job.Dir, Env: env, Stdout: io.Discard, Stderr: io.Discard,
		})
		if err != nil || status != 0 {
			env = append(env, "CODEX_API_KEY="+key)
		}
	}
	return append(env, codexTokenVariable+"="+job.Token)
}

// tomlString quotes s. TOML has JSON's escapes, and needs one more.
func tomlString(s string) string {
	quoted, _ := json.Marshal(s)
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}

// zoneOf returns the time zone of a process with the environment env.
func zoneOf(env []string) *time.Location {
	if slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, "TZ=") }) {
		if zone, err := time.LoadLocation(strings.TrimPrefix(driver.ValueIn(env, "TZ"), ":")); err == nil {
			return zone
		}
	}
	return time.Local
}
