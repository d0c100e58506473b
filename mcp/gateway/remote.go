package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/gateway/oauth"
)

var (
	errSessionEnded = errors.New("it has ended the session")
	errNotSignedIn  = errors.New("it asks for a sign-in (401 Unauthorized)")
)

// refusal is the error of a request that the server has certainly not run.
type refusal struct{ error }

// Unwrap adds the SDK's code for a rejected message, so that the session and its other calls go on.
func (r refusal) Unwrap() []error { return []error{r.error, &sdkrpc.Error{Code: -32005}} }

// delivery follows one call's request. It travels in the call's context, since the SDK's errors do not say whether a request was sent.
type delivery struct {
	// waitUntil ends the waiting for a rate limit, and onWait is told of each wait.
	waitUntil time.Time
	onWait    func(time.Duration)

	mu      sync.Mutex // guards the fields below
	sent    bool
	refused error
}

type deliveryKey struct{}

func (d *delivery) set(sent bool, refused error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sent, d.refused = sent, refused
}

// outcome reports whether the server may have run the call, and if not, any refusal.
func (d *delivery) outcome() (sent bool, refused error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sent, d.refused
}

// remoteTransport carries the requests of a server with a url. It adds the credentials, and repeats what a new token or a wait can mend.
type remoteTransport struct {
	*upstream
	base *http.Transport
}

func (t remoteTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	d, _ := r.Context().Value(deliveryKey{}).(*delivery)
	if d == nil || r.Method != http.MethodPost {
		d = &delivery{waitUntil: time.Now().Add(t.timeout()), onWait: func(time.Duration) {}}
	}
	response, err := t.deliver(r, d)
	if refused, ok := errors.AsType[refusal](err); ok {
		d.set(false, refused.error)
	} else if err == nil {
		response.Body = rewriteLines(response.Body, t.rewrite)
		response.ContentLength = -1
	}
	return response, err
}

func (t remoteTransport) deliver(r *http.Request, d *delivery) (*http.Response, error) {
	// An SSE server names the address for messages itself.
	if own, _ := url.Parse(t.URL); !strings.EqualFold(r.URL.Host, own.Host) || r.URL.Scheme != own.Scheme {
		return nil, refusal{fmt.Errorf("it asks for messages at %s://%s, which is not where its url leads", r.URL.Scheme, r.URL.Host)}
	}
	var refusedToken string
	for limited := 0; ; {
		if err := t.awaitRateLimit(r.Context(), d); err != nil {
			return nil, refusal{err}
		}
		token, err := t.token(refusedToken)
		if err != nil {
			return nil, refusal{err}
		}
		d.set(true, nil)
		response, err := t.sendOnce(r, token)
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			return nil, refusal{err}
		} else if err != nil {
			return nil, err
		}
		switch {
		case response.StatusCode == http.StatusUnauthorized && token != "" && refusedToken == "" && r.Method != http.MethodDelete:
			refusedToken = token
		case r.Method != http.MethodPost && t.Type != sseType: // the stream of notifications is optional, and so is ending a session
			return response, nil
		case response.StatusCode == http.StatusTooManyRequests:
			t.setRateLimit(retryDelay(response.Header.Get("Retry-After"), limited))
			limited++
		default:
			if err := t.refusalIn(r, response, token); err != nil {
				response.Body.Close()
				return nil, refusal{err}
			}
			return response, nil
		}
		d.set(false, nil)
		response.Body.Close()
	}
}

