package testkit

import (
	"encoding/json"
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
		status, failure := codexFailure(reply)
		sendError(w, status, JSON(`{"error":%s}`, failure))
		return
	}
	if reply.Shell != "" {
		reply.Tool, reply.Input = "exec_command", JSON(`{"cmd":%s,"yield_time_ms":30000}`, reply.Shell)
	} else if reply.DaemonTool != "" {
		reply.Tool = "mcp__flow__" + reply.DaemonTool
	}
	item := JSON(`{"type":"message","id":%s,"role":"assistant","content":[{"type":"output_text","text":%s}]}`, m.id("msg"), reply.Text)
	if at := strings.LastIndex(reply.Tool, "__"); at > 0 { // a namespace, as in Turn.Tools
		item = JSON(`{"type":"function_call","call_id":%s,"namespace":%s,"name":%s,"arguments":%s}`, m.id("call"), reply.Tool[:at], reply.Tool[at+2:], string(reply.Input))
	} else if reply.Tool != "" {
		item = JSON(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, m.id("call"), reply.Tool, string(reply.Input))
	}
	id := m.id("resp")
	sendEvents(w,
		JSON(`{"type":"response.created","response":{"id":%s}}`, id),
		JSON(`{"type":"response.output_item.done","item":%s}`, item),
		JSON(`{"type":"response.completed","response":{"id":%s,"usage":{"input_tokens":%s,"input_tokens_details":{"cached_tokens":%s},"output_tokens":%s,"total_tokens":%s}}}`,
			id, reply.InputTokens, reply.CachedTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens),
	)
}

func codexFailure(reply Reply) (status int, body json.RawMessage) {
	switch {
	case reply.Failure == NoCredit:
		return http.StatusTooManyRequests, JSON(`{"type":"insufficient_quota","code":"insufficient_quota","message":"You exceeded your current quota, please check your plan and billing details."}`)
	case reply.Failure == PromptTooLong:
		return http.StatusBadRequest, JSON(`{"type":"invalid_request_error","code":"context_length_exceeded","message":"Your input exceeds the context window of this model."}`)
	case !reply.Resets.IsZero():
		return reply.Status, JSON(`{"type":"usage_limit_reached","plan_type":"plus","resets_at":%s}`, reply.Resets.Unix())
	}
	return reply.Status, JSON(`{"type":"api_error","message":"scripted failure"}`)
}
