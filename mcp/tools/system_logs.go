package tools

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// ServerLogQuery is the input of system/logs.
type ServerLogQuery struct {
	Service string `json:"service" min:"1" jsonschema:"An upstream server's id"`
	Tail    int    `json:"tail,omitempty" min:"1" jsonschema:"How many lines from the end (default 200)"`
}

// ServerLog is its result.
type ServerLog struct {
	Text string `json:"text" jsonschema:"What it has printed besides its answers, and why it was lost"`
}

func (ts *SystemTools) systemLogs() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/logs", Title: "Read a server's log", Permission: "admin.system", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Return the end of an upstream server's log.",
		Errors:      "not_found.",
		Example:     `{"service":"files"}`,
	}, func(ctx context.Context, in ServerLogQuery) (ServerLog, error) {
		ts.Gateway.AwaitServers(ctx, func() bool { return true })
		lines, err := ts.Gateway.Tail(in.Service, cmp.Or(in.Tail, 200))
		return ServerLog{lines}, err
	})
}
