package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func example(name string) string { return filepath.Join(testkit.Root(), "examples", name+".yaml") }

func TestTheExampleThatFixesUntilGreen(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey())
	model.On("mend it", func(turn testkit.Turn) reply {
		testkit.Has(t, turn.Prompt, "No such file") // what the test printed
		return nextReply(turn, reply{Shell: "touch fixed"}, done)
	})
	testkit.Has(t, p.must(binary, "run", example("fix-until-green"), "--param", "check=cat fixed"), "failed, allowed", "completed, verified", "fix: merged: fixed")
	testkit.Has(t, p.must(binary, "run", example("fix-until-green"), "--param", "check=cat fixed"), "1 completed, 1 skipped")
	testkit.Equal(t, len(model.Requests("mend it")), 2)
}

func TestTheExampleWithASecondVendorsReview(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey(), model.Codex())
	model.On("Greet", func(turn testkit.Turn) reply {
		switch {
		case turn.Runtime == "codex" && strings.Contains(turn.Prompt, "+please"):
			return reply{Text: "VERDICT: APPROVE"}
		case turn.Runtime == "codex":
			return reply{Text: "Be polite.\nVERDICT: REJECT"}
		case strings.Contains(turn.Last, "Be polite."):
			return nextReply(turn, reply{Shell: "echo please >> greeting"}, done)
		}
		return nextReply(turn, reply{Shell: "echo hello >> greeting"}, done)
	})
	out := p.must(binary, "run", example("implement-and-review"), "--param", "goal=Greet", "--param", "check=test -s greeting")
	testkit.Has(t, out, "2 completed", "implement: merged: greeting", "review by codex: approved")
	testkit.Equal(t, p.read("greeting"), "hello\nplease\n")
}

func TestTheExampleThatFansOutResearch(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{}`, model.ClaudeWithKey())
	model.On("List three to six", func(turn testkit.Turn) reply {
		if !strings.Contains(turn.Last, "its output lacks questions") {
			return reply{Text: "Why, and how."}
		}
		return reply{Text: `{"questions":["why?","how?"]}`}
	})
	model.On("Answer this question", func(turn testkit.Turn) reply {
		return reply{Text: "Found " + regexp.MustCompile(`file: (\w+)`).FindStringSubmatch(turn.Last)[1]}
	})
	model.On("Write a report", func(turn testkit.Turn) reply {
		return reply{Text: strings.Join(regexp.MustCompile(`(?m)^Found \w+$`).FindAllString(turn.Last, -1), "; ")}
	})
	testkit.Has(t, p.must(binary, "run", example("research")), "research[0]", "research[1]", "wrote research.md", "$0.00")
	testkit.Equal(t, p.read("research.md"), "Found why; Found how\n")
}

func TestTheNightlyExampleOnABackgroundDaemon(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t)
	p := projectWithAgents(t, `{"idleExit":"1s"}`, model.ClaudeWithKey())
	source, err := os.ReadFile(example("nightly-update"))
	testkit.OK(t, err)
	testkit.Write(t, p.dir, ".claude-flow/workflows/nightly-update.yaml", string(source))
	model.On("Adapt the code", testkit.InOrder(reply{Shell: "cp lock code"}, done))
	testkit.Has(t, p.must(binary, "workflow", "schedule", "nightly-update", "@every 3s", "--param", "update=echo 2 > lock", "--param", "check=cmp lock code"), "runs next at")
	model.Await("Adapt the code", 1) // with no client, for longer than idleExit
	testkit.Has(t, p.must(binary, "workflow", "list"), "nightly-update", "@every 3s", "Update the dependencies")
	p.must(binary, "workflow", "schedule", "nightly-update", "--remove")

	runs := p.call("workflow/status", `{}`).Column("runs", "id")
	run := p.call("workflow/status", `{"runId":%s,"wait":"45s"}`, runs[len(runs)-1]).At("run")
	testkit.Equal(t, run.Column("tasks", "status"), []string{"completed", "failed", "completed"})
	testkit.Equal(t, testkit.Git(t, p.dir, "show", p.task(run.Text("tasks.2.taskId")).Text("changes.branch")+":code"), "2")
	testkit.Eventually(t, "the daemon has left", func() bool { return p.daemonFile().Text("pid") == "" })
}
