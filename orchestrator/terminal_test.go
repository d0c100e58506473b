package orchestrator_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestExecute(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	testkit.Write(t, d.dir, "sub/file", "")
	for arguments, want := range map[string]string{
		`"command":"echo out; echo err >&2; exit 3"`:          "out\n|err\n|3",
		`"command":"echo","args":["$HOME; a"]`:                "$HOME; a\n||0",
		`"command":"ls; echo $A","cwd":"sub","env":{"A":"b"}`: "file\nb\n||0",
		`"command":"sleep 600","timeout":"50ms"`:              "||124",
	} {
		result := d.call("terminal/execute", "{"+arguments+"}")
		testkit.Equal(t, result.Text("stdout")+"|"+result.Text("stderr")+"|"+result.Text("statusCode"), want)
	}
	d.mustFail("invalid", "terminal/execute", `{"command":"no-such-program","args":[]}`)
	d.mustFail("invalid", "terminal/execute", `{"command":"true","cwd":"nowhere"}`)
	testkit.Has(t, d.call("audit/list", `{"limit":1}`).String(), `"subject":"no-such-program","outcome":"invalid"`)
}

func TestATerminalKeepsItsState(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"/bin/sh", "bash"} {
		d := open(t, `{"terminal":{"poolSize":1}}`)
		testkit.Write(t, d.dir, "sub/file", "")
		id := d.call("terminal/create", `{"shell":%s,"env":{"A":"first"}}`, shell).Text("terminal.id")
		d.mustFail("unavailable", "terminal/create", `{}`)
		for _, step := range [][2]string{
			{`"command":"test -t 0 && test -t 1 && printf %s $A"`, "first|0"},
			{`"command":"cd sub; A=second; false"`, "|1"},
			{`"command":"ls; echo $A >&2"`, "file\nsecond\n|0"},
			{`"command":"ls; echo $A","cwd":".","env":{"A":"it's"}`, "claude-flow.config.json  sub\nit's\n|0"},
			{`"command":"echo","args":["$A"]`, "$A\n|0"},
			{`"command":"cat","timeout":"300ms"`, "|124"},
			{`"command":"echo $A; ls"`, "second\nfile\n|0"},
			{`"command":"exit 7"`, "|7"},
		} {
			result := d.call("terminal/execute", `{"terminalId":"`+id+`",`+step[0]+"}")
			if got := result.Text("stdout") + "|" + result.Text("statusCode"); got != step[1] && (step[1][0] != '|' || !strings.HasSuffix(got, step[1])) {
				t.Errorf("%s: %.80s: got %q, want %q", shell, step[0], got, step[1])
			}
		}
		testkit.Equal(t, d.call("terminal/list", `{}`).Text("total"), "0")
		testkit.Has(t, d.mustFail("invalid", "terminal/create", `{"shell":"false"}`), "POSIX shell")
	}
}

func TestATerminalsCommandsKeepTheirOrderAndHoldUpNothingElse(t *testing.T) {
	t.Parallel()
	d := open(t, `{}`)
	url, token := d.privateAddress()
	s, id := dial(t, url, "stdio=1", bearer(token)...).initialize(), d.call("terminal/create", `{}`).Text("terminal.id")
	for i, command := range []string{waitForGate + "; A=1", "A=${A}2", "echo ${A}3 > out; exit"} {
		s.send(request(i, "terminal/execute", params(`{"terminalId":%s,"command":%s}`, id, command)))
	}
	s.call("ping", `{}`)
	d.openGate()
	testkit.Has(t, s.next().String()+s.next().String()+s.next().String(), `"terminalClosed":true`)
	testkit.Equal(t, d.read("out"), "123\n")
}

func TestClosingATerminalEndsItsProcesses(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	d := open(t, `{}`)
	id := d.call("terminal/create", `{}`).Text("terminal.id")
	d.call("terminal/execute", `{"terminalId":%s,"command":"sh -c \"$S\" &","env":{"S":%s}}`, id, testkit.HardToKill)
	pids := testkit.AwaitPids(t, d.dir)
	testkit.Equal(t, d.call("terminal/list", `{"includeIdle":false}`).Text("total"), "0")
	d.call("terminal/close", `{"terminalId":%s}`, id[len(id)-6:])
	testkit.AllGone(t, pids)
	d.mustFail("not_found", "terminal/execute", `{"terminalId":%s,"command":"true"}`, id)
}

func TestTheAllowlistBindsEveryCommandOfACaller(t *testing.T) {
	t.Parallel()
	d := open(t, `{"terminal":{"allowedCommands":["echo"]},"orchestrator":{"verify":["true && true"]},"runtimes":{"r":{"kind":"command","command":"cat"}}}`)
	testkit.Equal(t, d.call("terminal/execute", `{"command":"echo * 'a;b'"}`).Text("stdout"), "* a;b\n")
	testkit.Equal(t, d.wait(d.create(`"command":"echo *"`)).Text("output.text"), "*\n")
	testkit.Equal(t, d.wait(d.create(`"runtime":"r"`)).Text("verified"), "true") // the settings' own check has its shell
	for _, call := range []string{
		`terminal/execute {"command":"touch x"}`, `terminal/execute {"command":"echo; touch x"}`, `terminal/execute {"command":"sh","args":["-c","echo"]}`,
		`terminal/create {}`, `tasks/create {"type":"t","description":"d","command":"touch x"}`, `tasks/create {"type":"t","description":"d","command":"echo","verify":["touch x"]}`,
		`workflow/execute {"workflow":{"name":"w","tasks":[{"id":"a","command":"touch x"}]}}`,
	} {
		method, arguments, _ := strings.Cut(call, " ")
		testkit.Has(t, d.mustFail("forbidden", method, arguments), "allowedCommands")
	}
}
