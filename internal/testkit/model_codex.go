package testkit

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// codexSettings point Codex at a scripted model, and keep it from asking anything of any other host.
// A model that Codex does not know is offered each tool by name, where its own would get one that runs JavaScript.
const codexSettings = `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
requires_openai_auth = true
request_max_retries = 0
stream_max_retries = 0
`

// Codex returns Codex, with the script served as OpenAI's Responses API. Each reply counts 100 tokens in and 10 out.
// The model takes only the key "dummy-key", which is in OPENAI_API_KEY.
func Codex(t testing.TB, script func(Turn) Reply) CLI {
	t.Helper()
	command := Tool(t, "node_modules/.bin/codex")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if d := os.Getenv("FLOW_TEST_DUMP"); d != "" {
			os.WriteFile(d, body, 0o600)
		} //DUMP
		switch request := Parse(body); {
		case r.URL.Path != "/v1/responses":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer dummy-key":
			respond(w, 0, Reply{Status: http.StatusUnauthorized})
		default:
			respond(w, len(request.At("input").List()), script(codexTurn(request)))
		}
	}))
	t.Cleanup(server.Close)
	home := t.TempDir()
	Write(t, home, "config.toml", fmt.Sprintf(codexSettings, server.URL))
	return newCLI(t, "codex", command, "", "CODEX_HOME="+home, "OPENAI_API_KEY=dummy-key")
}

func codexTurn(request Value) Turn {
	turn := Turn{System: request.Text("instructions")}
	for _, tool := range request.At("tools").List() {
		if tool.Text("type") != "namespace" {
			turn.Tools = append(turn.Tools, tool.Text("name"))
		}
		for _, name := range tool.Column("tools", "name") {
			turn.Tools = append(turn.Tools, tool.Text("name")+"__"+name)
		}
	}
	for _, item := range request.At("input").List() {
		switch said := textOf(item, "content"); {
		case strings.HasSuffix(item.Text("type"), "_call_output"):
			turn.Results = append(turn.Results, textOf(item, "output"))
		case item.Text("role") == "user":
			turn.Prompt += said
			turn.Last, turn.Results = said, nil
		case item.Text("role") == "developer":
			turn.System += "\n" + said
		}
	}
	return turn
}

func respond(w http.ResponseWriter, number int, reply Reply) {
	if reply.Status != 0 {
		failure := JSON(`{"type":"api_error","message":"scripted failure"}`)
		if !reply.Resets.IsZero() {
			failure = JSON(`{"type":"usage_limit_reached","plan_type":"plus","resets_at":%s}`, reply.Resets.Unix())
		}
		w.WriteHeader(reply.Status)
		fmt.Fprintf(w, `{"error":%s}`, failure)
		return
	}
	id := fmt.Sprintf("_%d", number)
	if reply.Shell != "" {
		reply.Tool, reply.Input = "exec_command", JSON(`{"cmd":%s,"yield_time_ms":30000}`, reply.Shell)
	}
	item := JSON(`{"type":"message","id":%s,"role":"assistant","content":[{"type":"output_text","text":%s}]}`, "msg"+id, reply.Text)
	if reply.Tool != "" {
		item = JSON(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, "call"+id, reply.Tool, string(reply.Input))
	} else if reply.Flow != "" {
		item = JSON(`{"type":"function_call","call_id":%s,"namespace":"mcp__flow","name":%s,"arguments":%s}`, "call"+id, reply.Flow, string(reply.Input))
	}
	sendTyped(w,
		JSON(`{"type":"response.created","response":{"id":%s}}`, "resp"+id),
		JSON(`{"type":"response.output_item.done","item":%s}`, item),
		JSON(`{"type":"response.completed","response":{"id":%s,"usage":{"input_tokens":100,"output_tokens":10,"total_tokens":110}}}`, "resp"+id),
	)
}
