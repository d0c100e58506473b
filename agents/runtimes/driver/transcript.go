package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/text"
)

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
