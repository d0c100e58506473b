package acp

import (
	"context"
	"path/filepath"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/home"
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
	// move ties a session to the program's working directory.
	move func(ctx context.Context, program proc.Command, session acp.SessionId, tempDir string) error
	// lastUsageOnly is set if the agent reports only the last request's tokens for a turn.
	lastUsageOnly bool
	// checksLength is set if the agent ends a turn with max_tokens only when its next request would be too long.
	checksLength bool
	// layout says where the agent keeps its state, for a user with some variables.
	layout func(env []string) home.Layout
	// prepare adapts the start of one run to the agent.
	prepare func(ctx context.Context, job agents.Job, l *launch) error
}

// launch says how one run starts its agent.
type launch struct {
	program proc.Command
	// meter is nil if the agent's usage is known only from ACP.
	meter meter
	// createSession, if set, makes an empty session to load, in place of session/new.
	createSession func() (acp.SessionId, error)
}

var presets = map[string]agentPreset{
	"gemini": {
		args:         []string{"--acp"},
		env:          []string{"GEMINI_CLI_TRUST_WORKSPACE=false"}, // on a terminal; prepareGemini has the rule for an attempt
		credentials:  []string{"GEMINI_*", "GOOGLE_*"},
		signInHint:   "run `gemini` to sign in, or start the daemon with GEMINI_API_KEY set",
		resumeFlag:   "--resume",
		checksLength: true,
		layout:       geminiLayout,
		prepare:      prepareGemini,
	},
	"opencode": {
		args:   []string{"acp"},
		env:    []string{openCodeIgnoresProject + "=1"},
		askEnv: []string{`OPENCODE_PERMISSION={"edit":"ask","bash":"ask","webfetch":"ask","websearch":"ask"}`},
		credentials: []string{
			"OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_*", "GEMINI_*", "GOOGLE_GENERATIVE_AI_API_KEY",
			"DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY",
		},
		signInHint:    "run `opencode auth login`, or start the daemon with the provider's key set",
		resumeFlag:    "--session",
		move:          openCodeMove,
		lastUsageOnly: true,
		layout:        openCodeLayout,
		prepare:       prepareOpenCode,
	},
}

// findPreset knows an agent by its runtime's name, or else by its program's. Only the first gets the vendor's credentials.
func findPreset(name, command string) agentPreset {
	preset, named := presets[name]
	if !named {
		preset = presets[filepath.Base(command)]
		preset.credentials = nil
	}
	return preset
}
