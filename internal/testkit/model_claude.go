package testkit

import (
	"net/http"
	"regexp"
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
		status, kind, message := claudeFailure(reply)
		sendError(w, status, JSON(`{"type":"error","error":{"type":%s,"message":%s}}`, kind, message))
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
		JSON(`{"type":"message_start","message":{"id":%s,"type":"message","role":"assistant","model":%s,"content":[],"usage":%s}}`, m.id("msg"), request.Text("model"),
			JSON(`{"input_tokens":%s,"cache_read_input_tokens":%s,"output_tokens":1}`, reply.InputTokens-reply.CachedTokens, reply.CachedTokens)),
		JSON(`{"type":"content_block_start","index":0,"content_block":%s}`, block),
		JSON(`{"type":"content_block_delta","index":0,"delta":%s}`, delta),
		JSON(`{"type":"content_block_stop","index":0}`),
		JSON(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{"output_tokens":%s}}`, stop, reply.OutputTokens),
		JSON(`{"type":"message_stop"}`),
	)
}

// claudeFailure returns the status, the type and the words with which Anthropic refuses a request.
func claudeFailure(reply Reply) (status int, kind, message string) {
	switch {
	case reply.Failure == NoCredit:
		return http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."
	case reply.Failure == PromptTooLong:
		return http.StatusBadRequest, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"
	case reply.Status == 529:
		return reply.Status, "overloaded_error", "Overloaded"
	}
	return reply.Status, "api_error", "scripted failure"
}

// midTurnMessage is how Claude Code passes on a message that came while it worked, as the system's or in a reminder.
var midTurnMessage = regexp.MustCompile(`(?s)The user sent a new message while you were working:\n(.*?)\n\nThis is how Claude Code`)

// addMidTurnMessages counts those in a text as the user's own messages, which they are with the other CLIs.
func (turn *Turn) addMidTurnMessages(text string) {
	for _, match := range midTurnMessage.FindAllStringSubmatch(text, -1) {
		turn.Prompt, turn.Last, turn.Results = turn.Prompt+"\n"+match[1], match[1], nil
	}
}

func claudeTurn(request Value) Turn {
	turn := Turn{Runtime: "claude", Model: request.Text("model"), System: textOf(request, "system"), Tools: request.Column("tools", "name")}
	for _, message := range request.At("messages").List() {
		if message.Text("role") == "system" {
			turn.System += "\n" + textOf(message, "content")
			turn.addMidTurnMessages(textOf(message, "content"))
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
			turn.addMidTurnMessages(block.Text("text") + textOf(block, "content"))
		}
	}
	return turn
}
