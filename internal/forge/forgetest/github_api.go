package forgetest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/claudeflow/claude-flow/internal/forge"
)

// operations are named as in GitHub's description. Their replies leave out the required fields that mean nothing here.
var operations = map[string]operation{
	"GET /meta":                                                       func(*githubServer, call) (int, any) { return http.StatusOK, struct{}{} },
	"GET /repos/{owner}/{repo}":                                       func(*githubServer, call) (int, any) { return http.StatusOK, githubRepository(false) },
	"GET /repos/{owner}/{repo}/pulls":                                 (*githubServer).listPulls,
	"POST /repos/{owner}/{repo}/pulls":                                (*githubServer).createPull,
	"GET /repos/{owner}/{repo}/pulls/{pull_number}":                   onPull(getPull),
	"PATCH /repos/{owner}/{repo}/pulls/{pull_number}":                 onPull(editPull),
	"GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews":           onPull(listReviews),
	"GET /repos/{owner}/{repo}/pulls/{pull_number}/comments":          onPull(listComments),
	"GET /repos/{owner}/{repo}/issues":                                (*githubServer).listIssues,
	"GET /repos/{owner}/{repo}/issues/{issue_number}":                 onIssue(getIssue),
	"GET /repos/{owner}/{repo}/issues/{issue_number}/events":          onIssue(listIssueEvents),
	"GET /repos/{owner}/{repo}/collaborators/{username}/permission":   (*githubServer).getPermission,
	"GET /repos/{owner}/{repo}/commits/{ref}/status":                  (*githubServer).getStatus,
	"GET /repos/{owner}/{repo}/commits/{ref}/check-runs":              (*githubServer).listCheckRuns,
	"GET /repos/{owner}/{repo}/check-runs/{check_run_id}/annotations": (*githubServer).listAnnotations,
	"GET /repos/{owner}/{repo}/actions/runs":                          (*githubServer).listWorkflowRuns,
	"GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs":            (*githubServer).redirectToLog,
}

// longAgo is the time of events whose time does not matter.
var longAgo = &github.Timestamp{Time: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}

func githubRepository(fork bool) *github.Repository {
	id, login := int64(1), owner
	if fork {
		id, login = 2, string(Outsider)
	}
	return &github.Repository{ID: &id, Name: new(repository), FullName: new(login + "/" + repository), Owner: &github.User{Login: &login}, Fork: &fork}
}

func invalid(field, code, message string) (int, any) {
	return http.StatusUnprocessableEntity, github.ErrorResponse{
		Message: "Validation Failed", Errors: []github.Error{{Resource: "PullRequest", Field: field, Code: code, Message: message}},
	}
}

// listed is a pull request as a list has it.
func (p *githubPull) listed() *github.PullRequest {
	from := githubRepository(p.fork)
	pull := &github.PullRequest{
		Number: new(p.Number), HTMLURL: new(p.URL), State: new(string(p.State)), Title: new(p.title), Body: new(p.Body),
		Head:           &github.PullRequestBranch{Label: new(from.GetOwner().GetLogin() + ":" + p.head), Ref: new(p.head), SHA: new(p.HeadCommit), Repo: from},
		Base:           &github.PullRequestBranch{Ref: new(p.Base), Repo: githubRepository(false)},
		MergeCommitSHA: new(cmp.Or(p.MergeCommit, strings.Repeat("f", 40))), // before the merge, GitHub names a trial merge
	}
	if p.State == forge.Merged {
		pull.State, pull.MergedAt = new("closed"), longAgo
	}
	return pull
}

func (p *githubPull) whole() *github.PullRequest {
	pull := p.listed()
	pull.Merged = new(p.State == forge.Merged)
	return pull
}

func (g *githubServer) listPulls(c call) (int, any) {
	query := c.URL.Query()
	state, head, base := cmp.Or(query.Get("state"), "open"), query.Get("head"), query.Get("base")
	var found []*github.PullRequest
	for _, p := range slices.Backward(g.pulls) {
		pull := p.listed()
		// GitHub ignores a head that does not name its owner.
		if (state == "all" || state == pull.GetState()) && (base == "" || base == p.Base) && (!strings.Contains(head, ":") || head == pull.Head.GetLabel()) {
			found = append(found, pull)
		}
	}
	if query.Get("direction") == "asc" {
		slices.Reverse(found)
	}
	return http.StatusOK, page(c, found)
}

func (g *githubServer) createPull(c call) (int, any) {
	var d forge.Draft
	if err := json.NewDecoder(c.Body).Decode(&d); err != nil {
		return invalid("", "invalid", err.Error())
	}
	d.Head = strings.TrimPrefix(d.Head, owner+":")
	switch branches := g.repo.branches(); {
	case d.Title == "":
		return invalid("title", "missing_field", "")
	case len([]rune(d.Body)) > 65536:
		return invalid("body", "custom", "body is too long (maximum is 65536 characters)")
	case branches[d.Head] == "":
		return invalid("head", "invalid", "")
	case branches[d.Base] == "":
		return invalid("base", "invalid", "")
	case slices.ContainsFunc(g.pulls, func(p *githubPull) bool {
		return p.State == forge.Opened && !p.fork && p.head == d.Head && p.Base == d.Base
	}):
		return invalid("", "custom", "A pull request already exists for "+owner+":"+d.Head+".")
	case g.repo.git("rev-list", "--max-count=1", branches[d.Base]+".."+branches[d.Head]) == "":
		return invalid("", "custom", "No commits between "+d.Base+" and "+d.Head)
	}
	return http.StatusCreated, g.addPull(d, false).whole()
}

