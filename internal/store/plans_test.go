package store_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory/memorydb"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// work runs a task's whole life and the calls that clients repeat, so that the store has seen their statements.
func work(t *testing.T, db *store.DB) {
	settings, p := config.Default(), project.Project{Root: t.TempDir(), State: t.TempDir()}
	settings.Orchestrator.DefaultRuntime = agents.External
	set := runtimes.New(p, nil, nil)
	rules := lifecycle.New(config.NewLive(settings), set, checkout.Open(p, nil, nil), cluster.Topology{})
	apply, err := set.Prepare(settings)
	testkit.OK(t, err)
	apply()
	var first *taskdb.Row
	testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
		agent, _, err := rules.Spawn(tx, agents.Spec{Type: "t", Name: "w"}, "")
		testkit.OK(t, err)
		first, _, err = rules.Create(tx, tasks.Spec{Type: "t", Description: "first", IdempotencyKey: "k"}, lifecycle.Origin{})
		testkit.OK(t, err)
		_, _, err = rules.Create(tx, tasks.Spec{Type: "t", Description: "second", Dependencies: []string{first.ID}}, lifecycle.Origin{})
		task, lease, claimErr := rules.Claim(tx, agent, time.Minute, "token")
		_, heldErr := lifecycle.ClientLease(tx, task, "token")
		testkit.OK(t, errors.Join(err, claimErr, heldErr, rules.ReportResult(tx, task, lease, &tasks.Output{}, ""), lifecycle.ReleaseDue(tx)))
		_, runsErr := lifecycle.ExpireRuns(tx)
		_, dueErr := taskdb.NextDue(tx)
		_, mergeErr := taskdb.MergeQueueRows(tx)
		_, resolvingErr := taskdb.ResolvingRows(tx)
		_, pullsErr := taskdb.WithOpenPullRequests(tx)
		_, notesErr := memorydb.Relevant(tx, "first", nil)
		_, oldErr := events.Expired(tx, tx.Now)
		_, sweepErr := memorydb.Sweep(tx, time.Time{})
		_, approvalsErr := inbox.Sweep(tx)
		return errors.Join(runsErr, dueErr, mergeErr, resolvingErr, pullsErr, notesErr, oldErr, sweepErr, approvalsErr)
	}))
	reader, err := daemon.NewOffline(p, config.Sources{Root: p.Root}, settings, db)
	testkit.OK(t, err)
	for _, call := range []string{
		`system/status {}`, `tasks/list {}`, `tasks/list {"status":"queued"}`, `tasks/list {"type":"t"}`, `tasks/list {"agentId":"w"}`,
		`tasks/status {"taskId":"` + store.ShortID(first.ID) + `"}`, `agents/list {}`, `memory/query {"search":"first"}`, `memory/query {"key":"k"}`, `events/list {"since":1}`,
	} {
		method, params, _ := strings.Cut(call, " ")
		testkit.OK(t, reader.Call(t.Context(), method, json.RawMessage(params), new(json.RawMessage)))
	}
}

func TestNoHotStatementReadsAWholeTableThatGrows(t *testing.T) {
	db := storetest.SQLite(t)
	work(t, db)
	// These are as large as the work in hand, but for blocks, which has a row for a thousand entries.
	small := regexp.MustCompile(`^SCAN (leases|nodes|pauses|schedules|watches|blocks|b|CONSTANT ROW|others|\d+-ROW VALUES CLAUSE)\b`)
	statements := db.Prepared()
	if len(statements) < 50 {
		t.Fatalf("only %d statements were run", len(statements))
	}
	testkit.OK(t, db.Read(t.Context(), func(tx *store.Tx) error {
		for _, query := range statements {
			if !regexp.MustCompile(`^(SELECT|UPDATE|DELETE)`).MatchString(query) {
				continue
			}
			steps, err := store.Rows(tx, func(detail *string) []any { return []any{new(any), new(any), new(any), detail} },
				"EXPLAIN QUERY PLAN "+query, slices.Repeat([]any{1}, strings.Count(query, "?"))...)
			testkit.OK(t, err)
			limited := strings.Contains(query, " LIMIT ")
			for _, step := range steps {
				firstFew := limited && !strings.Contains(query, " WHERE ") && strings.Contains(step, " INDEX ")
				if strings.HasPrefix(step, "SCAN ") && !small.MatchString(step) && !firstFew || limited && strings.Contains(query, "FROM tasks") && strings.Contains(step, "TEMP B-TREE") {
					t.Errorf("%s: %s", step, query)
				}
			}
		}
		return nil
	}))
}
