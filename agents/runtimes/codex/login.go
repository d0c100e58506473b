package codex

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// inMemory is the store of credentials that writes no file.
const inMemory = "ephemeral"

// apiKey returns the key to use in place of a login, or "". codex is the program with the user's arguments.
// CODEX_API_KEY comes before a login. OPENAI_API_KEY may be meant for other programs, so it is used only if Codex has no login.
func apiKey(ctx context.Context, codex proc.Command) string {
	if key := text.Getenv(codex.Env, "CODEX_API_KEY"); key != "" {
		return key
	}
	key := text.Getenv(codex.Env, "OPENAI_API_KEY")
	if key == "" {
		return ""
	}
	codex.Args, codex.Stdout, codex.Stderr = append(slices.Clip(codex.Args), "login", "status"), io.Discard, io.Discard
	if status, err := proc.Run(ctx, codex); err == nil && status == 0 {
		return ""
	}
	return key
}

// signIn gives the app server a key, since it reads none from its variables.
// A refusal is only logged: the provider may need no key, and says so if it does.
func (s *session) signIn(ctx context.Context, key string, config effectiveConfig) {
	if config.CredentialStore != inMemory {
		fmt.Fprintln(s.job.Log, "! the API key is not used, since managed settings would make Codex store it")
	} else if err := s.call(ctx, "account/login/start", loginParams{Type: "apiKey", APIKey: key}, nil); isRefusal(err) {
		fmt.Fprintf(s.job.Log, "! the API key is not used: %v\n", err)
	}
}
