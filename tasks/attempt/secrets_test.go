package attempt_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

const password = "tr0ub4dor"

func withPassword(request attempt.Request) attempt.Request {
	request.TaskEnv = map[string]string{"DATABASE_URL": "postgres://app:" + password + "@db/app"}
	return request
}

// newMachineWithRemote returns a machine whose root is a repository with the remote origin.
func newMachineWithRemote(t *testing.T) (m *machine, hub string) {
	m, hub = newMachine(t), t.TempDir()
	testkit.Commit(t, m.root, "a", "base")
	testkit.Git(t, m.root, "clone", "--quiet", "--bare", "--no-local", ".", hub)
	testkit.Git(t, m.root, "remote", "add", "origin", hub)
	return m, hub
}

func TestOneStreamDoesNotSplitASecretInTheOther(t *testing.T) {
	m := newMachine(t)
	outcome := m.run(t.Context(), withPassword(command(`printf tr0u; head -c 200000 /dev/zero >&2; echo b4dor`)))
	testkit.Equal(t, outcome.Output.Text, "***\n")
	testkit.Lacks(t, m.host.log.String(), "tr0u", "b4dor")
}

func TestOnlyChecksGetTheDaemonsOtherSecrets(t *testing.T) {
	m := newMachine(t)
	m.environ = append(m.environ, "DB_PASS=swordfish", "DATABASE_URL=postgres://app:"+password+"@db/app", "GIVEN_PASS=marlin-22",
		"CACHE_URL=redis://cache", "PIP_INDEX_URL=https://ann:haddock7@index.test", "https_proxy=http://ann:halibut9@proxy.test")
	var env string
	m.runtime = func(_ context.Context, job agents.Job) (agents.Result, error) {
		env = strings.Join(job.Env, " ")
		return agents.Result{}, nil
	}
	outcome := m.run(t.Context(), attempt.Request{
		Agent: &attempt.Agent{StallTimeout: time.Hour}, TaskEnv: map[string]string{"GIVEN_PASS": "marlin-22"},
		Task: tasks.Task{Verify: []string{"echo $DB_PASS $DATABASE_URL"}},
	})
	testkit.Lacks(t, env, "swordfish", password)
	testkit.Has(t, env, "marlin-22", "redis://cache", "haddock7", "halibut9")
	testkit.Equal(t, outcome.Checks[0].Result.Stdout, "*** postgres://app:***@db/app\n")
	testkit.Lacks(t, m.host.log.String(), "swordfish", password)
}

func TestFailedWorkIsSharedWithoutItsSecret(t *testing.T) {
	m, hub := newMachineWithRemote(t)
	request := withPassword(onBranch(command(`echo $DATABASE_URL > conf; exit 1`)))
	request.Branch.SharedRemote, request.Branch.Base.Remote = "origin", "origin"
	outcome := m.run(t.Context(), request)
	expect(t, outcome, attempt.Failed, tasks.KindExit)
	testkit.Has(t, outcome.Error.Message, "a secret in conf:1", "*** in the secret's place")
	testkit.Equal(t, testkit.Git(t, hub, "show", outcome.Changes.Commit+":conf"), "postgres://app:***@db/app")
	testkit.Lacks(t, testkit.Git(t, hub, "cat-file", "--batch", "--batch-all-objects"), password)
}

func TestABranchWithASecretIsNotPushedButGoesBack(t *testing.T) {
	m, hub := newMachineWithRemote(t)
	request := withPassword(onBranch(command("true")))
	request.Phase, request.Branch.Base.Remote = attempt.Push, "origin"
	testkit.Git(t, m.root, "checkout", "--quiet", "-b", request.Branch.Branch)
	testkit.Commit(t, m.root, "conf", password)
	request.Task.Changes = &tasks.Changes{Commit: testkit.Git(t, m.root, "rev-parse", "HEAD")}
	outcome := m.run(t.Context(), request)
	expect(t, outcome, attempt.Failed, tasks.KindVerify)
	testkit.Equal(t, len(outcome.Suspects), 1)
	testkit.Lacks(t, testkit.Git(t, hub, "branch"), request.Branch.Branch)
}

func TestASecretFromAMessageIsNotSharedThoughTheAttemptIsStopped(t *testing.T) {
	m, hub := newMachineWithRemote(t)
	m.host.news = attempt.News{Messages: []tasks.Message{{Text: "use " + password}}, Fingerprints: secret.Fingerprints([]string{password})}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	m.runtime = func(ctx context.Context, job agents.Job) (agents.Result, error) {
		job.Listen(func(_ context.Context, message string) error {
			testkit.Write(t, job.Dir, "conf", message)
			stop()
			return nil
		})
		<-ctx.Done()
		return agents.Result{}, ctx.Err()
	}
	request := onBranch(attempt.Request{Agent: &attempt.Agent{StallTimeout: time.Hour}})
	request.Branch.SharedRemote, request.Branch.Base.Remote = "origin", "origin"
	outcome := m.run(ctx, request)
	testkit.Has(t, testkit.Git(t, hub, "show", outcome.Changes.Commit+":conf"), "use ***")
	testkit.Lacks(t, testkit.Git(t, hub, "cat-file", "--batch", "--batch-all-objects"), password)
}
