package tools_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const greeting = `{"name":"Say Hello","tasks":[{"id":"a","command":%s}]`

func TestSavingAWorkflowReplacesOnlyWhatTheCallerNamed(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	const path = ".claude-flow/workflows/say-hello.json"
	testkit.Equal(t, h.call("workflow/create", greeting+`}`, "echo one").Text("path"), path)
	h.call("workflow/create", greeting+`}`, "echo one")
	testkit.Has(t, h.refused(fault.Conflict, "workflow/create", greeting+`}`, "echo two"), "savePath")
	h.call("workflow/create", greeting+`,"savePath":%s}`, "echo two", path)
	h.refused(fault.Invalid, "workflow/create", `{"name":"bad","tasks":[{"id":"a","command":"true","depends":["a"]}]}`)

	testkit.Write(t, h.root, "package.json", `{"name":{"pw":"hush"}}`)
	for _, path := range []string{"package.json", ".claude-flow/workflows/say-hello.yaml"} {
		h.refused(fault.Conflict, "workflow/create", greeting+`,"savePath":%s}`, "true", path)
	}
	testkit.Lacks(t, h.call("workflow/list", `{"directory":"."}`).String(), "hush")
}

func TestADryRunStartsNothing(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	result := h.call("workflow/execute", `{"dryRun":true,"workflow":`+greeting+`}}`, "echo one")
	testkit.Equal(t, result.Column("plan.steps", "command"), []string{"echo one"})
	testkit.Equal(t, h.call("workflow/status", `{}`).Text("total")+h.call("tasks/list", `{}`).Text("total"), "00")
}

func TestAWorkflowSavedInASharedStoreIsCopiedToEachCheckoutOnce(t *testing.T) {
	db := storetest.Open(t, storetest.PostgresURL(t))
	here, there := newHarness(t, db), newHarness(t, db)
	path := here.call("workflow/create", greeting+`}`, "true").Text("path")
	testkit.Equal(t, there.call("workflow/list", `{}`).Column("workflows", "path"), []string{path})
	testkit.OK(t, os.Remove(filepath.Join(there.root, path)))
	testkit.Equal(t, there.call("workflow/list", `{}`).Text("total"), "0")
}

func TestSchedulesThatMakeNoSenseAreRefused(t *testing.T) {
	h := newHarness(t, storetest.SQLite(t))
	h.call("workflow/create", `{"name":"w","tasks":[{"id":"a","command":"true"}]}`)
	for cron, want := range map[string]string{
		"TZ=": "as timezone", "0 0 30 2 *": "no date", "* * * *": "five fields", "61 * * * *": "five fields", "@every 5": "unit", "@every 1ms": "a second", "@often": "five fields",
	} {
		testkit.Has(t, h.refused(fault.Invalid, "workflow/schedule", `{"name":"w","cron":%s}`, cron), want)
	}
	testkit.Has(t, h.refused(fault.Invalid, "workflow/schedule", `{"name":"w","cron":"@daily","timezone":"Mars/Olympus"}`), "no time zone")
	h.refused(fault.NotFound, "workflow/schedule", `{"name":"w","cron":""}`)
}
