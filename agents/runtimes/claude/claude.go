// Package claude is the driver for Claude Code.
package claude

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

var (
	credentials = []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN"}
	// cloudCredentials are passed on only if their key is on, which tells Claude Code to use that cloud.
	cloudCredentials = map[string][]string{
		"CLAUDE_CODE_USE_BEDROCK": {"AWS_*"},
		"CLAUDE_CODE_USE_VERTEX":  {"GOOGLE_APPLICATION_CREDENTIALS"},
	}
	// parentSession is what a daemon inherits when Claude Code started it. An agent must not join that session.
	parentSession = []string{"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID"}
)

// Driver runs Claude Code in print mode, and exchanges lines of JSON with it.
type Driver struct {
	config.Runtime
	Environ []string // the daemon's own, with the vendor's credentials
}

// Run implements agents.Runtime.
func (d Driver) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	messages := newMailbox()
	defer messages.close()
	if job.Listen != nil {
		job.Listen(messages.deliver)
	}
	for {
		command, err := d.command(ctx, job)
		if err != nil {
			return agents.Result{Metered: true}, err
		}
		s := newSession(job, messages)
		exit, err := s.run(ctx, command)
		if job.Conversation == "" || s.stream.started || err != nil || ctx.Err() != nil {
			return s.stream.outcome(exit, err)
		}
		fmt.Fprintln(job.Log, driver.ResumeFailed)
		job.Conversation = ""
	}
}

// command writes the files that Claude Code is given, and returns the command that starts it.
func (d Driver) command(ctx context.Context, job agents.Job) (proc.Command, error) {
	roleFile, serversFile, err := writeConfigFiles(ctx, job)
	if err != nil {
		return proc.Command{}, fmt.Errorf("cannot write the settings for Claude Code: %w", err)
	}
	env := append(d.Environment(job), "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1") // so that it says when its subagents have ended too
	proxyArgs, err := d.proxyArguments(ctx, job, env)
	if err != nil {
		return proc.Command{}, err
	}
	return proc.Command{Path: d.Command, Args: append(d.arguments(job, roleFile, serversFile), proxyArgs...), Env: env}, nil
}

// Interactive returns the command that opens a conversation on a terminal.
func (d Driver) Interactive(r driver.Resume) []string {
	return slices.Concat([]string{d.Command}, d.Args, []string{"--resume=" + r.Conversation})
}

// writeConfigFiles writes the system prompt and the MCP configuration to files, since any local user can read a process's arguments.
func writeConfigFiles(ctx context.Context, job agents.Job) (roleFile, serversFile string, err error) {
	type server struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	servers := jsonrpc.Raw(map[string]map[string]server{"mcpServers": {
		driver.ServerName: {Type: "http", URL: job.URL + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + job.Token}},
	}})
	role := job.SystemPrompt + driver.Briefing + driver.Instructions(ctx, job.Dir, driver.ClaudeFiles, driver.AgentsFiles)
	roleFile, roleErr := driver.WriteTemp(job.TempDir, "role-*.md", []byte(role))
	serversFile, serversErr := driver.WriteTemp(job.TempDir, "mcp-*.json", servers)
	return roleFile, serversFile, errors.Join(roleErr, serversErr)
}

func (d Driver) arguments(job agents.Job, roleFile, serversFile string) []string {
	args := append(slices.Clip(d.Args),
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages", "--replay-user-messages",
		"--append-system-prompt-file", roleFile,
		"--setting-sources", "user", // or the repository's hooks would run unasked
		"--strict-mcp-config", "--mcp-config", serversFile,
		// Listed, since the default set has tools that defer work until after the run, and hides the daemon's tools behind a search.
		"--tools", "Bash,Read,Edit,Write,Glob,Grep,WebFetch,WebSearch,Agent,Skill,"+questionTool,
		// It asks over stdio, where no timeout cuts the wait for a person short. The modes that ask nobody will not do:
		// bypassPermissions refuses to run as root, and dontAsk refuses questions and edits of protected files.
		"--permission-mode", "manual", "--permission-prompt-tool", "stdio",
	)
	allowed := "mcp__" + driver.ServerName
	if job.Ask == nil {
		allowed += ",Bash,Read,Glob,Grep,Edit(./**),WebFetch,WebSearch"
	}
	args = append(args, "--allowedTools", allowed)
	if job.Model != "" {
		args = append(args, "--model="+job.Model) // one word, so a model's name can never be read as a flag
	}
	if job.MaxUSD > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(job.MaxUSD, 'f', -1, 64))
	}
	if job.Conversation != "" {
		return append(args, "--resume="+job.Conversation)
	}
	return append(args, "--session-id="+uuid.NewString())
}

// Environment returns the job's variables, and those of the vendor.
func (d Driver) Environment(job agents.Job) []string {
	patterns := slices.Clone(credentials)
	for name, cloud := range cloudCredentials {
		if isOn(slices.Concat(d.Environ, job.Env), name) {
			patterns = append(patterns, cloud...)
		}
	}
	return driver.VendorEnv(job, d.Environ, patterns, parentSession)
}

// isOn reads a variable that is a switch.
func isOn(env []string, name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(text.Getenv(env, name))))
}
