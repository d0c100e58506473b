package server

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// conformanceCatalog holds the fixtures that a Catalog can express. They take the same path as the daemon's own tools and resources.
func conformanceCatalog(settings *config.Live) pipeline.Catalog {
	return pipeline.Catalog{
		Tools: []*pipeline.Tool{
			catalogFixture("test/simple_text", "Returns text.", func(context.Context) error { return nil }),
			catalogFixture("test/error_handling", "Always fails.", func(context.Context) error {
				return fault.New(fault.Conflict, "This tool intentionally returns an error for testing")
			}),
			catalogFixture("test/tool_with_progress", "Reports progress three times.", func(ctx context.Context) error {
				return paceFixture(ctx, []string{"started", "halfway", "finished"}, func(step string) error {
					pipeline.Progress(ctx, step)
					return nil
				})
			}),
			catalogFixture("test/trigger_tool_change", "Lists or hides the extras, by a change of settings.", func(context.Context) error {
				next := *settings.Get()
				if next.MCP.Toolsets == nil {
					next.MCP.Toolsets = []string{"test", pipeline.Extras}
				} else {
					next.MCP.Toolsets = nil
				}
				settings.Set(&next)
				return nil
			}),
			catalogFixture(pipeline.Extras+"/spare", "Comes and goes from the list.", func(context.Context) error { return nil }),
		},
		Resources: []pipeline.Resource{
			{
				URI: "test://static-text", Name: "static-text", Description: "Fixed text.", MIMEType: "text/plain", Permission: auth.Anyone,
				Read: func(context.Context, string) (string, error) {
					return "This is the content of the static text resource.", nil
				},
			},
			{
				URI: "test://watched-resource", Name: "watched", Description: "Text to subscribe to.", MIMEType: "text/plain", Permission: auth.Anyone,
				Read: func(context.Context, string) (string, error) { return "Nothing has changed.", nil },
			},
			{
				URI: "test://template/{id}/data", Name: "template", Description: "Data for any id.", MIMEType: "application/json", Permission: auth.Anyone,
				Read: func(_ context.Context, id string) (string, error) {
					return string(jsonrpc.Raw(struct {
						ID           string `json:"id"`
						TemplateTest bool   `json:"templateTest"`
						Data         string `json:"data"`
					}{id, true, "Data for ID: " + id})), nil
				},
			},
		},
	}
}

// catalogFixture defines a tool with no arguments. Its result is JSON as text, like that of any tool of ours.
func catalogFixture(name, description string, do func(context.Context) error) *pipeline.Tool {
	type result struct {
		Text string `json:"text" jsonschema:"A fixed sentence"`
	}
	tool := pipeline.Tool{Name: name, Description: description, Permission: auth.Anyone, Effect: pipeline.Reads}
	return pipeline.Define(tool, func(ctx context.Context, _ struct{}) (result, error) {
		return result{"This is a simple text response for testing."}, do(ctx)
	})
}

// paceFixture sends each message and then pauses for 50 ms, as the scenarios for progress and logging ask.
func paceFixture(ctx context.Context, messages []string, send func(string) error) error {
	for _, message := range messages {
		if err := send(message); err != nil {
			return err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