func (t remoteTransport) sendOnce(r *http.Request, token string) (_ *http.Response, err error) {
	r = r.Clone(r.Context())
	if r.GetBody != nil {
		if r.Body, err = r.GetBody(); err != nil {
			return nil, err
		}
	}
	for name, value := range t.Headers {
		r.Header.Set(name, value)
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return t.base.RoundTrip(r)
}

// token returns the access token to send, if any. refused is one that the server has just turned down, or "".
func (u *upstream) token(refused string) (token string, err error) {
	switch {
	case !u.signsIn():
	case refused != "":
		token, err = u.account.Replace(refused)
	default:
		token, err = u.account.Token()
	}
	if errors.Is(err, oauth.ErrLapsed) {
		err = loginError{u.ID, err}
	}
	return token, err
}

// refusalIn returns an error if a response says that its request was not run, for want of a session or of rights.
func (t remoteTransport) refusalIn(r *http.Request, response *http.Response, token string) error {
	inSession := r.Method == http.MethodPost && (t.Type == sseType || r.Header.Get("Mcp-Session-Id") != "")
	switch status := response.StatusCode; {
	case inSession && (status == http.StatusNotFound || status == http.StatusBadRequest && saysNoSession(response)):
		return errSessionEnded
	case status == http.StatusUnauthorized && !t.signsIn():
		return errors.New("it refuses the credentials in its entry (401 Unauthorized)")
	case status == http.StatusUnauthorized && token == "":
		return loginError{t.ID, errNotSignedIn}
	case status == http.StatusUnauthorized:
		return loginError{t.ID, errors.New("it refuses even a new token (401 Unauthorized)")}
	case status == http.StatusForbidden && t.signsIn():
		challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // the SDK reports any other 403
		for _, c := range challenges {
			if c.Params["error"] == "insufficient_scope" {
				return fmt.Errorf("it needs more scopes (%s); list all in oauth.scopes in its entry, and run `claude-flow tools login %s`", text.FirstLine(c.Params["scope"], 200), t.ID)
			}
		}
	}
	return nil
}

// saysNoSession recognizes the 400 that servers on the official SDKs and their examples send in place of a 404. It leaves the body readable.
func saysNoSession(response *http.Response) bool {
	head, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // whoever reads the rest gets the error
	response.Body = readCloser{io.MultiReader(bytes.NewReader(head), response.Body), response.Body}
	return slices.ContainsFunc([]string{"Bad Request: No valid session ID", "Bad Request: Server not initialized", "No transport found for sessionId"},
		func(phrase string) bool { return bytes.Contains(head, []byte(phrase)) })
}

// suggestSSE adds the next step to the error that a server on the older transport gives a first request. The SDK keeps only the status's text.
func (u *upstream) suggestSSE(err error) error {
	endsIn := func(status int) bool { return strings.HasSuffix(err.Error(), ": "+http.StatusText(status)) }
	if u.URL != "" && u.Type != sseType && (endsIn(http.StatusNotFound) || endsIn(http.StatusMethodNotAllowed)) {
		return fmt.Errorf("%w; check its url, or put `type: sse` in its entry if it uses the older transport", err)
	}
	return err
}

type readCloser struct {
	io.Reader
	io.Closer
}

func usesProxy(address string) bool {
	target, err := url.Parse(address)
	if err != nil {
		return false
	}
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: target}) // the request reports the error
	return proxy != nil
}

// onThisMachine reports whether a connection leads to loopback, or to another of this machine's addresses.
func onThisMachine(conn net.Conn) bool {
	remote := conn.RemoteAddr().(*net.TCPAddr).IP
	own, _ := net.InterfaceAddrs()
	return remote.IsLoopback() || remote.Equal(conn.LocalAddr().(*net.TCPAddr).IP) || slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(remote)
	})
}

func (u *upstream) dial() (_ sdk.Transport, closeIdle func()) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 90 * time.Second}
	if !usesProxy(u.URL) {
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err == nil && onThisMachine(conn) {
				u.local.Store(true)
			}
			return conn, err
		}
	}
	client := &http.Client{Transport: remoteTransport{u, transport}, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if err := oauth.SameOrigin(next, via); err != nil {
			return fmt.Errorf("%w; give that as its url", err)
		}
		return nil
	}}
	if u.Type == sseType {
		return &sdk.SSEClientTransport{Endpoint: u.URL, HTTPClient: client, MaxEventSize: maxMessage}, transport.CloseIdleConnections
	}
	return &sdk.StreamableClientTransport{Endpoint: u.URL, HTTPClient: client, MaxEventSize: maxMessage}, transport.CloseIdleConnections
}
