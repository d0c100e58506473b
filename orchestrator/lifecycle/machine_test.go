package lifecycle_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// The same few cases run each time, unless flags such as -rapid.seed=0 -rapid.checks=1000 ask for new ones and more.
func init() {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "15"), flag.Set("rapid.steps", "80")); err != nil {
		panic(err)
	}
}

// machine does each operation both to the store and to the model.
type machine struct {
	model
	w       *world
	db      *store.DB
	agentID string
	// replayed has each task's status by the events up to seq.
	replayed map[string]tasks.Status
	seq      int64
}

func TestTasksFollowTheModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		w := newWorld(t, 0)
		agentID := spawnExternal(t, w, db, "client")
		rapid.Check(t, func(t *rapid.T) {
			m := &machine{model: model{now: time.Now().Truncate(time.Millisecond)}, w: w, db: db, agentID: agentID, replayed: map[string]tasks.Status{}}
			m.must(t, m.clear)
			m.create(t)
			t.Repeat(map[string]func(*rapid.T){
				"": m.compare, "create": m.create, "start": m.begin, "claim": m.claim, "report": m.report, "stale report": m.staleReport,
				"cancel": m.cancelOne, "retry": m.retryOne, "wake": m.wakeAll, "wait": m.wait, "lapse": m.lapseAll, "restart": m.restartAll,
				"crash loop": m.crashLoop,
			})
		})
	})
}

func spawnExternal(t *testing.T, w *world, db *store.DB, name string) (id string) {
	t.Helper()
	agent, err := store.Update(t.Context(), db, func(tx *store.Tx) (*roster.Row, error) {
		agent, _, err := w.Spawn(tx, agents.Spec{Type: "t", Name: name, Options: agents.Options{Runtime: agents.External, MaxConcurrentTasks: claimLimit}}, "")
		return agent, err
	})
	testkit.OK(t, err)
	return agent.ID
}

// clear ends what the last case left, since the cases share a store.
func (m *machine) clear(tx *store.Tx) error {
	ids, err := store.Column[string](tx, "SELECT id FROM tasks WHERE status IN ('pending', 'queued', 'running') OR id IN (SELECT task_id FROM leases)")
	for _, id := range ids {
		task, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		if err := errors.Join(lifecycle.Cancel(tx, task, ""), m.w.Settle(tx, id, len(task.Attempts), attempt.EndedBy(nil))); err != nil {
			return err
		}
	}
	if err == nil {
		m.seq, err = events.LastSeq(tx)
	}
	return err
}

// expect makes a change at the model's time. It must be refused as a conflict unless the model has accepted it.
func (m *machine) expect(t *rapid.T, accepted bool, change func(*store.Tx) error) {
	err := m.db.Write(t.Context(), func(tx *store.Tx) error {
		tx.Now = m.now
		return change(tx)
	})
	if accepted && err != nil || !accepted && !fault.Is(err, fault.Conflict) {
		t.Fatalf("the model accepts it: %v; the rules say: %v", accepted, err)
	}
	m.derive()
}

func (m *machine) must(t *rapid.T, change func(*store.Tx) error) { m.expect(t, true, change) }

func withTask(id string, change func(*store.Tx, *taskdb.Row) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		task, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		return change(tx, task)
	}
}

func (m *machine) pick(t *rapid.T, holds func(*modelTask) bool) *modelTask {
	fit := m.where(holds)
	if len(fit) == 0 {
		t.Skip("no task fits")
	}
	return fit[rapid.IntRange(0, len(fit)-1).Draw(t, "task")]
}

func anyTask(*modelTask) bool { return true }

func (m *machine) create(t *rapid.T) {
	if len(m.tasks) == 8 {
		t.Skip("more tasks would each get too few operations")
	}
	task := &modelTask{
		status: tasks.Pending, priority: rapid.IntRange(4, 6).Draw(t, "priority"), maxAttempts: rapid.IntRange(1, 3).Draw(t, "maxAttempts"),
		external: rapid.Bool().Draw(t, "external"), allowFailure: rapid.Bool().Draw(t, "allowFailure"), failOnInterrupt: rapid.IntRange(0, 3).Draw(t, "onInterrupt") == 3,
	}
	spec := tasks.Spec{Type: "t", Description: "d", Options: tasks.Options{Priority: task.priority, MaxAttempts: task.maxAttempts, AllowFailure: task.allowFailure, Runtime: "own"}}
	if task.external {
		spec.Runtime = agents.External
	}
	if task.failOnInterrupt {
		spec.OnInterrupt = "fail"
	}
	for range rapid.IntRange(0, min(2, len(m.tasks))).Draw(t, "dependencies") {
		need := m.pick(t, anyTask)
		task.needs, spec.Dependencies = append(task.needs, need), append(spec.Dependencies, need.id)
	}
	m.tasks = append(m.tasks, task)
	m.must(t, func(tx *store.Tx) error {
		row, _, err := m.w.Create(tx, spec, lifecycle.Origin{})
		if err == nil {
			task.id = row.ID
		}
		return err
	})
}

func runByDaemon(task *modelTask) bool { return !task.external && task.status == tasks.Queued }

