package forgetest

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/go-github/v93/github"
)

// firstIssue is the number of the first issue. It is apart from those of the pull requests.
const firstIssue = 101

type githubIssue struct {
	github.Issue
	events []labelEvent
}

// labelEvent has fewer fields of its label than the library's type would send.
type labelEvent struct {
	github.IssueEvent
	Label labelName `json:"label"`
}

type labelName struct {
	Name string `json:"name"`
}

// touch gives the issue a later time of change, as if each change took a second.
func (i *githubIssue) touch() {
	i.UpdatedAt = &github.Timestamp{Time: i.GetUpdatedAt().Add(time.Second)}
}

func (g *githubServer) openIssue(who Person, title, body string) int {
	defer g.lock()()
	number := firstIssue + len(g.issues)
	g.issues = append(g.issues, &githubIssue{Issue: github.Issue{
		Number: &number, Title: &title, Body: &body, State: new("open"), User: &github.User{Login: new(string(who))}, UpdatedAt: longAgo,
		HTMLURL: new(g.url + "/" + owner + "/" + repository + "/issues/" + strconv.Itoa(number)),
	}})
	return number
}

func (g *githubServer) label(who Person, number int, name string) {
	defer g.lock()()
	label := &github.Label{Name: name, URL: g.url + "/labels/" + name}
	if number < firstIssue {
		g.pull(number).labels = []*github.Label{label}
		return
	}
	issue := g.issues[number-firstIssue]
	issue.touch()
	for _, event := range []string{"unlabeled", "labeled"} {
		issue.events = append(issue.events, labelEvent{github.IssueEvent{ID: new(g.newID()), Event: &event, Actor: &github.User{Login: new(string(who))}, CreatedAt: issue.UpdatedAt}, labelName{name}})
	}
	issue.Labels = append(slices.DeleteFunc(issue.Labels, func(l *github.Label) bool { return l.Name == name }), label)
}

func (g *githubServer) editIssue(_ Person, number int, body string) {
	defer g.lock()()
	issue := g.issues[number-firstIssue]
	issue.Body = &body
	issue.touch()
}

// listIssues lists the newest first, with the pull requests among them.
func (g *githubServer) listIssues(c call) (int, any) {
	var all []*github.Issue
	for _, issue := range slices.Backward(g.issues) {
		all = append(all, &issue.Issue)
	}
	for _, p := range slices.Backward(g.pulls) {
		all = append(all, &github.Issue{Number: &p.Number, Title: &p.title, Labels: p.labels, PullRequestLinks: &github.PullRequestLinks{HTMLURL: &p.URL}})
	}
	return http.StatusOK, page(c, slices.DeleteFunc(all, func(issue *github.Issue) bool {
		return !slices.ContainsFunc(issue.Labels, func(l *github.Label) bool { return l.Name == c.URL.Query().Get("labels") })
	}))
}

func onIssue(reply func(call, *githubIssue) any) operation {
	return func(g *githubServer, c call) (int, any) {
		number, _ := strconv.Atoi(c.PathValue("issue_number")) // checked against the description
		if number < firstIssue || number >= firstIssue+len(g.issues) {
			return notFound()
		}
		return http.StatusOK, reply(c, g.issues[number-firstIssue])
	}
}

func getIssue(_ call, issue *githubIssue) any { return issue.Issue }

func listIssueEvents(c call, issue *githubIssue) any { return page(c, issue.events) }
