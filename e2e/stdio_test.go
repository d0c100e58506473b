package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

var initializeRequest = testkit.Request(0, "initialize", testkit.JSON(testkit.InitializeParams))

// pipe gives claude-flow all of its input at once, and returns the messages on its stdout.
func (p *project) pipe(args []string, lines ...string) (messages []testkit.Value) {
	p.t.Helper()
	c := p.command(binary, args...)
	c.Stdin = strings.NewReader(strings.Join(lines, "\r\n"))
	r := p.run(c)
	testkit.Equal(p.t, r.stderr+strconv.Itoa(r.status), "0")
	for line := range strings.Lines(r.stdout) {
		testkit.Equal(p.t, testkit.Parse(line).Text("jsonrpc"), "2.0")
		messages = append(messages, testkit.Parse(line))
	}
	return messages
}

func TestAHereDocumentGetsEveryAnswer(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for i, args := range [][]string{{"mcp"}, {"start", "--mcp-transport", "stdio"}, {}} {
		answers := p.pipe(args, initializeRequest, "", `{"jsonrpc":"2.0","method":"notifications/initialized"}`,
			testkit.Request(1, "memory/store", testkit.JSON(`{"content":"Releases are cut on Tuesdays"}`)),
			`{"broken`,
			testkit.Request(2, "memory/store", testkit.JSON(`{"content":%s}`, strings.Repeat("x", 17<<20))),
			testkit.Request(3, "tools/call", testkit.JSON(`{"name":"memoryQuery","arguments":{"search":"release"}}`)),
			testkit.Request(4, "terminal/execute", testkit.JSON(`{"command":"sleep 0.2; echo last"}`)),
		)
		var got []string
		for _, a := range answers {
			got = append(got, a.Text("id")+":"+a.Text("error.code")+a.Text("result.structuredContent.total")+a.Text("result.stdout"))
		}
		testkit.Equal(t, got, []string{"0:", "1:", ":-32700", "2:-32600", "3:" + strconv.Itoa(i+1), "4:last\n"})
	}
}

func TestABridgeWithNothingToSendStartsNoDaemon(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Equal(t, p.pipe([]string{"mcp"}, "nonsense")[0].Text("error.code"), "-32700")
	testkit.Equal(t, p.daemonFile().String(), "")
}

func TestFourClientsShareOneDaemonAndACrashLosesNothing(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	p := newProject(t)
	var clients sync.WaitGroup
	acknowledged := make([][]string, 4)
	for client := range acknowledged {
		clients.Go(func() {
			lines := []string{initializeRequest}
			for i := range 50 {
				lines = append(lines, testkit.Request(1+i, "tasks/create", testkit.JSON(
					`{"type":"t","description":"d","command":"echo $$ >> shells; [ -e mended ] || sleep 600; echo $CLAUDE_FLOW_TASK_ID >> done"}`)))
			}
			for _, answer := range p.pipe([]string{"mcp"}, lines...)[1:] {
				acknowledged[client] = append(acknowledged[client], answer.Text("result.taskId"))
			}
		})
	}
	clients.Wait()
	want := slices.Sorted(slices.Values(slices.Concat(acknowledged...)))
	testkit.Equal(t, len(slices.Compact(want)), 200)
	testkit.Equal(t, strings.Count(p.read(".claude-flow/state/daemon.log"), "\tready\t"), 1)
	testkit.Eventually(t, "eight attempts run", func() bool { return len(strings.Fields(p.read("shells"))) == 8 })
	var shells []int
	for field := range strings.FieldsSeq(p.read("shells")) {
		pid, _ := strconv.Atoi(field)
		shells = append(shells, pid)
	}
	entry := p.call("memory/store", `{"content":"the last word"}`).Text("entryId")

	p.crash()
	testkit.Write(t, p.dir, "mended", "")
	testkit.Equal(t, p.call("memory/query", `{"search":"word"}`).Column("entries", "id"), []string{entry})
	testkit.AllGone(t, shells)
	testkit.Eventually(t, "all have completed", func() bool { return p.call("system/status", `{}`).Text("tasks.completed") == "200" })
	testkit.Equal(t, slices.Sorted(strings.FieldsSeq(p.read("done"))), want)
	attempts := p.call("tasks/list", `{"limit":200}`).Column("tasks", "attempts.0.number")
	testkit.Equal(t, strings.Count(strings.Join(attempts, ""), "2"), 8)
}

// editor is a client that keeps a bridge open.
type editor struct {
	t     testing.TB
	stdin io.Writer
	lines *bufio.Scanner
	seen  []testkit.Value
}

func (p *project) newEditor() *editor {
	c := p.command(binary, "mcp")
	stdin, _ := c.StdinPipe()
	stdout, _ := c.StdoutPipe()
	testkit.OK(p.t, c.Start())
	p.t.Cleanup(func() { _ = c.Wait() })
	return &editor{t: p.t, stdin: stdin, lines: bufio.NewScanner(stdout)}
}

