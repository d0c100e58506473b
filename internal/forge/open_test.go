package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// network answers for every host without a socket, and notes each request as "METHOD URL token".
type network struct {
	routes map[string]http.HandlerFunc // by URL, without its query
	seen   []string
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	address, _, _ := strings.Cut(r.URL.String(), "?")
	n.seen = append(n.seen, strings.TrimSpace(r.Method+" "+address+" "+strings.TrimPrefix(r.Header.Get("Authorization"), "token ")))
	reply := httptest.NewRecorder()
	if route := n.routes[address]; route != nil {
		route(reply, r)
	} else {
		http.NotFound(reply, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return reply.Result(), nil
}

// answer takes the headers as pairs of name and value.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

type routes = map[string]http.HandlerFunc

const cloudRepository = "https://api.github.com/repos/o/r"

var (
	repositoryReply = answer(200, `{"id": 1, "name": "r", "owner": {"login": "o"}, "has_pull_requests": true}`)
	allTokens       = []string{"GH_TOKEN=for-cloud", "GH_ENTERPRISE_TOKEN=for-server", "GITEA_TOKEN=for-gitea", "FORGEJO_TOKEN=for-forgejo"}
)

// openCloud opens a repository on a github.com that has these routes.
func openCloud(t *testing.T, more routes) (Forge, *network) {
	t.Helper()
	more[cloudRepository] = repositoryReply
	n := &network{routes: more}
	f, err := open(t.Context(), Options{Remote: "git@github.com:o/r", Environ: allTokens}, n)
	testkit.OK(t, err)
	n.seen = nil
	return f, n
}

func TestEachForgeGetsOnlyItsOwnToken(t *testing.T) {
	version, signIn := answer(200, `{"version": "1.22.0"}`), answer(403, `{"message": "Only signed in user is allowed to call APIs."}`)
	for _, c := range []struct {
		name, remote string
		routes       routes
		api, token   string
	}{
		{"github.com", "http://github.com/o/r", routes{}, "https://api.github.com", "for-cloud"},
		{"ghe.com", "corp@corp.ghe.com:o/r", routes{}, "https://api.corp.ghe.com", "for-cloud"},
		{"Enterprise Server", "git@git.test:o/r", routes{"https://git.test/api/v3/meta": answer(200, `{"installed_version": "3.19.0"}`)}, "https://git.test/api/v3", "for-server"},
		{"private mode", "git@git.test:o/r", routes{"https://git.test/api/v3/meta": answer(401, `{}`, "X-GitHub-Request-Id", "1")}, "https://git.test/api/v3", "for-server"},
		{"a look-alike", "https://github.com.git.test/o/r", routes{"https://github.com.git.test/api/v1/version": version}, "https://github.com.git.test/api/v1", "for-gitea"},
		{"Forgejo", "http://git.test/x/o/r", routes{"http://git.test/x/api/v1/version": version, "http://git.test/x/api/forgejo/v1/version": version}, "http://git.test/x/api/v1", "for-forgejo"},
		{"sign-in", "git.test:o/r", routes{"https://git.test/api/v3/meta": answer(303, "", "Location", "/user/login"), "https://git.test/api/v1/version": signIn}, "https://git.test/api/v1", "for-gitea"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.routes[c.api+"/repos/o/r"] = repositoryReply
			n := &network{routes: c.routes}
			_, err := open(t.Context(), Options{Remote: c.remote, Environ: allTokens}, n)
			testkit.OK(t, err)
			last := len(n.seen) - 1
			testkit.Equal(t, n.seen[last], "GET "+c.api+"/repos/o/r "+c.token)
			testkit.Lacks(t, strings.Join(n.seen[:last], "\n"), "for-")
		})
	}
}

func TestAnUnknownHostGetsNoToken(t *testing.T) {
	for _, c := range []struct {
		reply   http.HandlerFunc
		says    string
		refused bool
	}{
		{answer(200, "<html>"), "does not answer as GitHub, Gitea or Forgejo does", true},
		{answer(302, "", "Location", "https://me:secret@login.test/start"), "it redirects to https://login.test;", true},
		{answer(502, "<html>"), "502 Bad Gateway", false},
		{answer(429, "", "Retry-After", "5"), "rate limit", false},
	} {
		n := &network{routes: routes{"https://git.test/api/v1/version": c.reply}}
		_, err := open(t.Context(), Options{Remote: "https://me:secret@git.test/o/r", Environ: allTokens}, n)
		testkit.Fails(t, err, "which forge is at https://git.test: ", c.says)
		testkit.Lacks(t, fmt.Sprint(err, n.seen), "for-", "secret")
		testkit.Equal(t, errors.Is(err, ErrRefused), c.refused)
	}
}

func TestRedirects(t *testing.T) {
	const moved = "https://api.github.com/repositories/1/pulls/1"
	for _, to := range []string{"https://other.test/x", "https://x.api.github.com/x", "https://api.github.com:8443/x", "http://api.github.com/x"} {
		f, n := openCloud(t, routes{cloudRepository + "/pulls/1": answer(307, "", "Location", to)})
		_, err := f.Get(t.Context(), 1)
		testkit.Fails(t, err, "reading pull request 1: the forge redirects to "+strings.TrimSuffix(to, "/x")+",")
		testkit.Equal(t, errors.Is(err, ErrRefused), true)
		testkit.Equal(t, len(n.seen), 1)
	}

	f, _ := openCloud(t, routes{cloudRepository + "/pulls/1": answer(301, "", "Location", moved), moved: answer(200, `{"number": 1}`)})
	pull, err := f.Get(t.Context(), 1)
	testkit.OK(t, err)
	testkit.Equal(t, pull.Number, 1)
	testkit.Fails(t, f.Update(t.Context(), 1, Draft{Body: "lost"}), "has moved")
}

func TestErrorsSayWhetherToTryAgain(t *testing.T) {
	for status, refused := range map[int]bool{401: true, 403: true, 404: true, 422: false, 500: false, 502: false} {
		f, _ := openCloud(t, routes{cloudRepository + "/pulls/1": answer(status, `{"message": "no such token: for-cloud", "errors": ["more"]}`)})
		_, err := f.Get(t.Context(), 1)
		testkit.Equal(t, err.Error(), fmt.Sprintf("reading pull request 1: the forge answered %d %s: no such token: [token]: more", status, http.StatusText(status)))
		testkit.Equal(t, errors.Is(err, ErrRefused), refused)
	}
}

func TestARequestTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
		f, _ := openCloud(t, routes{cloudRepository + "/pulls/1": hang})
		start := time.Now()
		_, err := f.Get(t.Context(), 1)
		testkit.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		_, err = open(t.Context(), Options{Remote: "git.test:o/r"}, &network{routes: routes{"https://git.test/api/v3/meta": hang}})
		testkit.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		testkit.Equal(t, time.Since(start), 2*requestTimeout)
	})
}
