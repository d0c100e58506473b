package orchestrator_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator"
)

// permissions says what each method needs. A method that is not here fails the test, so whoever adds one must decide.
var permissions = map[string]string{
	"agents/spawn": "agents.spawn", "agents/list": "agents.list", "agents/info": "agents.info", "agents/terminate": "agents.terminate",
	"system/report": "tasks.list", "tasks/ask": "tasks.progress", "tasks/giveUp": "tasks.progress", "tasks/answer": "tasks.create", "tasks/tell": "tasks.create",
	"tasks/create": "tasks.create", "tasks/assign": "tasks.create", "tasks/retry": "tasks.create", "tasks/recheck": "tasks.create", "tasks/list": "tasks.list",
	"tasks/status": "tasks.status", "tasks/wait": "tasks.status", "tasks/logs": "tasks.status", "tasks/cancel": "tasks.cancel",
	"tasks/merge": "tasks.merge", "tasks/revert": "tasks.merge", "tasks/claim": "tasks.work", "tasks/complete": "tasks.work", "tasks/progress": "tasks.progress", "tasks/open": "admin.system", "tasks/prune": "admin.system",
	"tasks/import": "tasks.create", "tasks/watches": "tasks.list", "tasks/unwatch": "tasks.cancel",
	"tasks/allow":   "approvals.decide",
	"memory/update": "memory.write", "memory/import": "memory.write", "memory/export": "memory.read",
	"memory/store": "memory.write", "memory/query": "memory.read", "memory/delete": "memory.delete",
	"workflow/execute": "workflow.execute", "workflow/cancel": "workflow.execute", "workflow/status": "workflow.list",
	"workflow/create": "workflow.create", "workflow/schedule": "workflow.create", "workflow/list": "workflow.list", "workflow/retry": "workflow.execute",
	"system/status": "system.info", "system/info": "system.info", "system/metrics": "system.metrics", "system/health": "system.health",
	"config/get": "admin.config", "config/validate": "admin.config", "config/update": "admin.config", "config/reload": "admin.config",
	"terminal/execute": "exec", "terminal/create": "exec", "terminal/list": "exec", "terminal/close": "exec",
	"count_lines": "tools.invoke", "query_db": "tools.invoke",
	"system/stop": "admin.system", "audit/list": "admin.system", "tools/schema": "anyone", "events/list": "anyone",
	"approvals/list": "approvals.list", "approvals/decide": "approvals.decide", "system/logs": "admin.system",
	"system/spending": "system.info", "system/environment": "admin.system", "system/path": "admin.system", "dashboard/link": "admin.system",
	"tasks/diff": "tasks.status", "tasks/undismiss": "tasks.cancel", "system/holds": "tasks.list",
	"tools/search": "anyone", "tools/invoke": "anyone", "tools/trace": "tools.invoke",
	"tools/login": "admin.config", "tools/finishLogin": "admin.config", "tools/logout": "admin.config",
	"fleet/join": "fleet.work", "fleet/take": "fleet.work", "fleet/report": "fleet.work",
}

const (
	readPermissions  = "agents.list agents.info tasks.list tasks.status memory.read workflow.list system.info system.metrics system.health approvals.list"
	writePermissions = "agents.spawn agents.terminate tasks.create tasks.cancel tasks.merge tasks.work tasks.progress memory.write memory.delete workflow.create workflow.execute tools.invoke"
	allPermissions   = readPermissions + " " + writePermissions + " exec admin.config admin.system approvals.decide fleet.work"
)

// A transport calls a method with params that are wrong for every method, so nothing happens. It returns the kind of the error.
type transport func(method string) string

const wrongParams = `{"noSuchField":1}`

func transports(t *testing.T, url string, headers []string) map[string]transport {
	t.Helper()
	asTool := func(method, extra string) string {
		return string(params(`{"name":%s,"arguments":`+wrongParams+extra+`}`, method))
	}
	kind := func(answer value) string {
		return answer.Text("error.data.kind") + answer.Text("result._meta.claude-flow/error.data.kind")
	}
	all := map[string]transport{}
	both := func(name string, call func(method, params string) value) {
		all[name+", direct"] = func(method string) string { return kind(call(method, wrongParams)) }
		all[name+", tools/call"] = func(method string) string { return kind(call("tools/call", asTool(method, ""))) }
	}
	both("/rpc", func(method, params string) value { return rpc(t, url, method, params, headers...).value })
	all["/mcp, 2026-07-28"] = func(method string) string {
		return kind(fetch(t, "POST", url+"/mcp", request(1, "tools/call", params(asTool(method, ","+modernMeta))), append(modernHeaders(method), headers...)...).value)
	}
	session := headers
	for name, query := range map[string]string{"/ws": "types=none", "stdio": "stdio=1"} {
		s, status := tryDial(t, url, query, headers...)
		if s == nil {
			all[name] = func(string) string { return map[int]string{401: "unauthenticated"}[status] }
			continue
		}
		s.initialize()
		both(name, func(method, params string) value { return s.call(method, params) })
		session = openHTTP(t, url, headers...)
	}
	both("/mcp", func(method, p string) value {
		return fetch(t, "POST", url+"/mcp", request(1, method, params(p)), session...).value
	})
	return all
}

