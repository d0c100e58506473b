package server

import (
	"context"
	"fmt"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// addPrompts adds the suite's prompts. None fits call.Prompt, which has one argument and one text.
func (f sdkFixtures) addPrompts() {
	say := func(text string) sdk.Content { return &sdk.TextContent{Text: text} }
	simple := func(map[string]string) *sdk.GetPromptResult {
		return f.messages(say("This is a simple prompt for testing."))
	}
	f.prompt("test_simple_prompt", "Has no arguments.", nil, simple)
	f.prompt("test_prompt_with_arguments", "Repeats its arguments.", []string{"arg1", "arg2"}, func(given map[string]string) *sdk.GetPromptResult {
		return f.messages(say(fmt.Sprintf("Prompt with arguments: arg1='%s', arg2='%s'", given["arg1"], given["arg2"])))
	})
	f.prompt("test_prompt_with_embedded_resource", "Embeds a resource.", []string{"resourceUri"}, func(given map[string]string) *sdk.GetPromptResult {
		return f.messages(
			f.embedded(given["resourceUri"], "text/plain", "Embedded resource content for testing."),
			say("Please process the embedded resource above."),
		)
	})
	f.prompt("test_prompt_with_image", "Shows an image.", nil, func(map[string]string) *sdk.GetPromptResult {
		return f.messages(f.pixel(), say("Please analyze the image above."))
	})

	var added atomic.Int64
	f.tool("test_trigger_prompt_change", "Adds a prompt.", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		name := fmt.Sprint("test_added_prompt_", added.Add(1))
		f.prompt(name, "Was added while the server ran.", nil, simple)
		return f.text("Added " + name), nil
	})
}

func (f sdkFixtures) prompt(name, description string, arguments []string, build func(given map[string]string) *sdk.GetPromptResult) {
	prompt := &sdk.Prompt{Name: name, Description: description}
	for _, argument := range arguments {
		prompt.Arguments = append(prompt.Arguments, &sdk.PromptArgument{Name: argument, Required: true})
	}
	f.server.AddPrompt(prompt, func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		return build(r.Params.Arguments), nil
	})
}

func (sdkFixtures) messages(contents ...sdk.Content) *sdk.GetPromptResult {
	result := &sdk.GetPromptResult{}
	for _, content := range contents {
		result.Messages = append(result.Messages, &sdk.PromptMessage{Role: "user", Content: content})
	}
	return result
}
