package store_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAStoreReconnectsAfterItsConnectionsAreCut(t *testing.T) {
	address, name := storetest.PostgresURL(t), store.NewID("cut")
	db := storetest.Open(t, address+"&application_name="+name)
	addOne(t, db)
	testkit.Equal(t, counter(t, db), 1)

	reconnected := db.Changed()
	storetest.Exec(t, address, "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = '"+name+"'")
	<-reconnected
	addOne(t, db)
	testkit.Equal(t, counter(t, db), 2)
}
