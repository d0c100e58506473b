package codex

import (
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAConversationThatCouldBeAFlagIsNoThread(t *testing.T) {
	thread := threadState{"t-1", tokenCounts{9, 2}}
	for conversation, want := range map[string]threadState{thread.String(): thread, "t-1": {id: "t-1"}, "--last 9 2": {}, "../x": {}, "": {}} {
		testkit.Equal(t, parseThread(conversation), want)
	}
}

func TestHalfALineOfTheRolloutCountsOnceItIsWhole(t *testing.T) {
	const name, line = "sessions/2026/01/30/rollout-x-t-1.jsonl", `{"payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":9,"output_tokens":2}}}}`
	dir := t.TempDir()
	rollout, thread := rolloutFile{home: driver.Untrusted(dir)}, threadState{id: "t-1"}
	testkit.Write(t, dir, name, line[:40])
	rollout.update(&thread)
	testkit.Equal(t, thread.total, tokenCounts{})
	testkit.Write(t, dir, name, line+"\n")
	rollout.update(&thread)
	testkit.Equal(t, thread.total, tokenCounts{9, 2})
}
