package daemon_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "flow-test")
	if err != nil {
		log.Fatal(err)
	}
	if err := testkit.Isolate(dir); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	os.RemoveAll(dir)
	os.Exit(status)
}

// newOptions returns the options of a daemon in a new project with the given settings file.
func newOptions(t *testing.T, settings string) daemon.Options {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	testkit.Write(t, dir, project.SettingsFile, settings)
	return daemon.Options{Dir: dir, Log: io.Discard}
}

func open(t *testing.T, options daemon.Options) *daemon.Daemon {
	t.Helper()
	d, err := daemon.Open(t.Context(), options)
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, d.Close(t.Context())) })
	return d
}

type caller interface {
	Call(ctx context.Context, method string, params, result any) error
}

func call(t *testing.T, c caller, method, params string) (result testkit.Value) {
	t.Helper()
	testkit.OK(t, c.Call(t.Context(), method, json.RawMessage(params), &result.Raw))
	return result
}

func isDone(d *daemon.Daemon) bool {
	select {
	case <-d.Done():
		return true
	default:
		return false
	}
}

func TestOnlyABackgroundDaemonAsksToBeClosedWhenIdle(t *testing.T) {
	const settings = `{"orchestrator":{"idleExit":"100ms"}}`
	foreground := open(t, newOptions(t, settings))
	options := newOptions(t, settings)
	options.Background = true
	background := open(t, options)
	testkit.OK(t, foreground.Client().Call(t.Context(), "system/info", nil, nil))
	testkit.Equal(t, isDone(background), false) // it waits for the command that started it
	testkit.OK(t, background.Client().Call(t.Context(), "system/info", nil, nil))
	testkit.Eventually(t, "the background daemon is done", func() bool { return isDone(background) })
	testkit.Equal(t, isDone(foreground), false)
}

// fakeFleet is a fleet that cannot be reached.
type fakeFleet struct {
	cluster.Fleet
	closed bool
}

func (*fakeFleet) Err() error { return errors.New("no route to Temporal") }
func (f *fakeFleet) Close()   { f.closed = true }

func TestAFleetNeedsADialerAndIsProbedAndClosed(t *testing.T) {
	options := newOptions(t, `{"fleet":{"temporal":{"address":"temporal.invalid:7233"}}}`)
	_, err := daemon.Open(t.Context(), options)
	testkit.Fails(t, err, "fleet.temporal works only in the claude-flow command")

	fleet := &fakeFleet{}
	options.DialFleet = func(settings config.Temporal, root, prefix string, _ *zap.Logger, _ func()) (cluster.Fleet, error) {
		testkit.Equal(t, settings.Address+" "+root, "temporal.invalid:7233 "+options.Dir)
		testkit.Has(t, prefix, "claude-flow-")
		return fleet, nil
	}
	d := open(t, options) // so the failed start has released the project
	health := call(t, d.Client(), "system/health", `{}`)
	testkit.Equal(t, health.Text("components.temporal.message"), "no route to Temporal")
	testkit.Equal(t, health.Text("components.workers.status"), "degraded")
	testkit.OK(t, d.Close(t.Context()))
	testkit.Equal(t, fleet.closed, true)
}

func TestADaemonWithWrongSettingsDoesNotDialTheFleet(t *testing.T) {
	options := newOptions(t, `{"fleet":{"temporal":{"address":"temporal.invalid:7233"}},"mcp":{"toolsets":["taks"]}}`)
	options.DialFleet = func(config.Temporal, string, string, *zap.Logger, func()) (cluster.Fleet, error) {
		t.Error("the fleet was dialed")
		return &fakeFleet{}, nil
	}
	_, err := daemon.Open(t.Context(), options)
	testkit.Fails(t, err, "wrong setting: mcp.toolsets")
}

func TestAReloadAppliesWhatItCanAndSaysWhatNeedsARestart(t *testing.T) {
	options := newOptions(t, `{}`)
	d := open(t, options)
	testkit.Write(t, options.Dir, project.SettingsFile, `{"logging":{"level":"debug"},"mcp":{"port":3001}}`)
	result := call(t, d.Client(), "config/reload", `{}`)
	testkit.Equal(t, result.Text("applied")+result.Text("restartRequired"), `["logging.level"]true`)
	testkit.Has(t, result.Text("warnings"), "mcp.port takes effect when the daemon next starts")
}

func TestTheNextDaemonTakesTheSamePrivatePort(t *testing.T) {
	options := newOptions(t, `{}`)
	port := strconv.Itoa(testkit.FreePort(t)) // which no other test is given meanwhile
	testkit.OK(t, open(t, options).Close(t.Context()))
	testkit.Write(t, options.Dir, ".claude-flow/state/port", port)
	testkit.Equal(t, open(t, options).URL(), "")
	published, err := os.ReadFile(filepath.Join(options.Dir, ".claude-flow/state/daemon.json"))
	testkit.OK(t, err)
	testkit.Equal(t, testkit.Parse(published).Text("url"), "http://127.0.0.1:"+port)
}

func newOffline(t *testing.T, dir string, db *store.DB) (daemon.Offline, error) {
	t.Helper()
	p, err := project.Find(t.Context(), dir, "")
	testkit.OK(t, err)
	sources := config.Sources{Root: dir}
	settings, err := config.Load(sources)
	testkit.OK(t, err)
	return daemon.NewOffline(p, sources, settings, db)
}

func TestTheOfflineReaderAnswersOnlyReads(t *testing.T) {
	options := newOptions(t, `{}`)
	d := open(t, options)
	call(t, d.Client(), "memory/store", `{"content":"kept"}`)
	testkit.OK(t, d.Close(t.Context()))
	db, err := store.OpenReadOnly(t.Context(), filepath.Join(options.Dir, ".claude-flow/state", project.Database))
	testkit.OK(t, err)
	defer db.Close()
	reader, err := newOffline(t, options.Dir, db)
	testkit.OK(t, err)

	testkit.Equal(t, call(t, reader, "memory/query", `{}`).Text("entries.0.content"), "kept")
	testkit.Equal(t, call(t, reader, "system/info", `{}`).Text("root"), options.Dir)
	testkit.Equal(t, call(t, reader, "system/status", `{}`).Text("attentionTotal"), "0")
	for _, method := range []string{"memory/store", "fleet/join", "no/such"} {
		testkit.Fails(t, reader.Call(t.Context(), method, nil, nil), method+" needs a daemon")
	}
}

func TestADaemonAndTheOfflineReaderRefuseTheSameSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`{"mcp":{"toolsets":["taks"]}}`:                                            "wrong setting: mcp.toolsets",
		`{"orchestrator":{"onEvent":[{"types":["task:faild"],"command":"true"}]}}`: "wrong setting: orchestrator.onEvent",
	} {
		options := newOptions(t, settings)
		_, err := daemon.Open(t.Context(), options)
		testkit.Fails(t, err, want)
		_, err = newOffline(t, options.Dir, nil)
		testkit.Fails(t, err, want)
	}
}
