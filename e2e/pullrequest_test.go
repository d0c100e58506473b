package e2e_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/forge/forgetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
)

// recordingAgent keeps its prompts and its environment in the folder $SIGNALS, and runs the first line of its prompt that follows the word RUN.
const recordingAgent = `prompt=$(cat)
printf '%s\n' "$prompt" >> "$SIGNALS/prompts"
env >> "$SIGNALS/env"
eval "$(printf '%s\n' "$prompt" | sed -n 's/^.*RUN //p' | head -n 1)"`

// forgeProject is a project whose origin is on a forge. Its git has no credentials, and its daemon has the forge's token.
type forgeProject struct {
	*project
	forge   *forgetest.Server
	signals string
	// program starts its daemons. It lacks the race detector unless a test sets it.
	program string
	// client polls the daemon, which costs less than a process for each call.
	client *mcp.Client
}

// newForgeProject starts no daemon.
func newForgeProject(t *testing.T, server *forgetest.Server) *forgeProject {
	t.Helper()
	signals := t.TempDir()
	p := &forgeProject{forge: server, signals: signals, program: plainBinary}
	p.project = newProject(t, append([]string{"NO_COLOR=1", "SIGNALS=" + signals, "CLAUDE_FLOW_SANDBOX_WRITE=" + signals}, server.Env...)...)
	settings := testkit.JSON(`{"runtimes": {"script": {"kind": "command", "command": "sh", "args": ["-c", %s]}},
		"orchestrator": {"defaultRuntime": "script", "verify": ["test ! -e broken"]}, "coordination": {"retryDelay": "10ms"}}`, recordingAgent)
	testkit.Commit(t, p.dir, "claude-flow.config.json", string(settings))
	p.git("push", "--quiet", server.PushURL, "main")
	p.git("remote", "add", "origin", server.Remote)
	p.must(plainBinary, "trust")
	return p
}

// onGitHub returns a project on the stand-in for GitHub, with its daemon running.
func onGitHub(t *testing.T, env ...string) *forgeProject {
	t.Helper()
	p := newForgeProject(t, forgetest.GitHub(t))
	p.env = append(p.env, env...)
	p.start()
	return p
}

func (p *forgeProject) start() {
	p.t.Helper()
	p.must(p.program, "start", "--port", "0", "--detach")
	client, err := mcp.NewClient(p.daemonFile().Text("url"), p.daemonFile().Text("token"))
	testkit.OK(p.t, err)
	p.t.Cleanup(func() { client.Close() })
	p.client = client
}

func (p *forgeProject) git(args ...string) string {
	p.t.Helper()
	return testkit.Git(p.t, p.dir, args...)
}

// cloneForge returns a new clone, so that looking at the forge fetches nothing for the daemon.
func (p *forgeProject) cloneForge(branch string) (dir string) {
	p.t.Helper()
	dir = p.t.TempDir()
	testkit.Git(p.t, dir, "clone", "--quiet", "--branch", branch, p.forge.PushURL, ".")
	return dir
}

// filesOn returns the names of the files that a branch of the forge has, apart from the settings.
func (p *forgeProject) filesOn(branch string) []string {
	p.t.Helper()
	return strings.Fields(testkit.Git(p.t, p.cloneForge(branch), "ls-files", ":!claude-flow.config.json"))
}

func (p *forgeProject) signal(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.signals, name))
	return string(data)
}

// runUntilNeeded runs a command that must exit with 3, and returns what it printed.
func (p *forgeProject) runUntilNeeded(args ...string) string {
	p.t.Helper()
	r := p.run(p.command(plainBinary, args...))
	if r.status != 3 {
		p.t.Fatalf("%q: %+v", args, r)
	}
	return r.stdout + r.stderr
}

var taskID = regexp.MustCompile(`task_\w+`)

// await returns a task once a condition holds of it.
func (p *forgeProject) await(id, what string, holds func(testkit.Value) bool) (task testkit.Value) {
	p.t.Helper()
	held := false
	defer func() {
		if !held {
			p.t.Logf("the task is %s", task)
		}
	}()
	testkit.Eventually(p.t, what, func() bool {
		result, err := tryCall(p.t, p.client, "tasks/status", `{"taskId":%s}`, id)
		testkit.OK(p.t, err)
		task = result.At("task")
		held = holds(task)
		return held
	})
	return task
}

