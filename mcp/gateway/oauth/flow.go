package oauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/claudeflow/claude-flow/internal/text"
)

// FlowTimeout is how long a person has to sign in.
const FlowTimeout = 10 * time.Minute

// ErrWrongState says that an answer is not for this Flow, which still waits for its own.
var ErrWrongState = errors.New("that address is not the answer to this sign-in, since its state differs")

// Flow is a sign-in that waits for a person.
type Flow struct {
	// URL is for the person to open. Their browser is then sent to RedirectURL.
	URL, RedirectURL string

	state, resource string
	answer          chan url.Values
	cancel          context.CancelFunc
	done            chan struct{}
	err             error // set before done is closed
}

// Begin finds the server's authorization server, and registers there unless the settings have a client.
// probe is a request to the server with no token. port is for the redirect, unless the settings have one. The Flow ends with probe's context.
func (a *Account) Begin(probe *http.Request, port int) (*Flow, error) {
	challenge, server, err := askServer(probe)
	if err != nil {
		return nil, err
	}
	earlier, err := a.read()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(probe.Context(), FlowTimeout)
	f := &Flow{
		RedirectURL: fmt.Sprintf("http://localhost:%d/callback", cmp.Or(a.Settings.CallbackPort, port)),
		answer:      make(chan url.Values, 1), cancel: cancel, done: make(chan struct{}),
	}
	ready := make(chan struct{})
	config := a.handlerConfig(f.RedirectURL, server, earlier)
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
		if err := f.setURL(args.URL); err != nil {
			return nil, err
		}
		close(ready)
		return f.awaitAnswer(ctx)
	}
	config.NewTokenSource = func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		l := login{URL: a.URL, Resource: f.resource, Network: server, TokenURL: c.Endpoint.TokenURL, ClientID: c.ClientID, ClientSecret: c.ClientSecret, AuthStyle: c.Endpoint.AuthStyle}
		if l.ClientSecret == "" {
			l.AuthStyle = oauth2.AuthStyleInParams
		}
		return oauth2.StaticTokenSource(token), a.save(l.with(token))
	}
	go func() {
		defer close(f.done)
		defer cancel()
		if err := authorize(ctx, config, probe.URL, challenge); err != nil {
			f.err = errors.New(explain(describe(err, a.Settings.ClientSecret)))
		}
	}()
	select {
	case <-ready:
		return f, nil
	case <-f.done:
		return nil, f.err
	}
}

func (a *Account) save(l login) error {
	unlock, err := a.lock()
	if err != nil {
		return err
	}
	defer unlock()
	return a.write(l)
}

// askServer returns the challenge with which the server answers a request that has no token, and the network that it is on.
func askServer(probe *http.Request) (challenge []string, server network, err error) {
	if err := checkEncrypted(probe.URL); err != nil {
		return nil, 0, fmt.Errorf("a token would travel in the clear: %w", err)
	}
	ctx := httptrace.WithClientTrace(probe.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if !isProxied(probe) {
			server = min(networkOf(info.Conn.RemoteAddr().String()), loopback)
		}
	}})
	client := newClient(loopback)
	client.CheckRedirect = SameOrigin
	response, err := client.Do(probe.WithContext(ctx))
	if err != nil {
		return nil, 0, fmt.Errorf("it cannot be reached: %w", err)
	}
	defer response.Body.Close()
	return response.Header.Values("WWW-Authenticate"), server, nil
}

func (a *Account) handlerConfig(redirectURL string, server network, earlier login) *sdkauth.AuthorizationCodeHandlerConfig {
	config := &sdkauth.AuthorizationCodeHandlerConfig{RedirectURL: redirectURL, Client: newClient(server), RequestRefreshToken: true, AcceptUnadvertisedIss: true}
	s := a.Settings
	if len(s.Scopes) > 0 {
		config.ScopeFilter = func([]string) []string { return strings.Fields(strings.Join(s.Scopes, " ")) }
	}
	if s.ClientID == "" {
		config.DynamicClientRegistrationConfig = &sdkauth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "claude-flow", RedirectURIs: []string{redirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: s.ClientID}
	if earlier.ClientID == s.ClientID {
		config.Client.Transport = pinnedTransport{next: config.Client.Transport, tokenURL: earlier.TokenURL, serverID: a.ID}
	}
	if s.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: s.ClientSecret}
	}
	return config
}

// authorize runs the SDK's flow: discovery, registration, PKCE, the checks of state and issuer, and the exchange of the code.
func authorize(ctx context.Context, config *sdkauth.AuthorizationCodeHandlerConfig, server *url.URL, challenge []string) error {
	handler, err := sdkauth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	request := &http.Request{URL: resourceOf(ctx, config.Client, server, challenge)}
	refusal := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": challenge}, Body: http.NoBody}
	return handler.Authorize(ctx, request, refusal)
}

// resourceOf returns the server's name for itself, which the SDK must be given exactly. That is its URL with no query,
// which may hold a secret, unless its metadata has that URL or its origin with or without a last slash.
func resourceOf(ctx context.Context, client *http.Client, server *url.URL, challenge []string) *url.URL {
	plain := &url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path, RawPath: server.RawPath}
	challenges, _ := oauthex.ParseWWWAuthenticate(challenge) // the SDK reports the error
	for _, c := range challenges {
		if c.Params["resource_metadata"] == "" {
			continue
		}
		path := strings.TrimSuffix(server.Path, "/")
		for _, path := range []string{path, path + "/", "", "/"} {
			name := &url.URL{Scheme: server.Scheme, Host: server.Host, Path: path}
			if _, err := oauthex.GetProtectedResourceMetadata(ctx, c.Params["resource_metadata"], name.String(), client); err == nil {
				return name
			}
		}
	}
	return plain
}

// explain adds the next step to the SDK's errors about registration.
func explain(message string) string {
	if strings.Contains(message, "client registration methods") || strings.Contains(message, "failed to register client") {
		return message + ". If it uses OAuth, register a client with it yourself, and put oauth.client_id in its entry"
	}
	return message
}

func (f *Flow) setURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return err
	}
	f.URL, f.state, f.resource = address, parsed.Query().Get("state"), parsed.Query().Get("resource")
	return checkEncrypted(parsed) // a browser would hand any other scheme to some program
}

func (f *Flow) awaitAnswer(ctx context.Context) (*sdkauth.AuthorizationResult, error) {
	select {
	case <-ctx.Done():
		return nil, errors.New("the sign-in has ended unanswered")
	case query := <-f.answer:
		if query.Get("code") == "" {
			reason := cmp.Or(query.Get("error"), "nothing") + " " + query.Get("error_description")
			return nil, errors.New("the authorization server says " + text.FirstLine(strings.TrimSpace(reason), 200))
		}
		return &sdkauth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
	}
}

// Finish takes the query that the browser was sent back with, and returns once the tokens are saved.
func (f *Flow) Finish(query url.Values) error {
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(f.state)) != 1 {
		return ErrWrongState
	}
	select {
	case f.answer <- query:
	default: // it has been answered already
	}
	<-f.done
	return f.err
}

// Done is closed when the Flow has ended.
func (f *Flow) Done() <-chan struct{} { return f.done }

// Cancel ends the Flow, and waits until it can save nothing.
func (f *Flow) Cancel() {
	f.cancel()
	<-f.done
}
