package attempt_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// host records what an attempt tells the daemon.
type host struct {
	mu      sync.Mutex
	log     strings.Builder
	outcome attempt.Outcome
	// finishErrors are returned by the first calls of Finish.
	finishErrors []error
	finishCalls  int
	// news is given to an attempt that has no messages yet.
	news attempt.News
}

func (*host) Progress(context.Context, agents.Progress) (bool, error)         { return false, nil }
func (*host) Offer(context.Context, map[string]checkout.MergeCandidate) error { return nil }
func (*host) BeginReview(context.Context) error                               { return nil }
func (*host) Blocked(context.Context, string) error                           { return nil }

func (*host) AddSecrets(context.Context, []secret.Fingerprint) error { return nil }

func (*host) Activity(context.Context, time.Duration) (attempt.Activity, error) {
	return attempt.Activity{Idle: time.Hour}, nil
}

func (*host) Ask(context.Context, attempt.PermissionRequest) (attempt.PermissionReply, error) {
	return attempt.PermissionReply{Refusal: "not today"}, nil
}

func (*host) Question(context.Context, tasks.Question) error { return nil }

func (h *host) Messages(ctx context.Context, query attempt.MessageQuery) (attempt.News, error) {
	if query.After < len(h.news.Messages) {
		return h.news, nil
	}
	if query.Wait {
		<-ctx.Done()
	}
	return attempt.News{}, ctx.Err()
}

func (h *host) AppendLog(_ context.Context, piece logs.Piece) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log.Write(piece.Data)
	return nil
}

func (h *host) logged() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.String()
}

func (h *host) Finish(_ context.Context, outcome attempt.Outcome) error {
	if h.finishCalls++; h.finishCalls <= len(h.finishErrors) {
		return h.finishErrors[h.finishCalls-1]
	}
	h.outcome = outcome
	return nil
}

// machine is a Runner in a folder of its own. Its agents run runtime.
type machine struct {
	t       *testing.T
	root    string
	runtime agents.RuntimeFunc
	host    *host
	environ []string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	return &machine{t: t, root: t.TempDir(), host: &host{}}
}

func (m *machine) run(ctx context.Context, request attempt.Request) attempt.Outcome {
	m.t.Helper()
	p, environ := project.Project{Root: m.root, State: m.t.TempDir()}, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.root}, m.environ...)
	runner := attempt.Runner{
		Project: p, Repo: checkout.Open(p, environ, config.NewLive(config.Default()).Sandbox(p, environ)), Settings: config.NewLive(config.Default()), Environ: environ,
		Driver: func(string, ...map[string]string) agents.Runtime { return m.runtime },
	}
	request.Task.ID, request.Folder, request.Number, request.Distributed = "task_1", "task_1.1", 1, true
	request.Phase, request.Timeout = cmp.Or(request.Phase, attempt.Work), cmp.Or(request.Timeout, testkit.Timeout)
	runner.RunAndReport(ctx, m.t.Context(), &request, m.host, zap.NewNop())
	testkit.NoCheckouts(m.t, p.Checkouts())
	return m.host.outcome
}

func command(line string, checks ...string) attempt.Request {
	return attempt.Request{Task: tasks.Task{Description: "the work", Command: line, Verify: checks}}
}

func onBranch(request attempt.Request) attempt.Request {
	request.Branch = &checkout.TaskBranch{Plan: checkout.Plan{Name: "task_1", Branch: checkout.BranchPrefix + "task_1", Base: checkout.Base{Name: "main"}}}
	return request
}

func expect(t *testing.T, outcome attempt.Outcome, kind attempt.Kind, errorKind tasks.ErrorKind) {
	t.Helper()
	testkit.OK(t, outcome.Validate())
	if got := cmp.Or(outcome.Error, &tasks.Error{}); outcome.Kind != kind || got.Kind != errorKind {
		t.Fatalf("the outcome is %s with %+v, not %s with %q", outcome.Kind, *got, kind, errorKind)
	}
}

