package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	userAgent      = "claude-flow"
	requestTimeout = time.Minute
	maxReply       = 32 << 20
	pageSize       = 100 // the most that GitHub gives. Gitea gives fewer
)

// transport carries every request to a forge's API. It adds the token, asks conditionally, obeys rate limits,
// and turns a status of 400 or more into an error. So both libraries fail in the same way.
type transport struct {
	network http.RoundTripper
	origin  string // the only one that gets requests
	token   token
	cache   cache
	limiter limiter
}

func (t *transport) client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.Method != via[0].Method { // a change would be lost, and seem to have been made
			return refuse("the repository has moved: change the remote's URL")
		}
		if len(via) > 5 {
			return errors.New("the forge redirects too often")
		}
		return nil
	}}
}

func (t *transport) redact(s string) string { return strings.ReplaceAll(s, t.token.secret, "[token]") }

func (t *transport) RoundTrip(original *http.Request) (*http.Response, error) {
	if err := t.admit(original); err != nil {
		if original.Body != nil {
			original.Body.Close()
		}
		return nil, err
	}
	ctx, cancel := context.WithTimeout(original.Context(), requestTimeout)
	defer cancel()
	request := original.Clone(ctx)
	request.Header.Set("Authorization", "token "+t.token.secret)
	request.Header.Set("User-Agent", userAgent)
	reads, key := request.Method == http.MethodGet, request.URL.String()
	var known cached
	if reads {
		if known = t.cache.get(key); known.etag != "" {
			request.Header.Set("If-None-Match", known.etag)
		}
	}

	response, body, err := t.send(request)
	if err != nil {
		return nil, err
	}
	switch etag, link := response.Header.Get("ETag"), response.Header.Get("Link"); {
	case response.StatusCode == http.StatusNotModified && known.etag != "":
		response.StatusCode, body = http.StatusOK, known.body
		if link == "" {
			response.Header.Set("Link", known.link)
		}
	case response.StatusCode == http.StatusOK && reads && etag != "" && !isFullLastPage(link, body):
		t.cache.put(key, cached{etag: etag, link: link, body: bytes.Clone(body)})
	}
	response.Body, response.ContentLength, response.Request = io.NopCloser(bytes.NewReader(body)), int64(len(body)), original
	return response, nil
}

func (t *transport) admit(request *http.Request) error {
	if to := origin(request.URL); to != t.origin {
		return refuse("the forge redirects to %s, and the token is not for that: change the remote's URL or orchestrator.forgeUrl", to)
	}
	return t.limiter.check()
}

// send returns a reply with all of its body.
func (t *transport) send(request *http.Request) (*http.Response, []byte, error) {
	response, err := t.network.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil {
		return nil, nil, fmt.Errorf("reading the reply: %w", err)
	}
	if len(body) > maxReply {
		return nil, nil, fmt.Errorf("the reply is longer than %d MiB", maxReply>>20)
	}
	var message string
	if response.StatusCode >= http.StatusBadRequest {
		message = t.redact(errorMessage(body)) // some versions of Gitea repeat a bad token
	}
	if err := t.limiter.note(response.StatusCode, response.Header, message); err != nil {
		return nil, nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		return nil, nil, &statusError{status: response.StatusCode, message: message, changes: request.Method != http.MethodGet}
	}
	return response, body, nil
}

// isFullLastPage reports whether a list could gain a page while this one, and so its ETag, stays the same.
func isFullLastPage(link string, body []byte) bool {
	var items []struct{}
	return !strings.Contains(link, `rel="next"`) && bytes.HasPrefix(body, []byte("[")) && json.Unmarshal(body, &items) == nil && len(items) >= pageSize
}
