package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Turn is a request to a scripted model.
type Turn struct {
	// System and Prompt are all the text of the system prompt, and of the user's messages.
	System, Prompt string
	// Last is the text of the newest user message that is not a tool result.
	Last string
	// Tools are the names on offer, and Results what the tools called since that message have returned.
	Tools, Results []string
}

// Reply is what a scripted model does: it fails with Status, runs Shell, calls Flow or Tool, or says Text.
type Reply struct {
	Status int
	// Resets, with the Status 429, makes it a usage limit that ends then.
	Resets time.Time
	// Shell is a command for whichever tool the CLI has for that.
	Shell string
	// Flow is one of the daemon's tools, such as "memoryStore", and Tool one of the CLI's own. Both take Input.
	Flow  string
	Tool  string
	Input json.RawMessage
	Text  string
}

// Model serves a script as Anthropic's Messages API, on loopback. It returns the
// variables that point Claude Code at it, with a dummy key. Each reply counts 100 tokens in and 10 out.
func Model(t testing.TB, script func(Turn) Reply) (env []string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/v1/messages" {
			http.NotFound(w, r)
			return
		}
		request := Parse(body)
		reply := script(turnOf(request))
		if reply.Status != 0 {
			if !reply.Resets.IsZero() {
				w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
				w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
				w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(reply.Resets.Unix(), 10))
			}
			w.WriteHeader(reply.Status)
			fmt.Fprint(w, `{"type":"error","error":{"type":"api_error","message":"scripted failure"}}`)
			return
		}
		if reply.Shell != "" {
			reply.Tool, reply.Input = "Bash", JSON(`{"command":%s}`, reply.Shell)
		} else if reply.Flow != "" {
			reply.Tool = "mcp__flow__" + reply.Flow
		}
		stream(w, request.Text("model"), len(request.At("messages").List()), reply)
	}))
	t.Cleanup(server.Close)
	return []string{
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=dummy-key",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
	}
}

// ClaudeSubscription returns Claude Code with a dummy login in place of a key. Only then does it tell when a limit resets.
func ClaudeSubscription(t testing.TB, script func(Turn) Reply) CLI {
	t.Helper()
	env := slices.DeleteFunc(Model(t, script), func(v string) bool { return strings.HasPrefix(v, "ANTHROPIC_API_KEY=") })
	return newCLI(t, "claude", Tool(t, "node_modules/.bin/claude"), "", append(env, "CLAUDE_CODE_OAUTH_TOKEN=dummy-token")...)
}

// textOf joins content that may be text, or a list of blocks.
func textOf(holder Value, field string) string {
	if blocks := holder.Column(field, "text"); blocks != nil {
		return strings.Join(blocks, "\n")
	}
	return holder.Text(field)
}

func turnOf(request Value) Turn {
	turn := Turn{System: textOf(request, "system"), Tools: request.Column("tools", "name")}
	for _, message := range request.At("messages").List() {
		if message.Text("role") != "user" {
			continue
		}
		turn.Prompt += textOf(message, "content")
		blocks := message.At("content").List()
		if blocks == nil {
			blocks = []Value{Parse(JSON(`{"type":"text","text":%s}`, message.Text("content")))}
		}
		// One message can hold results, Claude Code's own reminders, and the prompt that resumed the conversation.
		for _, block := range blocks {
			if said := block.Text("text"); block.Text("type") == "tool_result" {
				turn.Results = append(turn.Results, textOf(block, "content"))
			} else if said != "" && !strings.HasPrefix(said, "<system-reminder>") {
				turn.Last, turn.Results = said, nil
			}
		}
	}
	return turn
}

func stream(w http.ResponseWriter, model string, number int, reply Reply) {
	id := fmt.Sprintf("_%d", number)
	block, delta, stop := JSON(`{"type":"text","text":""}`), JSON(`{"type":"text_delta","text":%s}`, reply.Text), "end_turn"
	if reply.Tool != "" {
		block, stop = JSON(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, "toolu"+id, reply.Tool), "tool_use"
		delta = JSON(`{"type":"input_json_delta","partial_json":%s}`, string(reply.Input))
	}
	sendTyped(w,
		JSON(`{"type":"message_start","message":{"id":%s,"type":"message","role":"assistant","model":%s,"content":[],"usage":{"input_tokens":100,"output_tokens":1}}}`, "msg"+id, model),
		JSON(`{"type":"content_block_start","index":0,"content_block":%s}`, block),
		JSON(`{"type":"content_block_delta","index":0,"delta":%s}`, delta),
		JSON(`{"type":"content_block_stop","index":0}`),
		JSON(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{"output_tokens":10}}`, stop),
		JSON(`{"type":"message_stop"}`),
	)
}

// sendTyped writes server-sent events, each named by its type.
func sendTyped(w http.ResponseWriter, events ...json.RawMessage) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", Parse(event).Text("type"), event)
	}
}