func TestTheOutcomeOfACommand(t *testing.T) {
	slow, restricted, incomplete := command("sleep 600"), command("true"), command(`echo '{"a":1}'`)
	slow.Timeout, restricted.AllowedCommands, incomplete.RequiredFields = 50*time.Millisecond, proc.Allowlist{"false"}, []string{"a", "b"}
	for name, c := range map[string]struct {
		request attempt.Request
		kind    attempt.Kind
		error   tasks.ErrorKind
		checks  int
	}{
		"passes":            {command("true", "true"), attempt.Succeeded, "", 1},
		"fails its checks":  {command("true", "false", "true"), attempt.Failed, tasks.KindVerify, 2},
		"fails a line":      {command("true", "false\ntrue"), attempt.Failed, tasks.KindVerify, 1},
		"ends on success":   {command("false\ntrue", "true"), attempt.Succeeded, "", 1},
		"exits with 1":      {command("false", "true"), attempt.Failed, tasks.KindExit, 0},
		"writes bad output": {command(`echo no > "$CLAUDE_FLOW_OUTPUT"`, "true"), attempt.Failed, tasks.KindRuntime, 0},
		"lacks a field":     {incomplete, attempt.Failed, tasks.KindVerify, 0},
		"runs too long":     {slow, attempt.Failed, tasks.KindTimeout, 0},
		"is not allowed":    {restricted, attempt.Failed, tasks.KindDenied, 0},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := newMachine(t).run(t.Context(), c.request)
			expect(t, outcome, c.kind, c.error)
			testkit.Equal(t, len(outcome.Checks), c.checks)
			testkit.Equal(t, outcome.Runtime, attempt.RuntimeNotCalled)
		})
	}
}

func TestTheOutcomeOfAnAgent(t *testing.T) {
	reset := time.Now().Add(time.Hour)
	fails := func(err error) agents.RuntimeFunc {
		return func(context.Context, agents.Job) (agents.Result, error) { return agents.Result{}, err }
	}
	hangs := func(usd float64) agents.RuntimeFunc {
		return func(ctx context.Context, job agents.Job) (agents.Result, error) {
			job.Report(agents.Progress{Usage: tasks.Usage{USD: usd}})
			<-ctx.Done()
			return agents.Result{}, ctx.Err()
		}
	}
	asks := func(ctx context.Context, job agents.Job) (agents.Result, error) {
		return agents.Result{}, job.Ask(ctx, "Bash", nil)
	}
	for name, c := range map[string]struct {
		runtime agents.RuntimeFunc
		stall   time.Duration
		kind    attempt.Kind
		error   tasks.ErrorKind
		result  attempt.RuntimeResult
		usage   tasks.Usage
	}{
		"answers":           {fails(nil), time.Hour, attempt.Succeeded, "", attempt.RuntimeRan, tasks.Usage{Unknown: true}},
		"crashes":           {fails(errors.New("no")), time.Hour, attempt.Failed, tasks.KindRuntime, attempt.RuntimeFailed, tasks.Usage{Unknown: true}},
		"panics":            {nil, time.Hour, attempt.Failed, tasks.KindRuntime, attempt.RuntimeFailed, tasks.Usage{Unknown: true}},
		"is refused":        {asks, time.Hour, attempt.Failed, tasks.KindRuntime, attempt.RuntimeFailed, tasks.Usage{Unknown: true}},
		"stalls":            {hangs(0), 20 * time.Millisecond, attempt.Failed, tasks.KindStalled, attempt.RuntimeFailed, tasks.Usage{Unknown: true}},
		"spends its budget": {hangs(2), time.Hour, attempt.OverBudget, tasks.KindBudget, attempt.RuntimeRan, tasks.Usage{USD: 2}},
		"is not logged in":  {fails(&tasks.Error{Kind: tasks.KindAuth}), time.Hour, attempt.LoginRefused, tasks.KindAuth, attempt.RuntimeRan, tasks.Usage{}},
		"is rate limited":   {fails(&agents.LimitError{Until: reset}), time.Hour, attempt.RateLimited, tasks.KindRuntime, attempt.RuntimeRan, tasks.Usage{}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.runtime = c.runtime
			outcome := m.run(t.Context(), attempt.Request{Agent: &attempt.Agent{StallTimeout: c.stall, Budget: budget.Amount{USD: 1}, NeedsApproval: true}})
			expect(t, outcome, c.kind, c.error)
			testkit.Equal(t, outcome.Runtime, c.result)
			testkit.Equal(t, outcome.Usage, c.usage)
			testkit.Equal(t, outcome.ResetAt.Equal(reset), c.kind == attempt.RateLimited)
		})
	}
}

func TestAnInterruptedAttemptKeepsItsWorkAndNoChecks(t *testing.T) {
	m := newMachine(t)
	testkit.Commit(t, m.root, "a", "base")
	ctx, interrupt := context.WithCancelCause(t.Context())
	done := make(chan attempt.Outcome)
	go func() { done <- m.run(ctx, onBranch(command("touch b", "true", "echo is $((1+1))nd; sleep 600"))) }()
	testkit.Eventually(t, "the second check runs", func() bool { return strings.Contains(m.host.logged(), "is 2nd") })
	interrupt(errors.New("the daemon was stopped"))

	outcome := <-done
	expect(t, outcome, attempt.Interrupted, tasks.KindInterrupted)
	testkit.Equal(t, outcome.Error.Message, "the daemon was stopped")
	testkit.Equal(t, outcome.Checks, nil)
	testkit.Equal(t, outcome.Changes.Files, []string{"b"})
}

