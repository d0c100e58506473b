package taskdb_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// insert stores a task, and moves it through the given statuses.
func insert(t *testing.T, tx *store.Tx, r taskdb.Row, through ...tasks.Status) *taskdb.Row {
	t.Helper()
	testkit.OK(t, taskdb.Insert(tx, &r, "", false))
	testkit.OK(t, taskdb.Move(tx, &r, through...))
	return &r
}

// endingIn returns the transitions by which a new task runs and reaches a status.
func endingIn(status tasks.Status) []tasks.Status {
	return []tasks.Status{tasks.Queued, tasks.Assigned, tasks.Running, status}
}

func TestTransitionsAreCheckedCountedAndAnnounced(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		task := insert(t, tx, taskdb.Row{}, endingIn(tasks.Completed)...)
		stored := must(taskdb.Get(tx, store.ShortID(task.ID)))
		testkit.Equal(t, stored.Progress, 1)
		testkit.Equal(t, stored.StartedAt.Equal(tx.Now) && stored.CompletedAt.Equal(tx.Now), true)

		err := taskdb.Move(tx, task, tasks.Failed)
		testkit.Fails(t, err, "is completed, so it cannot become failed")
		testkit.Equal(t, fault.From(err).Kind, fault.Conflict)

		testkit.OK(t, taskdb.Move(tx, task, tasks.Pending))
		testkit.Equal(t, task.CompletedAt.IsZero(), true)
		for status, n := range must(taskdb.Counts(tx)) {
			testkit.Equal(t, n, int64(store.BoolToInt(status == tasks.Pending)))
		}
		var types []string
		for _, e := range must(events.Since(tx, 0, 100)) {
			types = append(types, e.Type)
		}
		testkit.Equal(t, types, []string{"task:created", "task:queued", "task:assigned", "task:started", "task:completed", "task:retrying"})
	})
}

func TestWhichOutcomesMeetADependency(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		for _, c := range []struct {
			status                    tasks.Status
			allowFailure, met, failed bool
		}{
			{status: tasks.Queued}, {status: tasks.Completed, met: true}, {status: tasks.Skipped, met: true},
			{status: tasks.Failed, failed: true}, {status: tasks.Failed, allowFailure: true, met: true},
			{status: tasks.Cancelled, allowFailure: true, failed: true},
		} {
			first := insert(t, tx, taskdb.Row{Task: tasks.Task{AllowFailure: c.allowFailure}})
			second := insert(t, tx, taskdb.Row{Task: tasks.Task{Dependencies: []string{first.ID}}})
			duplicate := *second
			testkit.OK(t, taskdb.InsertCopy(tx, &duplicate))
			testkit.OK(t, taskdb.Move(tx, first, c.status))
			testkit.Equal(t, must(taskdb.UpdateDependents(tx, first)), []string{second.ID, duplicate.ID})
			testkit.Equal(t, must(taskdb.UnmetDependency(tx, second.ID)) == "", c.met)
			testkit.Equal(t, must(taskdb.FailedDependency(tx, second.ID)) != nil, c.failed)
		}
	})
}

func TestCommitsArePassedOnToDependents(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		completed := func(commit string, files ...string) string {
			task := taskdb.Row{Task: tasks.Task{Changes: &tasks.Changes{Commit: commit, Files: files}}, Git: taskdb.Git{Base: "main"}}
			return insert(t, tx, task, endingIn(tasks.Completed)...).ID
		}
		last := insert(t, tx, taskdb.Row{Task: tasks.Task{Dependencies: []string{completed("b", "f"), completed("empty"), completed("a", "f")}}})
		last.Carry(must(taskdb.DependenciesWithWork(tx, last.ID)))
		testkit.Equal(t, last.Work(), []string{"a", "b"})
		testkit.Equal(t, last.Git.Base, "main")
	})
}

func TestEachLaneIsOrderedByPriorityAndThenAge(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		queue := func(priority int, agentType string) *taskdb.Row {
			return insert(t, tx, taskdb.Row{Task: tasks.Task{Priority: priority}, Lane: taskdb.Lane{AgentType: agentType}}, tasks.Queued)
		}
		older, newer, urgent, other := queue(5, "a"), queue(5, "a"), queue(9, "a"), queue(7, "b")
		heads := slices.SortedFunc(slices.Values(must(taskdb.Heads(tx))), taskdb.Head.Compare)
		testkit.Equal(t, len(heads), 2)
		testkit.Equal(t, heads[1].TaskID+heads[1].Lane.AgentType, other.ID+"b")
		for _, want := range []*taskdb.Row{urgent, older, newer} {
			testkit.Equal(t, must(heads[0].Next(tx)).TaskID, want.ID)
			testkit.OK(t, taskdb.Move(tx, want, tasks.Assigned))
		}
		testkit.Equal(t, must(heads[0].Next(tx)), nil)
	})
}

func TestARetryIsDueAtTheEndOfItsDelay(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		task := insert(t, tx, taskdb.Row{ReadyAt: tx.Now.Add(time.Minute)})
		testkit.Equal(t, must(taskdb.Due(tx)), []string{})
		testkit.Equal(t, must(taskdb.NextDue(tx)).Equal(task.ReadyAt), true)
		tx.Now = task.ReadyAt
		testkit.Equal(t, must(taskdb.Due(tx)), []string{task.ID})
		testkit.OK(t, taskdb.Move(tx, task, tasks.Queued))
		testkit.Equal(t, must(taskdb.NextDue(tx)).IsZero(), true)
	})
}

