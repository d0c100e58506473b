package runtimes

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
	// maxShown is how much of a tool's input or result a transcript holds.
	maxShown = 2000
	// startingOver goes in the transcript when a conversation cannot be resumed.
	startingOver = "! the earlier conversation is gone, so this attempt starts a new one"
)

// showCall writes a tool call to a transcript.
func showCall(log io.Writer, tool, input string) {
	fmt.Fprintf(log, "> %s %s\n", tool, text.Head(input, maxShown))
}

// showReturn writes what a tool returned to a transcript.
func showReturn(log io.Writer, said string, failed bool) {
	mark := "< "
	if failed {
		mark = "! "
	}
	fmt.Fprintln(log, mark+strings.ReplaceAll(text.Head(strings.TrimSpace(said), maxShown), "\n", "\n  "))
}

// askPerson is job.Ask, with the wait and a refusal in the transcript.
func askPerson(ctx context.Context, job agents.Job, tool string, input json.RawMessage) error {
	fmt.Fprintf(job.Log, "? %s waits for a person: claude-flow approvals list\n", text.Line(tool, 200))
	err := job.Ask(ctx, tool, input)
	if err != nil {
		fmt.Fprintf(job.Log, "! %v\n", err)
	}
	return err
}
