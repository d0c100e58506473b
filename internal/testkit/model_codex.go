package testkit

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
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

// Codex returns Codex, with its key in OPENAI_API_KEY. The model refuses any other.
func (m *Model) Codex() CLI {
	home := m.t.TempDir()
	Write(m.t, home, "config.toml", fmt.Sprintf(codexSettings, m.url))
	return m.cli("codex", "", "CODEX_HOME="+home, "OPENAI_API_KEY="+dummyKey)
}

// stillRunning matches what Codex says of a command after 30 seconds.
var stillRunning = regexp.MustCompile(`(?m)^Process running with session ID (\d+)`)

// codexReply waits for a command that is still running, as a model would, and otherwise asks the script.
func (m *Model) codexReply(r *http.Request, request Value) Reply {
	if input := request.At("input").List(); len(input) > 0 {
		if match := stillRunning.FindStringSubmatch(textOf(input[len(input)-1], "output")); match != nil {
			return Reply{Tool: "write_stdin", Input: []byte(`{"session_id":` + match[1] + `,"chars":"","yield_time_ms":30000}`)}
		}
	}
	return m.answer(r, codexTurn(request))
}

func codexTurn(request Value) Turn {
	turn := Turn{Runtime: "codex", Model: request.Text("model"), System: request.Text("instructions")}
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
			if output := textOf(item, "output"); !stillRunning.MatchString(output) {
				turn.Results = append(turn.Results, output)
			}
		case item.Text("role") == "user":
			turn.Prompt += said
			turn.Last, turn.Results = said, nil
		case item.Text("role") == "developer":
			turn.System += "\n" + said
		}
	}
	return turn
}

// serveResponses is OpenAI's Responses API.
func (m *Model) serveResponses(w http.ResponseWriter, r *http.Request, request Value) {
	reply := Reply{Status: http.StatusUnauthorized}
	if shown := r.Header.Get("Authorization"); shown == "Bearer "+dummyKey || shown == m.token.Load() {
		reply = m.codexReply(r, request)
	}
	if reply.Status != 0 {
		failure := JSON(`{"type":"api_error","message":"scripted failure"}`)
		if !reply.Resets.IsZero() {
			failure = JSON(`{"type":"usage_limit_reached","plan_type":"plus","resets_at":%s}`, reply.Resets.Unix())
		}
		sendError(w, reply.Status, JSON(`{"error":%s}`, failure))
		return
	}
	if reply.Shell != "" {
		reply.Tool, reply.Input = "exec_command", JSON(`{"cmd":%s,"yield_time_ms":30000}`, reply.Shell)
	}
	item := JSON(`{"type":"message","id":%s,"role":"assistant","content":[{"type":"output_text","text":%s}]}`, m.id("msg"), reply.Text)
	if reply.Tool != "" {
		item = JSON(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, m.id("call"), reply.Tool, string(reply.Input))
	} else if reply.DaemonTool != "" {
		item = JSON(`{"type":"function_call","call_id":%s,"namespace":"mcp__flow","name":%s,"arguments":%s}`, m.id("call"), reply.DaemonTool, string(reply.Input))
	}
	id := m.id("resp")
	sendEvents(w,
		JSON(`{"type":"response.created","response":{"id":%s}}`, id),
		JSON(`{"type":"response.output_item.done","item":%s}`, item),
		JSON(`{"type":"response.completed","response":{"id":%s,"usage":{"input_tokens":%s,"output_tokens":%s,"total_tokens":%s}}}`,
			id, reply.InputTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens),
	)
}
