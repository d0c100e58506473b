package runtimes_test

import (
	"cmp"
	"context"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	shared "github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
)

func TestMain(m *testing.M) { runtimetest.Main(m) }

// driver is a row of the suite: a CLI, and how it differs.
type driver struct {
	name string
	cli  func(*testkit.Model) testkit.CLI
	// priced says that it reports dollars, and resumeArgs is the start of the arguments that resume a conversation on a terminal.
	priced     bool
	resumeArgs string
	// instructions is the user's file of them, below the CLI's home, and skills the user's folder of skills.
	instructions, skills string
}

var drivers = []driver{
	{name: "claude", cli: (*testkit.Model).ClaudeWithSubscription, priced: true, resumeArgs: "--resume=", instructions: ".claude/CLAUDE.md", skills: ".claude/skills"},
	{name: "codex", cli: (*testkit.Model).Codex, resumeArgs: "resume ", instructions: "AGENTS.md", skills: "skills"},
	{name: "gemini", cli: (*testkit.Model).Gemini, resumeArgs: "--resume=", instructions: ".gemini/GEMINI.md", skills: ".gemini/skills"},
	{name: "opencode", cli: (*testkit.Model).OpenCode, priced: true, resumeArgs: "--session=", instructions: ".config/opencode/AGENTS.md", skills: ".config/opencode/skills"},
}

var behaviours = map[string]func(*testing.T, driver){
	"failed login":          failsWith(401, tasks.KindAuth),
	"server error":          meetsOutage,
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

// TestEveryDriverOnAnOlderKernel holds Landlock to ABI 4, where no Unix socket can be made. That takes a process of its own.
func TestEveryDriverOnAnOlderKernel(t *testing.T) {
	const inChild = "FLOW_TEST_OLDER_KERNEL"
	if os.Getenv(inChild) == "" {
		t.Parallel()
		drivers[0].cli(testkit.NewModel(t)) // skips the test if there are no CLIs
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		child.Env = append(os.Environ(), inChild+"=1")
		out, err := child.CombinedOutput()
		if err != nil || strings.Count(string(out), "--- PASS") != 1+len(drivers) {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	testkit.OK(t, os.Setenv("CLAUDE_FLOW_LANDLOCK_ABI", "4")) //nolint:usetesting // t.Setenv forbids parallel subtests
	testkit.Equal(t, runtime.GOOS == "linux" && sandbox.Supported().Sockets, false)
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			worksResumesAndStartsOver(t, d)
		})
	}
}

// commit is a command that commits a new file in a repository.
const commit = "touch new; git add new; git -c user.name=a -c user.email=a@example.com commit -qm second"

// TestOneModelServesEveryCLIAtOnce has two tasks on each, which share its driver and the user's settings.
func TestOneModelServesEveryCLIAtOnce(t *testing.T) {
	runtimetest.SkipIfShort(t)
	model, release := testkit.NewModel(t), make(chan struct{})
	waits := map[string]func() runtimetest.Attempt{}
	for _, d := range drivers {
		cli := d.cli(model)
		one := runtimetest.WithoutModel(t, cli).Set().Driver(d.name)
		for _, marker := range []string{d.name + " task 1", d.name + " task 10"} {
			model.On(marker, testkit.InOrder(
				testkit.Reply{DaemonTool: "memoryStore", Input: testkit.JSON(`{"content":%s}`, marker), Hold: release},
				testkit.Reply{Text: marker + " is done", InputTokens: 5000, OutputTokens: 70},
			))
			r := runtimetest.WithoutModel(t, cli)
			r.Job.Prompt, r.Job.Model = "Do "+marker+", which follows claude task 1.", map[string]string{"claude": "claude-chosen", "codex": "chosen"}[d.name]
			waits[marker] = r.StartOn(t.Context(), one)
		}
	}
	testkit.Eventually(t, "every task waits for the model", func() bool { return model.Held() == len(waits) })
	close(release)
	for marker, wait := range waits {
		a := wait()
		testkit.OK(t, a.Err)
		testkit.Equal(t, a.Text, marker+" is done")
		testkit.Equal(t, [2]int64{a.Usage.InputTokens, a.Usage.OutputTokens}, [2]int64{5100, 80})
		testkit.Equal(t, len(model.Requests(marker)), 2)
		turn := model.Await(marker, 2)
		testkit.Has(t, marker, turn.Runtime)
		testkit.Has(t, turn.Results[0], "stored "+marker)
		testkit.Equal(t, turn.Model, map[string]string{"claude": "claude-chosen", "codex": "chosen", "gemini": "gemini-2.5-pro", "opencode": "scripted"}[turn.Runtime])
	}
}

