package cluster_test

import (
	"context"
	"os"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
)

func TestANodeLastsForItsLeaseAndOnlyNewsIsAnnounced(t *testing.T) {
	storetest.EachTx(t, func(t *testing.T, tx *store.Tx) {
		announced := func() []string {
			types, err := store.Column[string](tx, "SELECT type FROM events ORDER BY seq")
			testkit.OK(t, err)
			return types
		}
		join := func(places int) {
			testkit.OK(t, cluster.Join(tx, &cluster.Node{ID: "worker_1", Kind: cluster.Worker, Places: places}, time.Minute))
		}
		join(1)
		join(1)
		join(2)
		testkit.OK(t, cluster.Expire(tx))
		live, err := cluster.Live(tx)
		testkit.OK(t, err)
		testkit.Equal(t, cluster.NoWorker(live), "")

		tx.Now = tx.Now.Add(time.Minute)
		live, err = cluster.Live(tx)
		testkit.OK(t, err)
		testkit.Has(t, cluster.NoWorker(live), "no worker is running")
		testkit.OK(t, cluster.Expire(tx))
		testkit.Equal(t, announced(), []string{"system:joined", "system:joined", "system:left"})
	})
}

func TestAStateFolderKeepsItsIDAndACopyGetsAnother(t *testing.T) {
	identify := func(state string) string {
		node, err := cluster.Identify(project.Project{State: state}, cluster.Daemon)
		testkit.OK(t, err)
		return node.ID
	}
	state, copied := t.TempDir(), t.TempDir()
	id := identify(state)
	testkit.OK(t, os.CopyFS(copied, os.DirFS(state)))
	testkit.Equal(t, identify(state), id)
	testkit.Equal(t, identify(copied) == id, false)
}

func TestTheOldestDaemonLeadsAndAnIncompatibleOneIsRefused(t *testing.T) {
	db, err := store.OpenPostgres(t.Context(), storetest.PostgresURL(t))
	testkit.OK(t, err)
	defer db.Close()
	presence := func(self cluster.Node) *cluster.Presence {
		self.Kind = cluster.Daemon
		leaseTime := time.Hour
		if self.ID == "b" { // Only one renews, since they share a store's connection for that.
			leaseTime = 3 * time.Second
		}
		return &cluster.Presence{DB: db, Log: zap.NewNop(), Changed: func() {}, Describe: func() (cluster.Node, time.Duration) { return self, leaseTime }}
	}
	first, second := presence(cluster.Node{ID: "a"}), presence(cluster.Node{ID: "b"})
	leaveFirst, err := first.Start(t.Context())
	testkit.OK(t, err)
	leaveSecond, err := second.Start(t.Context())
	testkit.OK(t, err)
	defer leaveSecond()
	_, err = presence(cluster.Node{ID: "c", HasFleet: true}).Start(t.Context())
	testkit.Fails(t, err, "only one of the two has workers")
	_, err = presence(cluster.Node{ID: "d", Alone: true}).Start(t.Context())
	testkit.Fails(t, err, "only through a remote")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Equal(t, second.Lead(ended) == nil, true)
	leaveFirst()
	waiting, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	defer cancel()
	testkit.Equal(t, second.Lead(waiting) != nil, true)
}
