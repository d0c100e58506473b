package codex

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestARolloutCountsTheWholeLinesOfItsOwnThreadInThisRun(t *testing.T) {
	const name = "sessions/2026/01/30/rollout-x-t-1.jsonl"
	record := func(day, thread string) string {
		return `{"timestamp":"2026-01-` + day + `T08:00:00Z","type":"token_usage_record","payload":{"thread_id":"` + thread + `","usage":{"input_tokens":9,"output_tokens":2}}}` + "\n"
	}
	others, own := record("29", "t-1")+record("31", "parent"), record("31", "t-1")
	dir := t.TempDir()
	rollout := rolloutFile{home: driver.Untrusted(dir), thread: "t-1", since: time.Date(2026, time.January, 30, 0, 0, 0, 0, time.UTC)}
	testkit.Write(t, dir, name, others+own[:40])
	rollout.update()
	testkit.Equal(t, rollout.total, tasks.Usage{})
	testkit.Write(t, dir, name, others+own)
	rollout.update()
	testkit.Equal(t, [2]tasks.Usage{rollout.total, rollout.continued}, [2]tasks.Usage{{InputTokens: 9, OutputTokens: 2}, {}})
}
