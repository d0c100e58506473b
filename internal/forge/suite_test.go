package forge_test

import (
	"errors"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/forge/forgetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// rig is a forge that is open, and a clone from which to push to it.
type rig struct {
	*forgetest.Server
	forge forge.Forge
	clone string
}

func newRig(t *testing.T, server *forgetest.Server) *rig {
	t.Helper()
	opened, err := forge.Open(t.Context(), forge.Options{Remote: server.Remote, Environ: server.Env})
	testkit.OK(t, err)
	r := &rig{server, opened, t.TempDir()}
	testkit.Equal(t, r.find(t, "main"), nil)
	testkit.Commit(t, r.clone, "README", "one\n")
	testkit.Git(t, r.clone, "push", "--quiet", r.PushURL, "main")
	return r
}

// branch commits a file of three lines, named for the branch, on a new branch from main.
func (r *rig) branch(t *testing.T, name string) (commit string) {
	testkit.Git(t, r.clone, "checkout", "--quiet", "-b", name, "main")
	testkit.Commit(t, r.clone, name, "a\nb\nc\n")
	return testkit.Git(t, r.clone, "rev-parse", "HEAD")
}

// steady leaves out what Gitea changes by itself, as it tries a merge after each push.
func steady(pull *forge.PullRequest) *forge.PullRequest {
	if pull != nil {
		pull.Unmergeable = false
	}
	return pull
}

func (r *rig) create(t *testing.T, head string) *forge.PullRequest {
	t.Helper()
	pull, err := r.forge.Create(t.Context(), forge.Draft{Head: head, Base: "main", Title: "Add " + head, Body: "Why."})
	testkit.OK(t, err)
	return steady(pull)
}

// propose pushes a new branch, and opens its pull request.
func (r *rig) propose(t *testing.T, name string) *forge.PullRequest {
	t.Helper()
	r.branch(t, name)
	testkit.Git(t, r.clone, "push", "--quiet", r.PushURL, name)
	return r.create(t, name)
}

func (r *rig) find(t *testing.T, head string) *forge.PullRequest {
	t.Helper()
	pull, err := r.forge.Find(t.Context(), head)
	testkit.OK(t, err)
	return steady(pull)
}

func (r *rig) get(t *testing.T, number int) *forge.PullRequest {
	t.Helper()
	pull, err := r.forge.Get(t.Context(), number)
	testkit.OK(t, err)
	return steady(pull)
}

func (r *rig) failures(t *testing.T, commit string) []forge.Failure {
	t.Helper()
	failures, err := r.forge.Failures(t.Context(), commit)
	testkit.OK(t, err)
	return failures
}

func (r *rig) reviews(t *testing.T, number int) []forge.Review {
	t.Helper()
	reviews, err := r.forge.ChangeRequests(t.Context(), number)
	testkit.OK(t, err)
	return reviews
}

// pushWithToken pushes with the forge's Credentials, and returns what git said.
func (r *rig) pushWithToken(t *testing.T, refspec string) (string, error) {
	base, user, password := r.forge.Credentials()
	testkit.Equal(t, strings.HasPrefix(r.Remote, base+"/"), true)
	remote, err := url.Parse(r.Remote)
	testkit.OK(t, err)
	remote.User = url.UserPassword(user, password)
	out, err := exec.Command("git", "-C", r.clone, "push", remote.String(), refspec).CombinedOutput()
	return string(out), err
}

func names(failures []forge.Failure) (list []string) {
	for _, f := range failures {
		list = append(list, f.Name)
	}
	return list
}

func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	testkit.Fails(t, err, parts...)
	if !errors.Is(err, forge.ErrRefused) {
		t.Errorf("%q does not wrap ErrRefused", err)
	}
}

// TestSuite runs its cases in turn on one server of each kind, since Gitea is slow to start.
func TestSuite(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *forgetest.Server{"GitHub": forgetest.GitHub, "Gitea": forgetest.Gitea} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, start(t))
			t.Run("a pull request is opened, changed and closed", r.testLife)
			t.Run("a fork's branch is not ours", r.testFork)
			t.Run("the latest status counts", r.testStatuses)
			t.Run("only issues that a writer has labelled as they are count", r.testIssues)
			t.Run("only writers' standing reviews count", r.testReviews)
			t.Run("a protected branch takes merges in each style", r.testMerges)
			t.Run("what a person must mend is refused", r.testRefusals)
			t.Run("goroutines share a forge", r.testGoroutines)
		})
	}
}

