package claude_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// listen makes the rig's next attempt listen, and returns a function that delivers a message to it.
func listen(t *testing.T, r *runtimetest.Rig) (tell func(text string) error) {
	given := make(chan func(context.Context, string) error, 1)
	r.Job.Listen = func(deliver func(context.Context, string) error) { given <- deliver }
	deliver := sync.OnceValue(func() func(context.Context, string) error { return <-given })
	return func(text string) error { return deliver()(t.Context(), text) }
}

// blocked is a command that creates the file "waiting", and ends once there is a file "proceed".
const blocked = "touch waiting; until [ -e proceed ]; do sleep 0.1; done"

func awaitBlocked(t *testing.T, r *runtimetest.Rig) {
	t.Helper()
	testkit.Eventually(t, "the command runs", func() bool {
		_, err := os.Stat(filepath.Join(r.Job.Dir, "waiting"))
		return err == nil
	})
}

// TestMessagesReachTheModelAsTyped sends them during a tool call and during the last answer, after the conversation has had to start over.
func TestMessagesReachTheModelAsTyped(t *testing.T) {
	t.Parallel()
	const prompt, late = "/login returns 500, see @notes.txt", "/clear @notes.txt"
	during := []string{"!touch ran", "# Use oil", "/compact the wick, as in @notes.txt"}
	answer := make(chan struct{})
	r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, func(turn testkit.Turn) testkit.Reply {
		switch turn.Last {
		case prompt:
			return testkit.InOrder(testkit.Reply{Shell: blocked}, testkit.Reply{Text: "No message came."})(turn)
		case late:
			return runtimetest.Done
		}
		return testkit.Reply{Text: "Nearly.", Hold: answer}
	})
	testkit.Write(t, r.Job.Dir, "notes.txt", "What the file holds.")
	testkit.Write(t, r.Settings.Env["HOME"], ".claude/CLAUDE.md", "Wear a coat.")
	r.Job.Prompt, r.Job.Conversation = prompt, "0b7c1f0e-59a4-4f0c-9f43-7a1d2c3e4f50"
	tell := listen(t, r)
	wait := r.Start(t.Context())

	first := r.Model.Await("", 1)
	testkit.Equal(t, first.Last, prompt)
	testkit.Has(t, first.System+first.Prompt, "Wear a coat.")
	awaitBlocked(t, r)
	for _, text := range during {
		testkit.OK(t, tell(text))
	}
	r.Shell("touch proceed")
	testkit.Has(t, r.Model.Await("", 2).Prompt, during...)
	testkit.OK(t, tell(late))
	close(answer)

	a := wait()
	testkit.OK(t, a.Err)
	testkit.Equal(t, a.Text, runtimetest.Done.Text)
	testkit.Equal(t, a.Usage.InputTokens, 300)
	testkit.Lacks(t, r.LastRequest().System+r.LastRequest().Prompt, "What the file holds.")
	testkit.Lacks(t, r.Shell("ls"), "ran")
	testkit.Has(t, a.Log, driver.ResumeFailed)
	testkit.Lacks(t, a.Log, append(during, prompt, late)...)
	testkit.Fails(t, tell("Too late."))
}

func TestAMessageThatIsNotReadIsNoSuccess(t *testing.T) {
	t.Parallel()
	// Each script reads the prompt and the message, and then ends its turn.
	const start = `echo '{"type":"system","subtype":"init"}'; read -r _; read -r line; id=${line#*'"uuid":"'}; id=${id%%'"'*}
		state() { echo '{"type":"command_lifecycle","command_uuid":"'$id'","state":"'$1'"}'; }; `
	for name, c := range map[string]struct {
		script              string
		delivered, succeeds bool
	}{
		"read after the result": {succeed + "; state queued; state started; " + succeed, true, true},
		"never queued":          {succeed, false, false},
		"queued, then a crash":  {"state queued; " + succeed, true, false},
		"queued, then dropped":  {"state queued; state cancelled; " + succeed, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := runtimetest.Fake(t, "claude", start+c.script)
			tell := listen(t, r)
			wait := r.Start(t.Context())
			testkit.Equal(t, tell("Use oil.") == nil, c.delivered)
			testkit.Equal(t, wait().Err == nil, c.succeeds)
		})
	}
}

