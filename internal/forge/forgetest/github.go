package forgetest

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// githubServer stands in for GitHub Enterprise Server.
type githubServer struct {
	t       testing.TB
	server  *Server
	url     string
	logsURL string // another host, as GitHub keeps jobs' logs on
	token   string
	repo    *bareRepository

	mu          sync.Mutex
	lastID      int64
	pulls       []*githubPull
	issues      []*githubIssue
	statuses    map[string][]*github.RepoStatus // by commit, the latest of each name
	checkRuns   []*storedCheckRun
	permissions map[string]string // by login
	limit       Limit
	notModified int
}

type githubPull struct {
	forge.PullRequest
	title, head string
	fork        bool
	labels      []*github.Label
	reviews     []*github.PullRequestReview
	comments    []*github.PullRequestComment
}

// CheckRun is the result of a job of GitHub Actions.
type CheckRun struct {
	Name       string
	Conclusion string // such as failure or cancelled. With none, the job is still running
	// Workflow and Suite tell apart jobs of one name. Each run of a workflow has its own suite, which a re-run keeps.
	Workflow, Suite      int64
	Title, Summary, Text string
	Annotations          []forge.Comment
	Log                  string // with none, it has expired
}

type storedCheckRun struct {
	CheckRun
	id     int64
	commit string
}

// Limit is a rate limit. The zero value is none.
type Limit struct {
	Until time.Time
	// Secondary makes the reply have Retry-After, and not say that the quota is used up.
	Secondary bool
}

// GitHub starts a stand-in for GitHub Enterprise Server. A request or reply that does not fit GitHub's OpenAPI description fails the test.
func GitHub(t testing.TB) *Server {
	t.Helper()
	api, err := githubDescription(installed(t, "github/openapi.json", "GitHub's OpenAPI description"))
	testkit.OK(t, err)
	s := &Server{t: t}
	g := &githubServer{
		t: t, server: s, token: "ghp_" + rand.Text(), repo: newBareRepository(t), statuses: map[string][]*github.RepoStatus{},
		permissions: map[string]string{owner: "admin", bot: "write", string(Writer): "write", string(Outsider): "read"},
	}
	logs := httptest.NewServer(http.HandlerFunc(g.serveLog))
	t.Cleanup(logs.Close)
	web := httptest.NewUnstartedServer(g.routes(api))
	g.url, g.logsURL = "http://"+web.Listener.Addr().String(), logs.URL
	web.Start()
	t.Cleanup(web.Close)
	s.backend, s.Env = g, []string{"GH_ENTERPRISE_TOKEN=" + g.token}
	s.setRemote(g.url + "/" + owner + "/" + repository + ".git")
	return s
}

// AddCheckRun reports a check run on a commit. It needs GitHub.
func (s *Server) AddCheckRun(commit string, run CheckRun) {
	g := s.github()
	defer g.lock()()
	g.checkRuns = append(g.checkRuns, &storedCheckRun{run, g.newID(), commit})
}

// SetLimit makes the token's requests fail until a time. It needs GitHub.
func (s *Server) SetLimit(limit Limit) {
	g := s.github()
	defer g.lock()()
	g.limit = limit
}

// NotModified returns how many of the Requests were answered with 304. It needs GitHub.
func (s *Server) NotModified() int {
	g := s.github()
	defer g.lock()()
	return g.notModified
}

func (s *Server) github() *githubServer {
	g, ok := s.backend.(*githubServer)
	if !ok {
		s.t.Fatal("only the stand-in for GitHub can do this")
	}
	return g
}

func (g *githubServer) lock() (unlock func()) {
	g.mu.Lock()
	return g.mu.Unlock
}

func (g *githubServer) newID() int64 {
	g.lastID++
	return g.lastID
}

func (g *githubServer) pull(number int) *githubPull {
	if number < 1 || number > len(g.pulls) {
		g.t.Fatalf("there is no pull request %d", number)
	}
	return g.pulls[number-1]
}

