package orchestrator_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/toollint"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func TestEveryExampleRunsAndFitsItsSchemas(t *testing.T) {
	skipGitIfShort(t)
	t.Parallel()
	start := func(t *testing.T) *daemon {
		t.Helper()
		d := open(t, `{"runtimes":{"r":{"kind":"command","command":"cat"}},"orchestrator":{"defaultRuntime":"r"}}`)
		d.call("agents/spawn", `{"type":"researcher","name":"Research Assistant"}`)
		return d
	}
	// These examples, or their set-up, would spoil a daemon for the others.
	isolated := strings.Fields("agents/spawn agents/terminate tasks/create tasks/merge tasks/revert tasks/allow tasks/claim tasks/progress tasks/complete tasks/ask tasks/giveUp tasks/answer tasks/tell system/stop query_db " +
		"system/logs config/update config/reload") // these write settings, which waits for a yes while an earlier example's agent is at work
	shared := start(t)
	for _, tool := range new(tools.Toolsets).Catalog().Tools {
		t.Run(tool.Name, func(t *testing.T) {
			d := new(*shared)
			d.t = t
			if slices.Contains(isolated, tool.Name) {
				d = start(t)
			}
			// The examples name records by these endings.
			example := tool.Example
			switch tool.Name {
			case "fleet/join", "fleet/take", "fleet/report": // only a real worker can have an attempt, and the fleet's own tests have those
				testkit.Has(t, d.mustFail("invalid", tool.Name, example), "set fleet.temporal.address")
				return
			case "tools/login", "tools/finishLogin", "tools/logout": // the gateway's own tests have a server to sign in to
				testkit.Has(t, d.mustFail("not_found", tool.Name, example), "tracker")
				return
			case "workflow/schedule", "workflow/list":
				d.call("workflow/create", `{"name":"greet","tasks":[{"id":"a","command":"echo hello"}]}`)
			case "system/logs":
				d.writeAndReload("mcp-servers.yaml", "servers:\n"+upstream("files", ""))
			case "tasks/merge":
				testkit.Commit(t, d.dir, "a.txt", "")
				example = strings.ReplaceAll(example, "7QK2MD", d.wait(d.create(`"command":"touch b.txt","workspace":"worktree"`)).Text("id"))
			case "tasks/revert":
				testkit.Commit(t, d.dir, "a.txt", "")
				example = strings.ReplaceAll(example, "7QK2MD", d.wait(d.create(`"command":"touch b.txt","merge":true`)).Text("id"))
			case "tasks/allow":
				testkit.Commit(t, d.dir, "a.txt", "")
				rejected := d.wait(d.create(`"command":"echo $DB_PASS > b.txt","env":{"DB_PASS":"hunter2"},"workspace":"worktree"`))
				example = strings.ReplaceAll(example, "7QK2MD", rejected.Text("id"))
			case "tasks/claim", "tasks/progress", "tasks/complete", "tasks/ask", "tasks/giveUp", "tasks/answer", "tasks/tell":
				d.call("agents/spawn", `{"type":"worker","name":"Worker","runtime":"external"}`)
				d.create(`"assignToAgent":"Worker"`)
				example = strings.ReplaceAll(example, "7QK2MD", d.create(`"assignToAgent":"Worker","priority":9`))
				token := d.call("tasks/claim", `{"agentId":"Worker"}`).Text("leaseToken")
				if example = strings.ReplaceAll(example, "cfl_TOKEN", token); tool.Name == "tasks/answer" {
					d.call("tasks/ask", `{"question":"Which?","leaseToken":%s}`, token)
				}
			}
			for ending, create := range map[string]func() string{
				"7QK2MD": func() string { return d.wait(d.create(`"verify":["false"],"maxAttempts":1`)).Text("id") },
				"4HX9TB": func() string { return d.call("memory/store", `{"content":"c"}`).Text("entryId") },
				"5TR1GA": func() string { d.create(`"approval":true`); return d.awaitApproval().Text("id") },
				"2NB8RV": func() string { return d.call("terminal/create", `{}`).Text("terminal.id") },
				"9WZ3FC": func() string {
					return d.awaitRun(d.call("workflow/execute", `{"workflow":{"name":"w","tasks":[{"id":"a","command":"false"}]}}`)).Text("id")
				},
			} {
				if strings.Contains(example, ending) {
					example = strings.ReplaceAll(example, ending, store.ShortID(create()))
				}
			}
			if tool.Name == "query_db" {
				testkit.Write(t, d.dir, ".env", mariaDB(t))
				d.reload(`{}`)
			}
			d.call("memory/store", `{"content":"The parser rejects tabs"}`)
			result := d.call(tool.Name, example)

			// Another library judges, as a client's would.
			for shape, data := range map[*schema.Schema]json.RawMessage{tool.Input: params(example), tool.OutputSchema(): result.Raw} {
				var instance any
				testkit.OK(t, json.Unmarshal(data, &instance))
				resolved, err := shape.CloneSchemas().Resolve(nil)
				testkit.OK(t, err)
				testkit.OK(t, resolved.Validate(instance))
			}
			if !tool.Relayed {
				_, err := time.Parse(time.RFC3339, result.Text("timestamp"))
				testkit.OK(t, err)
			}
		})
	}
}

func TestTheListIsSmallCleanAndInsideWhatClientsTake(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"toolsets":["agents","tasks","memory","workflow","system","config","terminal","extras"]}}`)
	list := d.call("tools/list", `{}`).At("tools")
	linter, err := toollint.New("camel", "info", "text", nil)
	testkit.OK(t, err)
	report, err := linter.Check("tools/list", list.Raw)
	testkit.OK(t, err)
	testkit.Equal(t, report.Findings, []toollint.Finding{})

	withoutOutput := len(list.Raw)
	for _, tool := range list.List() {
		withoutOutput -= len(`"outputSchema":,`) + len(tool.At("outputSchema").Raw)
		testkit.Has(t, tool.Text("description"), "Use it", "\nArgs: ", "\nReturns: ", "\nErrors: ", "\nExample: {")
		testkit.Has(t, tool.Text("annotations"), "readOnlyHint", "destructiveHint")
		testkit.Lacks(t, tool.Text("inputSchema"), `"$ref"`, `Of":`, `"type":[`, `"items":true`)
	}
	t.Logf("%d tools in %d bytes, and %d without output schemas", len(report.Tools), len(list.Raw), withoutOutput)
	if len(report.Tools) > 40 || len(list.Raw) > 80_000 || withoutOutput > 40_000 {
		t.Error("the limits are 40 tools, 80 KB, and 40 KB without output schemas")
	}
}
