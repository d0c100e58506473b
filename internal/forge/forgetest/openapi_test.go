package forgetest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestWhatDoesNotFitTheDescriptionIsFound(t *testing.T) {
	api, err := githubDescription(installed(t, "github/openapi.json", "GitHub's OpenAPI description"))
	testkit.OK(t, err)
	request := func(method, query, body string) exchange {
		r := httptest.NewRequest(method, "/?"+query, strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		r.SetPathValue("owner", owner)
		r.SetPathValue("repo", repository)
		return api.exchange("/repos/{owner}/{repo}/pulls", r)
	}
	testkit.OK(t, request("GET", "state=all", "").checkRequest())
	testkit.Fails(t, request("GET", "state=merged", "").checkRequest(), "state")
	testkit.Fails(t, request("GET", "branch=b", "").checkRequest(), "branch is not described")
	testkit.Fails(t, request("POST", "", `{"head": "b"}`).checkRequest(), "base")
	testkit.Fails(t, request("POST", "", `{"head": "b", "base": "main", "text": ""}`).checkRequest(), "text is not described")

	reply := func(status int, field string, value any) error {
		_, err := request("POST", "", "").encodeReply(status, http.Header{"Content-Type": {"application/json"}}, map[string]any{field: value})
		return err
	}
	testkit.OK(t, reply(201, "state", "open"))
	testkit.Fails(t, reply(201, "state", "merged"), "state")
	testkit.Fails(t, reply(201, "index", 1), "index is not described")
	testkit.Fails(t, reply(200, "state", "open"), "status is not described")
}