func (r *rig) testLife(t *testing.T) {
	const head = "flow/a+b#1"
	commit := r.branch(t, head)
	_, err := r.pushWithToken(t, head)
	testkit.OK(t, err)
	testkit.Equal(t, r.find(t, head), nil)

	before := r.Requests()
	first := r.create(t, head)
	testkit.Equal(t, r.Requests(), before+1)
	testkit.Equal(t, *first, forge.PullRequest{Number: 1, URL: first.URL, State: forge.Opened, Base: "main", HeadCommit: commit, Body: "Why."})
	testkit.Has(t, first.URL, strings.TrimSuffix(r.Remote, ".git")+"/pull")
	testkit.Equal(t, r.create(t, head), first)
	testkit.Equal(t, r.PullRequests(), []forge.PullRequest{*first})

	testkit.OK(t, r.forge.Update(t.Context(), 1, forge.Draft{Title: "New", Body: "Because."}))
	testkit.Commit(t, r.clone, "more", "more\n")
	testkit.Git(t, r.clone, "push", "--quiet", r.PushURL, head)
	first.Body, first.HeadCommit = "Because.", testkit.Git(t, r.clone, "rev-parse", "HEAD")
	testkit.Equal(t, r.get(t, 1), first)
	testkit.Equal(t, r.find(t, head), first)

	testkit.OK(t, r.forge.Close(t.Context(), 1))
	testkit.OK(t, r.forge.Close(t.Context(), 1))
	first.State = forge.Closed
	testkit.Equal(t, r.find(t, head), first)

	second := r.create(t, head)
	testkit.Equal(t, r.find(t, head), second)
	r.ClosePullRequest(second.Number)
	testkit.Equal(t, r.get(t, second.Number).State, forge.Closed)
}

func (r *rig) testFork(t *testing.T) {
	r.branch(t, "shared")
	testkit.Git(t, r.clone, "push", "--quiet", r.PushURL, "shared")
	theirs := r.OpenFromFork("shared", "main")
	testkit.Equal(t, r.find(t, "shared"), nil)
	testkit.Equal(t, r.create(t, "shared").Number, theirs+1)
}

func (r *rig) testStatuses(t *testing.T) {
	commit, other := r.find(t, "shared").HeadCommit, r.get(t, 1).HeadCommit
	testkit.Equal(t, r.failures(t, commit), nil)
	for _, status := range [][2]string{
		{"test", "failure"}, {"mended", "failure"}, {"again", "failure"}, {"lint", "success"}, {"slow", "pending"},
		{"mended", "success"}, {"again", "pending"}, {"lint", "error"},
	} {
		r.SetStatus(commit, status[0], status[1], status[0]+" says "+status[1])
	}
	failures := r.failures(t, commit)
	testkit.Equal(t, names(failures), []string{"test", "lint"})
	testkit.Equal(t, failures[0].Details, "test says failure")
	testkit.Has(t, failures[0].URL, "/ci")
	testkit.Equal(t, r.failures(t, commit), failures)

	r.SetStatus(commit, "test", "failure", "test says failure")
	r.SetStatus(other, "test", "failure", "test says failure")
	ids := map[string]bool{failures[0].ID: true, r.failures(t, commit)[1].ID: true, r.failures(t, other)[0].ID: true}
	testkit.Equal(t, len(ids), 3)
}

func (r *rig) testReviews(t *testing.T) {
	pull := r.propose(t, "reviewed")
	comments := []forge.Comment{{Path: "reviewed", Line: 3, Body: "Not c."}, {Path: "reviewed", Line: 1, Body: "Not a."}, {Path: "reviewed", Line: 2, Body: "Not b."}}
	for i := range 3 {
		r.RequestChanges(forgetest.Outsider, pull.Number, "Outsider "+strconv.Itoa(i), forge.Comment{Path: "reviewed", Line: 1, Body: "Mine."})
	}
	testkit.Equal(t, r.reviews(t, pull.Number), nil)

	r.RequestChanges(forgetest.Writer, pull.Number, "Change it.", comments...)
	r.Approve(forgetest.Outsider, pull.Number)
	first := r.reviews(t, pull.Number)
	if len(first) != 1 {
		t.Fatalf("got %+v", first)
	}
	testkit.Equal(t, first[0], forge.Review{ID: first[0].ID, Author: "writer", Body: "Change it.", Commit: pull.HeadCommit, Comments: comments})

	r.Approve(forgetest.Writer, pull.Number)
	testkit.Equal(t, r.reviews(t, pull.Number), nil)
	r.Dismiss(forgetest.Writer, pull.Number)
	testkit.Equal(t, r.reviews(t, pull.Number), nil)

	r.RequestChanges(forgetest.Writer, pull.Number, "Again.")
	second := r.reviews(t, pull.Number)
	if len(second) != 1 || second[0].Body != "Again." || second[0].Comments != nil || second[0].ID == first[0].ID {
		t.Errorf("got %+v", second)
	}
	r.Dismiss(forgetest.Writer, pull.Number)
	testkit.Equal(t, r.reviews(t, pull.Number), nil)

	r.RequestChanges(forgetest.Writer, pull.Number, "Once more.")
	testkit.Equal(t, len(r.reviews(t, pull.Number)), 1)
	r.Revoke(forgetest.Writer)
	testkit.Equal(t, r.reviews(t, pull.Number), nil)
}

