package codex

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

var outputSeeds = []string{
	`{"id":1,"result":{}}
{"method":"turn/started","params":{"threadId":"t-1","turn":{"id":"1"}}}
{"method":"item/started","params":{"threadId":"t-1","item":{"type":"commandExecution","command":"ls"}}}
{"id":0,"method":"item/tool/requestUserInput","params":{"questions":[{"id":"a","question":"Which?"}]}}
{"method":"item/completed","params":{"threadId":"t-1","item":{"type":"agentMessage","text":"done"}}}
{"method":"thread/tokenUsage/updated","params":{"threadId":"t-1","tokenUsage":{"total":{"inputTokens":9},"last":{"inputTokens":9,"outputTokens":2}}}}
{"method":"turn/completed","params":{"threadId":"t-1","turn":{"status":"completed"}}}`,
	`{"id":1,"result":{}}
{"method":"turn/completed","params":{"threadId":"t-1","turn":{"status":"failed","error":{"codexErrorInfo":"usageLimitExceeded","message":"Try again at Dec 31st, 9999 11:59 PM."}}}}`,
	`{"id":1,"error":{"code":-32600,"message":"no"}}`,
}

// FuzzOutput reads any output as that of a turn. What comes of it must be fit to store, and must not pay into a budget.
func FuzzOutput(f *testing.F) {
	for _, output := range outputSeeds {
		f.Add(output)
	}
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, output string) {
		checkUsage := func(u tasks.Usage) {
			if u.InputTokens < 0 || u.OutputTokens < 0 || u.CachedTokens > u.InputTokens || budget.Of(u).Tokens < 0 {
				t.Errorf("the usage is %+v", u)
			}
		}
		job := agents.Job{Log: io.Discard, Report: func(p agents.Progress) { checkUsage(p.Usage) }}
		messages := make(chan *jsonrpc.Message, strings.Count(output, "\n")+1)
		testkit.OK(t, driver.ReadJSONLines(strings.NewReader(output), job, "codex", func(m *jsonrpc.Message) error {
			messages <- m
			return nil
		}))
		close(messages)
		_, input := io.Pipe()
		input.Close()

		s := newSession(job, driver.Untrusted(home), newInbox(), time.UTC)
		s.server, s.thread = &server{input: input, output: messages, signalSoon: func() {}}, "t-1"
		err := s.runTurn(t.Context(), nil)
		if err == nil && (s.ended.Status != "completed" || !s.answered) {
			t.Error("Codex succeeded without saying so")
		}
		if limit, ok := errors.AsType[*agents.LimitError](err); ok {
			_, err := json.Marshal(limit.Until)
			testkit.OK(t, err)
		}
		_, _ = s.stop(t.Context())
		usage, _ := s.meter.final()
		checkUsage(usage)
	})
}
