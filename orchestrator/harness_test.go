package orchestrator_test

import (
	"encoding/json"
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "upstream" {
		serveUpstream(os.Args[2], os.Args[3:])
	}
	// The short run is mostly waiting, so more tests than there are cores run at once. Parsing again lets a -parallel flag win.
	flag.Parse()
	if testing.Short() {
		if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2)); err != nil {
			log.Fatal(err)
		}
		flag.Parse()
	}
	dir, err := os.MkdirTemp("", "flow-test")
	if err == nil {
		err = testkit.Isolate(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(status int) {
		os.RemoveAll(dir)
		os.Exit(status)
	}))
}

// onPostgres makes every daemon of these tests use PostgreSQL. databases maps each project's folder to its store URL.
var (
	onPostgres = os.Getenv("FLOW_TEST_STORE") == "postgres"
	databases  sync.Map
)

// daemon is a whole daemon in this process, with a public listener on a free port.
type daemon struct {
	*orchestrator.Orchestrator
	t   *testing.T
	dir string
	log *text.Buffer
}

// open starts a daemon in a new project, with the given settings file.
func open(t *testing.T, settings string, options ...func(*orchestrator.Options)) *daemon {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	testkit.Write(t, dir, "claude-flow.config.json", settings)
	return reopen(t, dir, options...)
}

// optionsFor returns the options of a project's daemon.
func optionsFor(t *testing.T, dir string) orchestrator.Options {
	t.Helper()
	o := orchestrator.Options{Dir: dir, Listen: true, Settings: map[string]string{"mcp.port": "0", "coordination.retryDelay": "1ms"}}
	if onPostgres {
		if _, known := databases.Load(dir); !known {
			databases.Store(dir, storetest.PostgresURL(t))
		}
		address, _ := databases.Load(dir)
		o.Settings["store.url"] = address.(string)
	}
	return o
}

func reopen(t *testing.T, dir string, options ...func(*orchestrator.Options)) *daemon {
	t.Helper()
	d, o := &daemon{t: t, dir: dir, log: text.NewBuffer(1 << 20)}, optionsFor(t, dir)
	o.Log = d.log
	for _, option := range options {
		option(&o)
	}
	var err error
	d.Orchestrator, err = orchestrator.Open(t.Context(), o)
	testkit.OK(t, err)
	t.Cleanup(func() { testkit.OK(t, d.Close(t.Context())) }) // the context has ended by then, so running attempts are interrupted
	return d
}

// withRuntime makes a function the default runtime.
func withRuntime(run agents.RuntimeFunc) func(*orchestrator.Options) {
	return func(o *orchestrator.Options) {
		o.Runtimes, o.Settings["orchestrator.defaultRuntime"] = map[string]agents.Runtime{"own": run}, "own"
	}
}

type value = testkit.Value

var params = testkit.JSON

func (d *daemon) try(method, format string, args ...any) (result value, err error) {
	err = d.Client().Call(d.t.Context(), method, params(format, args...), &result.Raw)
	return result, err
}

func (d *daemon) call(method, format string, args ...any) value {
	d.t.Helper()
	result, err := d.try(method, format, args...)
	if err != nil {
		d.t.Fatalf("%s: %v", method, err)
	}
	return result
}

// mustFail asserts that a call fails with a kind of error, and returns its message.
func (d *daemon) mustFail(kind, method, format string, args ...any) string {
	d.t.Helper()
	result, err := d.try(method, format, args...)
	e, ok := errors.AsType[*mcp.Error](err)
	if !ok || e.Kind != kind {
		d.t.Fatalf("%s: want %s, got %v %s", method, kind, err, result)
	}
	return e.Message
}

// create makes a task with the given fields, and returns its id.
func (d *daemon) create(fields string, args ...any) string {
	d.t.Helper()
	return d.call("tasks/create", `{"type":"test","description":"a test",`+fields+`}`, args...).Text("taskId")
}

func (d *daemon) task(id string) value {
	d.t.Helper()
	return d.call("tasks/status", `{"taskId":%s}`, id).At("task")
}

// wait returns a task once it has ended.
func (d *daemon) wait(id string) value {
	d.t.Helper()
	for deadline := time.Now().Add(testkit.Timeout); ; {
		result := d.call("tasks/wait", `{"taskId":%s,"timeout":"45s"}`, id)
		if result.Text("done") == "true" {
			return result.At("task")
		} else if time.Now().After(deadline) || result.Text("task.held") != "" {
			d.t.Fatalf("the task did not end: %s", result)
		}
	}
}

func (d *daemon) awaitStatus(id, status string) {
	d.t.Helper()
	testkit.Eventually(d.t, id+" is "+status, func() bool { return d.task(id).Text("status") == status })
}

// waitForGate is a command that runs until openGate is called.
const waitForGate = "until [ -e gate ]; do sleep 0.1; done"

func (d *daemon) openGate() { testkit.Write(d.t, d.dir, "gate", "") }

func (d *daemon) read(name string) string {
	d.t.Helper()
	data, err := os.ReadFile(filepath.Join(d.dir, name))
	testkit.OK(d.t, err)
	return string(data)
}

// privateAddress returns the private listener and the owner's token.
func (d *daemon) privateAddress() (url, token string) {
	announced := value{Raw: json.RawMessage(d.read(".claude-flow/state/daemon.json"))}
	return announced.Text("url"), announced.Text("token")
}

func (d *daemon) reload(settings string) value {
	d.t.Helper()
	testkit.Write(d.t, d.dir, "claude-flow.config.json", settings)
	return d.call("config/reload", `{}`)
}
