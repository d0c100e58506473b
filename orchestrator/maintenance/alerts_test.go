package maintenance_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// alertRig starts Alerts on one project again and again, as daemons would.
type alertRig struct {
	t       *testing.T
	db      *store.DB
	bus     *events.Bus
	project project.Project
}

func newAlertRig(t *testing.T, db *store.DB) alertRig {
	t.Helper()
	p, err := project.Find(t.Context(), t.TempDir(), "")
	testkit.OK(t, err)
	testkit.OK(t, p.Prepare())
	return alertRig{t, db, newBus(t, db), p}
}

// logFailures writes each task:failed event to a file, as a line.
var logFailures = config.Hook{Types: []string{"task:failed"}, Command: `read -r event; echo "$event" >> alerts`}

func (r alertRig) start(hooks ...config.Hook) (stop func()) {
	r.t.Helper()
	settings := config.Default()
	settings.Orchestrator.OnEvent = hooks
	alerts := &maintenance.Alerts{DB: r.db, Bus: r.bus, Settings: config.NewLive(settings), Project: r.project, Log: zap.NewNop()}
	stop, err := alerts.Start(r.t.Context())
	testkit.OK(r.t, err)
	return stop
}

func (r alertRig) fail(taskID string) {
	r.t.Helper()
	testkit.OK(r.t, r.db.Write(r.t.Context(), func(tx *store.Tx) error {
		return events.Append(tx, "task:failed", taskID, map[string]string{"taskId": taskID})
	}))
}

// await waits until logFailures has had exactly these tasks, in this order.
func (r alertRig) await(want string) {
	r.t.Helper()
	testkit.Eventually(r.t, "the hook has had "+want, func() bool {
		data, _ := os.ReadFile(filepath.Join(r.project.Root, "alerts")) // it is missing before the first
		var ids []string
		for line := range strings.Lines(string(data)) {
			ids = append(ids, testkit.Parse(line).Text("data.taskId"))
		}
		return strings.Join(ids, " ") == want
	})
}

func TestHooksGetMatchingEventsInOrderAndResumeAfterARestart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		r := newAlertRig(t, db)
		stop := r.start(config.Hook{Types: []string{"task:*"}, Command: "exit 1"}, logFailures)
		r.fail("a")
		appendEvent(t, db, "task:completed", "other")
		r.fail("b")
		r.await("a b")
		stop()

		r.fail("c")
		defer r.start(logFailures)()
		r.await("a b c")
	})
}

func TestAFirstHookIsNotGivenEarlierEvents(t *testing.T) {
	r := newAlertRig(t, storetest.SQLite(t))
	r.start(logFailures)()
	r.start()() // a daemon with no hooks forgets the position
	r.fail("old")
	defer r.start(logFailures)()
	r.fail("new")
	r.await("new")
}
