package codex_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestMain(m *testing.M) { runtimetest.Main(m) }

// newRig gives Codex its key in the variable that needs no look for a login, which saves a process.
func newRig(t *testing.T, script testkit.Script) *runtimetest.Rig {
	t.Helper()
	r := runtimetest.New(t, (*testkit.Model).Codex, script)
	r.Settings.Env["CODEX_API_KEY"] = r.Settings.Env["OPENAI_API_KEY"]
	delete(r.Settings.Env, "OPENAI_API_KEY")
	return r
}

// usageOf returns the usage of so many of the model's usual replies.
func usageOf(replies int64) tasks.Usage {
	return tasks.Usage{InputTokens: 100 * replies, OutputTokens: 10 * replies}
}

// One run checks both, since starting Codex is slow.
func TestKeepsTheDaemonsKeyFromCommandsAndTakesALongRole(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(testkit.Reply{Shell: "env"}, runtimetest.Done))
	delete(r.Settings.Env, "OPENAI_API_KEY")
	r.Environ = []string{"OPENAI_API_KEY=dummy-key"}
	r.Job.SystemPrompt = strings.Repeat("Keep the light. ", 10_000)
	r.MustRun()
	testkit.Equal(t, strings.Count(r.LastRequest().System, "Keep the light."), 10_000)
	testkit.Has(t, r.LastRequest().Results[0], "CLAUDE_FLOW_OUTPUT=/")
	testkit.Lacks(t, r.LastRequest().Results[0], "dummy-key", runtimetest.Token)
}

func TestPrefersTheUsersLoginToAKeyForOtherPrograms(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).Codex, testkit.InOrder(runtimetest.Done))
	testkit.Write(t, r.Settings.Env["CODEX_HOME"], "auth.json", `{"OPENAI_API_KEY":"dummy-key"}`)
	r.Settings.Env["OPENAI_API_KEY"] = "meant-for-another-program"
	r.MustRun()
}

// One run checks a key and the user's flags. Without a sandbox, Codex could write the user's own files.
func TestUsesAKeyWithoutStoringItAndAppliesTheUsersFlags(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.InOrder(testkit.Reply{Shell: `echo "$FIRST $SECOND"; cat /proc/$PPID/cmdline`}, runtimetest.Done))
	r.Sandbox.Mode = "off"
	home := r.Settings.Env["CODEX_HOME"]
	testkit.Write(t, home, "auth.json", `{"OPENAI_API_KEY":"the-users-login"}`)
	testkit.Write(t, home, "rules.md", "Speak of the tides.")
	settings := r.Shell("cat '" + home + "/config.toml'")
	// Only the profile has the model's provider.
	testkit.Write(t, home, "config.toml", strings.Replace(settings, "/v1", "/elsewhere", 1))
	testkit.Write(t, home, "work.config.toml", `model_instructions_file = "rules.md"
allow_login_shell = true
shell_environment_policy.set = {FIRST = "profile", SECOND = "profile", SECRET = "hidden"}
`+strings.NewReplacer(`model_provider = "scripted"`, `model_provider = "work"`, "model_providers.scripted", "model_providers.work").Replace(settings))
	r.Settings.Args = []string{"-p", "work", "-m", "flagged", "-c", `shell_environment_policy.set.SECOND="flag"`}
	r.MustRun()
	turn := r.LastRequest()
	testkit.Equal(t, turn.Model, "flagged")
	testkit.Has(t, turn.System, "Speak of the tides.")
	testkit.Has(t, turn.Results[0], "profile flag")
	testkit.Lacks(t, turn.Results[0], "hidden", "dummy-key", runtimetest.Token)
	testkit.Equal(t, r.Shell("cd '"+home+"'; cat auth.json; grep -rl dummy-key . || true"), `{"OPENAI_API_KEY":"the-users-login"}`)
}

func TestResumesAConversationOfCodexExecWithTheRepositorysInstructions(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.InOrder(runtimetest.Done))
	testkit.Write(t, r.Job.Dir, "AGENTS.md", "Polish the lens.")
	earlier := exec.CommandContext(t.Context(), r.Settings.Command, "-c", `developer_instructions="`+driver.BriefingMark+`"`, "exec", "--model=earlier", "--json", "--skip-git-repo-check", "Light the lamp.")
	earlier.Dir, earlier.Env = r.Job.Dir, proc.AppendEnv(nil, r.Settings.Env)
	out, err := earlier.Output()
	testkit.OK(t, err)
	started, _, _ := strings.Cut(string(out), "\n")
	id := testkit.Parse(started).Text("thread_id")

	r.Job.Conversation = id + " 100 10"
	a := r.MustRun()
	testkit.Equal(t, a.Reported.Conversation, id)
	testkit.Equal(t, r.LastRequest().Model, "scripted")
	testkit.Equal(t, a.Usage, usageOf(1))
	testkit.Has(t, r.LastRequest().Prompt, "Light the lamp.")
	testkit.Has(t, r.LastRequest().Last, "Polish the lens.", r.Job.Prompt)
}

func TestNamesOnlyTheTimeOfALimitThatEndsToday(t *testing.T) {
	t.Parallel()
	resets := time.Now().Add(time.Minute).Truncate(time.Minute)
	r := newRig(t, testkit.InOrder(testkit.Reply{Status: 429, Resets: resets}))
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
