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

// servePermissionPrompts sends the prompt, and the answers to permission requests, on stdin. handleLine wraps next.
func servePermissionPrompts(ctx context.Context, job agents.Job, next func(*outputLine) error) (_ io.ReadCloser, handleLine func(*outputLine) error, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stdin, stdinWriter := io.Pipe()
	var writers sync.WaitGroup
	send := func(format string, values ...any) {
		for i := range values {
			values[i] = jsonrpc.Raw(values[i])
		}
		fmt.Fprintf(stdinWriter, format+"\n", values...) // in one write, so lines never mix
	}
	writers.Go(func() { send(`{"type":"user","message":{"role":"user","content":%s}}`, job.Prompt) })
	respond := func(line *outputLine) {
		const response = `{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":`
		if line.Request.Subtype != "can_use_tool" {
			send(`{"type":"control_response","response":{"subtype":"error","request_id":%s,"error":"not supported"}}`, line.RequestID)
		} else if err := driver.AskApproval(ctx, job, line.Request.Tool, line.Request.Input); err != nil {
			send(response+`{"behavior":"deny","message":%s}}}`, line.RequestID, err.Error())
		} else {
			send(response+`{"behavior":"allow","updatedInput":%s}}}`, line.RequestID, line.Request.Input)
		}
	}
	handleLine = func(line *outputLine) error {
		switch line.Type {
		case "control_request":
			writers.Go(func() { respond(line) })
		case "result":
			stdinWriter.Close()
		}
		return next(line)
	}
	return stdin, handleLine, func() { cancel(); stdin.Close(); writers.Wait() }
}
