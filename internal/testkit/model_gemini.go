package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// Gemini returns Gemini CLI. Each reply of its model counts 100 tokens in and 10 out.
func Gemini(t testing.TB, script func(Turn) Reply) CLI {
	t.Helper()
	command := Tool(t, "node_modules/.bin/gemini")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch _, method, _ := strings.Cut(r.URL.Path, ":"); method {
		case "streamGenerateContent":
			geminiReply(w, script(geminiTurn(Parse(body))))
		case "generateContent": // routing, summaries and the like
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, geminiCandidate(JSON(`{"text":%s}`, `{"complexity_reasoning":"","complexity_score":1,"reasoning":"","next_speaker":"user"}`)))
		case "countTokens":
			fmt.Fprint(w, `{"totalTokens":100}`)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	home := t.TempDir()
	Write(t, home, ".gemini/settings.json", `{
		"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false,"maxAttempts":1},
		"privacy":{"usageStatisticsEnabled":false},"telemetry":{"enabled":false},
		"security":{"auth":{"selectedType":"gemini-api-key"}},"tools":{"useRipgrep":false}}`)
	return newCLI(t, "gemini", command, "gemini-2.5-pro", "HOME="+home,
		"GOOGLE_GEMINI_BASE_URL="+server.URL, "GEMINI_API_KEY=dummy-key", "GEMINI_CLI_NO_RELAUNCH=true")
}

func geminiTurn(request Value) Turn {
	turn := Turn{System: strings.Join(request.Column("systemInstruction.parts", "text"), "\n")}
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
				turn.Prompt, turn.Results = turn.Prompt+said, nil
			}
		}
	}
	return turn
}

func geminiReply(w http.ResponseWriter, reply Reply) {
	if reply.Status != 0 {
		message := "scripted failure"
		if !reply.Resets.IsZero() {
			message += fmt.Sprintf(". Please retry in %.0fs.", time.Until(reply.Resets).Seconds())
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		fmt.Fprintf(w, "%s", JSON(`{"error":{"code":%s,"message":%s}}`, reply.Status, message))
		return
	}
	if reply.Shell != "" {
		reply.Tool, reply.Input = "run_shell_command", JSON(`{"command":%s}`, reply.Shell)
	} else if reply.Flow != "" {
		reply.Tool = "mcp_flow_" + reply.Flow
	}
	part := JSON(`{"text":%s}`, reply.Text)
	if reply.Tool != "" {
		part = JSON(`{"functionCall":{"name":%s,"args":%s}}`, reply.Tool, JSON(cmp.Or(string(reply.Input), "{}")))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", geminiCandidate(part))
}

func geminiCandidate(part json.RawMessage) string {
	return string(JSON(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":10,"totalTokenCount":110}}`, part))
}
