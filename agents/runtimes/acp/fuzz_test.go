package acp

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

var streamSeeds = []string{
	`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"c","title":"ls","rawInput":{}}}}
{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"completed","content":[{"type":"diff","path":"a","newText":""}]}}}
{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","messageId":"m","content":{"type":"text","text":"a\nb"}}}}
{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":2,"currency":"USD"}}}}
{"jsonrpc":"2.0","id":"r","method":"session/request_permission","params":{"options":[{"kind":"allow_once","optionId":"o"}]}}
{"jsonrpc":"2.0","id":1,"result":{}}`,
	`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":1e300,"currency":"USD"}}}}`,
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

		s := &turnStream{log: job.Log, report: job.Report, ready: func() {}}
		s.begin("s", 1, nil)
		testkit.OK(t, newConn(io.Discard, s, answerRequests(t.Context(), job, func() {})).read(strings.NewReader(output)))
		var result agents.Result
		result.Usage, result.Metered = Driver{}.countUsage(turn{output: s.finish("")})
		checkOutcome(result, nil)
	})
}
