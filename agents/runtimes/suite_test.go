package runtimes_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

// driver is a row of the suite: a CLI, and how it differs.
type driver struct {
	name string
	cli  func(*testkit.Model) testkit.CLI
	// priced says that it reports dollars, and opens is the start of the arguments that open a conversation.
	priced bool
	opens  string
}

var drivers = []driver{
	{name: "claude", cli: (*testkit.Model).Claude, priced: true, opens: "--resume="},
	{name: "codex", cli: (*testkit.Model).Codex, opens: "resume "},
	{name: "gemini", cli: (*testkit.Model).Gemini, opens: "--resume="},
	{name: "opencode", cli: (*testkit.Model).OpenCode, priced: true, opens: "--session="},
}

var behaviours = map[string]func(*testing.T, driver){
	"works":                 works,
	"instructions":          followsInstructions,
	"resumes":               resumes,
	"unknown conversation":  startsOver,
	"failed login":          failsWith(401, tasks.KindAuth),
	"server error":          failsWith(500, tasks.KindRuntime),
	"usage limit":           reachesUsageLimit,
	"too many requests":     reachesRateLimit,
	"cancel ends processes": cancels,
}

func TestEveryDriver(t *testing.T) {
	t.Parallel()
	for _, d := range drivers {
		for name, check := range behaviours {
			t.Run(d.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				check(t, d)
			})
		}
	}
}

// TestOneModelServesEveryCLIAtOnce has two tasks on each, which share its driver and its new home.
func TestOneModelServesEveryCLIAtOnce(t *testing.T) {
	model, release := testkit.NewModel(t), make(chan struct{})
	waits := map[string]func() attempt{}
	for _, d := range drivers {
		cli := d.cli(model)
		shared := rigFor(t, cli).set().Driver(d.name)
		for _, marker := range []string{d.name + " task 1", d.name + " task 10"} {
			model.On(marker, testkit.InOrder(
				testkit.Reply{Flow: "memoryStore", Input: testkit.JSON(`{"content":%s}`, marker), Hold: release},
				testkit.Reply{Text: marker + " is done", InputTokens: 5000, OutputTokens: 70},
			))
			r := rigFor(t, cli)
			r.job.Prompt, r.job.Model = "Do "+marker+", which follows claude task 1.", map[string]string{"claude": "claude-chosen", "codex": "chosen"}[d.name]
			waits[marker] = r.startOn(t.Context(), shared)
		}
	}
	testkit.Eventually(t, "every task waits for the model", func() bool { return model.Held() == len(waits) })
	close(release)
	for marker, wait := range waits {
		a := wait()
		testkit.OK(t, a.err)
		testkit.Equal(t, a.Text, marker+" is done")
		testkit.Equal(t, [2]int64{a.Usage.InputTokens, a.Usage.OutputTokens}, [2]int64{5100, 80})
		testkit.Equal(t, len(model.Requests(marker)), 2)
		turn := model.Await(marker, 2)
		testkit.Has(t, marker, turn.Runtime)
		testkit.Has(t, turn.Results[0], "stored "+marker)
		testkit.Equal(t, turn.Model, map[string]string{"claude": "claude-chosen", "codex": "chosen", "gemini": "gemini-2.5-pro", "opencode": "scripted"}[turn.Runtime])
	}
}

var done = testkit.Reply{Text: "The lamp is lit."}

// spent checks that an attempt counted so many of the model's replies.
func (d driver) spent(t *testing.T, a attempt, replies int64) {
	t.Helper()
	testkit.Equal(t, [2]int64{a.Usage.InputTokens, a.Usage.OutputTokens}, [2]int64{100 * replies, 10 * replies})
	testkit.Equal(t, a.Usage.USD > 0, d.priced)
	if replies > 1 { // only Claude Code can be stopped between requests, and never after its last
		testkit.Equal(t, budget.Of(a.reported.Usage).Tokens, map[string]int64{"claude": 110 * (replies - 1)}[d.name])
	}
}

// works runs in a folder that is in no repository.
func works(t *testing.T, d driver) {
	var r *rig
	r = newRig(t, d.cli, func(turn testkit.Turn) testkit.Reply {
		return testkit.InOrder(
			testkit.Reply{Shell: `echo lit > lamp; echo {} > "$CLAUDE_FLOW_OUTPUT"; echo sum $((40+2)); curl -s ` + r.job.URL + `/nothing; env | grep -F ` + rigToken + `; true`},
			testkit.Reply{Flow: "memoryStore", Input: testkit.JSON(`{"content":"oil is low"}`)},
			done,
		)(turn)
	})
	testkit.Write(t, r.job.Dir, "AGENTS.md", "Polish the lens.")
	a := r.succeed()
	testkit.Equal(t, a.Text, done.Text)
	testkit.Equal(t, r.sh("ls -A; cat lamp"), "AGENTS.md\nlamp\nlit\n")
	testkit.Equal(t, a.output, "{}\n")
	d.spent(t, a, 3)

	turn := r.heard()
	testkit.Has(t, turn.System+turn.Prompt, r.job.SystemPrompt, "working unattended", "Polish the lens.")
	testkit.Has(t, turn.Last, r.job.Prompt)
	testkit.Has(t, strings.Join(turn.Tools, " "), "memoryStore")
	testkit.Has(t, strings.Join(turn.Results, "\n"), "sum 42", "404 page not found", "stored oil is low")
	testkit.Lacks(t, strings.Join(turn.Results, "\n"), "="+rigToken)
	testkit.Has(t, a.log, "echo lit", "sum 42", "memoryStore", done.Text)
	testkit.Lacks(t, a.log, `"type":`, `"jsonrpc"`)
}

