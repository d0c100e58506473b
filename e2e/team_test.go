package e2e_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

type reply = testkit.Reply

var done = reply{Text: "Done."}

// projectWithAgents returns a project that is a repository, with real agent CLIs as its runtimes. orchestrator is that section of its settings.
func projectWithAgents(t *testing.T, orchestrator string, clis ...testkit.CLI) *project {
	t.Helper()
	p := newProject(t, "CLAUDE_FLOW_COORDINATION_RETRY_DELAY=1ms", "CLAUDE_FLOW_ORCHESTRATOR_DEFAULT_RUNTIME="+clis[0].Runtime)
	testkit.Commit(t, p.dir, "shared.txt", "nobody\n")
	testkit.Write(t, p.dir, "claude-flow.config.json", fmt.Sprintf(`{"runtimes":%s,"orchestrator":%s}`, testkit.Runtimes(clis...), orchestrator))
	return p
}

func TestThreeVendorsLandSixTasks(t *testing.T) {
	testkit.NeedLinux(t)
	model := testkit.NewModel(t)
	clis := []testkit.CLI{model.ClaudeWithKey(), model.Codex(), model.Gemini()}
	p := projectWithAgents(t, `{"verify":["! grep '<<<' shared.txt"]}`, clis...)
	together := make(chan struct{})
	var ids []string
	for i := range 6 {
		name := fmt.Sprint("part", i)
		work := "echo done > " + name + "; setsid sleep 600 >/dev/null 2>&1 &"
		if i < 2 {
			work = "echo " + name + " > shared.txt; " + work
		}
		model.On(name, func(turn testkit.Turn) reply {
			if strings.Contains(turn.Last, "left conflicts") {
				return nextReply(turn, reply{Shell: "grep ^part shared.txt | sort > both; mv both shared.txt"}, done)
			}
			return nextReply(turn, reply{Shell: work, Hold: together}, done)
		})
		ids = append(ids, p.create("Write "+name, `,"runtime":%s,"merge":true`, clis[i%3].Runtime))
	}
	for i := range ids {
		model.Await(fmt.Sprint("part", i), 1)
	}
	testkit.Equal(t, len(processesOf(ids...)) >= 6, true)
	close(together)

	var errors []string
	for i, id := range ids {
		task := p.wait(id)
		testkit.Equal(t, task.Text("error")+task.Text("verified")+task.Text("changes.merged"), "truetrue")
		testkit.Equal(t, testkit.Git(t, p.dir, "show", fmt.Sprint("main:part", i)), "done")
		errors = append(errors, task.Column("attempts", "error.kind")...)
	}
	testkit.Equal(t, strings.Join(errors, ""), "conflict")
	testkit.Equal(t, p.read("shared.txt"), "part0\npart1\n")
	testkit.Equal(t, testkit.Git(t, p.dir, "branch")+testkit.Git(t, p.dir, "status", "--short", "--untracked-files=no"), "* main")
	testkit.NoCheckouts(t, p.checkouts())
	testkit.Equal(t, processesOf(ids...), nil)
}

func TestRealAgentsChangesThatFailTogetherNeverBothLand(t *testing.T) {
	t.Parallel()
	model, together := testkit.NewModel(t), make(chan struct{})
	p := projectWithAgents(t, `{"verify":["[ ! -e claude -o ! -e codex ]"]}`, model.ClaudeWithKey(), model.Codex())
	testkit.Write(t, p.dir, "shared.txt", "my own edit\n")
	model.On("", func(turn testkit.Turn) reply {
		return nextReply(turn, reply{Shell: "touch " + turn.Runtime, Hold: together}, done)
	})
	first, second := p.create("Sign it", `,"merge":true,"maxAttempts":1,"runtime":"claude"`), p.create("Sign it", `,"merge":true,"maxAttempts":1,"runtime":"codex"`)
	model.Await("", 2)
	close(together)
	testkit.Equal(t, p.wait(first).Text("error.kind")+p.wait(second).Text("error.kind"), "verify")
	testkit.Equal(t, len(strings.Fields(testkit.Git(t, p.dir, "ls-tree", "--name-only", "main"))), 2)
	testkit.Equal(t, p.read("shared.txt")+testkit.Git(t, p.dir, "status", "--short", "--untracked-files=no"), "my own edit\n M shared.txt")
}

