package runtimes_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/runtimes"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// acpRig is a runtime and a job for it. The job keeps the conversation that was last reported.
type acpRig struct {
	t    *testing.T
	name string
	set  *runtimes.Set
	job  agents.Job
	log  *text.Buffer
}

func acpSetUp(t *testing.T, cli testkit.CLI) *acpRig {
	var settings config.Runtime
	testkit.OK(t, json.Unmarshal(cli.Settings, &settings))
	c := config.Default()
	c.Runtimes = map[string]config.Runtime{cli.Runtime: settings}
	set := runtimes.New(t.TempDir(), nil, nil)
	apply, err := set.Prepare(c)
	testkit.OK(t, err)
	apply()

	tools := mcp.NewServer(&mcp.Implementation{Name: "flow", Version: "1"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "greet", Description: "Greets"}, func(_ context.Context, r *mcp.CallToolRequest, in struct {
		Name string `json:"name"`
	}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello " + in.Name + ", " + r.Extra.Header.Get("Authorization")}}}, nil, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(server.Close)
	return &acpRig{t: t, name: cli.Runtime, set: set, job: agents.Job{
		SystemPrompt: "You are a tester.", Prompt: "First task.", Dir: t.TempDir(), TempDir: t.TempDir(),
		Env: []string{"TMPDIR=" + t.TempDir()}, URL: server.URL, Token: "pass",
	}}
}

func (r *acpRig) run(ctx context.Context) (agents.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
	defer cancel()
	var mu sync.Mutex
	job := r.job
	r.log = text.NewBuffer(1 << 20)
	job.Log, job.Report = r.log, func(p agents.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if p.Conversation != "" {
			r.job.Conversation = p.Conversation
		}
	}
	result, err := r.set.Driver(r.name).Run(proc.NewOwner(job.TempDir).Context(ctx), job)
	r.t.Logf("%+v, %v, in %q:\n%s", result, err, r.job.Conversation, text.Head(r.log.String(), 1500))
	return result, err
}

func acpHas(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %q", want, text.Tail(got, 2000))
		}
	}
}

func acpKind(err error) string {
	if failure, ok := errors.AsType[*tasks.Error](err); ok {
		return string(failure.Kind)
	} else if _, ok := errors.AsType[*agents.LimitError](err); ok {
		return "limit"
	}
	return "none"
}

type acpCLI func(testing.TB, func(testkit.Turn) testkit.Reply) testkit.CLI

func acpEach(t *testing.T, test func(*testing.T, acpCLI)) {
	for name, cli := range map[string]acpCLI{"gemini": testkit.Gemini, "opencode": testkit.OpenCode} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cli)
		})
	}
}

func TestACPWorksAndResumes(t *testing.T) {
	acpEach(t, func(t *testing.T, cli acpCLI) {
		r := acpSetUp(t, cli(t, func(turn testkit.Turn) testkit.Reply {
			acpHas(t, turn.System+turn.Prompt, "You are a tester.", "working unattended", "Indent with tabs.", "First task.")
			switch {
			case strings.Contains(turn.Prompt, "Second task."):
				return testkit.Reply{Text: "Resumed."}
			case len(turn.Results) == 0:
				return testkit.Reply{Shell: "echo made | tee file"}
			case len(turn.Results) == 1:
				return testkit.Reply{Flow: "greet", Input: testkit.JSON(`{"name":"Ada"}`)}
			}
			acpHas(t, turn.Results[1], "hello Ada, Bearer pass")
			return testkit.Reply{Text: "All done."}
		}))
		testkit.Write(t, r.job.Dir, "CLAUDE.md", "Indent with tabs.")
		check := func(answer string, replies int64) {
			t.Helper()
			result, err := r.run(t.Context())
			testkit.OK(t, err)
			cost := map[string]float64{"opencode": 0.0002}[r.name] * float64(replies)
			if u := result.Usage; result.Text != answer || u.InputTokens != 100*replies || u.OutputTokens != 10*replies || math.Abs(u.USD-cost) > 1e-9 {
				t.Errorf("got %+v, want %q after %d replies", result, answer, replies)
			}
		}

		r.job.Conversation = "unknown"
		check("All done.", 3)
		made, _ := os.ReadFile(filepath.Join(r.job.Dir, "file"))
		acpHas(t, string(made), "made")
		acpHas(t, r.log.String(), "cannot be resumed", "> echo made | tee file", "< hello Ada", "All done.\n")
		session, _, _ := strings.Cut(r.job.Conversation, " ")

		r.job.Prompt = "Second task."
		check("Resumed.", 1)
		if strings.Contains(r.log.String(), "All done.") {
			t.Error("the history was logged again")
		}
		if open := r.set.Interactive(r.name, r.job.Conversation); len(open) != 2 || !strings.HasSuffix(open[1], "="+session) {
			t.Errorf("%q does not open %s", open, session)
		}
	})
}

