package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// pidServer is an MCP server whose one tool answers with its process id.
const pidServer = `while read -r line; do
  id=${line#*'"id":'}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"pid","inputSchema":{},"annotations":{"readOnlyHint":true}}]}' ;;
    *'"tools/call"'*) result='{"content":[{"type":"text","text":"'$$'"}]}' ;;
    *) continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'${id%%,*}',"result":'$result'}'
done`

var attemptCaller = auth.Attempt("task", "agent", "session")

// startWithScript starts a gateway whose server a is a shell script, with more fields in its entry.
func startWithScript(t *testing.T, script, fields string) *Gateway {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	return startGateway(t, map[string]string{"server": script, "mcp-servers.yaml": scriptEntry(fields)})
}

func scriptEntry(fields string) string {
	return "servers: [{id: a, command: sh, args: [.claude-flow/server]" + fields + "}]"
}

func callAs(t *testing.T, g *Gateway, caller *auth.Caller, name string) (json.RawMessage, error) {
	ctx := auth.With(t.Context(), caller)
	return g.Pipeline.Call(ctx, g.Pipeline.Find(ctx, name), testkit.JSON(`{}`))
}

func pidFor(t *testing.T, g *Gateway, caller *auth.Caller) int {
	t.Helper()
	result, err := callAs(t, g, caller, "a:pid")
	testkit.OK(t, err)
	pid, err := strconv.Atoi(testkit.Parse(result).Text("content.0.text"))
	testkit.OK(t, err)
	return pid
}

func TestAttemptsShareASecondInstanceThatEndsWithTheFirst(t *testing.T) {
	testkit.NeedLinux(t)
	g := startWithScript(t, pidServer, "")
	first := pidFor(t, g, auth.Owner())
	testkit.Equal(t, g.States()[0].Sandboxed, nil)
	second := pidFor(t, g, attemptCaller)
	testkit.Equal(t, second == first, false)
	testkit.Equal(t, pidFor(t, g, auth.Attempt("other", "agent", "other")), second)
	testkit.Equal(t, g.States()[0].Sandboxed, &InstanceState{State: connected})

	changed := config.Default()
	changed.Sandbox.Read = []string{"~/notes"}
	g.Settings.Set(changed)
	third := pidFor(t, g, attemptCaller)
	testkit.Eventually(t, "the instance with the old settings has ended", func() bool { return !testkit.Alive(second) })

	testkit.Write(t, g.folder(), "mcp-servers.yaml", scriptEntry(", sandbox: {mode: off}"))
	g.Reload(false)
	testkit.Equal(t, pidFor(t, g, attemptCaller), pidFor(t, g, auth.Owner()))
	testkit.Equal(t, g.Loosened(), []string{"attempts' calls of the server a run with no sandbox, as yours do"})
	g.Close()
	testkit.AllGone(t, []int{first, third})
}

func TestASecondInstanceThatCannotStartSaysWhyAndUsesNoApproval(t *testing.T) {
	needed := testkit.Write(t, t.TempDir(), "needed", "\n")
	g := startWithScript(t, "read -r _ < "+needed+" || exit\n"+pidServer, "")
	g.Pipeline.Approve = func(context.Context, *pipeline.Tool, json.RawMessage) error { return os.ErrPermission }
	rules := testkit.Write(t, g.folder(), "permissions.yaml", "permissions: [{pattern: pid, level: ask}]")
	g.Reload(false)
	_, err := callAs(t, g, attemptCaller, "a:pid")
	testkit.Fails(t, err, needed, "Permission denied", "sandbox.read", "the entry of the server a")
	testkit.Equal(t, g.States()[0].State+" "+g.States()[0].Sandboxed.State, "connected failed")
	log, err := g.Tail("a", 10)
	testkit.OK(t, err)
	testkit.Has(t, log, "sandboxed: ! its program ended")

	testkit.OK(t, os.Remove(rules))
	g.Reload(true)
	testkit.Equal(t, g.States()[0].Sandboxed, nil)
	testkit.Write(t, g.folder(), "mcp-servers.yaml", scriptEntry(fmt.Sprintf(", sandbox: {read: [%q]}", filepath.Dir(needed))))
	g.Reload(false)
	pidFor(t, g, attemptCaller)
}

func TestAServerOnThisMachineTakesAttemptsCallsOnlyIfItsEntrySaysSo(t *testing.T) {
	url := strings.Replace(serveEcho(t), "127.0.0.1", "localhost", 1)
	g := startGateway(t, map[string]string{"mcp-servers.yaml": fmt.Sprintf("servers: [{id: a, url: %q}, {id: b, url: %[1]q, sandbox: {mode: off}}]", url)})
	_, err := callAs(t, g, attemptCaller, "a:echo")
	testkit.Fails(t, err, "runs on this machine", "sandbox: {mode: off}")
	_, err = callAs(t, g, attemptCaller, "b:echo")
	testkit.OK(t, err)

	off := config.Default()
	off.Sandbox.Mode = "off"
	g.Settings.Set(off)
	_, err = callAs(t, g, attemptCaller, "a:echo")
	testkit.OK(t, err)
}