func (p *forgeProject) awaitField(id, path, want string) testkit.Value {
	p.t.Helper()
	return p.await(id, path+" is "+want, func(task testkit.Value) bool { return task.Text(path) == want })
}

// awaitRequest returns a task's pull request once that has the work of so many attempts, and describes it.
func (p *forgeProject) awaitRequest(id string, attempts int) (request forge.PullRequest, branch string) {
	p.t.Helper()
	task := p.await(id, "it waits for its pull request", func(task testkit.Value) bool {
		return len(task.At("attempts").List()) >= attempts && strings.HasPrefix(task.Text("waitingOn"), lifecycle.AwaitsForge)
	})
	testkit.Equal(p.t, len(task.At("attempts").List()), attempts)
	testkit.Equal(p.t, task.Text("status")+" "+task.Text("pullRequest.state"), "running open")
	number, err := strconv.Atoi(task.Text("pullRequest.number"))
	testkit.OK(p.t, err)
	branch = task.Text("pullRequest.branch")
	head, _, _ := strings.Cut(p.git("ls-remote", p.forge.Remote, "refs/heads/"+branch), "\t")
	testkit.Eventually(p.t, "the request is at that work", func() bool {
		request = p.forge.PullRequests()[number-1]
		return request.HeadCommit == head && strings.Contains(request.Body, "attempts: "+strconv.Itoa(attempts))
	})
	testkit.Equal(p.t, task.Text("pullRequest.url"), request.URL)
	return request, branch
}

// awaitTwoPolls returns once the daemon has read all that the forge holds now of one open request.
func (p *forgeProject) awaitTwoPolls() {
	p.t.Helper()
	const requestsInTwoPolls = 10
	before := p.forge.Requests()
	testkit.Eventually(p.t, "the daemon has polled twice", func() bool { return p.forge.Requests() > before+requestsInTwoPolls })
}

func (p *forgeProject) requestStates() (states []forge.State) {
	for _, request := range p.forge.PullRequests() {
		states = append(states, request.State)
	}
	return states
}

func TestAPullRequestIsMendedUntilItIsMergedAndThenItsDependentsStart(t *testing.T) {
	t.Parallel()
	t.Run("gitea", func(t *testing.T) { followOnePullRequest(t, forgetest.Gitea(t)) })
	t.Run("github", func(t *testing.T) { followOnePullRequest(t, forgetest.GitHub(t)) })
}