func TestOnlyTheLatestTokenAndIDFindALease(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		lease := &taskdb.Lease{TaskID: insert(t, tx, taskdb.Row{}).ID, Attempt: 1, AgentID: "agent"}
		lease.TakeOver(taskdb.Daemon, "", "")
		firstID := lease.ID
		testkit.OK(t, lease.Grant(tx, "first"))
		lease.TakeOver(taskdb.MergeQueue, "", "")
		testkit.OK(t, lease.Grant(tx, "second"))
		testkit.Equal(t, must(taskdb.LeaseByID(tx, firstID)), nil)
		testkit.Equal(t, must(taskdb.LeaseByToken(tx, "first")), nil)
		testkit.Equal(t, must(taskdb.LeaseByID(tx, lease.ID)), lease)
		testkit.Equal(t, must(taskdb.LeaseByToken(tx, "second")), lease)

		testkit.OK(t, taskdb.Revoke(tx, lease.TaskID, "cancelled"))
		testkit.OK(t, taskdb.Revoke(tx, lease.TaskID, "a later reason"))
		testkit.Equal(t, must(taskdb.LeaseByToken(tx, "second")), nil)
		testkit.Equal(t, must(taskdb.LeaseOf(tx, lease.TaskID)).Revoked, "cancelled")
		testkit.Equal(t, must(taskdb.AgentHasLease(tx, "agent")), true)
		testkit.OK(t, lease.Release(tx))
		testkit.Equal(t, must(taskdb.AgentHasLease(tx, "agent")), false)
	})
}

func TestUsageIncludesRunningAttemptsOnlyForTodayAndInAll(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		earlierDay := budget.Day(tx.Now)
		testkit.OK(t, taskdb.AddUsage(tx, tasks.Usage{InputTokens: 1, USD: 0.25, Unknown: true}))
		tx.Now = budget.Tomorrow(tx.Now)
		lease := &taskdb.Lease{TaskID: insert(t, tx, taskdb.Row{}).ID, Spent: tasks.Usage{USD: 1}}
		testkit.OK(t, lease.Grant(tx, "token"))
		testkit.Equal(t, must(taskdb.UsageOn(tx, earlierDay)), tasks.Usage{InputTokens: 1, USD: 0.25, Unknown: true})
		testkit.Equal(t, must(taskdb.UsageOn(tx, budget.Day(tx.Now))), tasks.Usage{USD: 1})
		testkit.Equal(t, must(taskdb.UsageOn(tx, taskdb.AllTime)).USD, 1.25)
	})
}

func TestTheEstimateIsTheMeanDurationOfTheType(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		testkit.OK(t, errors.Join(taskdb.RecordDuration(tx, "a", time.Second), taskdb.RecordDuration(tx, "a", 3*time.Second), taskdb.RecordDuration(tx, "a/b", time.Hour)))
		testkit.Equal(t, insert(t, tx, taskdb.Row{Task: tasks.Task{Type: "a"}}).EstimatedDuration, 2000)
		testkit.Equal(t, insert(t, tx, taskdb.Row{Task: tasks.Task{Type: "new"}}).EstimatedDuration, 0)
	})
}

func TestListFiltersPagesAndCounts(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		a := insert(t, tx, taskdb.Row{Task: tasks.Task{Type: "x"}}).ID
		b := insert(t, tx, taskdb.Row{Task: tasks.Task{Type: "x"}}, tasks.Queued).ID
		c := insert(t, tx, taskdb.Row{Task: tasks.Task{Type: "y"}}).ID
		for filter, want := range map[taskdb.Filter]string{
			{}:                      fmt.Sprint(3, []string{c, b, a}),
			{Status: tasks.Pending}: fmt.Sprint(2, []string{c, a}),
			{Type: "x", Page: store.Page{Limit: 1, Offset: 1}}: fmt.Sprint(2, []string{a}),
		} {
			ids, total, err := taskdb.List(tx, filter)
			testkit.OK(t, err)
			testkit.Equal(t, fmt.Sprint(total, ids), want)
		}
	})
}

func TestWhichTasksNeedAttention(t *testing.T) {
	for doc, want := range map[string]taskdb.Attention{
		`{"status":"failed"}`:                                                         taskdb.NeedsFix,
		`{"status":"failed","allowFailure":true}`:                                     taskdb.NeedsNothing,
		`{"status":"failed","dismissed":true}`:                                        taskdb.NeedsNothing,
		`{"status":"failed","parentId":"p"}`:                                          taskdb.NeedsNothing,
		`{"status":"running","parentId":"p","git":{"blocked":"why"}}`:                 taskdb.NeedsFix,
		`{"status":"completed","changes":{"branch":"b","files":["f"]}}`:               taskdb.NeedsReview,
		`{"status":"completed","changes":{"branch":"b","files":["f"],"merged":true}}`: taskdb.NeedsNothing,
		`{"status":"completed","changes":{"branch":"b"}}`:                             taskdb.NeedsNothing,
	} {
		var r taskdb.Row
		testkit.OK(t, json.Unmarshal([]byte(doc), &r))
		testkit.Equal(t, fmt.Sprint(doc, r.Attention()), fmt.Sprint(doc, want))
	}
}

// A field without a tag would be stored under its Go name, so renaming the field would lose users' data.
func TestEveryStoredFieldHasAJSONTag(t *testing.T) {
	for _, record := range []any{taskdb.Row{}, taskdb.Lease{}, taskdb.Lane{}, taskdb.StepOptions{}, taskdb.Git{}, taskdb.Git{}.Passed} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(record)) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" && !field.Anonymous {
				t.Errorf("%T.%s has no JSON name", record, field.Name)
			}
		}
	}
}

// must returns the result of a call that a test expects to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