func (e *editor) send(id, method, params string) {
	fmt.Fprintln(e.stdin, testkit.Request(id, method, testkit.JSON(params)))
}

// await returns the first message, not returned before, whose value at path is text.
func (e *editor) await(path, text string) testkit.Value {
	e.t.Helper()
	for {
		if i := slices.IndexFunc(e.seen, func(v testkit.Value) bool { return v.Text(path) == text }); i >= 0 {
			found := e.seen[i]
			e.seen = slices.Delete(e.seen, i, i+1)
			return found
		}
		if !e.lines.Scan() {
			e.t.Fatalf("the bridge ended before %s was %s; it had sent %s", path, text, e.seen)
		}
		e.seen = append(e.seen, testkit.Parse(e.lines.Text()))
	}
}

func TestABridgeOutlivesItsDaemonAndRepeatsNoWrite(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	e, modern := p.newEditor(), p.newEditor()
	e.send("hello", "initialize", testkit.InitializeParams)
	e.send("events", "events/subscribe", `{"types":["memory:*"]}`)
	e.send("watch", "resources/subscribe", `{"uri":"claude-flow://agents"}`)
	e.send("write", "memory/store", `{"content":"once"}`)
	e.send("slow", "terminal/execute", `{"command":"echo ran >> ran; sleep 600","timeout":"1h"}`)
	modern.send("listen", "subscriptions/listen", `{"notifications":{"resourceSubscriptions":["claude-flow://agents"]},`+testkit.ModernMeta+`}`)
	const listening, updated = "notifications/subscriptions/acknowledged", "notifications/resources/updated"
	modern.await("method", listening)
	e.await("params.subject", e.await("id", "write").Text("result.entryId"))
	testkit.Eventually(t, "the command runs", func() bool { return p.read("ran") != "" })

	p.crash()
	testkit.Has(t, e.await("id", "slow").Text("error"), "-32006", "unknown")
	for _, end := range []func(){func() {}, func() { p.must(binary, "stop") }} {
		end()
		missed := p.call("memory/store", `{"content":"while it was away"}`).Text("entryId")
		testkit.Equal(t, e.await("method", "notifications/event").Text("params.subject"), missed)
		e.await("method", updated)
		modern.await("method", listening)
		p.call("agents/spawn", `{"type":"t","name":"n"}`)
		e.await("method", updated)
		modern.await("method", updated)
	}
	p.must(binary, "stop")
	e.send("read", "memory/query", `{"search":"once"}`) // with no initialize, and no daemon
	testkit.Equal(t, e.await("id", "read").Text("result.total"), "1")
	testkit.Equal(t, p.read("ran"), "ran\n")
	testkit.Lacks(t, fmt.Sprint(e.seen, modern.seen), "replay", "error")
}

func TestAPipedQuerySeesTheImportBeforeIt(t *testing.T) {
	t.Parallel()
	answers := newProject(t).pipe([]string{"mcp"}, initializeRequest,
		testkit.Request(1, "memory/import", testkit.JSON(`{"data":%s}`, "content\n"+strings.Repeat(strings.Repeat("word ", 300)+"\n", 50))),
		testkit.Request(2, "memory/query", testkit.JSON(`{}`)),
	)
	testkit.Equal(t, answers[1].Text("result.imported")+" "+answers[2].Text("result.count"), "50 50")
	// The first are shown at length, and the page stays small.
	contents := answers[2].Column("result.entries", "content")
	testkit.Equal(t, len(contents[0]) > 900 && len(strings.Join(contents, "")) < 20_000, true)
}

func TestALinkedWorktreesBranchIsTheDefaultBase(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Commit(t, p.dir, "log", "start\n")
	linked := &project{t, filepath.Join(t.TempDir(), "a feature é"), append(slices.Clip(p.env), "MCP_PORT=0")}
	testkit.Git(t, p.dir, "worktree", "add", "--quiet", "-b", "feature", linked.dir)
	testkit.Has(t, linked.run(linked.command(binary, "doctor")).stdout, "agents start from feature")
	linked.must(binary, "tasks", "wait", strings.TrimSpace(linked.must(binary, "tasks", "create", "--command", "echo command >> log", "--merge")))
	editor := linked.pipe([]string{"mcp"}, initializeRequest, testkit.Request(1, "tasks/create", testkit.JSON(`{"type":"t","description":"d","command":"echo editor >> log","merge":true}`)))
	p.wait(editor[1].Text("result.taskId"))
	linked.must(binary, "run", testkit.Write(t, t.TempDir(), "w.yaml", "{name: w, tasks: [{id: a, command: echo step >> log, merge: true}]}"))
	testkit.Has(t, linked.run(linked.command(binary, "tasks", "create", "--command", "true")).stderr, "runs in the main work tree")
	testkit.Equal(t, linked.read("log")+p.read("log"), "start\ncommand\neditor\nstep\nstart\n")
}
