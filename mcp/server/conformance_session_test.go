package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// addSessionTools adds the tools that use their stream in mid-call: to log, to ask the client something, or to hang up.
func (f sdkFixtures) addSessionTools() {
	f.tool("test_tool_with_logging", "Logs three messages.", f.logThrice)
	f.tool("test_logging_tool", "Logs, if the request names a level.", func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return f.text("Logged."), r.Session.Log(ctx, &sdk.LoggingMessageParams{Level: "error", Data: "Only for a client that asked"})
	})
	f.tool("test_reconnection", "Closes its stream before it answers.", func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if r.Extra == nil || r.Extra.CloseSSEStream == nil {
			return nil, errors.New("this call has no stream to close")
		}
		if r.Extra.Header.Get(versionHeader) < lastSessionVersion {
			return f.text("This stream has no event to resume from, so it stayed open."), nil
		}
		r.Extra.CloseSSEStream(sdk.CloseSSEStreamArgs{RetryAfter: 10 * time.Millisecond})
		return f.text("This answer waited for the client to come back."), nil
	})

	type question struct {
		Prompt string `json:"prompt"`
	}
	sdk.AddTool(f.server, &sdk.Tool{Name: "test_sampling", Description: "Asks the client's model."},
		func(ctx context.Context, r *sdk.CallToolRequest, in question) (*sdk.CallToolResult, any, error) {
			answer, err := r.Session.CreateMessage(ctx, f.sample(in.Prompt))
			if err != nil {
				return nil, nil, err
			}
			return f.text("LLM response: " + string(jsonrpc.Raw(answer.Content))), nil, nil
		})

	type request struct {
		Message string `json:"message"`
	}
	sdk.AddTool(f.server, &sdk.Tool{Name: "test_elicitation", Description: "Asks the user for a name and an address."},
		func(ctx context.Context, r *sdk.CallToolRequest, in request) (*sdk.CallToolResult, any, error) {
			result, err := f.elicit(in.Message, `{"type": "object", "required": ["username", "email"], "properties": {
				"username": {"type": "string", "description": "User's response"},
				"email": {"type": "string", "description": "User's email address"}
			}}`)(ctx, r)
			return result, nil, err
		})
	f.tool("test_elicitation_sep1034_defaults", "Shows a form with a default of each type.", f.elicit("Check these values", `{"type": "object", "properties": {
		"name": {"type": "string", "default": "John Doe"},
		"age": {"type": "integer", "default": 30},
		"score": {"type": "number", "default": 95.5},
		"status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
		"verified": {"type": "boolean", "default": true}
	}}`))
	f.tool("test_elicitation_sep1330_enums", "Shows a form with each kind of choice.", f.elicit("Choose", `{"type": "object", "properties": {
		"untitledSingle": {"type": "string", "enum": ["option1", "option2", "option3"]},
		"titledSingle": {"type": "string", "oneOf": [{"const": "value1", "title": "First Option"}, {"const": "value2", "title": "Second Option"}]},
		"legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["Option One", "Option Two", "Option Three"]},
		"untitledMulti": {"type": "array", "items": {"type": "string", "enum": ["option1", "option2", "option3"]}},
		"titledMulti": {"type": "array", "items": {"anyOf": [{"const": "value1", "title": "First Choice"}, {"const": "value2", "title": "Second Choice"}]}}
	}}`))
}

func (f sdkFixtures) logThrice(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	err := paceFixture(ctx, []string{"Tool execution started", "Tool processing data", "Tool execution completed"}, func(message string) error {
		return r.Session.Log(ctx, &sdk.LoggingMessageParams{Level: "info", Data: message})
	})
	return f.text("Logged."), err
}

// elicit returns a handler that shows a form and repeats the answer.
func (f sdkFixtures) elicit(message, form string) sdk.ToolHandler {
	return func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		answer, err := r.Session.Elicit(ctx, &sdk.ElicitParams{Message: message, RequestedSchema: json.RawMessage(form)})
		if err != nil {
			return nil, err
		}
		return f.text(fmt.Sprintf("Elicitation completed: action=%s, content=%s", answer.Action, jsonrpc.Raw(answer.Content))), nil
	}
}

func (sdkFixtures) sample(prompt string) *sdk.CreateMessageParams {
	return &sdk.CreateMessageParams{MaxTokens: 100, Messages: []*sdk.SamplingMessage{{Role: "user", Content: &sdk.TextContent{Text: prompt}}}}
}
