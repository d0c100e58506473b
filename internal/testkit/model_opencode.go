package testkit

import (
	"fmt"
	"net/http"
	"strings"
)

// OpenCode returns OpenCode. Its model costs $1 a million tokens in and $10 out, so a reply costs $0.0002 unless it sets its tokens.
func (m *Model) OpenCode() CLI {
	settings := JSON(`{"enabled_providers":["mock"],"share":"disabled","lsp":false,"formatter":false,
		"provider":{"mock":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":%s,"apiKey":"dummy-key"},
		"models":{"scripted":{"cost":{"input":1,"output":10},"limit":{"context":200000,"output":8000}}}}}}`, m.url+"/v1")
	return m.cli("opencode", "mock/scripted", "OPENCODE_CONFIG_CONTENT="+string(settings),
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"npm_config_offline=true", "npm_config_registry="+m.url) // it installs a package for plugins at every start
}

func chatTurn(request Value) Turn {
	turn := Turn{Runtime: "opencode", Model: request.Text("model"), Tools: request.Column("tools", "function.name")}
	for _, message := range request.At("messages").List() {
		switch said := textOf(message, "content"); message.Text("role") {
		case "system":
			turn.System += said
		case "user":
			turn.Prompt, turn.Last, turn.Results = turn.Prompt+said, said, nil
		case "tool":
			turn.Results = append(turn.Results, said)
		}
	}
	return turn
}

// serveChat is OpenAI's Chat Completions API.
func (m *Model) serveChat(w http.ResponseWriter, r *http.Request, request Value) {
	reply := Reply{Text: "A title"}
	if turn := chatTurn(request); len(turn.Tools) > 0 {
		reply = m.answer(r, turn)
	} else if !strings.Contains(turn.System, "title generator") { // it wants a summary of a conversation that has grown too long
		if reply = m.answer(r, turn); reply.Status == 0 {
			reply = Reply{Text: "A summary"}
		}
	}
	if reply.Status != 0 {
		// Its five retries cannot be turned off. Without this header it would wait out Retry-After before each, and tell nobody.
		w.Header().Set("Retry-After-Ms", "1")
		if !reply.Resets.IsZero() {
			w.Header().Set("Retry-After", fmt.Sprint(secondsUntil(reply.Resets)))
		}
		code, message := "scripted", "scripted failure"
		switch reply.Failure {
		case NoCredit:
			reply.Status, code, message = http.StatusTooManyRequests, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."
		case PromptTooLong:
			reply.Status, code, message = http.StatusBadRequest, "context_length_exceeded", "This model's maximum context length is 200000 tokens."
		}
		sendError(w, reply.Status, JSON(`{"error":{"code":%s,"message":%s}}`, code, message))
		return
	}
	if reply.Shell != "" {
		reply.Tool, reply.Input = "bash", JSON(`{"command":%s,"description":"scripted"}`, reply.Shell)
	} else if reply.DaemonTool != "" {
		reply.Tool = "flow_" + reply.DaemonTool
	}
	delta, stop := JSON(`{"role":"assistant","content":%s}`, reply.Text), "stop"
	if reply.Tool != "" {
		delta, stop = JSON(`{"role":"assistant","tool_calls":[{"index":0,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}]}`,
			m.id("call"), reply.Tool, string(reply.Input)), "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: %s\n\ndata: [DONE]\n\n", JSON(`{"choices":[{"index":0,"delta":%s}]}`, delta),
		JSON(`{"choices":[{"index":0,"delta":{},"finish_reason":%s}],`+
			`"usage":{"prompt_tokens":%s,"prompt_tokens_details":{"cached_tokens":%s},"completion_tokens":%s,"total_tokens":%s}}`,
			stop, reply.InputTokens, reply.CachedTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens))
}
