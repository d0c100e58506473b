// Package codex is the driver for Codex.
package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
)

const (
	// tokenVariable passes Codex the token for the daemon's tools, since any local user can read a process's arguments.
	tokenVariable = "CLAUDE_FLOW_MCP_TOKEN"
	// maxRoleArgument is well below the longest argument that Linux allows.
	maxRoleArgument = 64 << 10
)

var (
	vendorVariables = []string{"CODEX_*", "OPENAI_*"}
	// parentSession is what a daemon inherits when Codex started it. An agent must not join that session.
	parentSession = []string{"CODEX_SANDBOX*", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI"}
)

// Driver runs `codex exec`, and reads its stream of JSON lines.
type Driver struct {
	config.Runtime
	Environ []string // the daemon's own, with the vendor's credentials
}

// Run implements agents.Runtime.
func (d Driver) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	role := job.SystemPrompt + driver.Briefing
	if len(tomlString(role)) > maxRoleArgument {
		role, job.Prompt = driver.Briefing, job.SystemPrompt+"\n\n"+job.Prompt
	}
	env := d.env(ctx, job)
	home := driver.StateFolder(ctx, codexHome(env))
	thread := parseThread(job.Conversation)
	for {
		s := newStream(job, thread, home)
		command := proc.Command{Path: d.Command, Args: d.arguments(job, role, thread.id), Env: env}
		exit, err := driver.RunJSONLines(ctx, job, command, s.handleLine)
		if thread.id == "" || s.started || err != nil || ctx.Err() != nil {
			return s.outcome(exit, err, timeZone(env))
		}
		fmt.Fprintln(job.Log, driver.ResumeFailed)
		thread = threadState{}
	}
}

// Interactive returns the command that opens a conversation on a terminal.
func (d Driver) Interactive(r driver.Resume) []string {
	command := slices.Concat([]string{d.Command}, d.Args, []string{"resume", parseThread(r.Conversation).id})
	if r.Moved {
		command = append(command, "--cd=.")
	}
	if r.Sandboxed { // neither its own sandbox nor its background server can start there
		command = append(command, "--sandbox=danger-full-access", "--no-daemon")
	}
	return command
}

func (d Driver) arguments(job agents.Job, role, thread string) []string {
	const server, shell = "mcp_servers." + driver.ServerName, "shell_environment_policy.set."
	args := slices.Clip(d.Args)
	for _, setting := range []string{
		`approval_policy="never"`,
		// Codex's sandbox cannot start inside ours, and by itself refuses `git commit`.
		`sandbox_mode="danger-full-access"`,
		`web_search="live"`,
		`allow_login_shell=false`,                     // a login shell would replace the task's PATH
		`features.shell_snapshot=false`,               // or the environment, keys and all, is copied to a file
		`features.unbounded_connection_retries=false`, // or it waits for ever for a provider that is down
		`developer_instructions=` + tomlString(role),
		`project_doc_fallback_filenames=["CLAUDE.md"]`,
		server + `.url=` + tomlString(job.URL+"/mcp"),
		server + `.bearer_token_env_var=` + tomlString(tokenVariable),
		server + `.default_tools_approval_mode="approve"`,
		server + `.required=true`,
		server + `.tool_timeout_sec=120`,
		shell + `CLAUDE_FLOW_OUTPUT=` + tomlString(driver.Getenv(job.Env, "CLAUDE_FLOW_OUTPUT")),
	} {
		args = append(args, "-c", setting)
	}
	// Commands get only the secrets that the task has. Each is blanked, since a list of exclusions would replace the user's own.
	for _, name := range []string{tokenVariable, "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"} {
		if driver.Getenv(job.Env, name) == "" {
			args = append(args, "-c", shell+name+`=""`)
		}
	}
	args = append(args, "exec", "--json", "--skip-git-repo-check", "--cd="+job.Dir) // a resumed thread would go on in its last folder
	if job.Model != "" {
		args = append(args, "--model="+job.Model) // one word, so a model's name can never be read as a flag
	}
	if thread != "" {
		args = append(args, "resume", thread)
	}
	return append(args, "-")
}

// Environment returns the job's variables, and those of the vendor.
func (d Driver) Environment(job agents.Job) []string {
	return driver.VendorEnv(job, d.Environ, vendorVariables, parentSession)
}

func (d Driver) env(ctx context.Context, job agents.Job) []string {
	env := d.Environment(job)
	// Codex reads a key only from CODEX_API_KEY, and prefers it to a login. OPENAI_API_KEY may be meant
	// for other programs, so it is passed on only if Codex has no login.
	if key := driver.Getenv(env, "OPENAI_API_KEY"); key != "" && driver.Getenv(env, "CODEX_API_KEY") == "" {
		status, err := proc.Run(ctx, proc.Command{
			Path: d.Command, Args: append(slices.Clip(d.Args), "login", "status"), Dir: job.Dir, Env: env, Stdout: io.Discard, Stderr: io.Discard,
		})
		if err != nil || status != 0 {
			env = append(env, "CODEX_API_KEY="+key)
		}
	}
	return append(env, tokenVariable+"="+job.Token)
}

// tomlString quotes s. TOML has JSON's escapes, and needs one more.
func tomlString(s string) string {
	quoted, _ := json.Marshal(s)
	return strings.ReplaceAll(string(quoted), "\x7f", `\u007f`)
}

func timeZone(env []string) *time.Location {
	if slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, "TZ=") }) {
		if zone, err := time.LoadLocation(strings.TrimPrefix(driver.Getenv(env, "TZ"), ":")); err == nil {
			return zone
		}
	}
	return time.Local
}