func TestEightTasksShareABudgetThatCoversThree(t *testing.T) {
	t.Parallel()
	model, together := testkit.NewModel(t), make(chan struct{})
	p := projectWithAgents(t, `{"dailyBudget":3}`, model.ClaudeWithKey())
	model.On("", testkit.InOrder(reply{Shell: "true", OutputTokens: 15_000, Hold: together})) // and so on for ever
	var ids []string
	for range 8 {
		ids = append(ids, p.create("Go on", `,"budget":{"usd":1}`))
	}
	model.Await("", 3)
	for _, id := range ids[3:] {
		testkit.Has(t, p.task(id).Text("waitingOn"), "the day has a budget of $3", "$3 set aside for running attempts", "needs $1")
	}
	close(together)
	for _, id := range ids[:3] {
		testkit.Equal(t, p.wait(id).Column("attempts", "error.kind"), []string{"budget"})
	}

	usage, requests := p.call("system/status", `{}`).At("usage"), len(model.Requests(""))
	spent, err := strconv.ParseFloat(usage.Text("usd"), 64)
	testkit.OK(t, err)
	testkit.Equal(t, usage.Text("outputTokens"), fmt.Sprint(15_000*requests)) // none went uncounted
	if each := spent / float64(requests); each > 0.5 || spent < 3 || spent > 3+3*each {
		t.Errorf("%d requests cost $%g", requests, spent)
	}
	for _, id := range ids[3:] {
		task := p.task(id)
		testkit.Has(t, task.Text("status")+task.Text("attempts")+task.Text("waitingOn"), "queued[]the day", "raise orchestrator.dailyBudget")
	}
	testkit.Has(t, p.must(binary, "status"), "5 queued", "the day has a budget of $3")
}

func TestAUsageLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{"idleExit":"3s"}`, model.ClaudeWithSubscription())
	resets := sync.OnceValue(func() time.Time { return time.Now().Add(15 * time.Second).Truncate(time.Second) })
	var early atomic.Int32
	model.On("", func(turn testkit.Turn) reply {
		if time.Now().Before(resets()) {
			early.Add(1)
			return reply{Status: 429, Resets: resets()}
		}
		return nextReply(turn, reply{Shell: "echo somebody > shared.txt"}, done)
	})
	id := p.create("Take a turn", `,"maxAttempts":1,"merge":true,"verify":[]`)
	var status string
	testkit.Eventually(t, "the runtime is paused", func() bool {
		status = p.must(binary, "status")
		return strings.Contains(status, "1 paused")
	})
	testkit.Has(t, status, "claude is paused until "+resets().UTC().Format(time.RFC3339), "go on by themselves")

	// From here on nothing calls the daemon, so only the task keeps it there.
	testkit.Eventually(t, "the work has landed", func() bool { return p.read("shared.txt") == "somebody\n" })
	testkit.Eventually(t, "the daemon has left", func() bool { return p.daemonFile().Text("pid") == "" })
	testkit.Equal(t, early.Load(), 1)
	testkit.Equal(t, p.task(id).Column("attempts", "outcome"), []string{"interrupted", "completed"})
}

func TestAfterACrashTheOldAgentIsGoneAndItsFilesAreNot(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	model, outside := testkit.NewModel(t), t.TempDir()
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey())
	p.env = append(p.env, "CLAUDE_FLOW_SANDBOX_WRITE="+outside)
	testkit.Write(t, outside, "stubborn.sh", "cd "+outside+"\n"+testkit.HardToKill)
	model.On("", testkit.InOrder(reply{Shell: "echo half > draft; sh " + outside + "/stubborn.sh"}))
	id := p.create("Write a draft", `,"maxAttempts":1,"merge":true,"verify":[]`)
	old := append(testkit.AwaitPids(t, outside), processesOf(id)...)
	testkit.Eventually(t, "the cost so far is stored", func() bool { return p.task(id).Text("attempts.0.usage.usd") != "" })
	p.crash()
	testkit.Equal(t, slices.ContainsFunc(old, testkit.Alive), true)

	model.On("", func(turn testkit.Turn) reply {
		testkit.AllGone(t, old)
		testkit.Equal(t, strings.Count(turn.Prompt, "Write a draft"), 2) // it is the same conversation
		return nextReply(turn, reply{Shell: "echo whole >> draft"}, done)
	})
	task := p.wait(id)
	testkit.Equal(t, task.Column("attempts", "outcome"), []string{"interrupted", "completed"})
	testkit.Equal(t, task.Text("attempts.0.usage.inputTokens"), "100")
	testkit.Equal(t, task.Text("attempts.0.usage.usd") != "", true) // as reported before the crash
	testkit.Equal(t, p.read("draft"), "half\nwhole\n")
	testkit.NoCheckouts(t, p.checkouts())
}

func TestACoordinatorGathersItsChildrenWithOnePlace(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{"maxConcurrentAgents":1}`, model.ClaudeWithKey(), model.Codex())
	for _, side := range []string{"left", "right"} {
		model.On("the "+side+" half", testkit.InOrder(reply{Shell: "echo " + side + " > " + side}, reply{Text: side + " is ready"}))
	}
	model.On("among 2 implementers", func(turn testkit.Turn) reply {
		n, all := len(turn.Results), strings.Join(turn.Results, "\n")
		if n < 2 {
			return reply{DaemonTool: "tasksCreate", Input: testkit.JSON(`{"type":"t","description":%s,"runtime":%s}`,
				"Build the "+[]string{"left", "right"}[n]+" half", []string{"claude", "codex"}[n])}
		}
		for i, side := range []string{"left", "right"} {
			if !slices.ContainsFunc(turn.Results, func(r string) bool {
				return strings.Contains(r, side+" is ready") && strings.Contains(r, `"done":true`)
			}) {
				return reply{DaemonTool: "tasksWait", Input: testkit.JSON(`{"taskId":%s}`, regexp.MustCompile(`task_\w+`).FindString(turn.Results[i]))}
			}
		}
		return reply{Text: strings.Join(slices.Compact(regexp.MustCompile(`\w+ is ready`).FindAllString(all, -1)), ", ")}
	})
	run := p.run(p.command(binary, "run", "Build a bridge", "--team", "2", "--merge", "--budget", "$5", "--verify", "cat left right"))
	testkit.Equal(t, run.status, 0)
	testkit.Has(t, run.stdout, "left is ready, right is ready", "completed, verified", "merged: left, right")
	testkit.Has(t, run.stderr, "completed  Build the right half")
	testkit.Equal(t, p.read("left")+p.read("right")+testkit.Git(t, p.dir, "branch"), "left\nright\n* main")
}

