package testkit

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
)

// OpenCode returns OpenCode. Each reply of its model counts 100 tokens in and 10 out, and costs $0.0002.
func OpenCode(t testing.TB, script func(Turn) Reply) CLI {
	t.Helper()
	// The platform's own package, since only an install script would link it into .bin.
	command := Tool(t, "node_modules/opencode-"+runtime.GOOS+"-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+"/bin/opencode")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/v1/chat/completions" {
			http.NotFound(w, r)
			return
		}
		request, reply := Parse(body), Reply{Text: "A title"}
		if turn := chatTurn(request); len(turn.Tools) > 0 { // titles and summaries are asked for with none
			reply = script(turn)
		}
		chatReply(w, len(request.At("messages").List()), reply)
	}))
	t.Cleanup(server.Close)
	settings := JSON(`{"enabled_providers":["mock"],"share":"disabled","lsp":false,"formatter":false,
		"provider":{"mock":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":%s,"apiKey":"dummy-key"},
		"models":{"scripted":{"cost":{"input":1,"output":10},"limit":{"context":200000,"output":8000}}}}}}`, server.URL+"/v1")
	return newCLI(t, "opencode", command, "mock/scripted", "OPENCODE_CONFIG_CONTENT="+string(settings),
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"npm_config_offline=true", "npm_config_registry="+server.URL) // it installs a package for plugins at every start
}

// chatTurn reads a request to OpenAI's Chat Completions API.
func chatTurn(request Value) Turn {
	turn := Turn{Tools: request.Column("tools", "function.name")}
	for _, message := range request.At("messages").List() {
		switch said := textOf(message, "content"); message.Text("role") {
		case "system":
			turn.System += said
		case "user":
			turn.Prompt, turn.Results = turn.Prompt+said, nil
		case "tool":
			turn.Results = append(turn.Results, said)
		}
	}
	return turn
}

// chatReply leaves out Resets, since OpenCode would wait until then and tell nobody.
func chatReply(w http.ResponseWriter, number int, reply Reply) {
	if reply.Status != 0 {
		w.Header().Set("Retry-After-Ms", "1") // its retries cannot be turned off
		w.WriteHeader(reply.Status)
		fmt.Fprint(w, `{"error":{"message":"scripted failure"}}`)
		return
	}
	if reply.Shell != "" {
		reply.Tool, reply.Input = "bash", JSON(`{"command":%s,"description":"scripted"}`, reply.Shell)
	} else if reply.Flow != "" {
		reply.Tool = "flow_" + reply.Flow
	}
	delta, stop := JSON(`{"role":"assistant","content":%s}`, reply.Text), "stop"
	if reply.Tool != "" {
		delta, stop = JSON(`{"role":"assistant","tool_calls":[{"index":0,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}]}`,
			fmt.Sprint("call_", number), reply.Tool, cmp.Or(string(reply.Input), "{}")), "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: %s\n\ndata: [DONE]\n\n", JSON(`{"choices":[{"index":0,"delta":%s}]}`, delta),
		JSON(`{"choices":[{"index":0,"delta":{},"finish_reason":%s}],"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":110}}`, stop))
}
