package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// addInputRequired adds the fixtures of 2026-07-28 that ask the client for input in their result, and are then called again.
func (f sdkFixtures) addInputRequired() {
	const prefix = "test_input_required_result_"
	name, roots := f.field("What is your name?", "name", "string"), &sdk.ListRootsParams{}
	capital := sdk.InputRequestMap{"capital_question": f.sample("What is the capital of France?")}
	confirm := sdk.InputRequestMap{"confirm": f.field("Please confirm", "ok", "boolean")}

	f.tool(prefix+"elicitation", "Asks the user.", f.askOnce(sdk.InputRequestMap{"user_name": name}))
	f.tool("test_streaming_elicitation", "Asks the user.", f.askOnce(confirm))
	f.tool(prefix+"sampling", "Asks the model.", f.askOnce(capital))
	f.tool(prefix+"list_roots", "Asks for the roots.", f.askOnce(sdk.InputRequestMap{"client_roots": roots}))
	f.tool(prefix+"request_state", "Asks with a state.", f.askInRounds(confirm))
	f.tool(prefix+"tampered_state", "Refuses a state that it did not issue.", f.askInRounds(confirm))
	f.tool(prefix+"multiple_inputs", "Asks three things at once.",
		f.askInRounds(sdk.InputRequestMap{"user_name": name, "greeting": f.sample("Generate a greeting"), "client_roots": roots}))
	f.tool(prefix+"multi_round", "Asks two things in turn.", f.askInRounds(
		sdk.InputRequestMap{"step1": f.field("Step 1: What is your name?", "name", "string")},
		sdk.InputRequestMap{"step2": f.field("Step 2: What is your favorite color?", "color", "string")},
	))
	f.tool(prefix+"capabilities", "Asks only what the client can answer.", func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		questions, can := sdk.InputRequestMap{}, r.ClientCapabilities()
		if can != nil && can.Elicitation != nil {
			questions["user_name"] = name
		}
		if can != nil && can.Sampling != nil {
			questions["greeting"] = f.sample("Generate a greeting")
		}
		return f.askOnce(questions)(ctx, r)
	})
	f.tool("test_missing_capability", "Needs a client that can sample.", func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if can := r.ClientCapabilities(); can == nil || can.Sampling == nil {
			return nil, &sdkrpc.Error{
				Code: sdk.CodeMissingRequiredClientCapabilities, Message: "this tool needs sampling",
				Data: json.RawMessage(`{"requiredCapabilities": {"sampling": {}}}`),
			}
		}
		return f.askOnce(capital)(ctx, r)
	})

	about := sdk.InputRequestMap{"user_context": f.field("What context should the prompt use?", "context", "string")}
	f.server.AddPrompt(&sdk.Prompt{Name: prefix + "prompt", Description: "Asks the user for its context."},
		func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			if !f.answered(about, r.Params.InputResponses) {
				return &sdk.GetPromptResult{InputRequests: about}, nil
			}
			return f.messages(&sdk.TextContent{Text: fmt.Sprintf("Use this context: %s", jsonrpc.Raw(r.Params.InputResponses))}), nil
		})
}

// field is a form with one required field.
func (sdkFixtures) field(message, name, kind string) *sdk.ElicitParams {
	form := fmt.Sprintf(`{"type": "object", "properties": {%[1]q: {"type": %[2]q}}, "required": [%[1]q]}`, name, kind)
	return &sdk.ElicitParams{Message: message, RequestedSchema: json.RawMessage(form)}
}

func (sdkFixtures) answered(questions sdk.InputRequestMap, answers sdk.InputResponseMap) bool {
	for key := range questions {
		if answers[key] == nil {
			return false
		}
	}
	return true
}

// askOnce returns a handler with no state. It asks until one call brings every answer, and then repeats them.
func (f sdkFixtures) askOnce(questions sdk.InputRequestMap) sdk.ToolHandler {
	return func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if !f.answered(questions, r.Params.InputResponses) {
			return &sdk.CallToolResult{InputRequests: questions}, nil
		}
		return f.text(fmt.Sprintf("You answered %s", jsonrpc.Raw(r.Params.InputResponses))), nil
	}
}

// askInRounds returns a handler that keeps its place in requestState. Each round's state is a random word, so an altered one names no round.
func (f sdkFixtures) askInRounds(rounds ...sdk.InputRequestMap) sdk.ToolHandler {
	states := make([]string, len(rounds))
	for i := range states {
		states[i] = rand.Text()
	}
	return func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		round := 0
		if state := r.Params.RequestState; state != "" {
			if round = slices.Index(states, state); round < 0 {
				return nil, &sdkrpc.Error{Code: sdkrpc.CodeInvalidParams, Message: "requestState is not one that this tool issued"}
			}
			if f.answered(rounds[round], r.Params.InputResponses) {
				round++
			}
		}
		if round == len(rounds) {
			return f.text(fmt.Sprintf("state-ok; you answered %s", jsonrpc.Raw(r.Params.InputResponses))), nil
		}
		return &sdk.CallToolResult{InputRequests: rounds[round], RequestState: states[round]}, nil
	}
}
