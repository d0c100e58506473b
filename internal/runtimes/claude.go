package runtimes

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// serverName is what an agent knows the daemon's tools by.
const serverName = "flow"

// briefing follows the role of an agent that has the daemon's tools.
const briefing = `

You are working unattended, so nobody can answer a question. Follow the repository's own instructions (CLAUDE.md, AGENTS.md) if it has any.
The "flow" tools reach a memory that all agents share: search it before you start, and store what the next agent should know.
End with a short, true account of what you did and what you could not do. To hand data to later tasks, write one JSON object to the file $CLAUDE_FLOW_OUTPUT.
`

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

func (c claude) Run(ctx context.Context, job agents.Job) (agents.Result, error) {
	args, err := c.arguments(job)
	if err != nil {
		return agents.Result{}, err
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	stream := &claudeStream{log: job.Log, abort: abort}
	stdout, feed := io.Pipe()
	read := make(chan struct{})
	go func() {
		defer close(read)
		stream.read(stdout)
	}()
	stderr := text.NewBuffer(8 << 10)
	status, err := proc.Run(ctx, proc.Command{
		Path: c.Command, Args: args, Dir: job.Dir, Env: c.env(job), Stdin: job.Prompt,
		Stdout: feed, Stderr: io.MultiWriter(stderr, job.Log),
	})
	feed.Close()
	<-read
	if err != nil {
		return agents.Result{}, err
	}
	return stream.outcome(proc.Result{StatusCode: status, Stderr: stderr.String()})
}

func (c claude) arguments(job agents.Job) ([]string, error) {
	type server struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	servers, err := json.Marshal(map[string]map[string]server{"mcpServers": {
		serverName: {Type: "http", URL: job.URL + "/mcp", Headers: map[string]string{"Authorization": "Bearer " + job.Token}},
	}})
	// Files, since any user of the machine can read a process's arguments.
	roleFile, serversFile := filepath.Join(job.TempDir, "role.md"), filepath.Join(job.TempDir, "mcp.json")
	err = errors.Join(err, os.WriteFile(roleFile, []byte(job.SystemPrompt+briefing), 0o600), os.WriteFile(serversFile, servers, 0o600))
	args := append(slices.Clip(c.Args),
		"-p", "--output-format", "stream-json", "--verbose",
		"--append-system-prompt-file", roleFile,
		"--setting-sources", "user", // or the repository's hooks would run unasked
		"--strict-mcp-config", "--mcp-config", serversFile,
		"--permission-mode", "dontAsk", // bypassPermissions refuses to run as root
		// Named, since the default set has tools that put work off until after the run, and hides ours behind a search.
		"--tools", "Bash,Read,Edit,Write,Glob,Grep,WebFetch,WebSearch,Agent,Skill",
		"--allowedTools", "Bash,Read,Glob,Grep,Edit(./**),WebFetch,WebSearch,mcp__"+serverName,
	)
	if job.Model != "" {
		args = append(args, "--model="+job.Model) // one word, so a model's name can never be read as a flag
	}
	return args, err
}

func (c claude) env(job agents.Job) []string {
	patterns := slices.Clone(claudeCredentials)
	for _, variable := range slices.Concat(c.environ, job.Env) {
		name, _, _ := strings.Cut(variable, "=")
		patterns = append(patterns, cloudCredentials[name]...)
	}
	named := func(variable string, patterns []string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.Named(name, patterns)
	}
	credentials := slices.DeleteFunc(slices.Clone(c.environ), func(v string) bool { return !named(v, patterns) })
	return slices.DeleteFunc(append(credentials, job.Env...), func(v string) bool { return named(v, parentSession) })
}
