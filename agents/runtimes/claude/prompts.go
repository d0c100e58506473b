package claude

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// claudePrompts holds the conversation on stdin by which Claude Code gets its prompt and the answers to its permission prompts.
// It returns that stdin, what takes its lines in place of next, and what ends the conversation.
func claudePrompts(ctx context.Context, job agents.Job, next func(*claudeLine) error) (_ io.ReadCloser, take func(*claudeLine) error, hangUp func()) {
	ctx, cancel := context.WithCancel(ctx)
	stdin, feed := io.Pipe()
	var talking sync.WaitGroup
	say := func(format string, values ...any) {
		for i := range values {
			values[i] = jsonrpc.Raw(values[i])
		}
		fmt.Fprintf(feed, format+"\n", values...) // in one write, so lines never mix
	}
	talking.Go(func() { say(`{"type":"user","message":{"role":"user","content":%s}}`, job.Prompt) })
	answer := func(line *claudeLine) {
		const response = `{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":`
		if line.Request.Subtype != "can_use_tool" {
			say(`{"type":"control_response","response":{"subtype":"error","request_id":%s,"error":"not supported"}}`, line.RequestID)
		} else if err := driver.AskPerson(ctx, job, line.Request.Tool, line.Request.Input); err != nil {
			say(response+`{"behavior":"deny","message":%s}}}`, line.RequestID, err.Error())
		} else {
			say(response+`{"behavior":"allow","updatedInput":%s}}}`, line.RequestID, line.Request.Input)
		}
	}
	take = func(line *claudeLine) error {
		switch line.Type {
		case "control_request":
			talking.Go(func() { answer(line) })
		case "result":
			feed.Close()
		}
		return next(line)
	}
	return stdin, take, func() { cancel(); stdin.Close(); talking.Wait() }
}
