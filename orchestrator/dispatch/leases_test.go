package dispatch

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// A daemon that may not expire others leaves expired rows in place. A timer for one would be due at once, pass after pass.
func TestOnlyALiveWorkerSetsATimer(t *testing.T) {
	for term, timed := range map[time.Duration]bool{time.Minute: true, -time.Minute: false} {
		testkit.OK(t, storetest.SQLite(t).Write(t.Context(), func(tx *store.Tx) error {
			task := &taskdb.Row{}
			if err := taskdb.Insert(tx, task, "", false); err != nil {
				return err
			}
			lease := &taskdb.Lease{TaskID: task.ID, Worker: "worker_1"}
			lease.TakeOver(taskdb.Daemon, "daemon_1", "commands")
			if err := lease.Grant(tx, "token"); err != nil {
				return err
			}
			if err := cluster.Join(tx, &cluster.Node{ID: lease.Worker, Kind: cluster.Worker}, term); err != nil {
				return err
			}
			d := &Dispatcher{Topology: cluster.Topology{NodeID: lease.Node}, Presence: &cluster.Presence{}, active: map[string]*activeWork{lease.ID: {}}}
			p := newPass(d, tx, false)
			err := p.reconcileLeases()
			if p.next.IsZero() == timed {
				t.Errorf("with a worker's row that ends in %s, the next pass is at %s", term, p.next)
			}
			return err
		}))
	}
}
