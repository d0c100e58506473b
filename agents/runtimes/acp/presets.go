package acp

import (
	"context"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/internal/proc"
)

// acpPreset is what the protocol does not say about an agent.
type acpPreset struct {
	args, env []string
	// askEnv makes it ask before it acts, if it would not by itself.
	askEnv []string
	// credentials are patterns for the daemon's variables that it gets.
	credentials []string
	// signIn says how a person signs in.
	signIn string
	// resumeFlag opens a session on a terminal.
	resumeFlag string
	// lastUsageOnly says that the tokens it gives for a turn are only those of the last request.
	lastUsageOnly bool
	// record looks up what happened in a session since a time, where the reply to the prompt does not say.
	record func(ctx context.Context, program proc.Command, session acp.SessionId, since time.Time) acpRecord
}

var acpPresets = map[string]acpPreset{
	"gemini": {
		args:        []string{"--acp"},
		env:         []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, // or it leaves out the daemon's tools, and does not say so
		credentials: []string{"GEMINI_*", "GOOGLE_*"},
		signIn:      "run `gemini` to sign in, or start the daemon with GEMINI_API_KEY set",
		resumeFlag:  "--resume",
		record:      geminiRecord,
	},
	"opencode": {
		args:   []string{"acp"},
		env:    []string{"OPENCODE_DISABLE_PROJECT_CONFIG=1"}, // or the repository's plugins and servers would run unasked
		askEnv: []string{`OPENCODE_PERMISSION={"edit":"ask","bash":"ask","webfetch":"ask","websearch":"ask"}`},
		credentials: []string{
			"OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_*", "GEMINI_*", "GOOGLE_GENERATIVE_AI_API_KEY",
			"DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY",
		},
		signIn:        "run `opencode auth login`, or start the daemon with the provider's key set",
		resumeFlag:    "--session",
		lastUsageOnly: true,
		record:        openCodeRecord,
	},
}