func TestFailedWorkIsCommittedAndItsWorktreeRemoved(t *testing.T) {
	m := newMachine(t)
	testkit.Commit(t, m.root, "a", "base")
	request := onBranch(command("test -e made-by-setup && touch b; exit 3"))
	request.Setup = []string{"touch made-by-setup"}
	outcome := m.run(t.Context(), request)
	expect(t, outcome, attempt.Failed, tasks.KindExit)
	testkit.Equal(t, outcome.Changes.Files, []string{"b"})
	testkit.Equal(t, testkit.Git(t, m.root, "log", "-1", "--format=%B", outcome.Changes.Branch), "the work\n\nTask: task_1\n")
}

func TestAFailedSetUpEndsACommandBeforeItRuns(t *testing.T) {
	m := newMachine(t)
	testkit.Commit(t, m.root, "a", "base")
	request := onBranch(command("touch b"))
	request.Setup = []string{"false"}
	outcome := m.run(t.Context(), request)
	expect(t, outcome, attempt.Failed, tasks.KindRuntime)
	testkit.Equal(t, outcome.Output, nil)
}

func TestABranchThatAPersonHasCheckedOutIsNotStarted(t *testing.T) {
	m := newMachine(t)
	testkit.Commit(t, m.root, "a", "base")
	testkit.Git(t, m.root, "checkout", "-b", checkout.BranchPrefix+"task_1")
	expect(t, m.run(t.Context(), onBranch(command("touch b"))), attempt.NotStarted, tasks.KindRuntime)
}

func TestAMergeIsJudgedAgainAndBlamesOnlyTheWork(t *testing.T) {
	m := newMachine(t)
	testkit.Commit(t, m.root, "a", "base")
	request := onBranch(command("touch b", "test ! -e poison"))
	request.Task.Changes = m.run(t.Context(), request).Changes
	request.Phase = attempt.Merge

	testkit.Commit(t, m.root, "poison", "")
	outcome := m.run(t.Context(), request)
	expect(t, outcome, attempt.LostRace, tasks.KindVerify)
	testkit.Has(t, outcome.Error.Message, "once merged with main")

	testkit.Git(t, m.root, "revert", "--no-edit", "HEAD")
	inTheWay := testkit.Write(t, m.root, "b", "the user's own")
	outcome = m.run(t.Context(), request)
	expect(t, outcome, attempt.Blocked, tasks.KindRuntime)
	testkit.Has(t, outcome.Error.Message, "cannot merge into main")

	testkit.OK(t, os.Remove(inTheWay))
	outcome = m.run(t.Context(), request)
	expect(t, outcome, attempt.Succeeded, "")
	testkit.Equal(t, outcome.Changes.Merged, true)
	testkit.Equal(t, testkit.Git(t, m.root, "rev-parse", "main"), outcome.Passed.Commit)
}

func TestSecretsAreMaskedInTheLogTheChecksAndAnErrorThatIsCut(t *testing.T) {
	const key = "sk-0123456789abcdefghij"
	m := newMachine(t)
	request := command("echo $API_KEY", "echo $API_KEY")
	request.TaskEnv = map[string]string{"API_KEY": key}
	checks := m.run(t.Context(), request).Checks
	testkit.Equal(t, len(checks), 1)
	testkit.Has(t, m.host.log.String(), "verify: ")
	testkit.Lacks(t, m.host.log.String()+checks[0].Result.Stdout, key)

	m.runtime = func(context.Context, agents.Job) (agents.Result, error) {
		return agents.Result{}, errors.New(strings.Repeat(key, 200))
	}
	request.Agent = &attempt.Agent{StallTimeout: time.Hour}
	testkit.Lacks(t, m.run(t.Context(), request).Error.Message, "sk-0")
}

func TestAnOutcomeIsSentAgainUnlessTheLeaseIsLost(t *testing.T) {
	m := newMachine(t)
	m.host.finishErrors = []error{fault.New(fault.Unavailable, "restarting")}
	expect(t, m.run(t.Context(), command("true")), attempt.Succeeded, "")

	m.host = &host{finishErrors: []error{fault.New(fault.Conflict, "lost")}}
	m.run(t.Context(), command("true"))
	testkit.Equal(t, m.host.finishCalls, 1)
}
