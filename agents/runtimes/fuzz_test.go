package runtimes

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

var streamSeeds = []string{
	`{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"flow","status":"connected"}]}
{"type":"stream_event","event":{"type":"message_start","message":{"id":"m","usage":{"input_tokens":9,"cache_read_input_tokens":1}}}}
{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"hi"},{"type":"tool_use","name":"Bash","input":{}}]}}
{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":2}}}
{"type":"user","message":{"content":[{"type":"tool_result","content":[{"text":"out"}]}]}}
{"type":"result","result":"done","model_usage_since_last_result":{"m":{"inputTokens":9,"outputTokens":2,"costUSD":0.5}}}`,
	`a banner
{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1769850000}}
{"type":"result","is_error":true,"api_error_status":429,"errors":["e"],"total_cost_usd":1,"usage":{"input_tokens":1}}`,
	`{"type":"thread.started","thread_id":"t-1"}
{"type":"item.started","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a","kind":"add"}]}}
{"type":"item.completed","item":{"type":"agent_message","text":"done"}}
{"type":"turn.completed","usage":{"input_tokens":9,"output_tokens":2}}`,
	`{"type":"turn.failed","error":{"message":"You've hit your usage limit. Try again at Jan 31st, 2026 9:05 AM."}}`,
	`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"c","title":"ls","rawInput":{}}}}
{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"type":"diff","path":"a","newText":""}]}}}
{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","messageId":"m","content":{"type":"text","text":"a\nb"}}}}
{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":2,"currency":"USD"}}}}
{"jsonrpc":"2.0","id":"r","method":"session/request_permission","params":{"options":[{"kind":"allow_once","optionId":"o"}]}}
{"jsonrpc":"2.0","id":1,"result":{}}`,
	`{"type":"turn.failed","error":{"message":"Quota exceeded. Try again at Dec 31st, 9999 11:59 PM."}}`,
	`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":1e300,"currency":"USD"}}}}`,
	`{"type":"result","usage":{"input_tokens":-1},"total_cost_usd":-1}`,
	`{"type":"result","total_cost_usd":1e308}` + "\n" + `{"type":"result","total_cost_usd":1e308}`,
	`{"type":"assistant","message":{"usage":{"input_tokens":9223372036854775807,"cache_read_input_tokens":1}}}`,
	`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1769850000000}}` + "\n" + `{"type":"result","is_error":true,"api_error_status":429}`,
}

// FuzzAgentStreams reads any output as that of each kind of agent. What comes of it must be fit to store, and must not pay into a budget.
func FuzzAgentStreams(f *testing.F) {
	for _, output := range streamSeeds {
		f.Add(output)
	}
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, output string) {
		chargeable := func(u tasks.Usage) {
			if u.InputTokens < 0 || u.OutputTokens < 0 || budget.Of(u).Tokens < 0 || u.USD < 0 || u.USD > 9e9 { // as billionths, that fills an int64
				t.Errorf("the usage is %+v", u)
			}
		}
		judged := func(result agents.Result, err error) {
			chargeable(result.Usage)
			if limit, ok := errors.AsType[*agents.LimitError](err); ok {
				_, err := json.Marshal(limit.Until)
				testkit.OK(t, err)
			}
		}
		job := agents.Job{Log: io.Discard, Report: func(p agents.Progress) { chargeable(p.Usage) }}

		claude := &claudeStream{job: job, counted: map[string]claudeUsage{}}
		result, err := claude.outcome(proc.Result{}, readJSONLines(strings.NewReader(output), job, "claude", claude.take))
		if judged(result, err); err == nil && (claude.result == nil || claude.result.IsError) {
			t.Error("Claude Code succeeded without saying so")
		}

		codex := newCodexStream(job, codexThread{}, home)
		result, err = codex.outcome(proc.Result{}, readJSONLines(strings.NewReader(output), job, "codex", codex.take), time.UTC)
		if judged(result, err); err == nil && (codex.ending == nil || codex.ending.Type != "turn.completed") {
			t.Error("Codex succeeded without saying so")
		}

		acp := &acpStream{log: job.Log, report: job.Report, ready: func() {}}
		acp.begin("s", 1)
		testkit.OK(t, newACPConn(io.Discard, acp, acpAnswerer(t.Context(), job)).read(strings.NewReader(output)))
		judged(agents.Result{Text: acp.finish(), Usage: acp.usage}, nil)
	})
}
