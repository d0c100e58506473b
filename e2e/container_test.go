package e2e_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// dockerfileInstruction returns what follows a pattern in the Dockerfile, to the end of its line.
func dockerfileInstruction(t *testing.T, pattern string) string {
	t.Helper()
	dockerfile, err := os.ReadFile(filepath.Join(testkit.Root(), "deploy", "Dockerfile"))
	testkit.OK(t, err)
	return string(regexp.MustCompile(`(?m)^` + pattern + ` (.*)`).FindSubmatch(dockerfile)[1])
}

// TestTheContainersCommands runs the Dockerfile's own start command and health check, on another port.
func TestTheContainersCommands(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"tini", "curl"} {
		_, err := exec.LookPath(program)
		testkit.Need(t, err == nil, program)
	}
	p, port := newProject(t, dockerfileInstruction(t, "ENV")), strconv.Itoa(testkit.FreePort(t))
	var entrypoint, arguments []string
	testkit.OK(t, json.Unmarshal([]byte(dockerfileInstruction(t, "ENTRYPOINT")), &entrypoint))
	testkit.OK(t, json.Unmarshal([]byte(strings.ReplaceAll(dockerfileInstruction(t, "CMD"), "3000", port)), &arguments))
	healthy := func() bool {
		return p.run(p.command("sh", "-c", strings.ReplaceAll(dockerfileInstruction(t, " +CMD"), "3000", port))).status == 0
	}
	call := func(token, method, params string) result {
		return p.run(p.command(binary, "mcp-call", method, params, "--url", "http://127.0.0.1:"+port, "--token", token))
	}

	var token string
	for start := range 2 {
		testkit.Equal(t, healthy(), false)
		var log strings.Builder
		container := p.command(entrypoint[0], append(entrypoint[1:], arguments...)...)
		container.Stderr = &log
		testkit.OK(t, container.Start())
		testkit.Eventually(t, "it is healthy", healthy)
		token = cmp.Or(token, strings.TrimSpace(p.read(".claude-flow/state/access-token")))
		for _, wrong := range []string{"", "guess"} {
			testkit.Has(t, call(wrong, "memory/query", `{}`).stderr, "unauthenticated")
		}
		testkit.Equal(t, testkit.Parse(call(token, "memory/store", `{"key":"k","content":"c"}`).stdout).Text("entry.version"), strconv.Itoa(start+1))
		testkit.OK(t, container.Process.Signal(syscall.SIGTERM))
		testkit.OK(t, container.Wait())
		testkit.Has(t, log.String(), "demands the token in", "access-token")
		testkit.Lacks(t, log.String(), token, "\terror\t")
	}
}