func TestEveryMethodUnderEveryCallerOnEveryTransport(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes about 8,000 calls")
	}
	t.Parallel()
	catalog := new(tools.Toolsets).Catalog()
	testkit.Equal(t, len(catalog.Tools), len(permissions))
	for _, tool := range catalog.Tools {
		if permissions[tool.Name] == "" {
			t.Fatalf("%s is not in this test's table of permissions", tool.Name)
		}
	}

	const toolsets = `"toolsets":["agents","tasks","memory","workflow","system","config","terminal","extras"],"loadBalancer":{"enabled":false}`
	settings := func(auth string) string { return `{"mcp":{` + toolsets + `,"auth":{` + auth + `}}}` }
	off := open(t, settings(""))
	token := open(t, settings(`"enabled":true,"tokens":["bare-token",{"token":"narrow-token","permissions":["tasks.*","memory.query"]},{"token":"idle-token","permissions":[]}]`))
	basic := open(t, settings(`"enabled":true,"method":"basic","users":[{"username":"ann","password":"plain-password","permissions":["exec","agents.list"]}]`))
	oauth := open(t, settings(`"enabled":true,"method":"oauth","audience":"flow","jwtSecret":"`+jwtSecret+`"`))
	exposed := open(t, settings(""), func(o *orchestrator.Options) { o.Settings["mcp.host"] = "0.0.0.0" })
	exposedURL := strings.Replace(exposed.URL(), "0.0.0.0", "127.0.0.1", 1)
	privateURL, ownerToken := off.privateAddress()
	scoped := func(scope string) []string { return bearer(signed(t, jwt.MapClaims{"scope": scope})) }

	const nobody = "unauthenticated"
	for name, caller := range map[string]struct {
		url     string
		headers []string
		may     string
	}{
		"the owner":                      {privateURL, bearer(ownerToken), allPermissions},
		"an attempt":                     {privateURL, bearer(off.attemptToken()), "memory.read memory.write tasks.create tasks.status tasks.cancel tasks.progress tools/trace"},
		"nobody on the private port":     {privateURL, nil, nobody},
		"anyone while auth is off":       {off.URL(), nil, readPermissions + " " + writePermissions},
		"a stray token while it is off":  {off.URL(), bearer("unknown"), readPermissions + " " + writePermissions},
		"a bare token":                   {token.URL(), bearer("bare-token"), allPermissions},
		"a token with wildcards":         {token.URL(), bearer("narrow-token"), "tasks.create tasks.list tasks.status tasks.cancel tasks.merge tasks.work tasks.progress memory.read"},
		"a token with no permissions":    {token.URL(), bearer("idle-token"), ""},
		"a wrong token":                  {token.URL(), bearer("bare-toke"), nobody},
		"no token":                       {token.URL(), nil, nobody},
		"a user":                         {basic.URL(), annsLogin("plain-password"), "exec agents.list"},
		"a wrong password":               {basic.URL(), annsLogin("plain"), nobody},
		"a JWT that reads":               {oauth.URL(), scoped("openid tools:read"), readPermissions},
		"a JWT that executes":            {oauth.URL(), scoped("tools:execute admin.config"), writePermissions + " admin.config"},
		"the token made for the network": {exposedURL, bearer(strings.TrimSpace(exposed.read(".claude-flow/state/access-token"))), allPermissions},
		"nobody from the network":        {exposedURL, nil, nobody},
	} {
		t.Run(name, func(t *testing.T) {
			may := func(method string) bool {
				return slices.ContainsFunc(strings.Fields(caller.may+" anyone"), func(p string) bool { return p == permissions[method] || p == method })
			}
			for via, call := range transports(t, caller.url, caller.headers) {
				for method := range permissions {
					want := map[bool]string{true: "invalid", false: "forbidden"}[may(method)]
					if caller.may == nobody {
						want = nobody
					} else if permissions[method] == "approvals.decide" && strings.HasPrefix(via, "stdio") { // a model is at the other end
						want = "forbidden"
					}
					if got := call(method); got != want {
						t.Errorf("%s over %s: got %q, want %s", method, via, got, want)
					}
				}
			}
			listed := rpc(t, caller.url, "tools/list", `{}`, caller.headers...).Column("result.tools", "name")
			for _, tool := range catalog.Tools {
				if slices.Contains(listed, tool.StyledName("camel")) != (may(tool.Name) && !tool.Unlisted && !tool.Standin && (!tool.ForAttempts || name == "an attempt")) {
					t.Errorf("%s is wrongly listed or left out", tool.Name)
				}
			}
		})
	}
}

