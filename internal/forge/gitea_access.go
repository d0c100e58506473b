package forge

import (
	"context"
	"net/http"
	"slices"

	"code.gitea.io/sdk/gitea"
)

// canWrite asks for a user's permission. Gitea tells that only to the repository's admins, so other tokens have to work it out.
func (g *giteaDriver) canWrite(ctx context.Context, login string) (bool, error) {
	client := g.client(ctx)
	result, _, err := client.CollaboratorPermission(g.owner, g.name, login)
	if err == nil {
		return result != nil && writes(result.Permission), nil
	}
	if statusOf(err) != http.StatusForbidden {
		return unknown(err)
	}

	// The possible assignees are those who may write, and the members of some teams that may not.
	assignees, _, err := client.GetAssignees(g.owner, g.name)
	if err != nil || !slices.ContainsFunc(assignees, func(u *gitea.User) bool { return u.UserName == login }) {
		return unknown(err)
	}
	teams, _, err := client.GetRepoTeams(g.owner, g.name)
	if statusOf(err) == http.StatusMethodNotAllowed { // a person owns the repository, so there are no teams
		return true, nil
	}
	if err != nil {
		return unknown(err)
	}
	if !slices.ContainsFunc(teams, func(team *gitea.Team) bool { return !teamWrites(team) }) {
		return true, nil
	}

	// Gitea shows a token the members of its own user's teams.
	for _, team := range teams {
		if !teamWrites(team) {
			continue
		}
		if _, _, err := client.GetTeamMember(team.ID, login); !withheld(err) {
			return err == nil, err
		}
	}
	return false, nil
}

// unknown answers no for access that could not be shown. It keeps an error that may pass.
func unknown(err error) (bool, error) {
	if withheld(err) {
		return false, nil
	}
	return false, err
}

func writes(mode gitea.AccessMode) bool {
	return mode == gitea.AccessModeWrite || mode == gitea.AccessModeAdmin || mode == gitea.AccessModeOwner
}

func teamWrites(team *gitea.Team) bool {
	return team.Permission == gitea.AccessModeAdmin || team.Permission == gitea.AccessModeOwner || writes(gitea.AccessMode(team.UnitsMap["repo.code"]))
}
