package codex_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

type deliverFunc = func(context.Context, string) error

// start begins an attempt, and returns the function that gives it messages.
func start(ctx context.Context, r *runtimetest.Rig) (deliver deliverFunc, wait func() runtimetest.Attempt) {
	listening := make(chan deliverFunc, 1)
	r.Job.Listen = func(deliver deliverFunc) { listening <- deliver }
	wait = r.Start(ctx)
	r.Job.Listen = nil
	return <-listening, wait
}

// longCommand makes the file "began", and runs until there is the file "go".
var longCommand = testkit.Reply{Shell: "touch began; until [ -e go ]; do sleep 0.1; done"}

func awaitLongCommand(t *testing.T, r *runtimetest.Rig) {
	t.Helper()
	testkit.Eventually(t, "the command runs", func() bool {
		_, err := os.Stat(filepath.Join(r.Job.Dir, "began"))
		return err == nil
	})
}

func TestMessagesReachTheNextRequestAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	const first, second, late = "/compact is slow", "!touch ran @AGENTS.md $HOME $skill", "/logout too"
	release := make(chan struct{})
	r := newRig(t, func(turn testkit.Turn) testkit.Reply {
		switch turn.Last {
		case second:
			return testkit.Reply{Text: "Too early.", Hold: release}
		case late:
			return runtimetest.Done
		}
		return longCommand
	})
	r.Job.Prompt = "/login returns 500"
	deliver, wait := start(t.Context(), r)
	awaitLongCommand(t, r)
	testkit.OK(t, errors.Join(deliver(t.Context(), first), deliver(t.Context(), second)))
	r.Shell("touch go")
	testkit.Equal(t, r.Model.Await("", 1).Last, r.Job.Prompt)
	testkit.Has(t, r.Model.Await("", 2).Prompt, first+second)

	testkit.OK(t, deliver(t.Context(), late)) // while the model writes its last answer
	close(release)
	a := wait()
	testkit.OK(t, a.Err)
	testkit.Equal(t, a.Text, runtimetest.Done.Text)
	testkit.Equal(t, a.Usage, usageOf(3))
	testkit.Equal(t, r.Shell("ls"), "began\ngo\n")
	testkit.Lacks(t, a.Log, r.Job.Prompt, first, late)
	testkit.Fails(t, deliver(t.Context(), "Anyone there?"), "ended")
}

func TestAMessageToARunThatIsCancelledIsReadOnResuming(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.InOrder(longCommand))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	deliver, wait := start(ctx, r)
	awaitLongCommand(t, r)
	testkit.OK(t, deliver(t.Context(), "Use whale oil."))
	cancel()
	a := wait()
	testkit.Fails(t, a.Err, "canceled")
	testkit.Equal(t, a.Usage, usageOf(1))
	testkit.Equal(t, a.Metered, true)

	r.Model.On("", testkit.InOrder(runtimetest.Done))
	r.MustRun()
	testkit.Equal(t, strings.Count(r.LastRequest().Prompt, "Use whale oil."), 1)
}

// The script stands in for a turn that ends just as a message is queued, which the real program cannot be made to do.
func TestAMessageThatMissesItsTurnStartsAnother(t *testing.T) {
	t.Parallel()
	r := runtimetest.Fake(t, "codex", `
		say() { echo '{"method":"'$1'","params":{"threadId":"t",'$2'}}'; }
		respond() { read -r request; echo '{"id":'$1',"result":{"thread":{"id":"t"}}}'; }
		finish() { say item/started '"item":{"type":"agentMessage"}'; say turn/completed '"turn":{"status":"completed"}'; }
		respond 1; read -r _; respond 2; respond 3; respond 4; say turn/started '"turn":{"id":"1"}'
		respond 5; finish
		respond 6; echo "$request" > second; finish`)
	deliver, wait := start(t.Context(), r)
	testkit.OK(t, deliver(t.Context(), "Use whale oil."))
	a := wait()
	testkit.OK(t, a.Err)
	testkit.Has(t, r.Shell("cat second"), "turn/start", "Use whale oil.")
	testkit.Equal(t, a.Metered, false)
}