// checkUsage checks that an attempt counted so many of the model's replies.
func (d driver) checkUsage(t *testing.T, a runtimetest.Attempt, replies int64) {
	t.Helper()
	testkit.Equal(t, [2]int64{a.Usage.InputTokens, a.Usage.OutputTokens}, [2]int64{100 * replies, 10 * replies})
	testkit.Equal(t, a.Usage.USD > 0, d.priced)
	if reported := budget.Of(a.Reported.Usage).Tokens; replies > 1 && reported > 110*(replies-1) {
		t.Errorf("%d tokens were reported as it ran, so it could be stopped after its last request", reported)
	}
}

// worksResumesAndStartsOver has each step use the conversation of the last, since starting a CLI takes seconds.
func worksResumesAndStartsOver(t *testing.T, d driver) {
	r, first := works(t, d)
	resumes(t, d, r, first)
	startsOverAndCommits(t, d, r.Job.Conversation)
}

// works runs in a folder that is in no repository.
func works(t *testing.T, d driver) (*runtimetest.Rig, runtimetest.Attempt) {
	var r *runtimetest.Rig
	r = runtimetest.New(t, d.cli, func(turn testkit.Turn) testkit.Reply {
		return testkit.InOrder(
			testkit.Reply{Shell: `echo lit >> lamp; echo {} > "$CLAUDE_FLOW_OUTPUT"; echo sum $((40+2)); curl -s ` + r.Job.URL + `/nothing; env | grep -F ` + runtimetest.Token + `; true`},
			testkit.Reply{DaemonTool: "memoryStore", Input: testkit.JSON(`{"content":"oil is low"}`)},
			runtimetest.Done,
		)(turn)
	})
	testkit.Write(t, r.Job.Dir, "AGENTS.md", "Polish the lens.")
	users := cmp.Or(r.Settings.Env["CODEX_HOME"], r.Settings.Env["HOME"])
	testkit.Write(t, users, d.instructions, "Wear a coat.")
	testkit.Write(t, users, d.skills+"/bowline/SKILL.md", "---\nname: bowline\ndescription: Ties a knot.\n---\nMake a loop.\n")
	listing := "find '" + users + "' -type f -exec cksum {} + | sort"
	before := r.Shell(listing)
	a := r.MustRun()
	testkit.Equal(t, a.Text, runtimetest.Done.Text)
	testkit.Equal(t, r.Shell("ls -A; cat lamp"), "AGENTS.md\nlamp\nlit\n")
	testkit.Equal(t, a.Output, "{}\n")
	testkit.Equal(t, r.Shell(listing), before)
	d.checkUsage(t, a, 3)

	turn := r.LastRequest()
	testkit.Has(t, turn.System+turn.Prompt, r.Job.SystemPrompt, "working unattended", "Polish the lens.", "Wear a coat.", "bowline")
	testkit.Has(t, turn.Last, r.Job.Prompt)
	testkit.Has(t, strings.Join(turn.Tools, " "), "memoryStore")
	testkit.Has(t, strings.Join(turn.Results, "\n"), "sum 42", "404 page not found", "stored oil is low")
	testkit.Lacks(t, strings.Join(turn.Results, "\n"), "="+runtimetest.Token)
	testkit.Has(t, a.Log, "echo lit", "sum 42", "memoryStore", runtimetest.Done.Text)
	testkit.Lacks(t, a.Log, `"type":`, `"jsonrpc"`)
	return r, a
}

// resumes runs the script of works again, in another folder.
func resumes(t *testing.T, d driver, r *runtimetest.Rig, first runtimetest.Attempt) {
	r.Job.Prompt = "Wind the clock."
	r.Shell("mkdir moved; mv lamp moved") // as to the checkout of `tasks open`
	r.Job.Dir = filepath.Join(r.Job.Dir, "moved")
	second := r.MustRun()
	testkit.Equal(t, r.Shell("cat lamp"), "lit\nlit\n")
	testkit.Has(t, r.LastRequest().Last, "Wind the clock.")
	d.checkUsage(t, second, 3)
	testkit.Equal(t, math.Round(second.Usage.USD*1e9), math.Round(first.Usage.USD*1e9))
	testkit.Equal(t, strings.Count(second.Log, runtimetest.Done.Text), 1)
	id, _, _ := strings.Cut(r.Job.Conversation, " ")
	testkit.Equal(t, strings.Join(r.Set().Interactive(r.Name, shared.Resume{Conversation: r.Job.Conversation}), " "), r.Settings.Command+" "+d.resumeArgs+id)
	testkit.Has(t, r.LastRequest().Prompt, "Trim the wick.")
}