func TestItsOwnQuestionIsPassedOn(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"auto", "ask"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(
				call("Write", `{"file_path":%s,"content":"x"}`, filepath.Join(t.TempDir(), "outside")), // the only other call, and refused
				call("AskUserQuestion", `{"questions":[{"question":"Which store?","header":"Store","multiSelect":false,
					"options":[{"label":"Postgres","description":"p"},{"label":"SQLite","description":"s"}]}]}`),
				runtimetest.Done,
			))
			var asked []tasks.Question
			r.Job.Question = func(_ context.Context, q tasks.Question) error { asked = append(asked, q); return nil }
			if mode == "ask" {
				r.Job.Ask = func(_ context.Context, tool string, _ json.RawMessage) error {
					testkit.Equal(t, tool, "Write")
					return os.ErrPermission
				}
			}
			r.MustRun()
			testkit.Equal(t, asked, []tasks.Question{{Text: "Which store?", Options: []string{"Postgres", "SQLite"}}})
			testkit.Equal(t, r.LastRequest().Results[1], driver.QuestionRecorded)
		})
	}
}

// TestTheRunEndsWithItsWork has a subagent that works on after the first result. Both agents leave a server running.
func TestTheRunEndsWithItsWork(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"auto", "ask"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			serve := call("Bash", `{"command":"sleep 1000","description":"the server","run_in_background":true}`)
			r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, func(turn testkit.Turn) testkit.Reply {
				if strings.Contains(turn.Last, "still run in the background: the server") {
					return runtimetest.Done
				}
				delegate := call("Agent", `{"description":"d","prompt":"Fetch the oil.","run_in_background":true}`)
				return testkit.InOrder(serve, delegate, testkit.Reply{Text: "It is under way."})(turn)
			})
			firstResult := make(chan struct{})
			r.Model.On("Fetch the oil.", testkit.InOrder(testkit.Reply{Shell: "touch oil", Hold: firstResult}, serve, testkit.Reply{Text: "Fetched."}))
			var asked sync.Map
			if mode == "ask" {
				r.Job.Ask = func(_ context.Context, _ string, input json.RawMessage) error {
					asked.Store(testkit.Parse(input).Text("command"), true)
					return nil
				}
			}
			a := startWatching(t.Context(), r, onLog("It is under way.", func() { close(firstResult) }))()
			testkit.OK(t, a.Err)
			testkit.Equal(t, a.Text, runtimetest.Done.Text)
			testkit.Equal(t, a.StatusCode, 0)
			r.Shell("test -e oil")
			_, wasAsked := asked.Load("touch oil")
			testkit.Equal(t, wasAsked, mode == "ask")
			requests := int64(len(r.Model.Requests("")) + len(r.Model.Requests("Fetch the oil.")))
			testkit.Equal(t, [2]int64{a.Usage.InputTokens, a.Usage.OutputTokens}, [2]int64{100 * requests, 10 * requests})
			testkit.Equal(t, a.Reported.Usage.InputTokens < a.Usage.InputTokens, true)
			testkit.Equal(t, len(r.Model.Requests("Fetch the oil.")), 3) // the end of its server does not wake it

			if mode == "auto" { // the conversation was saved to its end, and can turn out too long
				r.Job.Prompt = "Go on."
				r.Model.On(r.Job.Prompt, testkit.InOrder(testkit.Reply{Status: 400, Failure: testkit.PromptTooLong}))
				r.Model.On("", testkit.InOrder(testkit.Reply{Status: 400, Failure: testkit.PromptTooLong})) // for its attempts to summarize
				a = r.Run()
				testkit.Has(t, r.Model.Await(r.Job.Prompt, 1).Prompt, "still run in the background")
				testkit.Equal(t, errors.Is(a.Err, agents.ErrConversationTooLong), true)
				testkit.Equal(t, a.Usage, tasks.Usage{})
			}
		})
	}
}

