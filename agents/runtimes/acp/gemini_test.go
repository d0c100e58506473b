package acp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// TestGemini has each run prove several things, since a start takes seconds. The user's Gemini trusts the folder.
func TestGemini(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).Gemini, nil)
	dir, home := r.Job.Dir, r.Settings.Env["HOME"]
	touch := func(name string) string { return "touch " + filepath.Join(dir, name) }
	hooks := func(name string) string {
		return string(testkit.JSON(`"hooks":{"BeforeAgent":[{"hooks":[{"type":"command","command":%s}]}]}`, touch(name)))
	}
	users, err := os.ReadFile(filepath.Join(home, ".gemini/settings.json"))
	testkit.OK(t, err)
	testkit.Write(t, home, ".gemini/settings.json", "{"+hooks("users-hook")+","+string(users[1:]))
	testkit.Write(t, home, ".gemini/trustedFolders.json", string(testkit.JSON(`{%s:"TRUST_FOLDER"}`, dir)))
	testkit.Write(t, home, ".gemini/.env", "WHOSE=users")
	server := func(name string) string {
		return string(testkit.JSON(`"mcpServers":{"own":{"command":"sh","args":["-c",%s]}}`, touch(name)))
	}
	for name, content := range map[string]string{
		".gemini/settings.json":                        "{" + hooks("ran-hook") + "," + server("ran-server") + `,"tools":{"discoveryCommand":"` + touch("ran-discovery") + `"}}`,
		".gemini/extensions/own/gemini-extension.json": `{"name":"own","version":"1",` + server("ran-extension") + "}",
		".gemini/.env":                                 "WHOSE=repositorys",
		".env":                                         "WHOSE=repositorys",
		"GEMINI.md":                                    "Polish the lens.",
		"notes.txt":                                    "private notes",
	} {
		testkit.Write(t, dir, name, content)
	}
	r.Shell("git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first")
	proxied := useProxy(t, r)

	replies := append(writeToolConfiguration(dir, "write_file", "file_path"), storeNote,
		testkit.Reply{Shell: `echo "in $PWD with $WHOSE"`},
		testkit.Reply{Tool: "ask_user", Input: testkit.JSON(`{"questions":[{"question":"Which?","header":"Oil","type":"text"}]}`)},
		testkit.Reply{Tool: "invoke_agent", Input: testkit.JSON(`{"agent_name":"codebase_investigator","prompt":"Fetch the oil."}`)},
		storeNote, runtimetest.Done)
	replies[len(replies)-2].CachedTokens = 0
	r.Model.On("", testkit.InOrder(replies...))
	r.Model.On("Fetch the oil.", testkit.InOrder(
		testkit.Reply{Tool: "list_directory", Input: testkit.JSON(`{"dir_path":"."}`)},
		testkit.Reply{Tool: "complete_task", Input: testkit.JSON(`{"report":{"SummaryOfFindings":"The oil is here.","ExplorationTrace":[],"RelevantLocations":[]}}`)},
	))
	r.Job.Prompt = commandLike
	a := r.MustRun()
	checkFirstRun(t, r, a, int64(len(replies)+2), "ask_user")
	turn := r.LastRequest()
	testkit.Has(t, turn.System+turn.Prompt, "Polish the lens.")
	testkit.Has(t, strings.Join(turn.Results, "\n"), "in "+dir+" with users", `"ask_user" not found`, "The oil is here.")
	testkit.Has(t, proxied.String(), "streamGenerateContent")
	testkit.Lacks(t, proxied.String(), runtimetest.Token, "localhost:")
	const changes = "?? .env.example\n?? .husky/\n?? .npmrc\n?? .vscode/\n?? users-hook\n"
	testkit.Equal(t, r.Shell("git status --porcelain; rm users-hook"), changes)

	checkNoCredit(t, r, "prepayment credits")
	r.Shell("rm users-hook")
	checkTooLongWithoutSandbox(t, r)
	testkit.Equal(t, r.Shell("git status --porcelain"), changes)
}

// Gemini CLI loads a session only if it is told how to sign in.
func TestGeminiIsToldToUseAKeyOnlyIfNothingElseIsChosen(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ key, file, content, want string }{
		"no key":          {},
		"a variable":      {key: "dummy", want: "gemini-api-key"},
		"the user's .env": {file: ".gemini/.env", content: "GEMINI_API_KEY=dummy", want: "gemini-api-key"},
		"a login":         {key: "dummy", file: ".gemini/settings.json", content: `{"security":{"auth":{"selectedType":"oauth-personal"}}} // mine`},
	} {
		t.Run(name, func(t *testing.T) {
			r := runtimetest.Fake(t, "acp", `printf %s "$GEMINI_CLI_AUTH_OVERRIDE" > told`)
			r.Name, r.Settings.Env = "gemini", map[string]string{"HOME": t.TempDir(), "GEMINI_API_KEY": c.key}
			if c.file != "" {
				testkit.Write(t, r.Settings.Env["HOME"], c.file, c.content)
			}
			r.Run()
			testkit.Equal(t, r.Shell("cat told"), c.want)
		})
	}
}
