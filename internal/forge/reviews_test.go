package forge

import (
	"errors"
	"net/http"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAReviewCountsOnlyIfWriteAccessIsShown(t *testing.T) {
	const reviews = `[
		{"id": 2, "state": "CHANGES_REQUESTED", "user": {"login": "w"}, "author_association": "OWNER", "submitted_at": "2020-01-02T00:00:00Z"},
		{"id": 3, "state": "APPROVED", "user": {"login": "w"}, "submitted_at": "2020-01-01T00:00:00Z"},
		{"id": 4, "state": "COMMENTED", "user": {"login": "w"}, "submitted_at": "2020-01-03T00:00:00Z"},
		{"id": 5, "state": "CHANGES_REQUESTED", "user": null}]`
	const comments = `[
		{"pull_request_review_id": 2, "user": {"login": "w"}, "path": "f", "line": null, "original_line": 4, "body": "outdated"},
		{"pull_request_review_id": 2, "user": {"login": "stranger"}, "body": "a reply"},
		{"pull_request_review_id": 4, "user": {"login": "w"}, "body": "of another review"}]`
	for name, c := range map[string]struct {
		permission http.HandlerFunc
		want       []Review
		fails      bool
	}{
		"maintainer": {answer(200, `{"permission": "write", "role_name": "maintain"}`), []Review{{ID: "2", Author: "w", Comments: []Comment{{"f", 4, "outdated"}}}}, false},
		"triager":    {answer(200, `{"permission": "read", "role_name": "triage"}`), nil, false},
		"not told":   {answer(403, `{}`), nil, false},
		"no user":    {answer(404, `{}`), nil, false},
		"outage":     {answer(502, ``), nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			f, _ := openCloud(t, routes{
				cloudRepository + "/pulls/1/reviews": answer(200, reviews), cloudRepository + "/pulls/1/comments": answer(200, comments),
				cloudRepository + "/collaborators/w/permission": c.permission,
			})
			found, err := f.ChangeRequests(t.Context(), 1)
			testkit.Equal(t, found, c.want)
			testkit.Equal(t, err != nil && !errors.Is(err, ErrRefused), c.fails)
		})
	}
}

func TestOthersRepliesOnGiteaAreLeftOut(t *testing.T) {
	const api = "https://git.test/api/v1/repos/o/r"
	f, err := open(t.Context(), Options{Remote: "git.test:o/r", Environ: allTokens}, &network{routes: routes{
		"https://git.test/api/v1/version":   answer(200, `{"version": "1.25.5"}`),
		api:                                 repositoryReply,
		api + "/collaborators/w/permission": answer(200, `{"permission": "owner"}`),
		api + "/pulls/1/reviews":            answer(200, `[{"id": 2, "state": "REQUEST_CHANGES", "user": {"id": 1, "login": "w"}}]`, "X-Total-Count", "1"),
		api + "/pulls/1/reviews/2/comments": answer(200, `[{"user": {"login": "w"}, "path": "f", "original_position": 4, "body": "mine"}, {"user": {"login": "stranger"}, "body": "a reply"}]`),
	}})
	testkit.OK(t, err)
	found, err := f.ChangeRequests(t.Context(), 1)
	testkit.OK(t, err)
	testkit.Equal(t, found, []Review{{ID: "2", Author: "w", Comments: []Comment{{"f", 4, "mine"}}}})
}

func TestAForkOfTheSameOwnerIsNotOurs(t *testing.T) {
	f, _ := openCloud(t, routes{cloudRepository + "/pulls": answer(200, `[
		{"number": 3, "head": {"ref": "b", "repo": {"id": 2}}},
		{"number": 2, "head": {"ref": "b", "repo": null}},
		{"number": 1, "head": {"ref": "b", "repo": {"id": 1}}}]`)})
	pull, err := f.Find(t.Context(), "b")
	testkit.OK(t, err)
	testkit.Equal(t, pull.Number, 1)
}