func followOnePullRequest(t *testing.T, server *forgetest.Server) {
	p := newForgeProject(t, server)
	p.start()
	testkit.Write(t, p.signals, "work", `git config --list >> "$SIGNALS/env"
echo 'feat: retry on a timeout' > "$CLAUDE_FLOW_COMMIT_MESSAGE"
case $prompt in
	*"Wait between the tries"*) echo wait >> retry ;;
	*"TestRetry gave up"*) echo again >> retry ;;
	*) echo try >> retry ;;
esac`)
	const prompt = "Retry on a timeout\n\nThis closes #42.\nRUN . $SIGNALS/work"
	printed := p.runUntilNeeded("run", prompt, "--pr", "--verify", "env >> $SIGNALS/env")
	id := taskID.FindString(printed)
	request, branch := p.awaitRequest(id, 1)
	testkit.Has(t, printed, request.URL)
	testkit.Has(t, p.must(plainBinary, "status"), request.URL)
	testkit.Equal(t, branch, "claude-flow/retry-on-a-timeout-"+strings.ToLower(id[len(id)-6:]))
	testkit.Has(t, request.Body, "Closes #42\n", "## Task", prompt, "## Evidence", "passed: env >>", "## Findings", "## Cost")
	const look = "git rev-parse HEAD; cat retry"
	dependents := []string{p.create("RUN "+look, `,"dependencies":[%s]`, id), p.create("Look", `,"command":%s,"dependencies":[%s]`, look, id)}

	hasOneCommit := func(retry string) {
		t.Helper()
		clone := p.cloneForge(branch)
		testkit.Equal(t, testkit.Git(t, clone, "log", "--format=%s %(trailers:key=Task,valueonly)", "origin/main.."), "feat: retry on a timeout "+id+"\n")
		testkit.Equal(t, testkit.Git(t, clone, "show", "HEAD:retry"), retry)
		testkit.Equal(t, p.requestStates(), []forge.State{forge.Opened})
	}
	hasOneCommit("try")
	server.SetStatus(request.HeadCommit, "unit", "failure", "TestRetry gave up")
	request, _ = p.awaitRequest(id, 2)
	hasOneCommit("try\nagain")

	server.SetStatus(request.HeadCommit, "unit", "success", "")
	server.RequestChanges(forgetest.Outsider, request.Number, "An outsider's review", forge.Comment{Path: "retry", Line: 1, Body: "An outsider's comment"})
	p.awaitTwoPolls()
	p.awaitRequest(id, 2)

	server.RequestChanges(forgetest.Writer, request.Number, "Wait between the tries", forge.Comment{Path: "retry", Line: 2, Body: "This comes too soon"})
	request, _ = p.awaitRequest(id, 3)
	hasOneCommit("try\nagain\nwait")
	testkit.Has(t, p.signal("prompts"), "retry:2: This comes too soon")
	for _, dependent := range dependents {
		testkit.Equal(t, p.task(dependent).Text("status"), "pending")
	}

	server.Approve(forgetest.Writer, request.Number)
	server.Merge(request.Number, "squash")
	landed := server.PullRequests()[0].MergeCommit
	task := p.awaitField(id, "status", "completed")
	before := server.Requests()
	testkit.Equal(t, []string{task.Text("changes.landed.commit"), task.Text("changes.landed.branch"), task.Text("pullRequest.state"), task.Text("verified")},
		[]string{landed, "main", "merged", "true"})
	testkit.Has(t, p.must(plainBinary, "tasks", "show", id), landed[:7], request.URL)
	for _, dependent := range dependents {
		testkit.Equal(t, p.wait(dependent).Text("output.text"), landed+"\ntry\nagain\nwait\n")
	}

	p.wait(p.create("Outlast two polls", `,"command":"sleep 2"`))
	testkit.Equal(t, server.Requests(), before)
	_, token, _ := strings.Cut(server.Env[0], "=")
	testkit.Has(t, p.signal("env"), "CLAUDE_FLOW_TASK_ID="+id)
	testkit.Lacks(t, p.signal("env")+p.signal("prompts")+p.read(".git/config")+p.read(".claude-flow/state/daemon.log"), token)
	testkit.Lacks(t, p.signal("prompts"), "An outsider's")
}

func TestClosingARequestCancelsItsTaskAndCancellingClosesIt(t *testing.T) {
	t.Parallel()
	p := onGitHub(t)
	id := p.create("RUN echo line >> notes", `,"pr":true`)
	first, _ := p.awaitRequest(id, 1)
	p.forge.ClosePullRequest(first.Number)
	testkit.Equal(t, p.awaitField(id, "status", "cancelled").Text("pullRequest.state"), "closed")

	p.call("tasks/retry", `{"taskId":%s}`, id)
	p.awaitRequest(id, 2)
	testkit.Equal(t, p.requestStates(), []forge.State{forge.Closed, forge.Opened})

	p.must(plainBinary, "tasks", "cancel", id)
	p.awaitField(id, "pullRequest.state", "closed")
	testkit.Equal(t, p.requestStates(), []forge.State{forge.Closed, forge.Closed})
	testkit.Equal(t, p.filesOn("main"), []string{})
}

// withholdReplies puts a proxy before the forge. crashAt kills the daemon once the forge has acted on a POST to a path, and before the daemon has the reply.
func (p *forgeProject) withholdReplies() (crashAt func(suffix string, cause func())) {
	remote, err := url.Parse(p.forge.Remote)
	testkit.OK(p.t, err)
	var wanted atomic.Pointer[string]
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: remote.Scheme, Host: remote.Host})
	killed := make(chan struct{})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(reply *http.Response) error {
		if suffix := wanted.Load(); suffix == nil || reply.Request.Method != http.MethodPost || !strings.HasSuffix(reply.Request.URL.Path, *suffix) {
			return nil
		}
		wanted.Store(nil)
		select {
		case <-killed:
		case <-p.t.Context().Done():
		}
		return errors.New("withheld")
	}
	server := httptest.NewServer(proxy)
	p.t.Cleanup(server.Close)
	p.git("remote", "set-url", "origin", server.URL+remote.Path)
	return func(suffix string, cause func()) {
		p.t.Helper()
		wanted.Store(&suffix)
		cause()
		testkit.Eventually(p.t, "the forge has answered "+suffix, func() bool { return wanted.Load() == nil })
		p.crash()
		killed <- struct{}{}
	}
}