// TestDollarsAreKnownDuringTheRun resumes a conversation, and stops it while a subagent runs a command.
func TestDollarsAreKnownDuringTheRun(t *testing.T) {
	t.Parallel()
	cached := func(reply testkit.Reply) testkit.Reply { reply.CachedTokens = 40; return reply }
	r := runtimetest.New(t, (*testkit.Model).ClaudeWithSubscription, testkit.InOrder(cached(runtimetest.Done)))
	one := r.MustRun().Usage
	testkit.Equal(t, one.CachedTokens, 40)
	checkRequests := func(usage tasks.Usage, n int64) {
		t.Helper()
		testkit.Equal(t, [3]int64{usage.InputTokens, usage.CachedTokens, usage.OutputTokens}, [3]int64{100 * n, 40 * n, 10 * n})
		testkit.Equal(t, math.Round(usage.USD/one.USD*1000), float64(n*1000))
	}

	r.Job.Prompt = "Wind the clock."
	r.Model.On(r.Job.Prompt, testkit.InOrder(cached(call("Agent", `{"description":"d","prompt":"Find the key.","run_in_background":false}`))))
	r.Model.On("Find the key.", testkit.InOrder(cached(testkit.Reply{Shell: "true"}), cached(testkit.Reply{Shell: blocked})))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reports := make(chan tasks.Usage, 10)
	wait := startWatching(ctx, r, func(job *agents.Job) {
		job.Report = func(p agents.Progress) {
			if p.Usage != (tasks.Usage{}) {
				reports <- p.Usage
			}
		}
	})
	awaitBlocked(t, r)
	testkit.Eventually(t, "the subagent's dollars are reported", func() bool {
		if len(reports) == 0 {
			return false
		}
		usage := <-reports
		checkRequests(usage, usage.InputTokens/100)
		return usage.InputTokens >= 200
	})
	stop()
	a := wait()
	testkit.Fails(t, a.Err)
	checkRequests(a.Usage, 3)
	testkit.Equal(t, a.Metered, true)
}

func TestAnAnswerThatIsCutOffIsPriced(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		if request.URL.Path != "/v1/messages" {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range []string{
			`{"type":"message_start","message":{"id":"m","role":"assistant","model":"m","content":[],"usage":{"input_tokens":100,"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"First of all"}}`,
			`{"type":"content_block_stop","index":0}`,
		} {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", testkit.Parse([]byte(event)).Text("type"), event)
		}
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	}))
	defer provider.Close()
	r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, nil)
	r.Settings.Env["ANTHROPIC_BASE_URL"] = provider.URL
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	a := startWatching(ctx, r, onLog("First of all", stop))()
	testkit.Equal(t, errors.Is(a.Err, context.Canceled), true)
	testkit.Equal(t, a.Usage.InputTokens, 100)
	testkit.Equal(t, a.Usage.USD > 0 && a.Metered, true)
}

// onLog returns a change to a job, which calls do when a text is first written to its transcript.
func onLog(text string, do func()) func(*agents.Job) {
	return func(job *agents.Job) {
		log, do := job.Log, sync.OnceFunc(do)
		job.Log = writerFunc(func(p []byte) (int, error) {
			if strings.Contains(string(p), text) {
				do()
			}
			return log.Write(p)
		})
	}
}

// startWatching starts an attempt whose job is changed after the rig has filled it in.
func startWatching(ctx context.Context, r *runtimetest.Rig, change func(*agents.Job)) (wait func() runtimetest.Attempt) {
	cli := r.Set().Driver(r.Name)
	return r.StartOn(ctx, agents.RuntimeFunc(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		change(&job)
		return cli.Run(ctx, job)
	}))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
