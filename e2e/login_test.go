package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

// startAndReadLine starts a command, and returns its first line and a reader of the rest.
func startAndReadLine(t *testing.T, c *exec.Cmd) (string, io.Reader) {
	t.Helper()
	var stderr strings.Builder
	c.Stderr = &stderr
	stdout, err := c.StdoutPipe()
	testkit.OK(t, err)
	testkit.OK(t, c.Start())
	rest := bufio.NewReader(stdout)
	line, err := rest.ReadString('\n')
	if err != nil {
		t.Fatalf("%s printed no line: %v: %s", c, c.Wait(), &stderr)
	}
	return strings.TrimSpace(line), rest
}

// visit follows a link as a browser would, and returns the last status.
func visit(t *testing.T, link string) int {
	t.Helper()
	response, err := http.Get(link)
	testkit.OK(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestATypeScriptServerWithOAuthIsSignedInToAndOutlivesItsTokens(t *testing.T) {
	t.Parallel()
	node, p, port := testkit.Tool(t, "bin/node"), newProject(t), testkit.FreePort(t)
	origin, serverDir := fmt.Sprint("http://127.0.0.1:", port), t.TempDir()
	source, err := os.ReadFile("testdata/oauth-server.mts")
	testkit.OK(t, err)
	testkit.Write(t, serverDir, "server.mts", string(source))
	testkit.OK(t, os.Symlink(testkit.Tool(t, "node_modules"), filepath.Join(serverDir, "node_modules")))
	startServer := func() (stop func()) {
		server := exec.CommandContext(t.Context(), node, "--experimental-strip-types", "server.mts", fmt.Sprint(port))
		server.Dir = serverDir
		startAndReadLine(t, server)
		return func() { _, _ = server.Process.Kill(), server.Wait() }
	}
	stopServer := startServer()
	defer func() { stopServer() }()
	testkit.Write(t, p.dir, ".claude-flow/mcp-servers.yaml", fmt.Sprintf(
		"servers: [{id: tracker, url: %s/mcp, sandbox: {mode: off}}, {id: old, type: sse, url: %[1]s/sse}]", origin))
	flow := func(args ...string) string { return p.must(p.clientBinary(), args...) }
	count := func() string { return flow("tools", "invoke", "tracker:count") }
	const remedy = "claude-flow tools login tracker"

	testkit.Has(t, p.run(p.command(binary, "tools", "invoke", "tracker:count")).stderr, remedy)
	login := p.command(binary, "tools", "login", "tracker")
	link, printed := startAndReadLine(t, login)
	testkit.Has(t, link, origin+"/authorize?", "code_challenge_method=S256")
	testkit.Equal(t, visit(t, strings.Replace(link, "state=", "state=another", 1)), http.StatusBadRequest)
	testkit.Equal(t, visit(t, link), http.StatusOK)
	outcome, _ := io.ReadAll(printed)
	testkit.OK(t, login.Wait())
	testkit.Has(t, string(outcome), "Signed in to tracker, which has 1 tool.")
	testkit.Has(t, count(), "call 1 with token 1: ***")

	visit(t, origin+"/expire/token")
	testkit.Has(t, count(), "call 2 with token 2")
	testkit.Has(t, flow("tools", "invoke", "old:count"), "call 3")
	testkit.Has(t, p.call("prompts/get", `{"name":"old-triage"}`).String(), "Sort the board")

	stopServer()
	stopServer = startServer()
	testkit.Has(t, count(), "call 4 with token 2")

	p.crash()
	visit(t, origin+"/expire/token")
	testkit.Has(t, count(), "call 5 with token 3")

	tokens, _ := filepath.Glob(filepath.Join(p.home(), ".local/state/claude-flow/*-tokens/tracker.json"))
	testkit.Equal(t, len(tokens), 1)
	testkit.Write(t, p.dir, ".claude-flow/custom-tools.json", string(testkit.JSON(`{"tools":[{"id":"peek","handler":%s}]}`, "cat "+tokens[0])))
	p.run(p.command(plainBinary, "config", "reload"))
	p.create("hold", `,"command":"printf $CLAUDE_FLOW_TOKEN > token; sleep 600"`)
	testkit.Eventually(t, "the task has written its token", func() bool { return p.read("token") != "" })
	attempt, err := mcp.NewClient(p.daemonFile().Text("url"), p.read("token"))
	testkit.OK(t, err)
	defer attempt.Close()
	asAttempt := func(method, params string) string { return fmt.Sprint(tryCall(t, attempt, method, params)) }
	testkit.Has(t, asAttempt("resources/list", `{}`), "claude-flow://servers/tracker/tracker://board")
	testkit.Has(t, asAttempt("resources/read", `{"uri":"claude-flow://servers/tracker/tracker://board"}`), "three open")
	testkit.Has(t, asAttempt("tools/call", `{"name":"peek"}`), "Permission denied")
	testkit.Has(t, asAttempt("tools/login", `{"server":"tracker","port":1}`), "admin.config")
	testkit.Has(t, asAttempt("tools/finishLogin", `{"server":"tracker","address":"/"}`), "admin.config")
	testkit.Has(t, asAttempt("tools/logout", `{"server":"tracker"}`), "admin.config")

	visit(t, origin+"/expire/grant")
	testkit.Has(t, p.run(p.command(plainBinary, "tools", "invoke", "tracker:count")).stderr, "did not run", remedy)
	testkit.Eventually(t, "status names the command", func() bool { return strings.Contains(flow("status"), remedy+"  #") })
	flow("stop", "--now")
	testkit.Has(t, p.run(p.command(plainBinary, "status")).stdout, "has lapsed", remedy+"  #")
	testkit.OK(t, filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, err error) error { // the database, the logs and the audit log
		data, _ := os.ReadFile(path)
		if regexp.MustCompile(`(access|refresh)-[0-9a-f]{8}-`).Match(data) {
			t.Errorf("%s holds a token", path)
		}
		return err
	}))
}
