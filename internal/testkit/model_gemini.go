package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Gemini returns Gemini CLI.
func (m *Model) Gemini() CLI {
	cli := m.cli("gemini", "gemini-2.5-pro", "GOOGLE_GEMINI_BASE_URL="+m.url,
		"GEMINI_API_KEY="+dummyKey, "GEMINI_CLI_NO_RELAUNCH=true")
	Write(m.t, cli.Env["HOME"], ".gemini/settings.json", `{
		"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false,"maxAttempts":1},
		"privacy":{"usageStatisticsEnabled":false},"telemetry":{"enabled":false},
		"security":{"auth":{"selectedType":"gemini-api-key"}},"tools":{"useRipgrep":false}}`)
	return cli
}

// serveGemini is the Gemini API.
func (m *Model) serveGemini(w http.ResponseWriter, r *http.Request, request Value) {
	switch model, method, _ := strings.Cut(r.PathValue("call"), ":"); method {
	case "streamGenerateContent":
		geminiReply(w, m.answer(r, geminiTurn(model, request)))
	case "generateContent": // routing, summaries and the like
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, geminiCandidate(JSON(`{"text":%s}`, `{"complexity_reasoning":"","complexity_score":1,"reasoning":"","next_speaker":"user"}`), Reply{}))
	case "countTokens":
		fmt.Fprint(w, `{"totalTokens":100}`)
	default:
		http.NotFound(w, r)
	}
}

func geminiTurn(model string, request Value) Turn {
	turn := Turn{Runtime: "gemini", Model: model, System: strings.Join(request.Column("systemInstruction.parts", "text"), "\n")}
	for _, group := range request.At("tools").List() {
		turn.Tools = append(turn.Tools, group.Column("functionDeclarations", "name")...)
	}
	for _, message := range request.At("contents").List() {
		if message.Text("role") != "user" {
			continue
		}
		for _, part := range message.At("parts").List() {
			if result := part.At("functionResponse.response"); result.Raw != nil {
				turn.Results = append(turn.Results, cmp.Or(result.Text("output"), result.Text("error"), result.String()))
			} else if said := part.Text("text"); said != "" {
				turn.Prompt, turn.Last, turn.Results = turn.Prompt+said, said, nil
			}
		}
	}
	return turn
}

func geminiReply(w http.ResponseWriter, reply Reply) {
	if reply.Status != 0 {
		message := "scripted failure"
		switch {
		case reply.Failure == NoCredit:
			reply.Status, message = http.StatusTooManyRequests, "Your prepayment credits are depleted. Please go to AI Studio to manage your project and billing."
		case reply.Failure == PromptTooLong:
			reply.Status, message = http.StatusBadRequest, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
		case !reply.Resets.IsZero():
			message += fmt.Sprintf(". Please retry in %ds.", secondsUntil(reply.Resets))
		}
		sendError(w, reply.Status, JSON(`{"error":{"code":%s,"message":%s}}`, reply.Status, message))
		return
	}
	if reply.Shell != "" {
		reply.Tool, reply.Input = "run_shell_command", JSON(`{"command":%s}`, reply.Shell)
	} else if reply.DaemonTool != "" {
		reply.Tool = "mcp_flow_" + reply.DaemonTool
	}
	part := JSON(`{"text":%s}`, reply.Text)
	if reply.Tool != "" {
		part = JSON(`{"functionCall":{"name":%s,"args":%s}}`, reply.Tool, reply.Input)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", geminiCandidate(part, reply))
}

func geminiCandidate(part json.RawMessage, reply Reply) string {
	return string(JSON(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%s,"cachedContentTokenCount":%s,"candidatesTokenCount":%s,"totalTokenCount":%s}}`,
		part, reply.InputTokens, reply.CachedTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens))
}
