package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"code.gitea.io/sdk/gitea"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// giteaServer acts on Gitea through its API.
type giteaServer struct {
	t       testing.TB
	http    *http.Client
	url     string
	owner   string // of the repository
	writers int64  // the team that may write, if the owner is an organization
}

// AddReadingTeam puts a person in a new team that may only read. It needs a Gitea with an Organization.
func (s *Server) AddReadingTeam(who Person) {
	g, ok := s.backend.(*giteaServer)
	if !ok || g.writers == 0 {
		s.t.Fatal("only an organization on Gitea has teams")
	}
	g.addTeam("readers-"+string(who), gitea.AccessModeRead, who)
}

func (g *giteaServer) as(who Person) *gitea.Client {
	client, err := gitea.NewClient(g.url, gitea.SetHTTPClient(g.http), gitea.SetBasicAuth(string(who), password), gitea.SetGiteaVersion(""))
	testkit.OK(g.t, err)
	return client
}

// must and done stop the test if a call of the SDK has failed.
func (g *giteaServer) must(_ any, _ *gitea.Response, err error) {
	g.t.Helper()
	testkit.OK(g.t, err)
}

func (g *giteaServer) done(_ *gitea.Response, err error) {
	g.t.Helper()
	testkit.OK(g.t, err)
}

func (g *giteaServer) addTeam(name string, mode gitea.AccessMode, members ...Person) int64 {
	admin := g.as(owner)
	team, _, err := admin.CreateTeam(g.owner, gitea.CreateTeamOption{
		Name: name, Permission: mode, UnitsMap: map[string]string{"repo.code": string(mode), "repo.pulls": string(mode)},
	})
	testkit.OK(g.t, err)
	g.done(admin.AddRepoTeam(g.owner, repository, name))
	for _, member := range members {
		g.done(admin.AddTeamMember(team.ID, string(member)))
	}
	return team.ID
}

func (g *giteaServer) get(number int) *gitea.PullRequest {
	pull, _, err := g.as(owner).GetPullRequest(g.owner, repository, int64(number))
	testkit.OK(g.t, err)
	return pull
}

// pullRef returns the commit of a pull request's own ref, which follows the branch until the merge.
func (g *giteaServer) pullRef(number int) string {
	refs, _, err := g.as(owner).GetRepoRefs(g.owner, repository, fmt.Sprintf("pull/%d/head", number))
	testkit.OK(g.t, err)
	return refs[0].Object.SHA
}

func (g *giteaServer) setStatus(commit, name, state, description string) {
	g.must(g.as(owner).CreateStatus(g.owner, repository, commit, gitea.CreateStatusOption{
		State: gitea.StatusState(state), Context: name, Description: description, TargetURL: g.url + "/ci",
	}))
}

func (g *giteaServer) review(who Person, number int, approve bool, body string, comments []forge.Comment) {
	options := gitea.CreatePullReviewOptions{State: gitea.ReviewStateRequestChanges, Body: body, CommitID: g.get(number).Head.Sha}
	if approve {
		options.State = gitea.ReviewStateApproved
	}
	for _, c := range comments {
		options.Comments = append(options.Comments, gitea.CreatePullReviewComment{Path: c.Path, NewLineNum: int64(c.Line), Body: c.Body})
	}
	g.must(g.as(who).CreatePullReview(g.owner, repository, int64(number), options))
}

func (g *giteaServer) dismiss(who Person, number int) {
	var last int64
	for page := 1; ; page++ {
		reviews, _, err := g.as(owner).ListPullReviews(g.owner, repository, int64(number), gitea.ListPullReviewsOptions{ListOptions: gitea.ListOptions{Page: page}})
		testkit.OK(g.t, err)
		if len(reviews) == 0 {
			break
		}
		for _, review := range reviews {
			if review.Reviewer.UserName == string(who) {
				last = max(last, review.ID)
			}
		}
	}
	g.done(g.as(owner).DismissPullReview(g.owner, repository, int64(number), last, gitea.DismissPullReviewOptions{Message: "No longer applies."}))
}

func (g *giteaServer) revoke(who Person) {
	if g.writers != 0 {
		g.done(g.as(owner).RemoveTeamMember(g.writers, string(who)))
		return
	}
	g.done(g.as(owner).AddCollaborator(g.owner, repository, string(who), gitea.AddCollaboratorOption{Permission: new(gitea.AccessModeRead)}))
}

func (g *giteaServer) grant(who Person) {
	g.done(g.as(owner).AddCollaborator(g.owner, repository, string(who), gitea.AddCollaboratorOption{Permission: new(gitea.AccessModeWrite)}))
}

func (g *giteaServer) merge(number int, style string) {
	testkit.Eventually(g.t, "Gitea has noticed the last push", func() bool { return g.pullRef(number) == g.get(number).Head.Sha })
	// Gitea answers 405 until it has checked in the background that the branch merges.
	testkit.Eventually(g.t, "Gitea has merged the pull request", func() bool {
		merged, reply, err := g.as(owner).MergePullRequest(g.owner, repository, int64(number), gitea.MergePullRequestOption{Style: gitea.MergeStyle(style)})
		testkit.OK(g.t, err)
		if !merged && reply.StatusCode != http.StatusMethodNotAllowed {
			g.t.Fatalf("merging pull request %d: %s", number, reply.Status)
		}
		return g.get(number).HasMerged
	})
}

func (g *giteaServer) closePullRequest(number int) {
	g.must(g.as(owner).EditPullRequest(g.owner, repository, int64(number), gitea.EditPullRequestOption{State: new(gitea.StateClosed)}))
}

func (g *giteaServer) openFromFork(head, base string) int {
	g.must(g.as(Outsider).CreateFork(g.owner, repository, gitea.CreateForkOption{}))
	pull, _, err := g.as(Outsider).CreatePullRequest(g.owner, repository, gitea.CreatePullRequestOption{
		Head: string(Outsider) + ":" + head, Base: base, Title: "From a fork",
	})
	testkit.OK(g.t, err)
	return int(pull.Index)
}

func (g *giteaServer) protect(branch string) {
	g.must(g.as(owner).CreateBranchProtection(g.owner, repository, gitea.CreateBranchProtectionOption{RuleName: branch}))
}

func (g *giteaServer) pullRequests() (all []forge.PullRequest) {
	for page := 1; ; page++ {
		pulls, reply, err := g.as(owner).ListRepoPullRequests(g.owner, repository, gitea.ListPullRequestsOptions{ListOptions: gitea.ListOptions{Page: page}, State: gitea.StateAll})
		if reply != nil && reply.StatusCode == http.StatusNotFound { // the repository is still empty
			return nil
		}
		testkit.OK(g.t, err)
		for _, p := range pulls {
			pull := forge.PullRequest{Number: int(p.Index), URL: p.HTMLURL, State: forge.State(p.State), Base: p.Base.Ref, Body: p.Body}
			if p.HasMerged {
				pull.State, pull.HeadCommit, pull.MergeCommit = forge.Merged, g.pullRef(pull.Number), *p.MergedCommitID
			} else {
				pull.HeadCommit = g.get(pull.Number).Head.Sha // the list's lags behind a push
			}
			all = append(all, pull)
		}
		if len(pulls) == 0 {
			break
		}
	}
	slices.SortFunc(all, func(a, b forge.PullRequest) int { return a.Number - b.Number })
	return all
}