func (r *rig) testMerges(t *testing.T) {
	r.Protect("main")
	said, err := r.pushWithToken(t, "shared:main")
	testkit.Fails(t, err)
	testkit.Has(t, said, "protected branch", "[remote rejected]")

	styles := []string{"merge", "squash", "rebase"}
	commits := []string{r.branch(t, "merge"), r.branch(t, "squash"), r.branch(t, "rebase")}
	testkit.Git(t, r.clone, append([]string{"push", "--quiet", r.PushURL}, styles...)...)
	for i, style := range styles {
		pull := r.create(t, style)
		r.Merge(pull.Number, style)
		testkit.Git(t, r.clone, "fetch", "--quiet", r.Remote, "main")
		testkit.Git(t, r.clone, "cat-file", "-e", "FETCH_HEAD:"+style)
		pull.State, pull.HeadCommit, pull.MergeCommit = forge.Merged, commits[i], testkit.Git(t, r.clone, "rev-parse", "FETCH_HEAD")
		testkit.OK(t, r.forge.Close(t.Context(), pull.Number))
		testkit.Equal(t, r.get(t, pull.Number), pull)
	}

	// Neither deleting a branch nor pushing to it changes what was merged.
	deleted, pushed := r.find(t, "merge"), r.find(t, "rebase")
	testkit.Commit(t, r.clone, "late", "late\n")
	testkit.Git(t, r.clone, "push", "--quiet", r.PushURL, ":merge", "rebase")
	testkit.Equal(t, r.find(t, "merge"), deleted)
	testkit.Equal(t, r.find(t, "rebase"), pushed)
	all := r.PullRequests()
	testkit.Equal(t, all[len(all)-1], *pushed)
	testkit.Equal(t, deleted.State, forge.Merged)
	testkit.Equal(t, r.find(t, "flow/a+b#1").Number, 2) // by now on a later page
}

func (r *rig) testRefusals(t *testing.T) {
	variable, token, _ := strings.Cut(r.Env[0], "=")
	open := func(remote string, environ ...string) error {
		_, err := forge.Open(t.Context(), forge.Options{Remote: remote, Environ: environ})
		return err
	}
	refused(t, open(r.PushURL), "set "+variable)
	refused(t, open(r.Remote, "GITHUB_TOKEN="+token), "set "+variable)

	wrong := strings.Repeat("1234", 10)
	err := open(r.PushURL, variable+"="+wrong)
	refused(t, err, "401", "the token from "+variable)
	testkit.Lacks(t, err.Error(), wrong, "the-password", "@")
	refused(t, open(strings.Replace(r.Remote, ".git", "-missing", 1), r.Env...), "404", "project-missing")

	_, err = r.forge.Get(t.Context(), 999)
	refused(t, err, "reading pull request 999: the forge answered 404")
	_, err = r.forge.Create(t.Context(), forge.Draft{Head: "shared", Base: "missing", Title: "Nowhere"})
	refused(t, err, "from shared to missing")
}

func (r *rig) testGoroutines(t *testing.T) {
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			pull, err := r.forge.Get(t.Context(), 1)
			if err == nil {
				_, err = r.forge.Failures(t.Context(), pull.HeadCommit)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestGiteaOfAnOrganizationUnderASubPathBehindSignIn(t *testing.T) {
	t.Parallel()
	r := newRig(t, forgetest.GiteaWith(t, forgetest.GiteaOptions{SubPath: "/code", RequireSignIn: true, Organization: true}))
	number := r.propose(t, "work").Number
	r.RequestChanges(forgetest.Outsider, number, "From a reader.")
	r.RequestChanges(forgetest.Writer, number, "From a writer.")
	want := r.reviews(t, number)
	if len(want) != 1 || want[0].Author != "writer" {
		t.Fatalf("got %+v", want)
	}

	// Gitea lists the members of such a team among the possible assignees.
	r.AddReadingTeam(forgetest.Outsider)
	r.AddReadingTeam(forgetest.Writer)
	testkit.Equal(t, r.reviews(t, number), want)
	r.Revoke(forgetest.Writer)
	testkit.Equal(t, r.reviews(t, number), nil)

	base, _, _ := r.forge.Credentials()
	_, err := forge.Open(t.Context(), forge.Options{Remote: "git@alias:company/project.git", URL: base + "/code/", Environ: r.Env})
	testkit.OK(t, err)
}
