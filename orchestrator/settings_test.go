package orchestrator_test

import (
	"fmt"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator"
)

func TestAnUpdateIsSavedAndTakesEffectAtOnce(t *testing.T) {
	t.Parallel()
	d := open(t, `{"orchestrator":{"maxConcurrentAgents":1,"passEnv":["$${KEPT}"]}}`)
	d.awaitStatus(d.create(`"command":%s`, waitForGate), "running")
	waiting := d.create(`"command":"true"`)
	// An edit that nobody has asked to reload must not come in with the update.
	testkit.Write(t, d.dir, "claude-flow.config.json", `{"orchestrator":{"maxConcurrentAgents":1,"passEnv":["$${KEPT}"],"verify":["edited"]}}`)
	result := d.call("config/update", `{"section":"orchestrator","config":{"maxConcurrentAgents":2,"taskTimeout":"2h"}}`)
	testkit.Equal(t, result.Text("applied")+result.Text("restartRequired"), `["orchestrator.maxConcurrentAgents","orchestrator.taskTimeout"]false`)
	d.wait(waiting)
	testkit.Has(t, d.read("claude-flow.config.json"), `"maxConcurrentAgents": 2`, "$${KEPT}", "edited")
	settings := d.call("config/get", `{"section":"orchestrator"}`)
	testkit.Equal(t, settings.Text("config.taskTimeout")+settings.Text("config.verify"), "2h0m0s")
	testkit.Has(t, d.call("config/update", `{"section":"coordination","config":{"retryDelay":"5s"}}`).Text("warnings"), "outranks")
}

func TestARefusedUpdateLeavesTheFileAlone(t *testing.T) {
	t.Parallel()
	const settings = `{"mcp": {"maxSessions": 5}}`
	d := open(t, settings)
	for _, update := range []string{`"orchestrator","config":{"verify":["id"]}`, `"runtimes.new","config":{"maxConcurrent":1}`} {
		d.mustFail("invalid", "config/update", `{"section":`+update+`}`)
	}
	testkit.Equal(t, d.read("claude-flow.config.json"), settings)
}

func TestANewPortWaitsForARestartUnlessAskedFor(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"port":0}}`, func(o *orchestrator.Options) { delete(o.Settings, "mcp.port") })
	port := testkit.FreePort(t)
	testkit.Equal(t, d.call("config/update", `{"section":"mcp","config":{"port":%s}}`, port).Text("restartRequired"), "true")
	testkit.Equal(t, d.call("config/update", `{"section":"mcp","config":{"port":%s},"restart":true}`, port).Text("restartRequired"), "false")
	testkit.Equal(t, fetch(t, "GET", fmt.Sprintf("http://127.0.0.1:%d/healthz", port), "").status, 200)
}

func TestAWrongReloadChangesNothing(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"maxSessions":5}}`)
	testkit.Write(t, d.dir, "claude-flow.config.json", `{"mcp":{"maxSessions":6,"toolsets":["nope"]}}`)
	testkit.Has(t, d.mustFail("invalid", "config/reload", `{}`), "mcp.toolsets")
	testkit.Equal(t, d.call("config/get", `{}`).Text("config.mcp.maxSessions"), "5")

	testkit.Write(t, d.dir, ".env", "CLAUDE_FLOW_LOGGING_LEVEL=debug")
	result := d.reload(`{"mcp":{"maxSessions":5},"logging":{"format":"json"}}`)
	testkit.Equal(t, result.Text("applied")+result.Text("restartRequired"), `["logging.level"]true`)
	testkit.Has(t, d.log.String(), "debug\tcall")

	checked := d.call("config/validate", `{"config":{"mcp":{"port":-1},"memory":{"backend":"sqlite"}}}`)
	testkit.Equal(t, checked.Text("valid"), "false")
	testkit.Has(t, checked.Text("errors")+checked.Text("warnings"), "mcp.port", "memory")
}
