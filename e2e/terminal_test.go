package e2e_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rivo/uniseg"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
)

// onTerminal runs a command on a terminal 70 columns wide, with some typed input, and returns all that the terminal gets.
func (p *project) onTerminal(typed string, args ...string) string {
	p.t.Helper()
	command := p.command(binary, args...)
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 70})
	testkit.OK(p.t, err)
	defer terminal.Close()
	_, err = terminal.WriteString(typed)
	shown, _ := io.ReadAll(terminal) // which ends with an error when the command does
	testkit.OK(p.t, errors.Join(err, command.Wait()))
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func TestATerminalGetsAColouredTableThatFits(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, name := range []string{"日本語の名前", strings.Repeat("a long name ", 10)} {
		p.wait(p.create("d", `,"command":"true","name":%s`, name))
	}
	testkit.Has(t, p.onTerminal("", "tasks", "list"), "\x1b[32mcompleted\x1b[m")

	p.env = append(p.env, "NO_COLOR=1")
	lines := strings.Split(strings.TrimSpace(p.onTerminal("", "tasks", "list")), "\n")
	testkit.Has(t, lines[0], "ID      STATUS     NAME")
	testkit.Has(t, lines[1], "a long name", "…", "s ago")
	for _, line := range lines[1:] {
		testkit.Lacks(t, line, "\x1b", "task_")
		before, _, _ := strings.Cut(line, " - ")
		testkit.Equal(t, uniseg.StringWidth(before)+1, strings.Index(lines[0], "RESULT"))
		testkit.Equal(t, uniseg.StringWidth(line) <= 70, true)
	}
}

func TestNothingThatAnAgentWroteSteersTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "before \x1b[2J\x1b]0;title\x07\u009b2J\u202e\r after"
	p := projectWithScriptRuntime(t)
	testkit.Commit(t, p.dir, "hostile", hostile)
	p.env = append(p.env, "NO_COLOR=1")
	p.call("agents/spawn", `{"type":%[1]s,"name":%[1]s,"systemPrompt":%[1]s}`, hostile)
	p.call("memory/store", `{"content":%[1]s,"key":%[1]s}`, hostile)
	id := p.create("RUN cat hostile; cp hostile copy", `,"name":%s,"verify":["cat hostile"]`, hostile)
	p.wait(id)
	p.create(hostile, `,"approval":true`)
	for _, command := range []string{
		"status", "tasks list", "tasks show " + id, "tasks logs " + id, "tasks logs -f " + id, "tasks diff " + id, "tasks wait " + id,
		"agents list", "memory query", "memory export --format csv", "approvals list", "events", "mcp-call tasks/list",
	} {
		for _, args := range [][]string{strings.Fields(command), strings.Fields(command + " --json")} {
			shown := p.onTerminal("", args...)
			if !strings.Contains(shown, "before") || strings.ContainsAny(shown, "\x1b\a\u009b\u202e\r") {
				t.Errorf("%s showed %q", args, shown)
			}
		}
	}
}

func TestInitAsksBeforeItSharesServers(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Write(t, p.dir, ".mcp.json", `{"mcpServers":{"db":{"command":"db-server"}}}`)
	testkit.Has(t, p.onTerminal("\n", "init"), "servers: db.", "[y/N]")
	testkit.Equal(t, p.read(".claude-flow/mcp-servers.yaml"), "")
	p.onTerminal("y\n", "init")
	testkit.Has(t, p.read(".claude-flow/mcp-servers.yaml"), "db-server")
}

func TestFollowingOutlastsARestart(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.create("d", `,"command":"echo begun; until [ -e gate ]; do sleep 0.1; done; echo ended"`)
	follow := func(args ...string) (*exec.Cmd, *text.Buffer) {
		command, out := p.command(binary, args...), text.NewBuffer(1<<20)
		command.Stdout = out
		testkit.OK(t, command.Start())
		return command, out
	}
	logs, log := follow("tasks", "logs", "-f", id)
	events, printed := follow("events", "--follow", "--since", "0")
	testkit.Eventually(t, "both have begun", func() bool { return log.String() != "" && printed.String() != "" })

	p.must(binary, "restart", "--now")
	testkit.Write(t, p.dir, "gate", "")
	testkit.OK(t, logs.Wait())
	testkit.Equal(t, log.String(), "begun\nbegun\nended\n")
	testkit.Eventually(t, "the last event is printed", func() bool {
		_, after, _ := strings.Cut(printed.String(), "task:completed")
		return strings.Contains(after, "system:idle")
	})
	testkit.OK(t, errors.Join(events.Process.Signal(os.Interrupt), events.Wait()))
	testkit.Equal(t, printed.String(), p.must(binary, "events", "--since", "0"))
}
