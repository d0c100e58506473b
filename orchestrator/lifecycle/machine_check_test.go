package lifecycle_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"pgregory.net/rapid"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// compare holds the rows against the model, the events and the counters.
func (m *machine) compare(t *rapid.T) {
	if err := m.db.Read(t.Context(), func(tx *store.Tx) error { return errors.Join(m.replay(tx), m.compareRows(tx), compareCounters(tx)) }); err != nil {
		t.Fatal(err)
	}
}

// announced is the status that each type of event tells of. Any other type leaves it as it is.
var announced = map[string]tasks.Status{
	"task:created": tasks.Pending, "task:pending": tasks.Pending, "task:retrying": tasks.Pending, "task:queued": tasks.Queued, "task:assigned": tasks.Assigned,
	"task:started": tasks.Running, "task:completed": tasks.Completed, "task:failed": tasks.Failed, "task:cancelled": tasks.Cancelled,
}

func (m *machine) replay(tx *store.Tx) error {
	list, err := events.Since(tx, m.seq, 10_000)
	for _, e := range list {
		if m.seq = e.Seq; e.Family() != "task:" {
			continue
		}
		if status, moves := announced[e.Type]; moves {
			m.replayed[e.Subject] = status
		}
		var change taskdb.Change
		if err := json.Unmarshal(e.Data, &change); err != nil || change.Status != m.replayed[e.Subject] {
			return fmt.Errorf("by the types of its events the task is %s, but %s has %s", m.replayed[e.Subject], e.Type, e.Data)
		}
	}
	return err
}

func (m *machine) compareRows(tx *store.Tx) error {
	type view struct {
		Status, Replayed        tasks.Status
		Attempts, Open, Results int
		Failures, Interruptions int
		Leased, ForADependency  bool
	}
	leases, err := taskdb.Leases(tx)
	leased := map[string]bool{}
	for _, lease := range leases {
		leased[lease.TaskID] = true
	}
	for i, task := range m.tasks {
		row, err := taskdb.Get(tx, task.id)
		if err != nil {
			return err
		}
		got := view{
			Status: row.Status, Replayed: m.replayed[row.ID], Attempts: len(row.Attempts), Failures: row.Failures, Interruptions: row.Interruptions,
			Leased: leased[row.ID], ForADependency: row.Error != nil && row.Error.Kind == tasks.KindDependency,
		}
		for _, a := range row.Attempts {
			got.Open, got.Results = got.Open+store.BoolToInt(a.Outcome == ""), got.Results+store.BoolToInt(a.Outcome == "completed")
		}
		want := view{
			Status: task.status, Replayed: task.status, Attempts: task.attempts, Leased: task.leased, ForADependency: task.blameless,
			Open: store.BoolToInt(task.leased), Results: store.BoolToInt(task.status == tasks.Completed), Failures: task.failures, Interruptions: task.interruptions,
		}
		if got != want {
			return fmt.Errorf("task %d is\n%+v, and in the model\n%+v", i, got, want)
		}
	}
	return err
}

func compareCounters(tx *store.Tx) error {
	type group struct {
		status tasks.Status
		n      int64
	}
	groups, err := store.Rows(tx, func(g *group) []any { return []any{&g.status, &g.n} }, "SELECT status, COUNT(*) FROM tasks GROUP BY status")
	rows := map[tasks.Status]int64{}
	for _, g := range groups {
		rows[g.status] = g.n
	}
	counters, countErr := taskdb.Counts(tx)
	maps.DeleteFunc(counters, func(_ tasks.Status, n int64) bool { return n == 0 })
	if err = errors.Join(err, countErr); err == nil && !maps.Equal(counters, rows) {
		return fmt.Errorf("the counters say %v, and the rows %v", counters, rows)
	}
	return err
}
