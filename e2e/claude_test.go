package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// projectWithClaude returns a project whose PATH has the real Claude Code, talking to a scripted model.
func projectWithClaude(t *testing.T, script testkit.Script) *project {
	t.Helper()
	cli, bin := testkit.NewModel(t).On("", script).ClaudeWithKey(), t.TempDir()
	testkit.OK(t, os.Symlink(cli.Command, filepath.Join(bin, "claude")))
	cli.Env["PATH"] = bin + ":" + cli.Env["PATH"]
	return newProject(t, proc.AppendEnv([]string{"CLAUDE_FLOW_COORDINATION_RETRY_DELAY=1ms"}, cli.Env)...)
}

// nextReply answers with the reply that follows the tool calls made so far.
func nextReply(turn testkit.Turn, replies ...testkit.Reply) testkit.Reply {
	return testkit.InOrder(replies...)(turn)
}

func TestClaudeCodeIsNotBelievedUntilTheCheckPasses(t *testing.T) {
	t.Parallel()
	p := projectWithClaude(t, func(turn testkit.Turn) testkit.Reply {
		testkit.Has(t, turn.System, "You are an implementer")
		testkit.Has(t, turn.Prompt, "fix it")
		if !strings.Contains(turn.Prompt, "add 2 2 gave 0") {
			return testkit.Reply{Text: "All fixed, and the tests pass."}
		}
		testkit.Equal(t, slices.DeleteFunc(slices.Clone(turn.Tools), func(name string) bool { return !strings.HasPrefix(name, "mcp__") }), strings.Fields(`mcp__flow__memoryExport mcp__flow__memoryImport mcp__flow__memoryQuery mcp__flow__memoryStore mcp__flow__memoryUpdate
			mcp__flow__tasksAnswer mcp__flow__tasksAsk mcp__flow__tasksAssign mcp__flow__tasksCancel mcp__flow__tasksCreate mcp__flow__tasksGiveUp
			mcp__flow__tasksLogs mcp__flow__tasksProgress mcp__flow__tasksRetry mcp__flow__tasksStatus mcp__flow__tasksTell mcp__flow__tasksWait`))
		const file = "add.sh"
		return nextReply(turn,
			testkit.Reply{Tool: "Read", Input: testkit.JSON(`{"file_path":%s}`, file)},
			testkit.Reply{Tool: "Edit", Input: testkit.JSON(`{"file_path":%s,"old_string":"-","new_string":"+"}`, file)},
			testkit.Reply{Tool: "mcp__flow__memoryStore", Input: testkit.JSON(`{"content":"add.sh subtracted","type":"insight"}`)},
			testkit.Reply{Text: "It subtracted; now it adds."},
		)
	})
	testkit.Write(t, p.dir, "add.sh", "echo $(($1 - $2))\n")
	testkit.Write(t, p.dir, "test.sh", `sum=$(sh add.sh 2 2); echo "add 2 2 gave $sum"; [ $sum = 4 ]`)
	testkit.Write(t, p.dir, ".claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	p.must("sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first")

	run := p.run(p.command(binary, "run", "fix it", "--verify", "sh test.sh", "--merge"))
	testkit.Equal(t, run.status, 0)
	testkit.Has(t, run.stderr, "All fixed", "retrying", "> Edit", "checks passed")
	testkit.Has(t, run.stdout, "now it adds", "completed, verified", "attempts: 2", "500 tokens in, 50 out, $0.")
	testkit.Equal(t, p.must("git", "status", "--short")+p.read("add.sh"), "echo $(($1 + $2))\n")

	task := p.call("tasks/status", `{"taskId":%s}`, p.call("tasks/list", `{}`).Text("tasks.0.id")).At("task")
	testkit.Equal(t, task.Text("status")+" "+task.Text("verified"), "completed true")
	testkit.Equal(t, task.Column("attempts", "error.kind"), []string{"verify", ""})
	testkit.Equal(t, task.Column("attempts", "usage.inputTokens"), []string{"100", "400"})
	testkit.Equal(t, p.call("memory/query", `{"search":"subtract","namespace":"default"}`).Column("entries", "agentId"), []string{task.Text("assignedAgent")})
}

func TestClaudeCodesFailuresAreNotSuccesses(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "outside")
	p := projectWithClaude(t, func(turn testkit.Turn) testkit.Reply {
		switch asked, _, _ := strings.Cut(turn.Prompt, "## Notes"); { // which tell of the other cases
		case strings.Contains(asked, "case_auth"):
			return testkit.Reply{Status: 401}
		case strings.Contains(asked, "case_runtime"):
			return testkit.Reply{Status: 400}
		}
		return nextReply(turn, testkit.Reply{Tool: "Write", Input: testkit.JSON(`{"file_path":%s,"content":"x"}`, outside)}, testkit.Reply{Text: "Done."})
	})
	for kind, want := range map[string][]string{"auth": {"auth"}, "runtime": {"runtime", "runtime"}, "denied": {"denied", "denied"}} {
		id := p.call("tasks/create", `{"type":"t","description":%s,"maxAttempts":2}`, "case_"+kind).Text("taskId")
		testkit.Equal(t, p.call("tasks/wait", `{"taskId":%s,"timeout":"45s"}`, id).Column("task.attempts", "error.kind"), want)
	}
}

func TestCancellingClaudeCodeEndsItsCommands(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	p := projectWithClaude(t, func(testkit.Turn) testkit.Reply {
		return testkit.Reply{Tool: "Bash", Input: testkit.JSON(`{"command":"sh stubborn.sh"}`)}
	})
	testkit.Write(t, p.dir, "stubborn.sh", testkit.HardToKill)
	id := p.call("tasks/create", `{"type":"t","description":"d"}`).Text("taskId")
	pids := testkit.AwaitPids(t, p.dir)
	p.call("tasks/cancel", `{"taskId":%s}`, id)
	testkit.AllGone(t, pids)
	testkit.Equal(t, p.call("tasks/status", `{"taskId":%s}`, id).Text("task.usage.inputTokens"), "100")
}

func TestOneDaemonRunsEveryAgentCLI(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	clis := []testkit.CLI{model.ClaudeWithSubscription(), model.Codex(), model.Gemini(), model.OpenCode()}
	p := newProject(t)
	testkit.Write(t, p.dir, "claude-flow.config.json", string(testkit.JSON(`{"runtimes":%s}`, testkit.Runtimes(clis...))))
	for _, cli := range clis {
		marker := "job for " + cli.Runtime
		model.On(marker, testkit.InOrder(
			testkit.Reply{Shell: "touch " + cli.Runtime},
			testkit.Reply{DaemonTool: "memoryStore", Input: testkit.JSON(`{"content":%s,"type":"insight"}`, cli.Runtime+" was here")},
			testkit.Reply{Text: "Done."},
		))
		said := p.must(binary, "run", marker, "--runtime", cli.Runtime, "--verify", "test -f "+cli.Runtime)
		testkit.Has(t, said, "completed, verified", "300 tokens in, 30 out")
		testkit.Equal(t, model.Await(marker, 3).Runtime, cli.Runtime)
		testkit.Equal(t, p.call("memory/query", `{"search":%s,"namespace":"default"}`, cli.Runtime).Text("entries.0.content"), cli.Runtime+" was here")
	}
}
