package oauth

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
)

const requestTimeout = 30 * time.Second

// network says how far inside an address is. A server names the addresses of its sign-in, and may name none further inside than its own.
type network int

const (
	public network = iota
	private
	loopback
	// forbidden are addresses such as the link-local ones, where clouds serve their credentials.
	forbidden
)

func networkOf(address string) network {
	parsed, err := netip.ParseAddrPort(address)
	switch ip := parsed.Addr().Unmap(); {
	case err != nil:
		return forbidden
	case ip.IsLoopback():
		return loopback
	case !ip.IsGlobalUnicast():
		return forbidden
	case ip.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip):
		return private
	}
	return public
}

// checkEncrypted refuses an address to which a token or a password would travel in the clear.
func checkEncrypted(address *url.URL) error {
	ip, _ := netip.ParseAddr(address.Hostname())
	if address.Scheme == "https" || address.Scheme == "http" && (address.Hostname() == "localhost" || ip.IsLoopback()) {
		return nil
	}
	return fmt.Errorf("%s://%s is neither https nor on this machine", address.Scheme, address.Host)
}

// SameOrigin is an http.Client's CheckRedirect for requests that hold secrets.
func SameOrigin(next *http.Request, via []*http.Request) error {
	if !strings.EqualFold(next.URL.Host, via[0].URL.Host) || next.URL.Scheme != via[0].URL.Scheme || len(via) > 5 {
		return fmt.Errorf("it redirects to %s", next.URL.Redacted())
	}
	return nil
}

// newClient returns the client for the sign-in of a server that is on a network.
func newClient(server network) *http.Client {
	return &http.Client{Transport: guardedTransport{server}, Timeout: requestTimeout}
}

type guardedTransport struct{ server network }

func (t guardedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := checkEncrypted(r.URL); err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if !isProxied(r) { // a proxy is the user's choice, and looks the name up itself
		transport.DialContext = (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
			if networkOf(address) > t.server {
				return fmt.Errorf("%s is on a more private network than the server itself", address)
			}
			return nil
		}}).DialContext
	}
	return transport.RoundTrip(r)
}

// pinnedTransport keeps a configured client's secret and codes from any token endpoint but that of its earlier sign-in.
// The server names the endpoint anew each time, and could name its own.
type pinnedTransport struct {
	next               http.RoundTripper
	tokenURL, serverID string
}

func (t pinnedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost && r.Response == nil && r.URL.String() != t.tokenURL { // the SDK follows redirects only within the origin
		return nil, fmt.Errorf("its token endpoint has changed from %s. If you expected that, run `claude-flow tools logout %s` and sign in again", t.tokenURL, t.serverID)
	}
	return t.next.RoundTrip(r)
}

func isProxied(r *http.Request) bool {
	proxy, _ := http.ProxyFromEnvironment(r) // the request reports the error
	return proxy != nil
}
