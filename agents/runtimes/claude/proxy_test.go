package claude_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// TestTheDaemonIsReachedWithoutTheProxy gives the model a name that only the proxy knows, to show that the proxy is in use.
func TestTheDaemonIsReachedWithoutTheProxy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, noProxy string }{
		"from the environment":          {},
		"from the settings":             {file: ".claude/settings.json"},
		"with NO_PROXY in the settings": {file: ".claude/settings.json", noProxy: `,"NO_PROXY":"inner.test","no_proxy":"inner.test"`},
		"with NO_PROXY in .claude.json": {file: ".claude.json", noProxy: `,"no_proxy":"inner.test"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(
				testkit.Reply{DaemonTool: "memoryStore", Input: testkit.JSON(`{"content":"oil"}`)}, testkit.Reply{Shell: "echo $no_proxy"}, runtimetest.Done))
			model, err := url.Parse(r.Settings.Env["ANTHROPIC_BASE_URL"])
			testkit.OK(t, err)
			var others atomic.Int32
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if request.Host == "model.test" {
					httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, request)
					return
				}
				others.Add(1)
				w.WriteHeader(http.StatusBadGateway)
			}))
			defer proxy.Close()
			r.Settings.Env["ANTHROPIC_BASE_URL"] = "http://model.test"
			if c.file == "" {
				r.Job.Env = []string{"HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL}
			} else {
				testkit.Write(t, r.Settings.Env["HOME"], c.file, string(testkit.JSON(`{"env":{"HTTP_PROXY":%s,"HTTPS_PROXY":%s`+c.noProxy+`}}`, proxy.URL, proxy.URL)))
			}
			r.MustRun()
			testkit.Equal(t, others.Load(), 0)
			testkit.Has(t, r.LastRequest().Results[0], "stored oil")
			if c.noProxy != "" {
				testkit.Has(t, r.LastRequest().Results[1], "127.0.0.1,inner.test")
			}
		})
	}
}

func TestTheUsersOwnSettingsArgumentIsNotReplaced(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	r := runtimetest.Fake(t, "claude", `echo "$@" > args; `+succeed)
	r.Settings.Args, r.Settings.Env = append(r.Settings.Args, "--settings={}"), map[string]string{"HOME": home}
	testkit.Write(t, home, ".claude/settings.json", `{"env":{"NO_PROXY":"inner.test"}}`)
	testkit.Fails(t, r.Run().Err, "add 127.0.0.1 to NO_PROXY")
	testkit.Write(t, home, ".claude/settings.json", `{"env":{"NO_PROXY":"inner.test, 127.0.0.1"}}`)
	r.MustRun()
	testkit.Lacks(t, r.Shell("cat args"), "NO_PROXY")
}