func (m *machine) begin(t *rapid.T) {
	task := m.pick(t, runByDaemon)
	m.start(task)
	m.must(t, withTask(task.id, m.w.start))
}

func tokenOf(task *modelTask, number int) string { return fmt.Sprint(task.id, "#", number) }

func (m *machine) claim(t *rapid.T) {
	want, got := cmp.Or(m.next(), &modelTask{}), ""
	m.start(want)
	m.must(t, func(tx *store.Tx) error {
		agent, err := roster.Get(tx, m.agentID)
		if err != nil {
			return err
		}
		task, lease, err := m.w.Claim(tx, agent, leaseTerm, tokenOf(want, want.attempts))
		if lease != nil {
			got = task.ID
		}
		return err
	})
	if got != want.id {
		t.Fatalf("the claim got %q, not %q", got, want.id)
	}
}

func (m *machine) report(t *rapid.T) {
	task := m.pick(t, func(task *modelTask) bool { return task.leased })
	m.reportOn(t, task, task.attempts)
}

func (m *machine) staleReport(t *rapid.T) {
	task := m.pick(t, func(task *modelTask) bool { return task.attempts > 1 || task.attempts == 1 && !task.leased })
	m.reportOn(t, task, rapid.IntRange(1, task.attempts-store.BoolToInt(task.leased)).Draw(t, "attempt"))
}

var results = map[ending]attempt.Outcome{succeeds: attempt.EndedBy(nil), fails: attempt.EndedBy(&tasks.Error{Kind: tasks.KindExit}), interrupted: attempt.InterruptedBy("")}

func (m *machine) reportOn(t *rapid.T, task *modelTask, number int) {
	if !task.external {
		how := rapid.SampledFrom([]ending{fails, succeeds, interrupted}).Draw(t, "ending")
		task.settle(number, how)
		m.must(t, func(tx *store.Tx) error { return m.w.Settle(tx, task.id, number, results[how]) })
		return
	}
	how, accepted := rapid.SampledFrom([]ending{fails, succeeds}).Draw(t, "ending"), m.holds(task, number)
	if accepted {
		task.settle(number, how)
	}
	m.expect(t, accepted, answer(m.w, task.id, tokenOf(task, number), how))
}

// answer is what tasks/complete does.
func answer(w *world, id, token string, how ending) func(*store.Tx) error {
	return withTask(id, func(tx *store.Tx, task *taskdb.Row) error {
		lease, err := lifecycle.ClientLease(tx, task, token)
		if err != nil {
			return err
		}
		return w.ReportResult(tx, task, lease, &tasks.Output{}, map[ending]string{fails: "it failed"}[how])
	})
}

func (m *machine) cancelOne(t *rapid.T) {
	task := m.pick(t, anyTask)
	task.cancel()
	m.must(t, withTask(task.id, func(tx *store.Tx, row *taskdb.Row) error { return lifecycle.Cancel(tx, row, "") }))
}

func (m *machine) retryOne(t *rapid.T) {
	task := m.pick(t, func(task *modelTask) bool { return task.status != tasks.Pending && task.status != tasks.Queued })
	m.expect(t, task.retry(), withTask(task.id, func(tx *store.Tx, row *taskdb.Row) error { return m.w.Retry(tx, row, "", tasks.Budget{}) }))
}

func (m *machine) wakeAll(t *rapid.T) {
	m.wake()
	m.must(t, lifecycle.ReleaseDue)
}

func (m *machine) wait(t *rapid.T) {
	m.pick(t, func(task *modelTask) bool { return task.external && task.leased })
	m.now = m.now.Add(rapid.SampledFrom([]time.Duration{leaseTerm / 2, leaseTerm}).Draw(t, "time"))
}

// lapseAll is what the dispatcher does about clients' leases.
func (m *machine) lapseAll(t *rapid.T) {
	m.pick(t, func(task *modelTask) bool { return task.external && task.leased })
	m.lapse()
	m.must(t, func(tx *store.Tx) error {
		leases, err := taskdb.Leases(tx)
		for _, lease := range leases {
			if lease.Holder == taskdb.Client && (lease.Revoked != "" || lease.Expired(tx.Now)) {
				err = errors.Join(err, m.w.SettleExpired(tx, lease))
			}
		}
		return err
	})
}

func (m *machine) restartAll(t *rapid.T) {
	m.pick(t, func(task *modelTask) bool { return task.leased })
	m.restart()
	m.must(t, func(tx *store.Tx) error { return m.w.RecoverAfterRestart(tx, nil) })
}

// crashLoop reaches the limit on interruptions, which chance alone hardly would.
func (m *machine) crashLoop(t *rapid.T) {
	task := m.pick(t, runByDaemon)
	for n := rapid.IntRange(1, 4).Draw(t, "crashes"); n > 0 && runByDaemon(task); n-- {
		m.start(task)
		m.restart()
		m.wake()
		m.must(t, withTask(task.id, func(tx *store.Tx, row *taskdb.Row) error {
			return errors.Join(m.w.start(tx, row), m.w.RecoverAfterRestart(tx, nil), lifecycle.ReleaseDue(tx))
		}))
	}
}