// attemptToken starts a task that runs until the gate opens, and returns its token.
func (d *daemon) attemptToken() (token string) {
	testkit.Write(d.t, d.dir, "token", "")
	d.create(`"command":%s`, "printf $CLAUDE_FLOW_TOKEN > token; "+waitForGate)
	testkit.Eventually(d.t, "the task has written its token", func() bool { return d.read("token") != "" })
	return d.read("token")
}

func TestWhatNeedsExec(t *testing.T) {
	t.Parallel()
	d := open(t, `{"runtimes":{"r":{"kind":"command","command":"cat"}},"orchestrator":{"defaultRuntime":"r"}}`)
	const workflow = `{"name":"w","variables":{"v":"1"},"tasks":[{"id":"a","command":"false"}]}`
	outside := testkit.Write(t, t.TempDir(), "w.json", workflow)
	testkit.Write(t, d.dir, "loose.json", workflow)
	testkit.Write(t, d.dir, ".claude-flow/workflows/saved.json", workflow)
	testkit.OK(t, os.Symlink(outside, filepath.Join(d.dir, ".claude-flow/workflows/linked.json")))
	testkit.OK(t, os.Symlink(filepath.Dir(outside), filepath.Join(d.dir, "door")))
	failed := d.wait(d.create(`"verify":["false"],"maxAttempts":1`))

	task, agent := `tasks/create {"type":"t","description":"d"`, `agents/spawn {"type":"t","name":"n"`
	for call, needsExec := range map[string]bool{
		task + `}`: false, task + `,"command":"true"}`: true, task + `,"verify":["true"]}`: true, task + `,"verify":[]}`: true, task + `,"env":{"A":"b"}}`: true,
		agent + `,"workingDirectory":".claude-flow"}`: false, agent + `,"environment":{"A":"b"}}`: true,
		agent + `,"workingDirectory":".."}`: true, agent + `,"workingDirectory":"door"}`: true, agent + `,"workingDirectory":".claude-flow/state"}`: true,
		`tasks/retry {"taskId":"` + failed.Text("id") + `"}`:                                                   true,
		`tasks/assign {"taskId":"` + failed.Text("id") + `","agentId":"` + failed.Text("assignedAgent") + `"}`: true,
		`workflow/execute {"name":"saved"}`:                                                                    false, `workflow/execute {"name":"saved","parameters":{"v":"2"}}`: true,
		`workflow/execute {"name":"linked"}`: true, `workflow/execute {"filePath":"loose.json"}`: true, `workflow/execute {"workflow":` + workflow + `}`: true,
		`workflow/execute {"filePath":".env"}`: true, `count_lines {"path":".env.local"}`: true, `workflow/execute {"filePath":"claude-flow.config.json"}`: true,
		`workflow/execute {"workflow":{"name":"w","tasks":[{"id":"a","name":"Think"}]}}`:                                               false,
		`workflow/execute {"workflow":{"name":"w","tasks":[{"id":"a","COMMAND":"true"}]}}`:                                             true,
		`workflow/execute {"workflow":{"name":"w","agents":[{"id":"x","environment":{"A":"b"}}],"tasks":[{"id":"a","name":"Think"}]}}`: true,
		`count_lines {"path":"."}`: false, `count_lines {"path":"door/nothing-here"}`: true, `count_lines {"path":".git"}`: true,
	} {
		method, arguments, _ := strings.Cut(call, " ")
		answer := rpc(t, d.URL(), method, arguments)
		if message := answer.Text("error.message"); needsExec != (message != "") || needsExec && !strings.Contains(message, `"exec"`) {
			t.Errorf("%s: %s", call, answer)
		}
	}
}

func TestACallerGetsOnlyTheEventsItMayRead(t *testing.T) {
	t.Parallel()
	d := open(t, `{"mcp":{"auth":{"enabled":true,"tokens":[{"token":"reader-token","permissions":["memory.read"]},"other-token"]}}}`)
	reader := bearer("reader-token")
	s := dial(t, d.URL(), "since=0", reader...)
	d.wait(d.create(`"command":"true"`))
	d.call("memory/store", `{"content":"c"}`)
	testkit.Equal(t, s.await("notifications/event").Text("type"), "memory:created")
	testkit.Equal(t, rpc(t, d.URL(), "events/list", `{}`, reader...).Column("result.events", "type"), []string{"memory:created"})
	testkit.Equal(t, s.initialize().call("resources/subscribe", `{"uri":"claude-flow://tasks"}`).Text("error.code"), "-32003")
	testkit.Equal(t, fetch(t, "GET", d.URL()+"/metrics", "", reader...).status, 403)

	stolen := append(openHTTP(t, d.URL(), bearer("other-token")...), reader...)
	testkit.Equal(t, fetch(t, "POST", d.URL()+"/mcp", request(1, "tasks/list", params(`{}`)), stolen...).status, 404)
}