func TestACrashNeverOpensASecondRequest(t *testing.T) {
	t.Parallel()
	p := newForgeProject(t, forgetest.GitHub(t))
	p.program = binary
	crashAt := p.withholdReplies()
	p.start()
	var id string
	crashAt("/git-receive-pack", func() { id = p.create("RUN touch a", `,"pr":true`) })
	testkit.Equal(t, p.requestStates(), nil)
	crashAt("/pulls", p.start)
	p.start()
	p.awaitRequest(id, 1)
	testkit.Equal(t, p.requestStates(), []forge.State{forge.Opened})

	// A forge refuses a second request only while the first is open.
	crashAt("/pulls", func() { id = p.create("RUN touch b", `,"pr":true`) })
	p.forge.Merge(2, "rebase")
	p.start()
	testkit.Equal(t, p.awaitField(id, "status", "completed").Text("changes.landed.commit"), p.forge.PullRequests()[1].MergeCommit)
	testkit.Equal(t, p.requestStates(), []forge.State{forge.Opened, forge.Merged})
}

func TestMergingTheRequestOfAFailedTaskCompletesIt(t *testing.T) {
	t.Parallel()
	p := onGitHub(t)
	id := p.create("RUN echo work > a", `,"pr":true,"maxAttempts":1`)
	dependent := p.create("RUN cat a", `,"dependencies":[%s]`, id)
	request, _ := p.awaitRequest(id, 1)
	p.forge.SetStatus(request.HeadCommit, "unit", "failure", "")
	task := p.awaitField(id, "status", "failed")
	testkit.Has(t, task.Text("error.message"), `the check "unit" failed`)
	p.awaitField(dependent, "status", "cancelled")
	testkit.Equal(t, p.requestStates(), []forge.State{forge.Opened})

	p.forge.Merge(request.Number, "merge")
	task = p.awaitField(id, "status", "completed")
	testkit.Equal(t, task.Text("changes.landed.commit")+task.Text("error"), p.forge.PullRequests()[0].MergeCommit)
	testkit.Equal(t, p.wait(dependent).Text("output.text"), "work\n")
}

func TestARequestMergedWhileItsAgentWorksKeepsTheNewerWork(t *testing.T) {
	t.Parallel()
	p := onGitHub(t)
	id := p.create("RUN if [ -e first ]; then touch second; echo now > $SIGNALS/working; sleep 600; fi; touch first", `,"pr":true`)
	request, _ := p.awaitRequest(id, 1)
	p.forge.RequestChanges(forgetest.Writer, request.Number, "Add more")
	testkit.Eventually(t, "the agent is at work again", func() bool { return p.signal("working") != "" })
	p.forge.Merge(request.Number, "squash")

	task := p.awaitField(id, "status", "completed")
	testkit.Equal(t, task.Text("verified")+" "+task.Text("changes.landed.commit"), "false "+p.forge.PullRequests()[0].MergeCommit)
	testkit.Equal(t, processesOf(id), nil)
	testkit.Equal(t, p.filesOn("main"), []string{"first"})
	testkit.Has(t, p.must(plainBinary, "tasks", "show", id), "without the task's latest work")
	p.call("tasks/prune", `{}`)
	testkit.Has(t, p.git("ls-tree", "--name-only", task.Text("changes.branch")), "second")
}

func TestSomeoneElsesCommitOnARequestIsKept(t *testing.T) {
	t.Parallel()
	p := onGitHub(t, "CLAUDE_FLOW_ORCHESTRATOR_PR=true")
	id := p.create("RUN echo line >> ours", "")
	request, branch := p.awaitRequest(id, 1)
	clone := p.cloneForge(branch)
	testkit.Commit(t, clone, "theirs", "")
	testkit.Git(t, clone, "push", "--quiet")
	theirs := testkit.Git(t, clone, "rev-parse", "HEAD")
	p.awaitTwoPolls() // or one poll could read the old commit and the new review
	p.forge.RequestChanges(forgetest.Writer, request.Number, "Add a line")
	p.awaitRequest(id, 2)

	testkit.Git(t, clone, "pull", "--quiet", "--ff-only")
	testkit.Equal(t, testkit.Git(t, clone, "rev-parse", "HEAD^"), theirs)
	testkit.Equal(t, testkit.Git(t, clone, "show", "HEAD:ours"), "line\nline")
	p.forge.Merge(request.Number, "squash")
	p.awaitField(id, "status", "completed")
	testkit.Equal(t, p.filesOn("main"), []string{"ours", "theirs"})
}

