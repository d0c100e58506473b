// Package claude is the driver for Claude Code.
package claude

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
)

var (
	credentials = []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN"}
	// cloudCredentials are passed on only if their key is set, which tells Claude Code to use that cloud.
	cloudCredentials = map[string][]string{
		"CLAUDE_CODE_USE_BEDROCK": {"AWS_*"},
		"CLAUDE_CODE_USE_VERTEX":  {"GOOGLE_APPLICATION_CREDENTIALS"},
	}
	// parentSession is what a daemon inherits when Claude Code started it. An agent must not join that session.
	parentSession = []string{"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_SESSION_ID"}
)

// Driver runs Claude Code in print mode, and reads its stream of JSON lines.
type Driver struct {
	config.Runtime
	Environ []string // the daemon's own, with the vendor's credentials
}

// Run implements agents.Runtime.
func (d Driver) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	roleFile, serversFile, err := writeConfigFiles(ctx, job)
	if err != nil {
		return agents.Result{}, err
	}
	s := newStream(job)
	command := proc.Command{Path: d.Command, Args: d.arguments(job, roleFile, serversFile), Env: d.Environment(job)}
	handleLine, stop := s.handleLine, func() {}
	if job.Ask != nil {
		command.Input, handleLine, stop = servePermissionPrompts(ctx, job, handleLine)
	}
	exit, err := driver.RunJSONLines(ctx, job, command, handleLine)
	stop()
	if job.Conversation != "" && !s.started && err == nil && ctx.Err() == nil {
		fmt.Fprintln(job.Log, driver.ResumeFailed)
		job.Conversation = ""
		return d.Run(ctx, job)
	}
	return s.outcome(exit, err)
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
		"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--append-system-prompt-file", roleFile,
		"--setting-sources", "user", // or the repository's hooks would run unasked
		"--strict-mcp-config", "--mcp-config", serversFile,
		// Listed, since the default set has tools that defer work until after the run, and hides the daemon's tools behind a search.
		"--tools", "Bash,Read,Edit,Write,Glob,Grep,WebFetch,WebSearch,Agent,Skill",
	)
	if job.Ask == nil { // bypassPermissions refuses to run as root
		args = append(args, "--permission-mode", "dontAsk", "--allowedTools", "Bash,Read,Glob,Grep,Edit(./**),WebFetch,WebSearch,mcp__"+driver.ServerName)
	} else { // ask over stdio, where no timeout cuts the wait for a person short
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

// Environment returns the job's variables, and those of the vendor.
func (d Driver) Environment(job agents.Job) []string {
	patterns := slices.Clone(credentials)
	for _, variable := range slices.Concat(d.Environ, job.Env) {
		name, _, _ := strings.Cut(variable, "=")
		patterns = append(patterns, cloudCredentials[name]...)
	}
	return driver.VendorEnv(job, d.Environ, patterns, parentSession)
}

// servePermissionPrompts sends the prompt, and the answers to permission requests, on stdin. handleLine wraps next.
func servePermissionPrompts(ctx context.Context, job agents.Job, next func(*outputLine) error) (_ io.ReadCloser, handleLine func(*outputLine) error, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stdin, stdinWriter := io.Pipe()
	var writers sync.WaitGroup
	send := func(format string, values ...any) {
		for i := range values {
			values[i] = jsonrpc.Raw(values[i])
		}
		fmt.Fprintf(stdinWriter, format+"\n", values...) // in one write, so lines never mix
	}
	writers.Go(func() { send(`{"type":"user","message":{"role":"user","content":%s}}`, job.Prompt) })
	respond := func(line *outputLine) {
		const response = `{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":`
		if line.Request.Subtype != "can_use_tool" {
			send(`{"type":"control_response","response":{"subtype":"error","request_id":%s,"error":"not supported"}}`, line.RequestID)
		} else if err := driver.AskApproval(ctx, job, line.Request.Tool, line.Request.Input); err != nil {
			send(response+`{"behavior":"deny","message":%s}}}`, line.RequestID, err.Error())
		} else {
			send(response+`{"behavior":"allow","updatedInput":%s}}}`, line.RequestID, line.Request.Input)
		}
	}
	handleLine = func(line *outputLine) error {
		switch line.Type {
		case "control_request":
			writers.Go(func() { respond(line) })
		case "result":
			stdinWriter.Close()
		}
		return next(line)
	}
	return stdin, handleLine, func() { cancel(); stdin.Close(); writers.Wait() }
}
