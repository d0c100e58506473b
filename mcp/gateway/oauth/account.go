// Package oauth signs the daemon in to an upstream server by MCP's authorization flow, and keeps its tokens renewed.
//
// An Account is one server's login. Account.Begin starts a Flow, which saves the tokens once a person has agreed in a browser.
// Account.Token then returns an access token for each request. The package runs no timer: the caller asks at RenewAt.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Settings are the key oauth of a server's entry. All are optional.
type Settings struct {
	ClientID     string   `json:"client_id,omitempty"`
	ClientSecret string   `json:"client_secret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
	CallbackPort int      `json:"callback_port,omitempty" min:"1" max:"65535"`
}

// ErrLapsed is wrapped by each error that only a new sign-in mends.
var ErrLapsed = errors.New("its sign-in has lapsed")

const (
	// retryDelay is the pause after a renewal that failed for a reason that may pass.
	retryDelay = 30 * time.Second
	// rememberedTokens is how many access tokens Secrets returns.
	rememberedTokens = 8
)

// Account is the login to one server. Set its exported fields before use. It is safe for concurrent use.
type Account struct {
	// Dir is the folder for tokens, which no sandbox may read.
	Dir string
	// ID and URL are the server's. Tokens that were issued for another URL are never returned.
	ID, URL  string
	Settings Settings

	renewing sync.Mutex // held for the whole of a renewal; guards the fields below
	loaded   bool
	closed   bool
	login    *login // nil if not signed in
	// onDisk is the login as it was last read or written. It differs from login while that cannot be saved.
	onDisk login

	mu      sync.Mutex // guards the fields below, which are read during a renewal
	renewAt time.Time
	saveErr error
	secrets []string
	renewed chan struct{}
}

// Token returns an access token, or "" if the account is not signed in. It first renews one that is about to expire.
func (a *Account) Token() (string, error) { return a.token("") }

// Replace returns a successor to a token that the server has refused. Callers that were refused together share one renewal.
func (a *Account) Replace(refused string) (string, error) { return a.token(refused) }

func (a *Account) token(refused string) (string, error) {
	a.renewing.Lock()
	defer a.renewing.Unlock()
	if !a.loaded {
		if err := a.load(); err != nil {
			return "", err
		}
	}
	if !a.closed && (a.needsRenewal(refused) || a.SaveError() != nil) {
		if err := a.renew(refused); err != nil {
			a.setRenewAt(time.Now().Add(retryDelay))
			if a.login == nil || a.login.AccessToken == refused || a.login.expired() {
				return "", fmt.Errorf("its token cannot be renewed just now: %w", err)
			}
		}
	}
	if a.login == nil {
		return "", nil
	}
	return a.login.AccessToken, a.login.lapseError()
}

func (a *Account) needsRenewal(refused string) bool {
	if a.login == nil || a.login.Lapsed != "" {
		return false
	}
	at := a.RenewAt()
	return a.login.AccessToken == refused || a.login.expired() || !at.IsZero() && !time.Now().Before(at)
}

// renew spends the refresh token, unless the file's lock was held by someone who has just done so, or has signed in or out.
// It takes no context, since giving up on the answer would lose a refresh token that the server has already rotated.
func (a *Account) renew(refused string) error {
	unlock, err := a.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := a.load(); err != nil || a.login == nil {
		return err
	}
	if a.needsRenewal(refused) {
		next, err := a.refresh(*a.login)
		if err != nil {
			return err
		}
		a.use(&next)
	}
	if *a.login != a.onDisk {
		err = a.write(*a.login)
	}
	if err == nil {
		a.onDisk = *a.login
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.saveErr = err
	return nil
}

// refresh returns the login with new tokens, or lapsed. An error means that a later try may work.
func (a *Account) refresh(l login) (login, error) {
	if l.RefreshToken == "" {
		return l.lapsed("its token has ended, and the server gave none to renew it with"), nil
	}
	clientSecret := l.ClientSecret
	if a.Settings.ClientID == l.ClientID { // the secret may have been changed since the sign-in
		clientSecret = cmp.Or(a.Settings.ClientSecret, clientSecret)
	}
	// oauth2.Config cannot send the resource with a refresh, as MCP demands.
	request := clientcredentials.Config{
		ClientID: l.ClientID, ClientSecret: clientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.RefreshToken}, "resource": {l.Resource}},
	}
	client := newClient(l.Network)
	client.CheckRedirect = SameOrigin
	token, err := request.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	if err == nil {
		return l.with(token), nil
	}
	reason := describe(err, l.AccessToken, l.RefreshToken, clientSecret)
	if isFinal(err) {
		return l.lapsed(reason), nil
	}
	return l, errors.New(reason)
}

// isFinal reports whether the authorization server has refused the grant or the client, rather than failed.
func isFinal(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || slices.Contains([]string{"server_error", "temporarily_unavailable", "slow_down"}, refusal.ErrorCode) {
		return false
	}
	status := refusal.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized ||
		refusal.ErrorCode != "" && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// describe words an error without the body of the token endpoint's answer, which may hold tokens.
func describe(err error, secrets ...string) string {
	message := err.Error()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		message = strings.TrimSpace("the authorization server says " + cmp.Or(refusal.ErrorCode, refusal.Response.Status) + " " + refusal.ErrorDescription)
	}
	return text.FirstLine(secret.Mask(message, secrets), 300)
}

// use makes a login the current one. The caller holds a.renewing.
func (a *Account) use(l *login) {
	a.login = l
	a.mu.Lock()
	defer a.mu.Unlock()
	a.renewAt, a.saveErr = time.Time{}, nil
	if a.renewed != nil {
		close(a.renewed)
		a.renewed = nil
	}
	if l != nil && l.Lapsed == "" {
		a.renewAt = l.RenewAt
		a.secrets = append([]string{l.AccessToken}, a.secrets[:min(len(a.secrets), rememberedTokens-1)]...)
	}
}

func (a *Account) setRenewAt(at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.renewAt = at
}

// RenewAt returns when to call Token so that the login stays fresh, or the zero time if there is no need.
func (a *Account) RenewAt() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.renewAt
}

// Renewed returns a channel that is closed when the tokens next change.
func (a *Account) Renewed() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.renewed == nil {
		a.renewed = make(chan struct{})
	}
	return a.renewed
}

// SaveError says why the newest tokens are only in memory, if they are. Each call of Token tries again to save them.
func (a *Account) SaveError() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.saveErr
}

// Secrets returns the latest access tokens, to be masked in what the server says.
func (a *Account) Secrets() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.secrets
}

// Close waits for a renewal in progress, so that the daemon does not exit before its tokens are saved. No later one starts.
func (a *Account) Close() {
	a.renewing.Lock()
	defer a.renewing.Unlock()
	a.closed = true
}
