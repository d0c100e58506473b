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
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

var streamSeeds = []string{
	`{"type":"thread.started","thread_id":"t-1"}
{"type":"item.started","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a","kind":"add"}]}}
{"type":"item.completed","item":{"type":"agent_message","text":"done"}}
{"type":"turn.completed","usage":{"input_tokens":9,"output_tokens":2}}`,
	`{"type":"turn.failed","error":{"message":"You've hit your usage limit. Try again at Jan 31st, 2026 9:05 AM."}}`,
	`{"type":"turn.failed","error":{"message":"Quota exceeded. Try again at Dec 31st, 9999 11:59 PM."}}`,
}

// FuzzStream reads any output as that of the agent. What comes of it must be fit to store, and must not pay into a budget.
func FuzzStream(f *testing.F) {
	for _, output := range streamSeeds {
		f.Add(output)
	}
	home := f.TempDir()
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

		s := newStream(job, threadState{}, driver.Untrusted(home))
		result, err := s.outcome(proc.Result{}, driver.ReadJSONLines(strings.NewReader(output), job, "codex", s.handleLine), time.UTC)
		checkOutcome(result, err)
		if err == nil && (s.turnEnd == nil || s.turnEnd.Type != "turn.completed") {
			t.Error("Codex succeeded without saying so")
		}
	})
}