func onPull(run func(*githubPull, call) (int, any)) operation {
	return func(g *githubServer, c call) (int, any) {
		number, err := strconv.Atoi(c.PathValue("pull_number"))
		if err != nil || number < 1 || number > len(g.pulls) {
			return notFound()
		}
		return run(g.pulls[number-1], c)
	}
}

func getPull(p *githubPull, _ call) (int, any)      { return http.StatusOK, p.whole() }
func listReviews(p *githubPull, c call) (int, any)  { return http.StatusOK, page(c, p.reviews) }
func listComments(p *githubPull, c call) (int, any) { return http.StatusOK, page(c, p.comments) }

func editPull(p *githubPull, c call) (int, any) {
	edit := struct {
		Title, Body string
		State       forge.State
	}{p.title, p.Body, p.State}
	if err := json.NewDecoder(c.Body).Decode(&edit); err != nil {
		return invalid("", "invalid", err.Error())
	}
	if p.State == forge.Merged && edit.State != p.State {
		return invalid("state", "custom", "state cannot be changed. The pull request has been merged.")
	}
	p.title, p.Body, p.State = edit.Title, edit.Body, edit.State
	return http.StatusOK, p.whole()
}

func (g *githubServer) getPermission(c call) (int, any) {
	permission, known := g.permissions[c.PathValue("username")]
	if !known {
		return notFound()
	}
	return http.StatusOK, github.RepositoryPermissionLevel{Permission: &permission, RoleName: &permission}
}

func (g *githubServer) getStatus(c call) (int, any) {
	statuses := g.statuses[c.PathValue("ref")]
	return http.StatusOK, github.CombinedStatus{SHA: new(c.PathValue("ref")), TotalCount: new(len(statuses)), Statuses: page(c, statuses)}
}

// listCheckRuns lists the newest first. As on GitHub, a run replaces only one of its name in its own suite.
func (g *githubServer) listCheckRuns(c call) (int, any) {
	var runs []*github.CheckRun
	for _, r := range slices.Backward(g.checkRuns) {
		replaced := slices.ContainsFunc(runs, func(newer *github.CheckRun) bool {
			return newer.GetName() == r.Name && newer.CheckSuite.GetID() == r.Suite
		})
		if r.commit != c.PathValue("ref") || replaced && c.URL.Query().Get("filter") != "all" {
			continue
		}
		run := &github.CheckRun{
			ID: &r.id, Name: &r.Name, Status: new("in_progress"), HTMLURL: new(g.url + "/runs/" + strconv.FormatInt(r.id, 10)),
			CheckSuite: &github.CheckSuite{ID: &r.Suite}, App: &github.App{ID: new(int64(1)), Slug: new("github-actions")},
			Output: &github.CheckRunOutput{Title: &r.Title, Summary: &r.Summary, Text: &r.Text, AnnotationsCount: new(len(r.Annotations))},
		}
		if r.Conclusion != "" {
			run.Status, run.Conclusion, run.CompletedAt = new("completed"), &r.Conclusion, longAgo
		}
		runs = append(runs, run)
	}
	return http.StatusOK, github.ListCheckRunsResults{Total: new(len(runs)), CheckRuns: page(c, runs)}
}

func (g *githubServer) checkRun(id string) *storedCheckRun {
	for _, run := range g.checkRuns {
		if strconv.FormatInt(run.id, 10) == id {
			return run
		}
	}
	return nil
}

func (g *githubServer) listAnnotations(c call) (int, any) {
	run := g.checkRun(c.PathValue("check_run_id"))
	if run == nil {
		return notFound()
	}
	var annotations []github.CheckRunAnnotation
	for _, a := range run.Annotations {
		annotations = append(annotations, github.CheckRunAnnotation{Path: &a.Path, StartLine: &a.Line, AnnotationLevel: new("failure"), Message: &a.Body})
	}
	return http.StatusOK, page(c, annotations)
}

func (g *githubServer) listWorkflowRuns(c call) (int, any) {
	var runs []*github.WorkflowRun
	for _, r := range slices.Backward(g.checkRuns) {
		listed := slices.ContainsFunc(runs, func(run *github.WorkflowRun) bool { return run.GetCheckSuiteID() == r.Suite })
		if r.commit == c.URL.Query().Get("head_sha") && !listed {
			runs = append(runs, &github.WorkflowRun{WorkflowID: &r.Workflow, CheckSuiteID: &r.Suite, Event: new("pull_request")})
		}
	}
	return http.StatusOK, github.WorkflowRuns{TotalCount: new(len(runs)), WorkflowRuns: page(c, runs)}
}

func (g *githubServer) redirectToLog(c call) (int, any) {
	if run := g.checkRun(c.PathValue("job_id")); run == nil || run.Log == "" {
		return notFound()
	}
	c.header.Set("Location", g.logsURL+"/"+c.PathValue("job_id"))
	return http.StatusFound, nil
}

func (g *githubServer) serveLog(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		g.t.Error("a token was sent to the host of the logs")
	}
	defer g.lock()()
	if run := g.checkRun(strings.TrimPrefix(r.URL.Path, "/")); run != nil {
		_, _ = io.WriteString(w, run.Log) // the caller may have gone
	}
}
