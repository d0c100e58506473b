package tools_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestATaskListCutsLongTextsAndStatusDoesNot(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	long := strings.Repeat("x", 1000)
	id := h.createTask(`"command":%s,"input":{"a":%s}`, "echo "+long, long)
	listed := h.call("tasks/list", `{}`).At("tasks.0")
	testkit.Lacks(t, listed.String(), long)
	testkit.Has(t, listed.Text("input"), "bytes left out")
	testkit.Equal(t, h.call("tasks/status", `{"taskId":%s}`, id).Text("task.command"), "echo "+long)
}

func TestCancellingAnEndedTaskSaysSo(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	id := h.createTask(`"command":"true"`)
	testkit.Equal(t, h.call("tasks/cancel", `{"taskId":%s}`, id).Text("reason"), "cancelled by cli")
	testkit.Equal(t, h.call("tasks/cancel", `{"taskId":%s,"reason":"again"}`, id).Text("reason"), "it had already ended")
}

func TestALogCursorMustBeOneThatTheToolReturned(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	id := h.createTask(`"command":"true"`)
	for arguments, want := range map[string]fault.Kind{
		`"cursor":"x"`: fault.Invalid, `"cursor":"0:0"`: fault.Invalid, `"cursor":"1:-1"`: fault.Invalid, `"cursor":"1:0","tail":1`: fault.Invalid,
		`"cursor":"2:0"`: fault.NotFound, `"attempt":2`: fault.NotFound,
	} {
		h.refused(want, "tasks/logs", `{"taskId":%s,`+arguments+`}`, id)
	}
}

func TestIDsAreCompletedNewestFirst(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		h := newHarness(t, db)
		first, second := h.createTask(`"command":"true"`), h.createTask(`"command":"true"`)
		for prefix, want := range map[string][]string{"task_": {max(first, second), min(first, second)}, first: {first}, "run_": nil} {
			ids, err := h.pipeline.IDs(t.Context(), "tasks", prefix)
			testkit.OK(t, err)
			testkit.Equal(t, strings.Join(ids, " "), strings.Join(want, " "))
		}
	})
}

func TestAMemoryEntrysAuthorIsTheCallingAgent(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	ann, bob := h.spawnExternal("ann"), h.spawnExternal("bob")
	author := func(h harness, claimed string) string {
		return h.call("memory/store", `{"content":"c","agentId":%s}`, claimed).Text("entry.agentId")
	}
	testkit.Equal(t, author(h, "bob"), bob)
	testkit.Equal(t, author(h, "a label"), "a label")
	testkit.Equal(t, author(h.as(auth.Attempt("", ann, "")), "bob"), ann)
}

func TestASearchCutsAnEntryButItsKeyDoesNot(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	long := strings.Repeat("word ", 1000)
	h.call("memory/store", `{"content":%s,"key":"k"}`, long)
	testkit.Lacks(t, h.call("memory/query", `{"search":"word"}`).Text("entries.0.content"), long)
	testkit.Equal(t, h.call("memory/query", `{"key":"k"}`).Text("entries.0.content"), long)
}

func TestEventsArePagedAndFilteredByPermission(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	h.call("memory/store", `{"content":"a"}`)
	h.spawnExternal("n")
	h.call("memory/store", `{"content":"b"}`)
	reader := h.with("memory.read")
	first := reader.call("events/list", `{"limit":1}`)
	testkit.Equal(t, first.Text("count")+" "+first.Text("more"), "1 true")
	rest := reader.call("events/list", `{"since":`+first.Text("next")+`}`)
	testkit.Equal(t, rest.Column("events", "type"), []string{"memory:created"})
	testkit.Equal(t, rest.Text("more")+" "+rest.Text("next"), "false "+rest.Text("last"))
}

func TestConfigGetFollowsADottedSection(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	testkit.Equal(t, h.call("config/get", `{"section":"mcp"}`).Text("config.port"), "3000")
	testkit.Equal(t, h.call("config/get", `{"section":"mcp.port"}`).Text("config"), `{"port":3000}`)
	testkit.Has(t, h.refused(fault.NotFound, "config/get", `{"section":"mcp.prot"}`), "port")
}

func TestADashboardLinkGivesItsMakerNoMoreThanTheyHave(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	h.with("admin.system", auth.Exec).refused(fault.Forbidden, "dashboard/link", `{}`)
	h.with("admin.system", "approvals.decide").refused(fault.Forbidden, "dashboard/link", `{}`)
	testkit.Has(t, h.with("admin.system", "approvals.decide", auth.Exec).call("dashboard/link", `{}`).Text("secret"), "cfo_")
}

func TestCountLines(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	for name, content := range map[string]string{"a.go": "1\n2\n", "sub/b.GO": "1\r\n2\r\n3", "sub/empty.go": "", "c.txt": "1\n", ".git/d.go": "1\n", ".env": "A=1\n"} {
		testkit.Write(t, h.root, name, content)
	}
	for arguments, want := range map[string]string{`".","extension":"go"`: "3 5", `"sub","extension":".go"`: "2 3", `"a.go"`: "1 2", `"."`: "4 6"} {
		result := h.call("count_lines", `{"path":`+arguments+`}`)
		testkit.Equal(t, result.Text("files")+" "+result.Text("lines"), want)
	}
	h.refused(fault.NotFound, "count_lines", `{"path":"nowhere"}`)
}
