package runtimes

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
)

// acpPreset is what the protocol does not say about an agent.
type acpPreset struct {
	args, env []string
	// credentials are patterns for the daemon's variables that it gets.
	credentials []string
	// signIn says how a person signs in.
	signIn string
	// resumeFlag opens a session on a terminal.
	resumeFlag string
	// readsInstructions says that it finds AGENTS.md or CLAUDE.md by itself.
	readsInstructions bool
	// lastUsageOnly says that the tokens it gives for a turn are only those of the last request.
	lastUsageOnly bool
	// record looks up what happened in a session since a time.
	record func(ctx context.Context, program proc.Command, session acp.SessionId, since time.Time) acpRecord
}

// acpRecord is what an agent knows of a turn and does not send.
type acpRecord struct {
	usage tasks.Usage
	// status is that of the provider's refusal, if the turn ended in one.
	status int
	// retryAfter is the header of that name.
	retryAfter string
}

var acpPresets = map[string]acpPreset{
	"gemini": {
		args:        []string{"--acp"},
		env:         []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, // or it leaves out the daemon's tools, and does not say so
		credentials: []string{"GEMINI_*", "GOOGLE_*"},
		signIn:      "run `gemini` to sign in, or start the daemon with GEMINI_API_KEY set",
		resumeFlag:  "--resume",
	},
	"opencode": {
		args: []string{"acp"},
		credentials: []string{
			"OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_*", "GEMINI_*", "GOOGLE_GENERATIVE_AI_API_KEY",
			"DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY",
		},
		signIn:            "run `opencode auth login`, or start the daemon with the provider's key set",
		resumeFlag:        "--session",
		readsInstructions: true,
		lastUsageOnly:     true,
		record:            openCodeRecord,
	},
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

// openCodeRecord is empty if the export fails, which leaves the tokens unknown.
func openCodeRecord(ctx context.Context, program proc.Command, session acp.SessionId, since time.Time) (record acpRecord) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	program.Args = []string{"export", string(session)}
	result, _ := proc.Capture(ctx, program, maxLine, io.Discard)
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
