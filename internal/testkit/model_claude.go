package testkit

import (
	"net/http"
	"strconv"
	"strings"
)

// ClaudeWithSubscription returns Claude Code with a dummy subscription. Only with one does it tell when a limit resets.
func (m *Model) ClaudeWithSubscription() CLI { return m.claude("CLAUDE_CODE_OAUTH_TOKEN=dummy-token") }

// ClaudeWithKey returns Claude Code with a dummy API key.
func (m *Model) ClaudeWithKey() CLI { return m.claude("ANTHROPIC_API_KEY=" + dummyKey) }

func (m *Model) claude(credential string) CLI {
	return m.cli("claude", "", credential, "ANTHROPIC_BASE_URL="+m.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0")
}

// serveMessages is Anthropic's Messages API.
func (m *Model) serveMessages(w http.ResponseWriter, r *http.Request, request Value) {
	reply := m.answer(r, claudeTurn(request))
	if reply.Status != 0 {
		if !reply.Resets.IsZero() {
			w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
			w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
			w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(reply.Resets.Unix(), 10))
		}
		sendError(w, reply.Status, JSON(`{"type":"error","error":{"type":"api_error","message":"scripted failure"}}`))
		return
	}
	if reply.Shell != "" {
		reply.Tool, reply.Input = "Bash", JSON(`{"command":%s}`, reply.Shell)
	} else if reply.DaemonTool != "" {
		reply.Tool = "mcp__flow__" + reply.DaemonTool
	}
	block, delta, stop := JSON(`{"type":"text","text":""}`), JSON(`{"type":"text_delta","text":%s}`, reply.Text), "end_turn"
	if reply.Tool != "" {
		block, stop = JSON(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, m.id("toolu"), reply.Tool), "tool_use"
		delta = JSON(`{"type":"input_json_delta","partial_json":%s}`, string(reply.Input))
	}
	sendEvents(w,
		JSON(`{"type":"message_start","message":{"id":%s,"type":"message","role":"assistant","model":%s,"content":[],"usage":{"input_tokens":%s,"output_tokens":1}}}`,
			m.id("msg"), request.Text("model"), reply.InputTokens),
		JSON(`{"type":"content_block_start","index":0,"content_block":%s}`, block),
		JSON(`{"type":"content_block_delta","index":0,"delta":%s}`, delta),
		JSON(`{"type":"content_block_stop","index":0}`),
		JSON(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{"output_tokens":%s}}`, stop, reply.OutputTokens),
		JSON(`{"type":"message_stop"}`),
	)
}

func claudeTurn(request Value) Turn {
	turn := Turn{Runtime: "claude", Model: request.Text("model"), System: textOf(request, "system"), Tools: request.Column("tools", "name")}
	for _, message := range request.At("messages").List() {
		if message.Text("role") == "system" {
			turn.System += "\n" + textOf(message, "content")
		}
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
