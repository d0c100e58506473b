// Package claude is the driver for Claude Code.
package claude

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
)

var (
	claudeCredentials = []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN"}
	// cloudCredentials are passed on only when the variable that they are keyed by sends Claude Code to that cloud.
	cloudCredentials = map[string][]string{
		"CLAUDE_CODE_USE_BEDROCK": {"AWS_*"},
		"CLAUDE_CODE_USE_VERTEX":  {"GOOGLE_APPLICATION_CREDENTIALS"},
	}
	// parentSession is what a daemon inherits when Claude Code started it. An agent is a session of its own.
	parentSession = []string{"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID"}
)

// claude runs Claude Code in print mode, and reads its stream of JSON lines.
type claude struct {
	config.Runtime
	environ []string // the daemon's own, with the vendor's credentials
}

// New returns the driver for a runtime of the kind claude.
func New(r config.Runtime, environ []string) agents.Runtime { return claude{r, environ} }

func (c claude) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	roleFile, serversFile, err := writeClaudeFiles(job)
	if err != nil {
		return agents.Result{}, err
	}
	stream := &claudeStream{job: job, counted: map[string]claudeUsage{}}
	command, take, hangUp := proc.Command{Path: c.Command, Args: c.arguments(job, roleFile, serversFile), Env: c.env(job)}, stream.take, func() {}
	if job.Ask != nil {
		command.Input, take, hangUp = claudePrompts(ctx, job, take)
	}
	exit, err := driver.RunJSONLines(ctx, job, command, take)
	hangUp()
	if job.Conversation != "" && !stream.started && err == nil && ctx.Err() == nil {
		fmt.Fprintln(job.Log, driver.StartingOver)
		job.Conversation = ""
		return c.Run(ctx, job)
	}
	return stream.outcome(exit, err)
}

// Interactive returns the command that opens a conversation on a terminal.
func (c claude) Interactive(conversation string) []string {
	return slices.Concat([]string{c.Command}, c.Args, []string{"--resume=" + conversation})
}

// writeClaudeFiles puts the role and the address of the daemon's tools in files, since any user of the machine can read a process's arguments.
func writeClaudeFiles(job agents.Job) (roleFile, serversFile string, err error) {
	type server struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	servers, err := json.Marshal(map[string]map[string]server{"mcpServers": {
		driver.ServerName: {Type: "http", URL: job.URL + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + job.Token}},
	}})
	role := job.SystemPrompt + driver.Briefing + driver.Instructions(job.Dir, driver.ClaudeFiles, driver.AgentsFiles)
	roleFile, serversFile = filepath.Join(job.TempDir, "role.md"), filepath.Join(job.TempDir, "mcp.json")
	return roleFile, serversFile, errors.Join(err, os.WriteFile(roleFile, []byte(role), 0o600), os.WriteFile(serversFile, servers, 0o600))
}

func (c claude) arguments(job agents.Job, roleFile, serversFile string) []string {
	args := append(slices.Clip(c.Args),
		"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--append-system-prompt-file", roleFile,
		"--setting-sources", "user", // or the repository's hooks would run unasked
		"--strict-mcp-config", "--mcp-config", serversFile,
		// Named, since the default set has tools that put work off until after the run, and hides ours behind a search.
		"--tools", "Bash,Read,Edit,Write,Glob,Grep,WebFetch,WebSearch,Agent,Skill",
	)
	if job.Ask == nil { // bypassPermissions refuses to run as root
		args = append(args, "--permission-mode", "dontAsk", "--allowedTools", "Bash,Read,Glob,Grep,Edit(./**),WebFetch,WebSearch,mcp__"+driver.ServerName)
	} else { // over its own streams, where no time-out cuts a wait short
		args = append(args, "--permission-mode", "manual", "--permission-prompt-tool", "stdio", "--input-format", "stream-json", "--allowedTools", "mcp__"+driver.ServerName)
	}
	if job.Model != "" {
		args = append(args, "--model="+job.Model) // one word, so a model's name can never be read as a flag
	}
	if job.MaxUSD > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(job.MaxUSD, 'f', -1, 64))
	}
	if job.Conversation != "" {
		return append(args, "--resume="+job.Conversation)
	}
	return append(args, "--session-id="+newSessionID())
}

// newSessionID returns a random UUID.
func newSessionID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (c claude) env(job agents.Job) []string {
	patterns := slices.Clone(claudeCredentials)
	for _, variable := range slices.Concat(c.environ, job.Env) {
		name, _, _ := strings.Cut(variable, "=")
		patterns = append(patterns, cloudCredentials[name]...)
	}
	return driver.WithVendor(job, c.environ, patterns, parentSession)
}
