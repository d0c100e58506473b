package runtimes_test

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "flow-test")
	if err == nil {
		err = testkit.Isolate(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	os.RemoveAll(dir)
	os.Exit(status)
}

const rigToken = "token-of-the-attempt"

// rig is a driver with its real CLI, a scripted model, and a stand-in for the daemon's tools.
type rig struct {
	t        *testing.T
	name     string
	settings config.Runtime
	environ  []string // the daemon's
	job      agents.Job
	model    *testkit.Model
}

// attempt is all that came of one run.
type attempt struct {
	agents.Result
	err      error
	log      string
	output   string
	reported agents.Progress
}

func newRig(t *testing.T, cli func(*testkit.Model) testkit.CLI, script testkit.Script) *rig {
	t.Helper()
	model := testkit.NewModel(t).On("", script)
	r := rigFor(t, cli(model))
	r.model = model
	return r
}

// rigFor leaves the model to the caller.
func rigFor(t *testing.T, cli testkit.CLI) *rig {
	r := &rig{t: t, name: cli.Runtime, job: agents.Job{
		TaskID: "task", Attempt: 1, SystemPrompt: "You are a \"lighthouse\" keeper.\nC:\\lamp", Prompt: "Trim the wick.",
		Dir: t.TempDir(), URL: serveTools(t), Token: rigToken,
	}}
	testkit.OK(t, json.Unmarshal(testkit.Parse(testkit.Runtimes(cli)).At(cli.Runtime).Raw, &r.settings))
	return r
}

// serveTools returns the URL of a server that demands the token, and has the one tool memoryStore.
func serveTools(t *testing.T) string {
	type entry struct {
		Content string `json:"content"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "flow", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "memoryStore", Description: "Stores a note."},
		func(_ context.Context, _ *sdk.CallToolRequest, in entry) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "stored " + in.Content}}}, nil, nil
		})
	tools := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/mcp":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer "+rigToken:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			tools.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(daemon.Close)
	return daemon.URL
}

func (r *rig) set() *runtimes.Set {
	r.t.Helper()
	c := config.Default()
	c.Runtimes = map[string]config.Runtime{r.name: r.settings}
	set := runtimes.New(r.job.Dir, r.environ, nil)
	apply, err := set.Prepare(c)
	testkit.OK(r.t, err)
	apply()
	return set
}

// start begins an attempt, and returns the function that waits for it. Like the daemon, that keeps its conversation for the next.
func (r *rig) start(ctx context.Context) (wait func() attempt) {
	return r.startOn(ctx, r.set().Driver(r.name))
}

func (r *rig) startOn(ctx context.Context, driver agents.Runtime) (wait func() attempt) {
	var a attempt
	var mu sync.Mutex
	job, transcript := r.job, text.NewBuffer(1<<20)
	job.TempDir, job.Log = r.t.TempDir(), transcript
	output := filepath.Join(job.TempDir, "output.json")
	job.Env = append(os.Environ(), "CLAUDE_FLOW_OUTPUT="+output)
	job.Report = func(p agents.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if p.Conversation != "" {
			a.reported.Conversation = p.Conversation
		}
		if p.Usage != (tasks.Usage{}) {
			a.reported.Usage = p.Usage
		}
	}
	var running sync.WaitGroup
	running.Go(func() {
		ctx, cancel := context.WithTimeout(proc.NewOwner(job.TempDir).Context(ctx), 2*testkit.Patience)
		defer cancel()
		a.Result, a.err = driver.Run(ctx, job)
	})
	r.t.Cleanup(func() {
		running.Wait()
		r.t.Logf("error: %v\n%s", a.err, transcript)
	})
	return func() attempt {
		running.Wait()
		written, _ := os.ReadFile(output)
		a.log, a.output, r.job.Conversation = transcript.String(), string(written), a.reported.Conversation
		return a
	}
}

func (r *rig) run() attempt { return r.start(r.t.Context())() }

// succeed makes an attempt that must not fail.
func (r *rig) succeed() attempt {
	r.t.Helper()
	a := r.run()
	testkit.OK(r.t, a.err)
	return a
}

// heard returns the newest request to the model.
func (r *rig) heard() testkit.Turn {
	r.t.Helper()
	return r.model.Await("", max(1, len(r.model.Requests(""))))
}

// sh runs a script in the job's folder, and returns what it printed.
func (r *rig) sh(script string) string {
	r.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = r.job.Dir
	out, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}
