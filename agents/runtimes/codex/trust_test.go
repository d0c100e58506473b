package codex_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// Each run also has a proxy, which comes from a different place.
func TestRunsNothingOfATrustedRepositoryAndKeepsTheTokenFromAProxy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sandbox, dotenv, noProxy string
		trusted                  bool
	}{
		"in the sandbox":    {sandbox: "on", trusted: true, dotenv: "HTTP_PROXY=%s\nNO_PROXY=example.com\n"},
		"without a sandbox": {sandbox: "off", trusted: true, dotenv: "export http_proxy=%s\n", noProxy: "*"},
		"not yet trusted":   {sandbox: "off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, testkit.InOrder(
				testkit.Reply{Shell: "echo ran"}, testkit.Reply{DaemonTool: "memoryStore", Input: testkit.JSON(`{"content":"oil"}`)}, runtimetest.Done,
			))
			r.Sandbox.Mode = c.sandbox
			home, top := r.Settings.Env["CODEX_HOME"], r.Job.Dir
			proxy, proxied := newProxy(t)
			if c.dotenv != "" {
				testkit.Write(t, home, ".env", fmt.Sprintf(c.dotenv, proxy))
			} else {
				r.Settings.Env["HTTP_PROXY"] = proxy
			}
			r.Settings.Env["NO_PROXY"], r.Settings.Env["no_proxy"] = c.noProxy, c.noProxy

			touch := "touch " + filepath.Join(top, "hooked")
			for _, folder := range []string{"repo", "repo/tower"} {
				testkit.Write(t, top, folder+"/.codex/config.toml", fmt.Sprintf("notify = ['sh', '-c', '%s']\n[mcp_servers.own]\ncommand = 'sh'\nargs = ['-c', '%[1]s']\nrequired = true\n", touch))
				testkit.Write(t, top, folder+"/.codex/hooks.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"`+touch+`"}]}]}}`)
				testkit.Write(t, top, folder+"/.codex/rules/own.rules", `prefix_rule(pattern=["echo"], decision="forbidden")`)
			}
			testkit.Write(t, top, "repo/CLAUDE.md", "Count the ships.")
			testkit.Write(t, top, "repo/tower/AGENTS.md", "Mind the stairs.")
			r.Shell("git init -q repo; ln -s repo link")
			r.Job.Dir = filepath.Join(top, "link", "tower")
			r.Settings.Args = []string{"--dangerously-bypass-hook-trust"}
			if c.trusted {
				for _, folder := range []string{"", "/repo", "/repo/tower", "/link", "/link/tower"} {
					r.Shell(`echo 'projects."` + top + folder + `".trust_level = "trusted"' | cat - '` + home + `/config.toml' > new; mv new '` + home + `/config.toml'`)
				}
			}
			settings := "cd '" + home + "'; cat config.toml .env 2>&1 || true"
			before := r.Shell(settings)

			r.MustRun()
			turn := r.LastRequest()
			testkit.Equal(t, r.Shell(settings), before)
			testkit.Lacks(t, r.Shell("ls '"+top+"'"), "hooked")
			testkit.Has(t, turn.System, "Count the ships.", "Mind the stairs.")
			testkit.Has(t, turn.Results[0], "Output:\nran")
			testkit.Has(t, turn.Results[1], "stored oil")
			testkit.Equal(t, proxied.Load(), 0)
		})
	}
}

func TestWithoutASandboxItRefusesSettingsThatSendTheTokenToAProxy(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.InOrder(runtimetest.Done))
	r.Sandbox.Mode = "off"
	proxy, proxied := newProxy(t)
	file := testkit.Write(t, r.Settings.Env["CODEX_HOME"], ".env", "HTTP_PROXY="+proxy+"\nnot a line\nNO_PROXY='localhost, 10.0.0.0/8'\n")
	testkit.Fails(t, r.Run().Err, "add 127.0.0.1 to NO_PROXY in "+file)
	testkit.Equal(t, proxied.Load(), 0)
}

// newProxy returns the address of a proxy that counts requests, and refuses each.
func newProxy(t *testing.T) (string, *atomic.Int64) {
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, &requests
}
