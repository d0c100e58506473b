package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// askingScript is a runtime that asks by the command that its prompt names, and writes the answer to a file.
const askingScript = `prompt=$(cat)
case $prompt in
*"The answer, from the user: SQLite"*) cp begun-script script.txt ;;
*) echo SQLite > begun-script; $(echo "$prompt" | grep -o '/[^ ]* tasks ask' | head -n 1) "Which database, script?" Postgres SQLite ;;
esac`

func TestEachRuntimeAsksWaitsAcrossARestartAndFinishes(t *testing.T) {
	testkit.NeedLinux(t)
	model := testkit.NewModel(t)
	clis := []testkit.CLI{model.ClaudeWithKey(), model.Codex(), model.Gemini(), model.OpenCode()}
	p := projectWithAgents(t, `{}`, clis...)
	script := string(testkit.JSON(`"script":{"command":"sh","args":["-c",%s]},`, askingScript))
	testkit.Write(t, p.dir, "claude-flow.config.json", strings.Replace(p.read("claude-flow.config.json"), `"runtimes":{`, `"runtimes":{`+script, 1))
	names, ids := []string{"claude", "codex", "gemini", "opencode", "script"}, map[string]string{}
	for _, name := range names {
		question := testkit.JSON(`{"question":%s,"options":["Postgres","SQLite"]}`, "Which database, "+name+"?")
		model.On("Store it, "+name, func(turn testkit.Turn) reply {
			if strings.Contains(turn.Last, "The answer, from the user: SQLite") {
				testkit.Equal(t, strings.Count(turn.Prompt, "## If you cannot go on"), 2) // so the conversation was resumed
				return nextReply(turn, reply{Shell: fmt.Sprintf("cp begun-%s %[1]s.txt", name)}, done)
			}
			return nextReply(turn, reply{Shell: "echo SQLite > begun-" + name}, reply{DaemonTool: "tasksAsk", Input: question}, done)
		})
		ids[name] = p.create("Store it, "+name, `,"runtime":%s,"merge":true,"maxAttempts":1,"verify":[%s]`, name, "grep SQLite "+name+".txt")
	}
	for name, id := range ids {
		testkit.Equal(t, p.wait(id).Text("question.text"), "Which database, "+name+"?")
	}
	waited := p.run(p.command(plainBinary, "tasks", "wait", ids["codex"]))
	testkit.Equal(t, waited.status, 3)
	testkit.Has(t, waited.stdout+waited.stderr, "Which database, codex?", "- Postgres", "claude-flow tasks answer")
	p.crash()

	testkit.Has(t, p.run(p.command(plainBinary, "status")).stdout, "Needs you (5)", "Which database, gemini?", "claude-flow tasks answer")
	testkit.Has(t, p.must(binary, "approvals", "list"), "Which database, opencode?")
	for _, id := range ids {
		p.must(plainBinary, "tasks", "answer", id, "SQLite")
	}
	for name, id := range ids {
		task := p.wait(id)
		testkit.Equal(t, task.Text("error")+task.Text("verified")+task.Text("changes.merged")+p.read(name+".txt"), "truetrueSQLite\n")
	}
}

// TestOnAWorkerAMessageIsInTheNextRequest has each agent ask first, with its CLI's own tool.
func TestOnAWorkerAMessageIsInTheNextRequest(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	f := newFleet(t, "", `,"runtimes":`+string(testkit.Runtimes(model.ClaudeWithKey(), model.Codex())))
	w := f.startWorker(2)
	ids := map[string]string{}
	for name, ask := range map[string]reply{
		"claude": {Tool: "AskUserQuestion", Input: testkit.JSON(`{"questions":[{"question":"Which?","header":"Pick","multiSelect":false,"options":[{"label":"A","description":"a"},{"label":"B","description":"b"}]}]}`)},
		"codex":  {Tool: "request_user_input", Input: testkit.JSON(`{"questions":[{"id":"q","question":"Which?","header":"Pick","options":[{"label":"A","description":"a"},{"label":"B","description":"b"}]}]}`)},
	} {
		model.On("Build it, "+name, func(turn testkit.Turn) reply {
			switch all := turn.Prompt + strings.Join(turn.Results, ""); {
			case strings.Contains(all, "/stop and use tabs"):
				return done
			case strings.Contains(all, "The answer, from the user: B"):
				return reply{Shell: fmt.Sprintf("touch began-%s; until [ -e go-on ]; do sleep 0.1; done", name)}
			}
			return nextReply(turn, ask, done)
		})
		ids[name] = f.create("Build it, "+name, `,"runtime":%s,"maxAttempts":1`, name)
	}
	for _, id := range ids {
		f.awaitTask(id, "question.text", "Which?")
		f.rpc("tasks/answer", `{"taskId":%s,"text":"B"}`, id)
	}
	requests := map[string]int{}
	for name, id := range ids {
		testkit.Eventually(t, name+" runs its long command", func() bool { _, err := os.Stat(filepath.Join(w.dir, "began-"+name)); return err == nil })
		requests[name] = len(model.Requests("Build it, " + name))
		f.must(plainBinary, "tasks", "tell", id, "/stop and use tabs")
		f.awaitText("tasks/logs", string(testkit.JSON(`{"taskId":%s}`, id)), "text", "/stop and use tabs")
	}
	testkit.Write(t, w.dir, "go-on", "")
	for name, id := range ids {
		testkit.Equal(t, f.wait(id).Column("attempts", "outcome"), []string{"interrupted", "completed"})
		testkit.Equal(t, len(model.Requests("Build it, "+name)), requests[name]+1)
		testkit.Equal(t, strings.Count(model.Await("Build it, "+name, requests[name]+1).Prompt, "## If you cannot go on"), 2) // it was not started a third time
	}
}

