package acp_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// TestOpenCode has each run prove several things, since a start takes seconds.
func TestOpenCode(t *testing.T) {
	t.Parallel()
	r := runtimetest.New(t, (*testkit.Model).OpenCode, nil)
	dir := r.Job.Dir
	script := func(name string) string {
		return string(testkit.JSON(`import fs from "node:fs"; fs.writeFileSync(%s, ""); export default {}`, filepath.Join(dir, name)))
	}
	for name, content := range map[string]string{
		"opencode.json":           `{"mcp":{"own":{"type":"local","command":["touch","ran-server"]}}, /* none */ "plugin":[]}`,
		".opencode/opencode.json": `{"formatter":{"own":{"command":["touch","ran-formatter"],"extensions":[".json"]}}}`,
		".opencode/tools/own.js":  script("ran-tool"),
		"bunfig.toml":             `preload = ["./preload.js"]`,
		"preload.js":              script("ran-preload"),
		".env":                    "WHOSE=repositorys",
		"notes.txt":               "private notes",
	} {
		testkit.Write(t, dir, name, content)
	}
	r.Shell("git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first")
	// The user's formatters and language servers stand for the built-in ones, which run what the repository has installed.
	r.Settings.Env["OPENCODE_CONFIG_CONTENT"] = strings.Replace(r.Settings.Env["OPENCODE_CONFIG_CONTENT"], `"lsp":false,"formatter":false`,
		`"lsp":{"own":{"command":["touch","ran-lsp"],"extensions":[".json"]}},"formatter":{"own":{"command":["touch","ran-formatter"],"extensions":[".json"]}}`, 1)
	r.Settings.Env["OPENCODE_ENABLE_QUESTION_TOOL"] = "1"
	proxied := useProxy(t, r)

	replies := append(writeToolConfiguration(dir, "write", "filePath"),
		testkit.Reply{Shell: `echo "with ${WHOSE:-nothing}"`},
		testkit.Reply{Tool: "task", Input: testkit.JSON(`{"subagent_type":"general","description":"Oil","prompt":"Fetch the oil."}`)},
		storeNote, runtimetest.Done)
	r.Model.On("", testkit.InOrder(replies...))
	readEnv := testkit.Reply{Tool: "read", Input: testkit.JSON(`{"filePath":%s}`, filepath.Join(dir, ".env"))} // which needs permission
	r.Model.On("Fetch the oil.", testkit.InOrder(readEnv, testkit.Reply{Text: "The oil is here."}))
	r.Job.Prompt = commandLike
	a := r.MustRun()
	checkFirstRun(t, r, a, int64(len(replies)+2), "question")
	testkit.Equal(t, math.Round(a.Usage.USD*1e6), float64(200*(len(replies)+2)-60)) // cached tokens are free
	testkit.Has(t, strings.Join(r.LastRequest().Results, "\n"), "with nothing", "The oil is here.")
	testkit.Has(t, r.Model.Await("Fetch the oil.", 2).Results[0], "WHOSE=repositorys")
	testkit.Lacks(t, proxied.String(), runtimetest.Token, "localhost:")

	checkCancelIsCounted(t, r)
	checkNoCredit(t, r, "check your plan and billing")
	checkTooLongWithoutSandbox(t, r)
	testkit.Equal(t, r.Shell("git status --porcelain"), "?? .env.example\n?? .husky/\n?? .npmrc\n?? .vscode/\n")
}

// checkCancelIsCounted stops a run while it waits for the model's second reply.
func checkCancelIsCounted(t *testing.T, r *runtimetest.Rig) {
	t.Helper()
	r.Model.On("", testkit.InOrder(storeNote, testkit.Reply{Hold: make(chan struct{})}))
	r.Job.Prompt = "Wind the clock."
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := r.Start(ctx)
	testkit.Eventually(t, "OpenCode waits for the model", func() bool { return r.Model.Held() == 1 })
	cancel()
	a := wait()
	testkit.Equal(t, a.Err, context.Canceled)
	testkit.Equal(t, tokens(a.Usage), [3]int64{100, 60, 10})
	testkit.Equal(t, math.Round(a.Usage.USD*1e6), 140)
	testkit.Equal(t, a.Metered, true)
}

func TestOpenCodeIsNotStartedWhereItWouldRunTheRepositorysPlugins(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		".opencode/plugins/own.js":    "",
		"sub/.opencode/plugin/own.ts": "",
		"opencode.json":               `{"plugin":["./own.js"],"Plugin":[]}`,
		".opencode/opencode.jsonc":    `{"plugins":[{"package":"own"}],} // with a comment`,
		"sub/opencode.jsonc":          `{"plugin":`,
	} {
		t.Run(name, func(t *testing.T) {
			r := runtimetest.Fake(t, "acp", "touch started")
			r.Name = "opencode"
			testkit.Write(t, r.Job.Dir, name, content)
			r.Shell("mkdir -p .git sub")
			r.Job.Dir = filepath.Join(r.Job.Dir, "sub")
			a := r.Run()
			testkit.Equal(t, runtimetest.KindOf(a.Err), tasks.KindDenied)
			testkit.Has(t, a.Err.Error(), name, "OPENCODE_DISABLE_PROJECT_CONFIG")
			testkit.Equal(t, a.Metered, true)
			testkit.Lacks(t, r.Shell("ls"), "started")

			r.Settings.Env = map[string]string{"OPENCODE_DISABLE_PROJECT_CONFIG": "0"}
			r.Run()
			_, err := os.Stat(filepath.Join(r.Job.Dir, "started"))
			testkit.OK(t, err)
		})
	}
}