func (g *githubServer) addPull(d forge.Draft, fork bool) *githubPull {
	number := len(g.pulls) + 1
	p := &githubPull{title: d.Title, head: d.Head, fork: fork, PullRequest: forge.PullRequest{
		Number: number, URL: g.url + "/" + owner + "/" + repository + "/pull/" + strconv.Itoa(number), State: forge.Opened, Base: d.Base, Body: d.Body,
	}}
	g.pulls = append(g.pulls, p)
	g.moveHead(p, g.repo.branches()[d.Head])
	return p
}

func (g *githubServer) moveHead(p *githubPull, commit string) {
	p.HeadCommit = commit
	g.repo.git("update-ref", "refs/pull/"+strconv.Itoa(p.Number)+"/head", commit)
}

// followBranches updates open pull requests after a push. As on GitHub, deleting a branch closes those from it and to it.
func (g *githubServer) followBranches() {
	branches := g.repo.branches()
	for _, p := range g.pulls {
		switch head := branches[p.head]; {
		case p.State != forge.Opened || p.fork:
		case head == "" || branches[p.Base] == "":
			p.State = forge.Closed
		case head != p.HeadCommit:
			g.moveHead(p, head)
		}
	}
}

func (g *githubServer) setStatus(commit, name, state, description string) {
	defer g.lock()()
	latest := []*github.RepoStatus{}
	for _, status := range g.statuses[commit] {
		if status.GetContext() != name {
			latest = append(latest, status)
		}
	}
	g.statuses[commit] = append(latest, &github.RepoStatus{ID: new(g.newID()), Context: &name, State: &state, Description: &description, TargetURL: new(g.url + "/ci")})
}

func (g *githubServer) review(who Person, number int, approve bool, body string, comments []forge.Comment) {
	defer g.lock()()
	p, user := g.pull(number), &github.User{Login: new(string(who))}
	review := &github.PullRequestReview{
		ID: new(g.newID()), User: user, Body: &body, State: new("CHANGES_REQUESTED"), CommitID: new(p.HeadCommit), SubmittedAt: &github.Timestamp{Time: time.Now()},
		AuthorAssociation: new("MEMBER"), // which says nothing about write access
	}
	if approve {
		review.State = new("APPROVED")
	}
	p.reviews = append(p.reviews, review)
	for _, c := range comments {
		p.comments = append(p.comments, &github.PullRequestComment{
			ID: new(g.newID()), PullRequestReviewID: review.ID, User: user, Path: &c.Path, Line: &c.Line, OriginalLine: &c.Line, Body: &c.Body,
		})
	}
}

func (g *githubServer) dismiss(who Person, number int) {
	defer g.lock()()
	reviews := g.pull(number).reviews
	for i := len(reviews) - 1; i >= 0; i-- {
		if reviews[i].GetUser().GetLogin() == string(who) {
			reviews[i].State = new("DISMISSED")
			return
		}
	}
	g.t.Fatalf("%s has not reviewed pull request %d", who, number)
}

func (g *githubServer) revoke(who Person) {
	defer g.lock()()
	g.permissions[string(who)] = "read"
}

func (g *githubServer) grant(who Person) {
	defer g.lock()()
	g.permissions[string(who)] = "write"
}

func (g *githubServer) merge(number int, style string) {
	defer g.lock()()
	p := g.pull(number)
	if p.State != forge.Opened {
		g.t.Fatalf("pull request %d is %s", number, p.State)
	}
	commit, err := g.repo.merge(p.Base, p.HeadCommit, style, p.title+" (#"+strconv.Itoa(number)+")")
	testkit.OK(g.t, err)
	p.State, p.MergeCommit = forge.Merged, commit
	g.followBranches()
}

func (g *githubServer) closePullRequest(number int) {
	defer g.lock()()
	g.pull(number).State = forge.Closed
}

func (g *githubServer) openFromFork(head, base string) int {
	defer g.lock()()
	return g.addPull(forge.Draft{Head: head, Base: base, Title: "From a fork"}, true).Number
}

func (g *githubServer) protect(branch string) {
	defer g.lock()()
	g.repo.git("config", "--add", "receive.procReceiveRefs", "refs/heads/"+branch)
}

func (g *githubServer) pullRequests() (all []forge.PullRequest) {
	defer g.lock()()
	for _, p := range g.pulls {
		all = append(all, p.PullRequest)
	}
	return all
}
