package store_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// throughPgBouncer starts PgBouncer in front of the server at a URL, and returns the URL of the same schema through it.
func throughPgBouncer(t *testing.T, address, settings string) string {
	t.Helper()
	const program = "/usr/sbin/pgbouncer"
	_, err := os.Stat(program)
	testkit.Need(t, err == nil, "PgBouncer from Debian, which scripts/install-packages installs")
	server, err := pgx.ParseConfig(address)
	testkit.OK(t, err)
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, server.Database, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}
	port := strconv.Itoa(testkit.FreePort(t))
	args := []string{testkit.Write(t, t.TempDir(), "pgbouncer.ini",
		"[databases]\nflow = "+target+"\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = "+port+"\nunix_socket_dir =\nauth_type = any\n"+settings+"\n")}
	if os.Getuid() == 0 { // which it refuses to run as
		args = append(args, "--user=nobody")
	}
	pooler := exec.Command(program, args...)
	testkit.OK(t, pooler.Start())
	t.Cleanup(func() { _, _ = pooler.Process.Kill(), pooler.Wait() })
	testkit.Eventually(t, "PgBouncer listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "postgres://flow@127.0.0.1:" + port + "/flow?search_path=" + server.RuntimeParams["search_path"]
}

func TestAStoreWorksThroughPgBouncerInSessionMode(t *testing.T) {
	direct := storetest.PostgresURL(t)
	pooled := throughPgBouncer(t, direct, "pool_mode = session")
	db := storetest.Open(t, pooled+"&default_transaction_isolation=serializable")
	addOne(t, db)
	other := storetest.Open(t, direct)
	testkit.Equal(t, counter(t, other), 1) // so it is in the URL's schema

	const query = "SELECT concat_ws(', ', current_setting('idle_in_transaction_session_timeout'), current_setting('default_transaction_isolation'), current_setting('application_name'))"
	for _, transact := range []func(func(*store.Tx) error) error{
		func(do func(*store.Tx) error) error { return db.Read(t.Context(), do) },
		func(do func(*store.Tx) error) error { return db.Write(t.Context(), do) },
		db.WriteUnlocked,
	} {
		var settings []string
		testkit.OK(t, transact(func(tx *store.Tx) (err error) {
			settings, err = store.Column[string](tx, query)
			return err
		}))
		testkit.Equal(t, settings, []string{"10s, read committed, claude-flow"})
	}

	bus, err := events.NewBus(t.Context(), db, zap.NewNop())
	testkit.OK(t, err)
	defer bus.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second) // with no notifications, each event would wait two seconds for a ping
	defer cancel()
	for seq := range int64(20) {
		testkit.OK(t, other.Write(ctx, func(tx *store.Tx) error { return events.Append(tx, "task:created", "a", struct{}{}) }))
		_, err := bus.Next(ctx, seq)
		testkit.OK(t, err)
	}
}

func TestAPoolerThatSharesSessionsIsRefused(t *testing.T) {
	for name, settings := range map[string]string{
		"transaction": "pool_mode = transaction",
		"round robin": "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
		"one session": "pool_mode = transaction\ndefault_pool_size = 1",
		"statement":   "pool_mode = statement",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := store.OpenPostgres(t.Context(), throughPgBouncer(t, storetest.PostgresURL(t), settings))
			testkit.Fails(t, err, "refused the connection", "set its pool_mode to session")
		})
	}
}

func TestARefusalIsNotReportedAsAnOutage(t *testing.T) {
	direct := storetest.PostgresURL(t)
	pooled := throughPgBouncer(t, direct, "default_pool_size = 1")
	for address, want := range map[string]string{
		direct + "&no_such_setting=1":    `unrecognized configuration parameter "no_such_setting"`,
		pooled + "&options=-cgeqo%3Doff": "unsupported startup parameter",
		pooled + "&connect_timeout=5":    "19 sessions for each daemon",
	} {
		_, err := store.OpenPostgres(t.Context(), address)
		testkit.Fails(t, err, "PostgreSQL refused the connection", want)
		testkit.Lacks(t, err.Error(), "cannot be reached")
	}
}
