package forgetest

import (
	"slices"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func (g *giteaServer) openIssue(who Person, title, body string) int {
	issue, _, err := g.as(who).CreateIssue(g.owner, repository, gitea.CreateIssueOption{Title: title, Body: body})
	testkit.OK(g.t, err)
	return int(issue.Index)
}

func (g *giteaServer) labelID(name string) int64 {
	labels, _, err := g.as(owner).ListRepoLabels(g.owner, repository, gitea.ListLabelsOptions{})
	testkit.OK(g.t, err)
	if i := slices.IndexFunc(labels, func(l *gitea.Label) bool { return l.Name == name }); i >= 0 {
		return labels[i].ID
	}
	label, _, err := g.as(owner).CreateLabel(g.owner, repository, gitea.CreateLabelOption{Name: name, Color: "#00aa00"})
	testkit.OK(g.t, err)
	return label.ID
}

func (g *giteaServer) label(who Person, number int, name string) {
	id, client := g.labelID(name), g.as(who)
	g.done(client.DeleteIssueLabel(g.owner, repository, int64(number), id))
	g.must(client.AddIssueLabels(g.owner, repository, int64(number), gitea.IssueLabelsOption{Labels: []int64{id}}))
}

// editIssue waits for the next second, since Gitea's times are in whole seconds.
func (g *giteaServer) editIssue(who Person, number int, body string) {
	issue, _, err := g.as(who).GetIssue(g.owner, repository, int64(number))
	testkit.OK(g.t, err)
	testkit.Eventually(g.t, "the issue's last change is a second ago", func() bool { return time.Since(issue.Updated) > time.Second })
	g.must(g.as(who).EditIssue(g.owner, repository, int64(number), gitea.EditIssueOption{Body: &body}))
}