// followsInstructions runs in a folder of a linked worktree.
func followsInstructions(t *testing.T, d driver) {
	r := newRig(t, d.cli, testkit.InOrder(testkit.Reply{Shell: "touch new; git add new"}, done))
	testkit.Write(t, r.job.Dir, "main/CLAUDE.md", "Count the ships.")
	testkit.Write(t, r.job.Dir, "main/tower/AGENTS.md", "Mind the stairs.")
	r.sh("cd main; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first; git worktree add -q ../linked")
	r.job.Dir = filepath.Join(r.job.Dir, "linked", "tower")
	r.succeed()
	testkit.Has(t, r.heard().System+r.heard().Prompt, "Count the ships.", "Mind the stairs.")
	testkit.Equal(t, strings.Count(r.heard().System+r.heard().Prompt, "Mind the stairs."), 1)
	testkit.Equal(t, r.sh("git status --porcelain"), "A  tower/new\n")
}

func resumes(t *testing.T, d driver) {
	r := newRig(t, d.cli, testkit.InOrder(testkit.Reply{Shell: "echo round >> rounds"}, done))
	first := r.succeed()
	r.job.Prompt = "Wind the clock."
	second := r.succeed()
	testkit.Equal(t, r.sh("cat rounds"), "round\nround\n")
	testkit.Has(t, r.heard().Last, "Wind the clock.")
	d.spent(t, second, 2)
	testkit.Equal(t, math.Round(second.Usage.USD*1e9), math.Round(first.Usage.USD*1e9))
	testkit.Equal(t, strings.Count(second.log, done.Text), 1)
	id, _, _ := strings.Cut(r.job.Conversation, " ")
	testkit.Equal(t, strings.Join(r.set().Interactive(r.name, r.job.Conversation), " "), r.settings.Command+" "+d.opens+id)
	testkit.Has(t, r.heard().Prompt, "Trim the wick.")
}

// startsOver has a conversation from another home, which this one has never heard of.
func startsOver(t *testing.T, d driver) {
	lost := newRig(t, d.cli, testkit.InOrder(done)).succeed().reported.Conversation
	r := newRig(t, d.cli, testkit.InOrder(done))
	r.job.Conversation = lost
	a := r.succeed()
	testkit.Equal(t, a.Text, done.Text)
	d.spent(t, a, 1)
	if a.reported.Conversation == "" || a.reported.Conversation == lost {
		t.Errorf("want a new conversation, got %q", a.reported.Conversation)
	}
}

func kindOf(err error) tasks.ErrorKind {
	if failure, ok := errors.AsType[*tasks.Error](err); ok {
		return failure.Kind
	}
	return ""
}

func failsWith(status int, kind tasks.ErrorKind) func(*testing.T, driver) {
	return func(t *testing.T, d driver) {
		testkit.Equal(t, kindOf(newRig(t, d.cli, testkit.InOrder(testkit.Reply{Status: status})).run().err), kind)
	}
}

func limitOf(t *testing.T, a attempt) *agents.LimitError {
	t.Helper()
	limit, ok := errors.AsType[*agents.LimitError](a.err)
	if !ok {
		t.Fatalf("want a limit, got %v", a.err)
	}
	return limit
}

// reachesUsageLimit also has each reply counted once, in the attempt that it came in.
func reachesUsageLimit(t *testing.T, d driver) {
	resets := time.Now().Add(50 * time.Hour).Truncate(time.Second)
	r := newRig(t, d.cli, func(turn testkit.Turn) testkit.Reply {
		if strings.Contains(turn.Last, "Go on.") {
			return done
		}
		return testkit.InOrder(testkit.Reply{Shell: "true"}, testkit.Reply{Status: 429, Resets: resets})(turn)
	})
	r.settings.Env["TZ"] = "Asia/Kathmandu"
	a := r.run()
	if late := limitOf(t, a).Until.Sub(resets); late < 0 || late > time.Minute {
		t.Errorf("the limit ends at %v, not %v", resets, limitOf(t, a).Until)
	}
	d.spent(t, a, 1)
	r.job.Prompt = "Go on."
	d.spent(t, r.succeed(), 1)
}

func reachesRateLimit(t *testing.T, d driver) {
	testkit.Equal(t, limitOf(t, newRig(t, d.cli, testkit.InOrder(testkit.Reply{Status: 429})).run()).Until, time.Time{})
}

// cancels also has the conversation go on afterwards.
func cancels(t *testing.T, d driver) {
	testkit.NeedLinux(t)
	r := newRig(t, d.cli, func(turn testkit.Turn) testkit.Reply {
		if strings.Contains(turn.Last, "Go on.") {
			return done
		}
		return testkit.Reply{Shell: "sh stubborn.sh"}
	})
	testkit.Write(t, r.job.Dir, "stubborn.sh", testkit.Stubborn)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := r.start(ctx)
	pids := testkit.Pids(t, r.job.Dir)
	cancel()
	first := wait()
	testkit.Fails(t, first.err)
	testkit.AllGone(t, pids)
	testkit.Equal(t, len(r.model.Requests("")), 1)
	if d.name != "opencode" { // whose tokens take another run of it to learn
		testkit.Equal(t, first.Usage.InputTokens, 100)
	}
	testkit.Equal(t, r.sh("ls -A"), "pids\nstubborn.sh\n")

	r.job.Prompt = "Go on."
	d.spent(t, r.succeed(), 1)
	testkit.Has(t, r.heard().Prompt, "Trim the wick.")
}