func TestOpeningATaskResumesItsAgentOnItsBranch(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey())
	model.On("", testkit.InOrder(reply{Shell: "echo first > notes"}, done))
	id := p.wait(p.create("Take notes", `,"verify":["test -s notes"]`)).Text("id")

	// With no terminal, Claude Code takes one message from stdin.
	model.On("", func(turn testkit.Turn) reply {
		testkit.Has(t, turn.Prompt, "Take notes", "Tidy them")
		return nextReply(turn, reply{Tool: "Bash", Input: testkit.JSON(`{"command":"cat notes"}`)}, reply{Text: "They say " + strings.Join(turn.Results, "")})
	})
	open := p.command(binary, "tasks", "open", id)
	open.Stdin = strings.NewReader("Tidy them")
	testkit.Has(t, p.run(open).stdout, "They say first")
	testkit.Equal(t, p.task(id).Text("verified"), "true")
	testkit.NoCheckouts(t, p.checkouts())
}

func TestOnlyClaudeCodeIsStoppedInMidRunAndTokensGetAPrice(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey(), model.Codex())
	testkit.Write(t, p.dir, "claude-flow.config.json", strings.Replace(p.read("claude-flow.config.json"), `"codex":{`, `"codex":{"prices":{"input":1000,"output":10000},`, 1))
	never := make(chan struct{})
	model.On("", func(turn testkit.Turn) reply {
		if turn.Runtime == "claude" && len(turn.Results) > 1 {
			return reply{Hold: never}
		}
		return nextReply(turn, reply{Shell: "true"}, reply{Shell: "true"}, done)
	})
	testkit.Has(t, p.wait(p.create("Go on", `,"budget":{"tokens":150},"runtime":"claude"`)).Text("error.message"), "a budget of 150 tokens")
	model.On("Be brief", testkit.InOrder(done))
	testkit.Equal(t, p.wait(p.create("Be brief", `,"budget":{"tokens":50},"runtime":"claude"`)).Text("status"), "completed")
	task := p.wait(p.create("Go on", `,"budget":{"tokens":150},"runtime":"codex"`))
	testkit.Equal(t, task.Text("status")+" "+task.Text("usage.usd"), "failed 0.4")
}
