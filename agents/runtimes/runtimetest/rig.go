// Package runtimetest runs a driver in a test, with its real CLI or a script in its place.
package runtimetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// Main is the TestMain of a package that uses a Rig. It hides the tester's own CLIs, logins and keys.
func Main(m *testing.M) {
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

// Token is the bearer token of every attempt.
const Token = "token-of-the-attempt"

// Rig is a driver with its real CLI, a scripted model, and a stand-in for the daemon's tools.
type Rig struct {
	t        *testing.T
	Name     string
	Settings config.Runtime
	Environ  []string // the daemon's
	Job      agents.Job
	Model    *testkit.Model
	// Project has the job's first folder as its root. Attempts run in its sandbox, unless Sandbox turns that off.
	Project project.Project
	Sandbox sandbox.Settings
	// Writable is the folder that attempts may write, if that is not the root.
	Writable string
}

// Attempt is all that came of one run.
type Attempt struct {
	agents.Result
	Err      error
	Log      string
	Output   string
	Reported agents.Progress
}

// New returns a Rig for a CLI whose model follows script.
func New(t *testing.T, cli func(*testkit.Model) testkit.CLI, script testkit.Script) *Rig {
	t.Helper()
	SkipIfShort(t)
	model := testkit.NewModel(t).On("", script)
	r := WithoutModel(t, cli(model))
	r.Model = model
	return r
}

// WithoutModel returns a Rig for a CLI whose model is the caller's.
func WithoutModel(t *testing.T, cli testkit.CLI) *Rig {
	r := &Rig{t: t, Name: cli.Runtime, Job: agents.Job{
		TaskID: rand.Text(), Attempt: 1, SystemPrompt: "You are a \"lighthouse\" keeper.\nC:\\lamp", Prompt: "Trim the wick.",
		Dir: t.TempDir(), URL: serveTools(t), Token: Token,
	}}
	r.Project = project.Project{Root: r.Job.Dir, State: filepath.Join(r.Job.Dir, ".claude-flow", "state")}
	testkit.OK(t, json.Unmarshal(testkit.Parse(testkit.Runtimes(cli)).At(cli.Runtime).Raw, &r.Settings))
	return r
}

// Fake returns a Rig for the runtime "own" of a kind, whose program is a shell script.
func Fake(t *testing.T, kind, script string) *Rig {
	r := WithoutModel(t, testkit.CLI{Runtime: "own"})
	r.Settings = config.Runtime{Kind: kind, Command: "/bin/sh", Args: []string{"-c", script, "sh"}}
	return r
}

// SkipIfShort skips a test that starts a real agent CLI, under -short.
func SkipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a real agent CLI")
	}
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
		case r.Header.Get("Authorization") != "Bearer "+Token:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			tools.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(daemon.Close)
	return daemon.URL
}

// Set returns a Set that has the rig's runtime.
func (r *Rig) Set() *runtimes.Set {
	r.t.Helper()
	c := config.Default()
	c.Runtimes = map[string]config.Runtime{r.Name: r.Settings}
	set := runtimes.New(r.Project, r.environ(), nil)
	apply, err := set.Prepare(c)
	testkit.OK(r.t, err)
	apply()
	return set
}

func (r *Rig) environ() []string { return append(os.Environ(), r.Environ...) }

// Start begins an attempt, and returns a function that waits for it. Like the daemon, it keeps the conversation for the next attempt.
func (r *Rig) Start(ctx context.Context) (wait func() Attempt) {
	return r.StartOn(ctx, r.Set().Driver(r.Name))
}

// StartOn is Start with a given driver.
func (r *Rig) StartOn(ctx context.Context, driver agents.Runtime) (wait func() Attempt) {
	var a Attempt
	var mu sync.Mutex
	job, transcript := r.Job, text.NewBuffer(1<<20)
	job.TempDir, job.Log = r.t.TempDir(), transcript
	output := filepath.Join(job.TempDir, "output.json")
	policy, env, err := sandbox.Config{Project: r.Project, Settings: r.Sandbox, Environ: r.environ()}.Prepare("work", job.TempDir)
	testkit.OK(r.t, err)
	ctx = sandbox.With(ctx, policy.Writing(cmp.Or(r.Writable, r.Project.Root)))
	job.Env = slices.Concat(os.Environ(), []string{"CLAUDE_FLOW_OUTPUT=" + output, "TMPDIR=" + job.TempDir}, env, r.Job.Env)
	job.Report = func(p agents.Progress) {
		mu.Lock()
		defer mu.Unlock()
		if p.Conversation != "" {
			a.Reported.Conversation = p.Conversation
		}
		if p.Usage != (tasks.Usage{}) {
			a.Reported.Usage = p.Usage
		}
	}
	var running sync.WaitGroup
	running.Go(func() {
		ctx, cancel := context.WithTimeout(proc.NewOwner(job.TempDir).Context(ctx), 2*testkit.Timeout)
		defer cancel()
		a.Result, a.Err = driver.Run(ctx, job)
	})
	r.t.Cleanup(func() {
		running.Wait()
		r.t.Logf("error: %v\n%s", a.Err, transcript)
	})
	return func() Attempt {
		running.Wait()
		written, _ := os.ReadFile(output)
		a.Log, a.Output = transcript.String(), string(written)
		r.Job.Conversation = a.Reported.Conversation
		return a
	}
}

// Run makes one attempt.
func (r *Rig) Run() Attempt { return r.Start(r.t.Context())() }

// MustRun makes an attempt that must not fail.
func (r *Rig) MustRun() Attempt {
	r.t.Helper()
	a := r.Run()
	testkit.OK(r.t, a.Err)
	return a
}

// LastRequest returns the newest request to the model.
func (r *Rig) LastRequest() testkit.Turn {
	r.t.Helper()
	return r.Model.Await("", max(1, len(r.Model.Requests(""))))
}

// Shell runs a script in the job's folder, and returns what it printed.
func (r *Rig) Shell(script string) string {
	r.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = r.Job.Dir
	out, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// KindOf returns the kind of a task's error, or "" for any other error.
func KindOf(err error) tasks.ErrorKind {
	if failure, ok := errors.AsType[*tasks.Error](err); ok {
		return failure.Kind
	}
	return ""
}

// LimitOf returns the usage limit that an attempt must have ended in.
func LimitOf(t *testing.T, a Attempt) *agents.LimitError {
	t.Helper()
	limit, ok := errors.AsType[*agents.LimitError](a.Err)
	if !ok {
		t.Fatalf("want a limit, got %v", a.Err)
	}
	return limit
}

// Done is a reply that ends the turn.
var Done = testkit.Reply{Text: "The lamp is lit."}
