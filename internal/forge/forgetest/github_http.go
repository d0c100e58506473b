package forgetest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// pageSize is small, so that most lists have several pages.
const pageSize = 2

// call is a request to the API, with the headers of its reply.
type call struct {
	*http.Request
	header http.Header
}

// An operation returns a status and a body. The server is locked while it runs.
type operation func(*githubServer, call) (int, any)

type basicError struct {
	Message string `json:"message"`
}

func notFound() (int, any) { return http.StatusNotFound, basicError{"Not Found"} }

var loaded struct {
	sync.Once
	description description
	err         error
}

// githubDescription loads the description once for all tests.
func githubDescription(file string) (description, error) {
	loaded.Do(func() { loaded.description, loaded.err = loadDescription(file, slices.Collect(maps.Keys(operations))) })
	return loaded.description, loaded.err
}

func (g *githubServer) routes(api description) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/"+owner+"/"+repository+".git/", g.serveGit)
	mux.HandleFunc("/api/v3/", func(w http.ResponseWriter, r *http.Request) {
		g.t.Errorf("the stand-in for GitHub has no %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	for name, run := range operations {
		method, path, _ := strings.Cut(name, " ")
		mux.HandleFunc(method+" /api/v3"+path, func(w http.ResponseWriter, r *http.Request) {
			if err := g.serveAPI(w, api.exchange(path, r), run); err != nil && r.Context().Err() == nil {
				g.t.Errorf("%s %s does not fit GitHub's description: %.1500v", r.Method, r.URL, err)
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
	}
	return mux
}

func (g *githubServer) serveAPI(w http.ResponseWriter, e exchange, run operation) error {
	if err := e.checkRequest(); err != nil {
		return fmt.Errorf("the request: %w", err)
	}
	defer g.lock()()
	c := call{e.input.Request, w.Header()}
	c.header.Set("Content-Type", "application/json; charset=utf-8")
	c.header.Set("X-GitHub-Enterprise-Version", "3.19.0")
	status, value := g.admit(c, run)
	body, err := e.encodeReply(status, c.header, value)
	if err != nil {
		return fmt.Errorf("the reply %d: %w", status, err)
	}
	if c.Method == http.MethodGet && status == http.StatusOK {
		tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(body)) // of the body alone, so a full last page keeps its tag when the list grows
		c.header.Set("ETag", tag)
		if c.Header.Get("If-None-Match") == tag {
			g.notModified++
			status, body = http.StatusNotModified, nil
		}
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // the caller may have gone
	return nil
}

// admit runs an operation if the token is right and within its rate limit. As in private mode, nothing is served without one.
func (g *githubServer) admit(c call, run operation) (int, any) {
	switch _, token, _ := strings.Cut(c.Header.Get("Authorization"), " "); token {
	case g.token:
		g.server.requests.Add(1)
	case "":
		return http.StatusUnauthorized, basicError{"Must authenticate to access this API."}
	default:
		return http.StatusUnauthorized, basicError{"Bad credentials"}
	}
	c.header.Set("X-RateLimit-Remaining", "4999")
	c.header.Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10))
	switch left := time.Until(g.limit.Until); {
	case left > 0 && g.limit.Secondary:
		c.header.Set("Retry-After", strconv.Itoa(int(left/time.Second)+1))
		return http.StatusTooManyRequests, basicError{"You have exceeded a secondary rate limit."}
	case left > 0:
		c.header.Set("X-RateLimit-Remaining", "0")
		c.header.Set("X-RateLimit-Reset", strconv.FormatInt(g.limit.Until.Unix()+1, 10))
		return http.StatusForbidden, basicError{"API rate limit exceeded for user ID 1."}
	case c.PathValue("repo") != "" && !strings.EqualFold(c.PathValue("owner")+"/"+c.PathValue("repo"), owner+"/"+repository):
		return notFound()
	}
	return run(g, c)
}

// page returns the part of a list that a call asks for, and links to the next.
func page[T any](c call, all []T) []T {
	query := c.URL.Query()
	number, _ := strconv.Atoi(query.Get("page")) // checked against the description
	number = max(number, 1)
	if number*pageSize < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		c.header.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.EscapedPath(), query.Encode()))
	}
	return append([]T{}, all[min((number-1)*pageSize, len(all)):min(number*pageSize, len(all))]...)
}
