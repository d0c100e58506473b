package codex_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMain(m *testing.M) { runtimetest.Main(m) }

// One run checks both, since starting Codex is slow.
func TestKeepsTheDaemonsKeyFromCommandsAndTakesARoleTooLongForAnArgument(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Shell: "env"}, runtimetest.Done))
	delete(r.Settings.Env, "OPENAI_API_KEY")
	r.Environ = []string{"OPENAI_API_KEY=dummy-key"}
	r.Job.SystemPrompt = strings.Repeat("Keep the light. ", 10_000)
	r.MustRun()
	testkit.Equal(t, strings.Count(r.LastRequest().Prompt, "Keep the light."), 10_000)
	testkit.Has(t, r.LastRequest().Results[0], "CLAUDE_FLOW_OUTPUT=/")
	testkit.Lacks(t, r.LastRequest().Results[0], "dummy-key", runtimetest.Token)
}

func TestKeepsTheUsersLoginAndSettings(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(runtimetest.Done))
	home := r.Settings.Env["CODEX_HOME"]
	testkit.Write(t, home, "auth.json", `{"OPENAI_API_KEY":"dummy-key"}`)
	r.Settings.Env["OPENAI_API_KEY"] = "meant-for-another-program"
	testkit.Write(t, r.Job.Dir, ".codex/config.toml", "[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"hooked\"]\n")
	testkit.Write(t, r.Job.Dir, ".codex/hooks.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	r.Shell("git init -q")
	settings := "cat '" + home + "/config.toml'"
	before := r.Shell(settings)
	r.MustRun()
	testkit.Equal(t, r.Shell(settings), before)
	testkit.Lacks(t, r.Shell("ls"), "hooked")
}

func TestNamesOnlyTheTimeOfALimitThatEndsToday(t *testing.T) {
	t.Parallel()
	resets := time.Now().Add(time.Minute).Truncate(time.Minute)
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Status: 429, Resets: resets}))
	r.Settings.Env["TZ"] = "UTC"
	testkit.Equal(t, runtimetest.LimitOf(t, r.Run()).Until.Unix(), resets.Add(time.Minute).Unix())
}

func TestALoginThatCodexRenewsStaysValidForTheUser(t *testing.T) {
	t.Parallel()
	token := func(expires time.Duration) string {
		signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
			"sub": "keeper", "exp": time.Now().Add(expires).Unix(), "https://api.openai.com/auth": map[string]string{"chatgpt_account_id": "account"},
		}).SignedString([]byte("dummy"))
		testkit.OK(t, err)
		return signed
	}
	expired, renewed := token(-time.Hour), token(time.Hour)
	var renewals atomic.Int64
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" {
			http.NotFound(w, r)
			return
		}
		renewals.Add(1)
		_, _ = w.Write(testkit.JSON(`{"id_token":%s,"access_token":%s,"refresh_token":"second"}`, renewed, renewed))
	}))
	defer provider.Close()
	release := make(chan struct{})
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Text: "Done.", Hold: release}))
	r.Model.Accept(renewed)
	delete(r.Settings.Env, "OPENAI_API_KEY")
	r.Settings.Env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = provider.URL + "/token"
	r.Settings.Args = []string{"-c", `chatgpt_base_url="` + provider.URL + `"`, "-c", "features.enable_request_compression=false"}
	login := testkit.Write(t, r.Settings.Env["CODEX_HOME"], "auth.json", string(testkit.JSON(
		`{"auth_mode":"chatgpt","tokens":{"id_token":%s,"access_token":%s,"refresh_token":"first","account_id":"account"},"last_refresh":"2020-01-01T00:00:00Z"}`, expired, expired)))

	first := r.Start(t.Context())
	r.Job.TaskID = "another"
	second := r.Start(t.Context())
	testkit.Eventually(t, "both attempts use the new token", func() bool { return r.Model.Held() == 2 })
	saved := testkit.Parse(r.Shell("cat '" + login + "'"))
	close(release)
	testkit.OK(t, errors.Join(first().Err, second().Err))
	testkit.Equal(t, saved.Text("tokens.access_token")+" "+saved.Text("tokens.refresh_token"), renewed+" second")
	testkit.Equal(t, renewals.Load(), 1)
}

func TestOnATerminalItKeepsItsOwnSandboxUnlessItIsInOurs(t *testing.T) {
	set := runtimetest.Fake(t, "codex", "").Set()
	command := func(r driver.Resume) string { return strings.Join(set.Interactive("own", r), " ") }
	testkit.Lacks(t, command(driver.Resume{Conversation: "t-1 9 2"}), "--sandbox", "--cd")
	testkit.Has(t, command(driver.Resume{Conversation: "t-1 9 2", Sandboxed: true, Moved: true}), "resume t-1 --cd=. --sandbox=danger-full-access --no-daemon")
}
