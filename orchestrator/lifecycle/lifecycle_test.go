package lifecycle_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

// world applies random operations to a store, with no processes.
type world struct {
	*lifecycle.Rules
	Settings *config.Live
	t        *testing.T
	random   *rand.Rand
	ids      []string
}

func newWorld(t *testing.T, seed uint64) *world {
	t.Helper()
	settings := config.Default()
	settings.Coordination.RetryDelay, settings.Orchestrator.DefaultRuntime = 0, "own"
	set := runtimes.New(project.Project{Root: t.TempDir()}, nil, map[string]agents.Runtime{"own": agents.RuntimeFunc(nil)})
	apply, err := set.Prepare(settings)
	testkit.OK(t, err)
	apply()
	live := config.NewLive(settings)
	return &world{Settings: live, Rules: lifecycle.New(live, set, checkout.Open(project.Project{Root: t.TempDir()}, nil, nil), cluster.Topology{}), t: t, random: rand.New(rand.NewPCG(seed, 0))}
}

func (w *world) create(tx *store.Tx) error {
	spec := tasks.Spec{Type: "t", Description: "d", Options: tasks.Options{AllowFailure: w.random.IntN(4) == 0, MaxAttempts: 1 + w.random.IntN(2)}}
	for range min(len(w.ids), w.random.IntN(3)) {
		spec.Dependencies = append(spec.Dependencies, w.ids[w.random.IntN(len(w.ids))])
	}
	task, _, err := w.Create(tx, spec, lifecycle.Origin{})
	if err == nil {
		w.ids = append(w.ids, task.ID)
	}
	return err
}

func (w *world) start(tx *store.Tx, task *taskdb.Row) error {
	if task.Status != tasks.Queued {
		return nil
	}
	eligible, err := roster.Eligible(tx, task.Lane, w.DefaultRuntime)
	load, loadErr := w.ReadLoad(tx)
	if err = errors.Join(err, loadErr); err == nil {
		_, err = w.Start(tx, task, eligible[0], store.NewID("token"), "", load)
	}
	return err
}

func (w *world) step(tx *store.Tx) error {
	if len(w.ids) == 0 || len(w.ids) < 10 && w.random.IntN(5) == 0 {
		return w.create(tx)
	}
	task, err := taskdb.Get(tx, w.ids[w.random.IntN(len(w.ids))])
	if err != nil {
		return err
	}
	results := []attempt.Outcome{attempt.EndedBy(nil), attempt.EndedBy(&tasks.Error{Kind: tasks.KindExit}), attempt.EndedBy(&tasks.Error{Kind: tasks.KindExit}), attempt.InterruptedBy("")}
	switch w.random.IntN(10) {
	case 0:
		return lifecycle.Cancel(tx, task, "")
	case 1, 2:
		return w.Retry(tx, task, "", tasks.Budget{})
	case 3:
		return lifecycle.ReleaseDue(tx)
	case 4, 5, 6:
		return w.start(tx, task)
	}
	return w.Settle(tx, task.ID, len(task.Attempts), results[w.random.IntN(len(results))])
}

// check asserts what must hold between any two operations.
func (w *world) check(tx *store.Tx) error {
	t, counts, byID := w.t, map[tasks.Status]int64{}, map[string]*taskdb.Row{}
	rows, err := store.Docs[taskdb.Row](tx, "SELECT doc FROM tasks")
	testkit.OK(t, err)
	for _, task := range rows {
		byID[task.ID] = task
		counts[task.Status]++
	}
	for _, task := range rows {
		ready, doomed := true, false
		for _, id := range task.Dependencies {
			ready, doomed = ready && byID[id].Done(), doomed || byID[id].Status.Ended() && !byID[id].Done()
		}
		lease, err := taskdb.LeaseOf(tx, task.ID)
		testkit.OK(t, err)
		for problem, present := range map[string]bool{
			"is queued before its dependencies are done": task.Status == tasks.Queued && !ready,
			"is pending with nothing to wake it":         task.Status == tasks.Pending && task.ReadyAt.IsZero() && (ready || doomed),
			"is running without a lease":                 task.Status == tasks.Running && lease == nil,
			"has a lease that nothing will end":          lease != nil && task.Status != tasks.Running && lease.Revoked == "",
			"is completed without an attempt that was":   task.Status == tasks.Completed && task.Attempts[len(task.Attempts)-1].Outcome != "completed",
			"has failed with no error":                   task.Status == tasks.Failed && task.Error == nil,
			"is cancelled for a dependency that lives":   task.Status == tasks.Cancelled && task.Error != nil && !doomed,
		} {
			if present {
				t.Fatalf("%s %s: %+v", task.ID, problem, task)
			}
		}
	}
	kept, err := taskdb.Counts(tx)
	maps.DeleteFunc(kept, func(_ tasks.Status, n int64) bool { return n == 0 })
	testkit.Equal(t, kept, counts)
	return err
}

