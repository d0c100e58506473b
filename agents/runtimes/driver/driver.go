// Package driver holds what the runtime drivers share: environments, prompts, transcripts and limits on reported usage.
package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// VendorEnv returns the variables of environ that match the vendor patterns, followed by job.Env, without those that match drop.
func VendorEnv(job agents.Job, environ, vendor, drop []string) []string {
	matches := func(variable string, patterns []string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.NameMatches(name, patterns)
	}
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool { return !matches(v, vendor) })
	return slices.DeleteFunc(append(env, job.Env...), func(v string) bool { return matches(v, drop) })
}

// GoogleCredentials returns the file from which Google's libraries take their login.
func GoogleCredentials(env []string) string {
	gcloud := cmp.Or(text.Getenv(env, "CLOUDSDK_CONFIG"), filepath.Join(text.Getenv(env, "HOME"), ".config", "gcloud"))
	return cmp.Or(text.Getenv(env, "GOOGLE_APPLICATION_CREDENTIALS"), filepath.Join(gcloud, "application_default_credentials.json"))
}

// Resume says how a person takes up a conversation on a terminal.
type Resume struct {
	Conversation string
	Sandboxed    bool
	// Moved says that it goes on in another folder than the one in which it began.
	Moved bool
}

// These are far above what any attempt uses, and far below what the totals can hold.
const (
	maxTokens = 1e12
	MaxUSD    = 1e6
)

// SanitizeUsage zeroes each figure that is out of range, as if it had not been reported.
// A negative figure would credit a budget, and an infinite one could not be stored.
func SanitizeUsage(u tasks.Usage) tasks.Usage {
	u.InputTokens = ZeroIfOutOfRange(u.InputTokens, maxTokens)
	u.CachedTokens = ZeroIfOutOfRange(u.CachedTokens, u.InputTokens)
	u.OutputTokens = ZeroIfOutOfRange(u.OutputTokens, maxTokens)
	u.USD = ZeroIfOutOfRange(u.USD, MaxUSD)
	return u
}

// ZeroIfOutOfRange returns n if it is between 0 and limit, and otherwise 0.
func ZeroIfOutOfRange[N int64 | float64](n, limit N) N {
	if n >= 0 && n <= limit {
		return n
	}
	return 0
}

// SanitizeReset returns the zero time if a limit's reset is more than a year off, since it would pause the runtime indefinitely.
func SanitizeReset(at, now time.Time) time.Time {
	if at.After(now.AddDate(1, 0, 0)) {
		return time.Time{}
	}
	return at
}

const (
	// MaxLogged is how much of a tool's input or result a transcript holds.
	MaxLogged = 2000
	// ResumeFailed goes in the transcript when a conversation cannot be resumed.
	ResumeFailed = "! the earlier conversation is gone, so this attempt starts a new one"
)

// LogToolCall writes a tool call to a transcript.
func LogToolCall(log io.Writer, tool, input string) {
	fmt.Fprintf(log, "> %s %s\n", tool, text.Head(input, MaxLogged))
}

// LogToolResult writes what a tool returned to a transcript.
func LogToolResult(log io.Writer, output string, failed bool) {
	mark := "< "
	if failed {
		mark = "! "
	}
	fmt.Fprintln(log, mark+strings.ReplaceAll(text.Head(strings.TrimSpace(output), MaxLogged), "\n", "\n  "))
}

// AskApproval calls job.Ask, and notes the wait and any refusal in the transcript.
func AskApproval(ctx context.Context, job agents.Job, tool string, input json.RawMessage) error {
	fmt.Fprintf(job.Log, "? %s waits for a person: claude-flow approvals list\n", text.FirstLine(tool, 200))
	err := job.Ask(ctx, tool, input)
	if err != nil {
		fmt.Fprintf(job.Log, "! %v\n", err)
	}
	return err
}