// startsOverAndCommits runs in a folder of a repository, and is given a conversation that its new home does not have.
func startsOverAndCommits(t *testing.T, d driver, lost string) {
	r := runtimetest.New(t, d.cli, testkit.InOrder(testkit.Reply{Shell: commit}, runtimetest.Done))
	testkit.Write(t, r.Job.Dir, "main/CLAUDE.md", "Count the ships.")
	testkit.Write(t, r.Job.Dir, "main/tower/AGENTS.md", "Mind the stairs.")
	r.Shell("cd main; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first")
	r.Job.Dir = filepath.Join(r.Job.Dir, "main", "tower")
	r.Job.Conversation = lost
	a := r.MustRun()

	prompts := r.LastRequest().System + r.LastRequest().Prompt
	testkit.Has(t, prompts, "Count the ships.", "Mind the stairs.")
	testkit.Equal(t, strings.Count(prompts, "Mind the stairs."), 1)
	testkit.Equal(t, r.Shell("git status --porcelain; git show --name-only --format=%s"), "second\n\ntower/new\n")

	testkit.Equal(t, a.Text, runtimetest.Done.Text)
	d.checkUsage(t, a, 2)
	if a.Reported.Conversation == "" || a.Reported.Conversation == lost {
		t.Errorf("want a new conversation, got %q", a.Reported.Conversation)
	}
}

func failsWith(status int, kind tasks.ErrorKind) func(*testing.T, driver) {
	return func(t *testing.T, d driver) {
		testkit.Equal(t, runtimetest.KindOf(runtimetest.New(t, d.cli, testkit.InOrder(testkit.Reply{Status: status})).Run().Err), kind)
	}
}

func meetsOutage(t *testing.T, d driver) {
	a := runtimetest.New(t, d.cli, testkit.InOrder(testkit.Reply{Status: 503})).Run()
	testkit.Equal(t, runtimetest.LimitOf(t, a).Cause, agents.Outage)
	testkit.Equal(t, a.Usage, tasks.Usage{})
}

// reachesUsageLimit also checks that each reply is counted once, in the attempt that received it.
func reachesUsageLimit(t *testing.T, d driver) {
	resets := time.Now().Add(50 * time.Hour).Truncate(time.Second)
	r := runtimetest.New(t, d.cli, func(turn testkit.Turn) testkit.Reply {
		if strings.Contains(turn.Last, "Go on.") {
			return runtimetest.Done
		}
		return testkit.InOrder(testkit.Reply{Shell: commit}, testkit.Reply{Status: 429, Resets: resets})(turn)
	})
	r.Shell("git init -q")
	r.Settings.Env["TZ"] = "Asia/Kathmandu"
	a := r.Run()
	if late := runtimetest.LimitOf(t, a).Until.Sub(resets); late < 0 || late > time.Minute {
		t.Errorf("the limit ends at %v, not %v", resets, runtimetest.LimitOf(t, a).Until)
	}
	d.checkUsage(t, a, 1)
	testkit.Equal(t, r.Shell("git log --format=%s"), "second\n")
	r.Job.Prompt = "Go on."
	d.checkUsage(t, r.MustRun(), 1)
	testkit.Has(t, r.LastRequest().Prompt, "Trim the wick.")
}

// reachesRateLimit does so without a sandbox, as the last release ran. The conversation then goes on inside one, if it is a file of its own.
func reachesRateLimit(t *testing.T, d driver) {
	r := runtimetest.New(t, d.cli, func(turn testkit.Turn) testkit.Reply {
		if strings.Contains(turn.Last, "Go on.") {
			return runtimetest.Done
		}
		return testkit.InOrder(testkit.Reply{Shell: "true"}, testkit.Reply{Status: 429})(turn)
	})
	r.Sandbox.Mode = "off"
	testkit.Equal(t, runtimetest.LimitOf(t, r.Run()).Until, time.Time{})
	if d.name == "opencode" {
		return
	}
	r.Sandbox.Mode, r.Job.Prompt = "on", "Go on."
	d.checkUsage(t, r.MustRun(), 1)
	testkit.Has(t, r.LastRequest().Prompt, "Trim the wick.")
}

// cancels also resumes the conversation afterwards.
func cancels(t *testing.T, d driver) {
	testkit.NeedLinux(t)
	r := runtimetest.New(t, d.cli, func(turn testkit.Turn) testkit.Reply {
		if strings.Contains(turn.Last, "Go on.") {
			return runtimetest.Done
		}
		return testkit.InOrder(testkit.Reply{Shell: "sh stubborn.sh"}, testkit.Reply{Hold: make(chan struct{})})(turn)
	})
	testkit.Write(t, r.Job.Dir, "stubborn.sh", testkit.HardToKill)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := r.Start(ctx)
	pids := testkit.AwaitPids(t, r.Job.Dir)
	cancel()
	first := wait()
	testkit.Fails(t, first.Err)
	testkit.AllGone(t, pids)
	requests := len(r.Model.Requests("")) // a CLI may tell the model that its command was killed, before it ends itself
	testkit.Equal(t, requests <= 2, true)
	if d.name != "opencode" { // OpenCode counts a request's tokens only once its tool calls have ended
		testkit.Equal(t, first.Usage.InputTokens == 100 || first.Usage.InputTokens == 200 && requests == 2, true)
	}
	testkit.Equal(t, r.Shell("ls -A"), "pids\nstubborn.sh\n")

	r.Job.Prompt = "Go on."
	d.checkUsage(t, r.MustRun(), 1)
	testkit.Has(t, r.LastRequest().Prompt, "Trim the wick.")
}