func TestNoSequenceOfOperationsStrandsATask(t *testing.T) {
	for seed := range uint64(8) {
		storetest.Each(t, func(t *testing.T, db *store.DB) {
			w := newWorld(t, seed)
			for range 200 {
				if err := db.Write(t.Context(), w.step); !fault.Is(err, fault.Conflict) {
					testkit.OK(t, err)
				}
				testkit.OK(t, db.Read(t.Context(), w.check))
			}
		})
	}
}

func TestLeasesAreFencedAndInterruptionsAreBounded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		w := newWorld(t, 0)
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			task, _, err := w.Create(tx, tasks.Spec{Type: "t", Description: "d", Options: tasks.Options{MaxAttempts: 1}}, lifecycle.Origin{})
			var statuses []tasks.Status
			for number := 1; err == nil && task.Status == tasks.Queued; number++ {
				err = errors.Join(
					w.start(tx, task),
					w.Settle(tx, task.ID, number-1, attempt.EndedBy(nil)), // a success, but from an attempt that is over
					w.Settle(tx, task.ID, number, attempt.InterruptedBy("crash")),
					lifecycle.ReleaseDue(tx),
				)
				task, _ = taskdb.Get(tx, task.ID)
				statuses = append(statuses, task.Status)
			}
			testkit.Equal(t, statuses, append(slices.Repeat([]tasks.Status{tasks.Queued}, 5), tasks.Failed))
			return err
		}))
	})
}

func TestARunFillsInResultsAndEndsItsAgents(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		w := newWorld(t, 0)
		source, err := schema.Parse([]byte(`{"name":"n","variables":{"v":"${a.text}"},"tasks":[{"id":"a","name":"A"},
			{"id":"b","depends":["a"],"description":"${v} ${a.text} ${a.data.list.1}","input":{"whole":"${a.data.list}"}}]}`))
		testkit.OK(t, err)
		plan, err := plan.New(source, plan.Request{})
		testkit.OK(t, err)
		testkit.OK(t, db.Write(t.Context(), func(tx *store.Tx) error {
			run, _, err := w.Execute(tx, plan, "", lifecycle.Origin{})
			var task *taskdb.Row
			for err == nil && !run.Status.Ended() {
				heads, _ := taskdb.Heads(tx)
				task, _ = taskdb.Get(tx, heads[0].TaskID)
				result := attempt.Outcome{Kind: attempt.Succeeded, Output: &tasks.Output{Text: "${v}\n", Data: json.RawMessage(`{"list":[1,"two"]}`)}, Usage: tasks.Usage{USD: 0.25}}
				err = errors.Join(w.start(tx, task), w.Settle(tx, task.ID, 1, result))
				run, _ = runs.Get(tx, run.ID)
			}
			testkit.Equal(t, task.Description, "${a.text} ${v} two") // a value is never read again as a reference
			testkit.Equal(t, string(task.Input), `{"whole":[1,"two"]}`)
			testkit.Equal(t, run.Status, tasks.Completed)
			testkit.Equal(t, run.Usage.USD, 0.5)
			counts, _ := roster.Counts(tx)
			testkit.Equal(t, counts, map[agents.Status]int64{agents.Idle: 0, agents.Active: 0, agents.Terminated: 1})
			return err
		}))
	})
}

func TestARefusedLoginIsAnnouncedEvenWithAUsageLimit(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		w := newWorld(t, 0)
		task, _, err := w.Create(tx, tasks.Spec{Type: "t", Description: "d"}, lifecycle.Origin{})
		testkit.OK(t, err)
		testkit.OK(t, w.start(tx, task))
		outcome := attempt.Outcome{Kind: attempt.RateLimited, Error: &tasks.Error{Kind: tasks.KindAuth}, Runtime: attempt.RuntimeRan}
		testkit.OK(t, w.Settle(tx, task.ID, 1, outcome))
		list, err := events.Since(tx, 0, 100)
		testkit.OK(t, err)
		testkit.Equal(t, slices.ContainsFunc(list, func(e events.Event) bool { return e.Type == "agent:error" }), true)
	})
}