func TestAProtectedBranchPointsToAPullRequest(t *testing.T) {
	t.Parallel()
	p := onGitHub(t, "CLAUDE_FLOW_ORCHESTRATOR_REMOTE=origin")
	p.forge.Protect("main")
	printed := p.runUntilNeeded("run", "RUN touch a", "--merge")
	id := taskID.FindString(printed)
	advice := "claude-flow tasks merge --pr " + id[len(id)-6:]
	testkit.Has(t, printed, advice)
	testkit.Has(t, p.must(plainBinary, "status"), advice)
	testkit.Equal(t, p.filesOn(p.task(id).Text("changes.branch")), []string{"a"})
	testkit.Equal(t, p.filesOn("main"), []string{})

	p.runUntilNeeded(strings.Fields(advice)[1:]...)
	request, _ := p.awaitRequest(id, 1)
	p.forge.Merge(request.Number, "squash")
	testkit.Equal(t, p.awaitField(id, "status", "completed").Text("verified"), "true")
	testkit.Equal(t, p.filesOn("main"), []string{"a"})
}

func TestAPullRequestIsRefusedAtOnceWithoutAToken(t *testing.T) {
	t.Parallel()
	p := newForgeProject(t, forgetest.GitHub(t))
	p.env = append(p.env, "GH_ENTERPRISE_TOKEN=")
	r := p.run(p.command(plainBinary, "run", "RUN touch a", "--pr"))
	testkit.Equal(t, r.status, 1)
	testkit.Has(t, r.stderr, "no pull request can be opened", "GH_ENTERPRISE_TOKEN")
	testkit.Equal(t, p.call("tasks/list", `{}`).Column("tasks", "id"), nil)
}

func TestAStepsRequestHasItsChildsWorkAndIsRevertedByAnother(t *testing.T) {
	t.Parallel()
	p := onGitHub(t)
	testkit.Write(t, p.signals, "w.yaml", `{name: w, tasks: [
		{id: write, pr: true, description: "RUN touch parent; echo $CLAUDE_FLOW_TASK_ID $CLAUDE_FLOW_TOKEN > $SIGNALS/parent; until [ -e child ]; do sleep 0.1; done"},
		{id: look, depends: [write], command: ls parent child}]}`)
	run := strings.TrimSpace(p.must(plainBinary, "run", filepath.Join(p.signals, "w.yaml"), "--detach"))
	testkit.Eventually(t, "the step runs", func() bool { return strings.HasSuffix(p.signal("parent"), "\n") })
	id, token, _ := strings.Cut(strings.TrimSpace(p.signal("parent")), " ")
	parent, err := mcp.NewClient(p.daemonFile().Text("url"), token)
	testkit.OK(t, err)
	defer parent.Close()
	created, err := tryCall(t, parent, "tasks/create", `{"type":"t","description":"RUN touch child"}`)
	testkit.OK(t, err)
	child := p.wait(created.Text("taskId"))
	testkit.Equal(t, child.Text("changes.merged")+child.Text("pullRequest"), "true")

	request, _ := p.awaitRequest(id, 1)
	p.forge.Merge(request.Number, "squash")
	testkit.Equal(t, p.call("workflow/status", `{"runId":%s,"wait":"45s"}`, run).Text("run.status"), "completed")
	testkit.Equal(t, p.filesOn("main"), []string{"child", "parent"})

	printed := p.runUntilNeeded("tasks", "revert", id)
	testkit.Equal(t, p.requestStates(), []forge.State{forge.Merged, forge.Opened})
	testkit.Has(t, printed, p.forge.PullRequests()[1].URL)
	p.forge.Merge(2, "squash")
	p.awaitField(id, "changes.landed.revertedBy", p.forge.PullRequests()[1].MergeCommit)
	testkit.Equal(t, p.filesOn("main"), []string{})
}
