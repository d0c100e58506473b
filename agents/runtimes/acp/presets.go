package acp

import (
	"context"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/internal/proc"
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
	// lastUsageOnly is set if the agent reports only the last request's tokens for a turn.
	lastUsageOnly bool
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
		lastUsageOnly: true,
		record:        openCodeRecord,
	},
}