// recordQuestions lets an agent ask, and returns a function that lists what it has asked.
func recordQuestions(r *runtimetest.Rig) func() string {
	asked := make(chan tasks.Question, 8)
	r.Job.Question = func(_ context.Context, question tasks.Question) error {
		asked <- question
		return nil
	}
	return func() (all string) {
		for len(asked) > 0 {
			all += fmt.Sprint(<-asked)
		}
		return all
	}
}

func TestItsOwnQuestionsAreRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.InOrder(testkit.Reply{Tool: "request_user_input", Input: testkit.JSON(
		`{"questions":[{"id":"db","header":"Database","question":"Which database?","options":[{"label":"Postgres","description":"big"},{"label":"SQLite","description":"small"}]}]}`,
	)}, runtimetest.Done))
	asked := recordQuestions(r)
	testkit.Equal(t, r.MustRun().Text, runtimetest.Done.Text)
	testkit.Equal(t, asked(), "Which database? (Postgres / SQLite)")
	testkit.Has(t, r.LastRequest().Results[0], driver.QuestionRecorded)
}

func TestANewerModelsQuestionsAreRecordedToo(t *testing.T) {
	t.Parallel()
	r := newRig(t, testkit.InOrder(testkit.Reply{Tool: "request_user_input_async", Input: testkit.JSON(
		`{"questions":[{"title":"Which database?","options":["Postgres","SQLite"]}]}`,
	)}, runtimetest.Done))
	r.Model.On(driver.QuestionRecorded, testkit.InOrder(runtimetest.Done))
	r.Job.Model = "gpt-6.2-sol"
	asked := recordQuestions(r)
	testkit.Equal(t, r.MustRun().Text, runtimetest.Done.Text)
	testkit.Equal(t, asked(), "Which database? (Postgres / SQLite)")
}

func TestAsksBeforeEachCommandAndEdit(t *testing.T) {
	t.Parallel()
	edit := func(name string) testkit.Reply {
		return testkit.Reply{Shell: "apply_patch <<'END'\n*** Begin Patch\n*** Add File: " + name + "\n+lit\n*** End Patch\nEND"}
	}
	r := newRig(t, testkit.InOrder(
		testkit.Reply{Shell: "touch allowed-command"}, testkit.Reply{Shell: "touch refused-command"}, edit("allowed-edit"), edit("refused-edit"),
		testkit.Reply{Tool: "mcp__own__memoryStore", Input: testkit.JSON(`{"content":"allowed-call"}`)},
		testkit.Reply{Tool: "mcp__own__memoryStore", Input: testkit.JSON(`{"content":"refused-call"}`)},
		testkit.Reply{DaemonTool: "memoryStore", Input: testkit.JSON(`{"content":"unasked"}`)}, runtimetest.Done,
	))
	r.Settings.Args = []string{"-c", `mcp_servers.own={url="` + r.Job.URL + `/mcp",bearer_token_env_var="CLAUDE_FLOW_MCP_TOKEN",required=true}`}
	var mu sync.Mutex
	var tools []string
	r.Job.Env, r.Sandbox.Mode = proc.AppendEnv(nil, r.Settings.Env), "off"
	r.Job.Ask = func(_ context.Context, tool string, input json.RawMessage) error {
		mu.Lock()
		defer mu.Unlock()
		if tools = append(tools, tool); !strings.Contains(string(input), "allowed") {
			return errors.New("no")
		}
		return nil
	}
	r.MustRun()
	testkit.Equal(t, strings.Join(tools, " "), "shell shell edit edit mcp__own mcp__own")
	testkit.Equal(t, r.Shell("ls"), "allowed-command\nallowed-edit\n")
	results := strings.Join(r.LastRequest().Results, "\n")
	testkit.Has(t, results, "stored allowed-call", "stored unasked")
	testkit.Lacks(t, results, "stored refused-call")
}
