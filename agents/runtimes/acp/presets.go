package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
)

// agentPreset is what the driver knows about a particular agent beyond the protocol.
type agentPreset struct {
	args, env []string
	// askEnv makes the agent ask before it acts, if that is not its default.
	askEnv []string
	// credentials are patterns for the daemon's variables that the agent inherits.
	credentials []string
	signInHint  string
	// resumeFlag opens a session on a terminal.
	resumeFlag string
	// move ties a session to the program's working directory.
	move func(ctx context.Context, program proc.Command, session acp.SessionId, tempDir string) error
	// lastUsageOnly is set if the agent reports only the last request's tokens for a turn.
	lastUsageOnly bool
	// layout says where the agent keeps its state, for a user with some variables.
	layout func(env []string) home.Layout
	// record reads the agent's own record of a session since a time, for when the prompt's response has no usable totals.
	record func(ctx context.Context, program proc.Command, session acp.SessionId, since time.Time) turnRecord
}

var presets = map[string]agentPreset{
	"gemini": {
		args:        []string{"--acp"},
		env:         []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, // or it leaves out the daemon's tools, and does not say so
		credentials: []string{"GEMINI_*", "GOOGLE_*"},
		signInHint:  "run `gemini` to sign in, or start the daemon with GEMINI_API_KEY set",
		resumeFlag:  "--resume",
		record:      geminiRecord,
		layout:      geminiLayout,
	},
	"opencode": {
		args:   []string{"acp"},
		env:    []string{"OPENCODE_DISABLE_PROJECT_CONFIG=1"}, // or the repository's plugins and servers would run unasked
		askEnv: []string{`OPENCODE_PERMISSION={"edit":"ask","bash":"ask","webfetch":"ask","websearch":"ask"}`},
		credentials: []string{
			"OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_*", "GEMINI_*", "GOOGLE_GENERATIVE_AI_API_KEY",
			"DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY",
		},
		signInHint:    "run `opencode auth login`, or start the daemon with the provider's key set",
		resumeFlag:    "--session",
		move:          openCodeMove,
		lastUsageOnly: true,
		record:        openCodeRecord,
		layout:        openCodeLayout,
	},
}

// turnRecord is what an agent stores about a turn but does not send over ACP.
type turnRecord struct {
	usage tasks.Usage
	// status is the HTTP status of the provider's error, if the turn ended in one.
	status int
	// retryAfter is that response's Retry-After header.
	retryAfter string
}

// openCodeExport is what `opencode export` prints, with only the fields used here.
type openCodeExport struct {
	Messages []struct {
		Info struct {
			Time   struct{ Created int64 }
			Tokens struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
			Error struct {
				Data struct {
					StatusCode      int
					ResponseHeaders struct {
						RetryAfter string `json:"retry-after"`
					}
				}
			}
		}
	}
}

// openCodeRecord reads a turn from `opencode export`. The record is empty if the export fails or the attempt was stopped.
func openCodeRecord(ctx context.Context, program proc.Command, session acp.SessionId, since time.Time) (record turnRecord) {
	if ctx.Err() != nil {
		return record
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	program.Args = []string{"export", string(session)}
	result, _ := proc.Capture(ctx, program, driver.MaxLine, io.Discard)
	var export openCodeExport
	_ = json.Unmarshal([]byte(result.Stdout), &export)
	for _, message := range export.Messages {
		if info := message.Info; info.Time.Created >= since.UnixMilli() {
			record.usage.InputTokens += info.Tokens.Input + info.Tokens.Cache.Read + info.Tokens.Cache.Write
			record.usage.OutputTokens += info.Tokens.Output + info.Tokens.Reasoning
			record.status, record.retryAfter = info.Error.Data.StatusCode, info.Error.Data.ResponseHeaders.RetryAfter
		}
	}
	return record
}

// openCodeMove imports a session over itself, which changes only its folder.
func openCodeMove(ctx context.Context, program proc.Command, session acp.SessionId, tempDir string) error {
	path, err := exec.LookPath(program.Path)
	if err != nil {
		return err
	}
	file := filepath.Join(tempDir, "session.json")
	program.Path, program.Args = "/bin/sh", []string{"-c", `"$0" export "$1" > "$2" && "$0" import "$2"`, path, string(session), file}
	result, err := proc.Capture(ctx, program, 8<<10, io.Discard)
	if err == nil && result.StatusCode != 0 {
		return errors.New("opencode " + result.ExitSummary())
	}
	return err
}

// geminiMessage is a line of the file in which Gemini CLI keeps a session. A message is written again whenever it changes.
type geminiMessage struct {
	ID        string
	Timestamp time.Time
	Tokens    struct{ Input, Output, Thoughts int64 } // the input includes what was cached
}

// geminiRecord counts a turn that failed or was stopped, for which Gemini CLI sends no tokens.
func geminiRecord(ctx context.Context, program proc.Command, session acp.SessionId, since time.Time) (record turnRecord) {
	folder := driver.StateFolder(ctx, geminiHome(program.Env))
	paths, _ := fs.Glob(folder, geminiSessionPattern(string(session)))
	messages := map[string]tasks.Usage{}
	for _, path := range paths {
		file, err := folder.Open(path)
		if err != nil {
			continue
		}
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, driver.MaxLine)
		for lines.Scan() {
			var m geminiMessage
			if json.Unmarshal(lines.Bytes(), &m) == nil && m.Timestamp.After(since) {
				messages[m.ID] = tasks.Usage{InputTokens: m.Tokens.Input, OutputTokens: m.Tokens.Output + m.Tokens.Thoughts}
			}
		}
		file.Close()
	}
	for _, usage := range messages {
		record.usage = record.usage.Plus(usage)
	}
	return record
}