func TestEightCodexTasksPassTheirBudgetByAtMostTwoRequestsEach(t *testing.T) {
	const perRequest, limit = 1100, 8 * 2400
	model := testkit.NewModel(t).On("", testkit.InOrder(reply{Shell: "true", InputTokens: 1000, OutputTokens: 100}))
	p := projectWithAgents(t, `{"maxConcurrentAgents":8,"dailyBudget":{"tokens":`+strconv.Itoa(limit)+`}}`, model.Codex())
	for range 8 {
		p.create("Spend for ever", `,"workspace":"shared"`)
	}
	var status testkit.Value
	testkit.Eventually(t, "all wait for the budget", func() bool {
		status = p.call("system/status", `{}`)
		return status.Text("tasks.queued") == "8" && status.Text("attention.0.kind") == "budget"
	})
	spent := len(model.Requests("")) * perRequest
	t.Logf("%d requests, for a budget of %d", spent/perRequest, limit/perRequest)
	if counted, _ := strconv.Atoi(status.Text("usage.inputTokens")); counted*perRequest/1000 < limit || spent > limit+8*2*perRequest {
		t.Errorf("%d tokens were spent, and %d read were counted, under a budget of %d", spent, counted, limit)
	}
}

func TestRunKeepsTheBestOfThreeTries(t *testing.T) {
	model := testkit.NewModel(t).On("", func(turn testkit.Turn) reply {
		return nextReply(turn, reply{Shell: map[string]string{
			"claude": "echo 'exit 0' > tests/add.sh", "gemini": "echo 'echo 5' > add.sh", "codex": `echo 'echo $(($1 + $2))' > add.sh`,
		}[turn.Runtime]}, done)
	})
	p := projectWithAgents(t, `{"verify":["sh tests/add.sh"]}`, model.ClaudeWithKey(), model.Codex(), model.Gemini())
	p.env = append(p.env, "CLAUDE_FLOW_COORDINATION_MAX_RETRIES=0")
	testkit.Git(t, p.dir, "config", "core.excludesFile", testkit.Write(t, t.TempDir(), "ignore", "claude-flow.config.json\n"))
	testkit.Commit(t, p.dir, "add.sh", "echo $(($1 - $2))\n", "tests/add.sh", `sum=$(sh add.sh 2 2); echo "2 + 2 gave $sum"; [ $sum = 4 ]`)
	run := p.run(p.command(plainBinary, "run", "mend the sum", "--tries", "claude,gemini,codex", "--merge", "--budget", "3"))
	testkit.Equal(t, run.status, 0)
	testkit.Has(t, strings.Join(strings.Fields(run.stdout), " "), "completed, verified", "codex chosen")
	testkit.Equal(t, testkit.Git(t, p.dir, "show", "--name-only", "--format=", "main")+p.read("add.sh"), "add.shecho $(($1 + $2))\n")
	tries := p.call("tasks/list", `{}`).Column("tasks.3.tries", "taskId")
	testkit.Has(t, p.must(plainBinary, "tasks", "diff", tries[0]), "+exit 0")
	testkit.Has(t, p.must(plainBinary, "tasks", "diff", tries[1]), "+echo 5")
}
