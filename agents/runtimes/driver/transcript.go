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
	// MaxShown is how much of a tool's input or result a transcript holds.
	MaxShown = 2000
	// StartingOver goes in the transcript when a conversation cannot be resumed.
	StartingOver = "! the earlier conversation is gone, so this attempt starts a new one"
)

// ShowCall writes a tool call to a transcript.
func ShowCall(log io.Writer, tool, input string) {
	fmt.Fprintf(log, "> %s %s\n", tool, text.Head(input, MaxShown))
}

// ShowReturn writes what a tool returned to a transcript.
func ShowReturn(log io.Writer, said string, failed bool) {
	mark := "< "
	if failed {
		mark = "! "
	}
	fmt.Fprintln(log, mark+strings.ReplaceAll(text.Head(strings.TrimSpace(said), MaxShown), "\n", "\n  "))
}

// AskPerson is job.Ask, with the wait and a refusal in the transcript.
func AskPerson(ctx context.Context, job agents.Job, tool string, input json.RawMessage) error {
	fmt.Fprintf(job.Log, "? %s waits for a person: claude-flow approvals list\n", text.Line(tool, 200))
	err := job.Ask(ctx, tool, input)
	if err != nil {
		fmt.Fprintf(job.Log, "! %v\n", err)
	}
	return err
}