func TestACPFailures(t *testing.T) {
	acpEach(t, func(t *testing.T, cli acpCLI) {
		for status, want := range map[int]string{401: "auth", 429: "limit", 500: "runtime"} {
			t.Run(want, func(t *testing.T) {
				r := acpSetUp(t, cli(t, func(testkit.Turn) testkit.Reply { return testkit.Reply{Status: status} }))
				if _, err := r.run(t.Context()); acpKind(err) != want {
					t.Errorf("got %v", err)
				}
			})
		}
	})
}

func TestACPCancel(t *testing.T) {
	testkit.NeedLinux(t)
	acpEach(t, func(t *testing.T, cli acpCLI) {
		r := acpSetUp(t, cli(t, func(testkit.Turn) testkit.Reply { return testkit.Reply{Shell: "sh stubborn"} }))
		dir := r.job.Dir
		testkit.Write(t, dir, "stubborn", testkit.Stubborn)
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		running.Go(func() {
			if _, err := r.run(ctx); !errors.Is(err, context.Canceled) || r.job.Conversation == "" {
				t.Errorf("got %v in the conversation %q", err, r.job.Conversation)
			}
		})
		pids := testkit.Pids(t, dir)
		cancel()
		running.Wait()
		testkit.AllGone(t, pids)
	})
}

// TestACPOtherAgents plays agents that do what neither real one will on demand.
func TestACPOtherAgents(t *testing.T) {
	const start = `n=0; answer() { read -r request; n=$((n+1)); eval "$2"; echo '{"jsonrpc":"2.0","id":'$n,"$1}"; }
say() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$1'"}}}}'; }
echo a banner; answer '"result":{"protocolVersion":1}'; answer '"result":{"sessionId":"s"}'
`
	for name, c := range map[string]struct{ script, model, want string }{
		"burst":      {script: start + `answer '"result":{"stopReason":"end_turn"}' 'for i in $(seq 5000); do say $i; done'`, want: "49995000"},
		"no answer":  {script: start + `answer '"result":{"stopReason":"end_turn"}'`, want: "with no answer"},
		"cut short":  {script: start + `answer '"result":{"stopReason":"max_tokens"}' 'say half'`, want: "max_tokens"},
		"limit":      {script: start + `answer '"error":{"code":-32603,"message":"Rate limit reached"}'`, want: "usage limit"},
		"no login":   {script: start + `answer '"error":{"code":-32000,"message":"No"}'`, want: "runtimes.own.env"},
		"no models":  {script: start + `answer '"error":{"code":-32601,"message":"Method not found"}'`, model: "big", want: `the model "big"`},
		"crash":      {script: start + `read -r _; echo out of memory >&2; exit 3`, want: "out of memory"},
		"not an ACP": {script: `echo unknown flag >&2; exit 2`, want: "unknown flag"},
	} {
		t.Run(name, func(t *testing.T) {
			r := acpSetUp(t, testkit.CLI{Runtime: "own", Settings: testkit.JSON(
				`{"kind":"acp","command":"/bin/sh","args":["-c",%s],"model":%s,"env":{"PATH":%s}}`, c.script, c.model, os.Getenv("PATH"))})
			result, err := r.run(t.Context())
			if err != nil {
				result.Text = err.Error()
			}
			acpHas(t, result.Text, c.want)
		})
	}
}
