package tools_test

import (
	"path/filepath"
	"testing"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// harness is the toolsets on a real store, with no daemon: tasks are created, but nothing runs them.
type harness struct {
	t        *testing.T
	root     string
	pipeline *pipeline.Pipeline
	caller   *auth.Caller
	settings *config.Live
}

func newHarness(t *testing.T, db *store.DB) harness {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	p, err := project.Find(t.Context(), root, "")
	testkit.OK(t, err)
	testkit.OK(t, p.Prepare())
	log, settings := zap.NewNop(), config.NewLive(config.Default())
	bus, err := events.NewBus(t.Context(), db, log)
	testkit.OK(t, err)
	t.Cleanup(bus.Close)
	auditLog := audit.New(db, log)
	t.Cleanup(auditLog.Flush)
	set := runtimes.New(project.Project{Root: root}, nil, nil)
	apply, err := set.Prepare(settings.Get())
	testkit.OK(t, err)
	apply()
	rules := lifecycle.New(settings, set, checkout.Open(p, nil, nil), cluster.Topology{})
	paths := tools.Paths{Project: p, Settings: settings}
	files := &tools.WorkflowFiles{DB: db, Project: p, Paths: paths, Shared: db.Shared()}
	all := &tools.Toolsets{
		Agents: tools.AgentTools{DB: db, Bus: bus, Rules: rules, Paths: paths},
		Tasks:  tools.TaskTools{DB: db, Bus: bus, Rules: rules, Settings: settings},
		Memory: tools.MemoryTools{DB: db, Settings: settings, Paths: paths},
		Workflows: tools.WorkflowTools{
			DB: db, Bus: bus, Rules: rules, Project: p, Paths: paths, Files: files, Settings: settings, Runtimes: set,
		},
		Config: tools.ConfigTools{Settings: settings},
		Extras: tools.ExtraTools{Settings: settings, Paths: paths},
		System: tools.SystemTools{DB: db},
	}
	calls := &pipeline.Pipeline{Settings: settings, Audit: auditLog, Metrics: metrics.New(), Log: log}
	testkit.OK(t, calls.SetCatalog(all.Catalog()))
	return harness{t, root, calls, auth.Owner(), settings}
}

// as returns the harness with another caller.
func (h harness) as(caller *auth.Caller) harness {
	h.caller = caller
	return h
}

// with returns the harness with a caller that has only those permissions.
func (h harness) with(permissions ...string) harness { return h.as(auth.Schedule("test", permissions)) }

func (h harness) try(method, format string, args ...any) (testkit.Value, error) {
	result, err := h.pipeline.Call(auth.With(h.t.Context(), h.caller), h.pipeline.Resolve(method), testkit.JSON(format, args...))
	return testkit.Parse(result), err
}

func (h harness) call(method, format string, args ...any) testkit.Value {
	h.t.Helper()
	result, err := h.try(method, format, args...)
	testkit.OK(h.t, err)
	return result
}

// refused asserts that a call fails with a kind of error, and returns its message.
func (h harness) refused(kind fault.Kind, method, format string, args ...any) string {
	h.t.Helper()
	result, err := h.try(method, format, args...)
	if !fault.Is(err, kind) {
		h.t.Fatalf("%s %s: want %s, got %v %s", method, format, kind, err, result)
	}
	return err.Error()
}

// createTask makes a task with the given fields, and returns its id.
func (h harness) createTask(fields string, args ...any) string {
	h.t.Helper()
	return h.call("tasks/create", `{"type":"t","description":"d",`+fields+`}`, args...).Text("taskId")
}

func (h harness) spawnExternal(name string) string {
	h.t.Helper()
	return h.call("agents/spawn", `{"type":"t","name":%s,"runtime":"external"}`, name).Text("agentId")
}
