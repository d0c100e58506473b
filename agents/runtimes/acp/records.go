package acp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
)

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

// geminiMessage is a line of the file in which Gemini CLI keeps a session. A message is written again whenever it changes.
type geminiMessage struct {
	ID        string
	Timestamp time.Time
	Tokens    struct{ Input, Output, Thoughts int64 } // the input includes what was cached
}

// geminiRecord counts a turn that failed or was stopped, for which Gemini CLI sends no tokens.
func geminiRecord(_ context.Context, program proc.Command, session acp.SessionId, since time.Time) (record turnRecord) {
	home := filepath.Join(cmp.Or(driver.Getenv(program.Env, "GEMINI_CLI_HOME"), driver.Getenv(program.Env, "HOME")), ".gemini")
	paths, _ := fs.Glob(os.DirFS(home), "tmp/*/chats/session-*-"+string(session[:min(8, len(session))])+".jsonl")
	messages := map[string]tasks.Usage{}
	for _, path := range paths {
		file, err := os.Open(filepath.Join(home, path))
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
