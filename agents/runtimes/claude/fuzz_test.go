package claude

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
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
	`{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"AskUserQuestion","input":{"questions":[]}}}
{"type":"system","subtype":"background_tasks_changed","tasks":[{"task_id":"b","description":"serve"}]}
{"type":"result","usage":{"input_tokens":1}}
{"type":"system","subtype":"session_state_changed","state":"idle"}`,
	`a banner
{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1769850000}}
{"type":"result","is_error":true,"api_error_status":429,"errors":["e"],"total_cost_usd":1,"usage":{"input_tokens":1}}`,
	`{"type":"result","usage":{"input_tokens":-1},"total_cost_usd":-1}`,
	`{"type":"result","total_cost_usd":1e308}
{"type":"result","total_cost_usd":1e308}`,
	`{"type":"assistant","message":{"usage":{"input_tokens":9223372036854775807,"cache_read_input_tokens":1}}}`,
	`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1769850000000}}
{"type":"result","is_error":true,"api_error_status":429}`,
}

// FuzzStream reads any output as that of the agent. What comes of it must be fit to store, and must not pay into a budget.
func FuzzStream(f *testing.F) {
	for _, output := range streamSeeds {
		f.Add(output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		checkUsage := func(u tasks.Usage) {
			if u.InputTokens < 0 || u.OutputTokens < 0 || budget.Of(u).Tokens < 0 || u.USD < 0 || u.USD > 9e9 { // as billionths, that fills an int64
				t.Errorf("the usage is %+v", u)
			}
		}
		checkOutcome := func(result agents.Result, err error) {
			checkUsage(result.Usage)
			if limit, ok := errors.AsType[*agents.LimitError](err); ok {
				_, err := json.Marshal(limit.Until)
				testkit.OK(t, err)
			}
		}
		job := agents.Job{Log: io.Discard, Report: func(p agents.Progress) { checkUsage(p.Usage) }}

		s := newSession(job, newMailbox())
		var stdin io.Closer
		s.input, stdin = newInput()
		stdin.Close()
		s.kill = func() {}
		lines := make(chan *outputLine)
		go func() {
			defer close(lines)
			_ = driver.ReadJSONLines(strings.NewReader(output), job, "claude", func(line *outputLine) error { lines <- line; return nil })
		}()
		s.serve(t.Context(), lines)
		result, err := s.stream.outcome(proc.Result{}, s.err)
		checkOutcome(result, err)
		if err == nil && (s.stream.result == nil || s.stream.result.IsError) {
			t.Error("Claude Code succeeded without saying so")
		}
	})
}
