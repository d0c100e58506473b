package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/peer"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
)

// The prefixes of the tokens that the daemon issues.
const (
	AttemptPrefix   = "cfa_"
	DashboardPrefix = "cfd_"
)

// NewToken returns a random token.
func NewToken(prefix string) string { return prefix + rand.Text() }

// Listener says how far a listener trusts those who reach it.
type Listener int

// The kinds of listener.
const (
	// Private is the loopback listener that always demands a token.
	Private Listener = iota
	// Loopback is a public listener that only this machine can reach.
	Loopback
	// Exposed is a public listener that other machines can reach.
	Exposed
)

// Authenticator checks credentials.
type Authenticator struct {
	Settings *config.Live
	// OwnerToken is the token in daemon.json.
	OwnerToken string
	// GeneratedToken stands in for mcp.auth on an Exposed listener while that is off.
	GeneratedToken string
	// Attempt and Dashboard return the holder of a token of their kind, or nil.
	Attempt, Dashboard func(ctx context.Context, token string) (*Caller, error)
	// Sandboxed returns the running attempt whose sandbox has a mark, or nil.
	Sandboxed func(ctx context.Context, mark uint64) (*Caller, error)
	// Watch signals events about a subject.
	Watch func(subjects ...string) (signal <-chan struct{}, stop func())

	passwords passwordChecker
	keys      keyCache
}

// credential is what a caller presented, kept so that it can be checked again.
type credential struct {
	listener           Listener
	peer               peer.Peer
	bearer             string
	username, password string
	owner              bool
}

// Authenticate returns the caller of a request.
func (a *Authenticator) Authenticate(r *http.Request, listener Listener) (*Caller, error) {
	cred := credential{listener: listener, peer: peer.Of(r), bearer: Bearer(r)}
	cred.username, cred.password, _ = r.BasicAuth()
	caller, err := a.check(r.Context(), cred)
	if err == nil && caller.IsOwner() {
		caller.Worktree, _ = url.QueryUnescape(r.Header.Get(project.TreeHeader)) // a malformed header is ignored
	}
	return caller, err
}

// Bearer returns a request's token. A browser cannot give a WebSocket headers, so it offers the subprotocol bearer.TOKEN instead.
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for _, protocol := range websocket.Subprotocols(r) {
		if token, ok := strings.CutPrefix(protocol, "bearer."); ok {
			return token
		}
	}
	return ""
}

func (a *Authenticator) check(ctx context.Context, cred credential) (*Caller, error) {
	// The owner token's length is no secret, so it needs no hashing.
	cred.owner = !cred.peer.MayBeSandboxed() && a.OwnerToken != "" && subtle.ConstantTimeCompare([]byte(cred.bearer), []byte(a.OwnerToken)) == 1
	caller, err := a.identify(ctx, cred)
	if err != nil {
		return nil, err
	}
	caller.credential = cred
	if settings := a.Settings.Get().MCP.Auth; settings.Enabled && settings.SessionTimeout > 0 && caller.TaskID == "" {
		if limit := time.Now().Add(settings.SessionTimeout.Std()); caller.expires.IsZero() || limit.Before(caller.expires) {
			caller.expires = limit
		}
	}
	return caller, nil
}

func (a *Authenticator) identify(ctx context.Context, cred credential) (*Caller, error) {
	if cred.peer.Kind == peer.Sandboxed {
		if caller, err := a.Sandboxed(ctx, cred.peer.Mark); caller != nil || err != nil {
			return caller, err
		}
	}
	settings := a.Settings.Get().MCP.Auth
	switch {
	case cred.owner:
		return Owner(), nil
	case strings.HasPrefix(cred.bearer, AttemptPrefix):
		if caller, err := a.Attempt(ctx, cred.bearer); caller != nil || err != nil {
			return caller, err
		}
		return nil, authError("this token ended with its attempt")
	case cred.peer.MayBeSandboxed():
		return nil, RefuseSandboxed(cred.peer)
	case strings.HasPrefix(cred.bearer, DashboardPrefix):
		if caller, err := a.Dashboard(ctx, cred.bearer); caller != nil || err != nil {
			return caller, err
		}
		return nil, authError("this page's token has lapsed; `claude-flow ui` opens a new one")
	case cred.listener == Private:
		return nil, authError("this port takes only the token in the state folder's daemon.json")
	case settings.Enabled && settings.Method == "basic":
		return a.passwords.identify(ctx, settings.Users, cred)
	case settings.Enabled && settings.Method == "oauth":
		return a.byJWT(ctx, settings, cred.bearer)
	case settings.Enabled:
		return byToken(settings.Tokens, cred.bearer)
	case cred.listener == Loopback && cred.peer.Kind == peer.SameUser:
		return anonymous(), nil
	case cred.listener == Loopback:
		return nil, authError("while mcp.auth is off, this port serves only the user who runs the daemon; turn mcp.auth on, and send a token")
	}
	caller, err := byToken([]config.Token{{Token: a.GeneratedToken, Name: "access-token", Permissions: []string{"*"}}}, cred.bearer)
	if err == nil {
		caller.grant.Method = AccessTokenFile
	}
	return caller, err
}

// RefuseSandboxed returns the error for a peer that may be sandboxed and shows no attempt's token, or nil for any other peer.
func RefuseSandboxed(p peer.Peer) error {
	switch p.Kind {
	case peer.Sandboxed:
		return authError("a sandboxed process can call only as a running attempt, with the token in CLAUDE_FLOW_TOKEN")
	case peer.Unknown:
		return authError("the daemon cannot see which process is calling, and it may be a sandboxed one, so it takes only a running attempt's token; " +
			"call as the user who runs the daemon, or through a tunnel with a login of its own, such as `ssh -N -L`")
	default:
		return nil
	}
}

func byToken(tokens []config.Token, bearer string) (*Caller, error) {
	for _, t := range tokens {
		if secretsEqual(bearer, t.Token) {
			// The default name uses the digest, since a place in the list can change. Four digits are too few to test a guess against.
			digest := store.Hash(t.Token)
			return &Caller{Name: cmp.Or(t.Name, "token-"+digest[:4]), allow: t.Permissions, identity: digest, grant: Grant{Method: "token", Digest: digest}}, nil
		}
	}
	return nil, authError(`the token is missing or wrong; send "Authorization: Bearer TOKEN"`)
}

func authError(reason string) error { return fault.New(fault.Unauthenticated, "%s", reason) }

// secretsEqual compares in constant time. Hashing first hides the length too. Nothing matches an empty secret.
func secretsEqual(cred, secret string) bool {
	x, y := sha256.Sum256([]byte(cred)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1 && secret != ""
}

// Challenge is the WWW-Authenticate header for a refusal. metadata is the URL of the protected-resource metadata.
func (a *Authenticator) Challenge(listener Listener, metadata string) string {
	settings := a.Settings.Get().MCP.Auth
	switch {
	case listener == Private || !settings.Enabled:
	case settings.Method == "basic":
		return `Basic realm="claude-flow", charset="UTF-8"`
	case settings.Method == "oauth":
		return fmt.Sprintf(`Bearer realm="claude-flow", resource_metadata=%q, scope=%q`, metadata, strings.Join(Scopes(), " "))
	}
	return `Bearer realm="claude-flow"`
}

// WhileValid returns a context that ends once c's credential expires, is removed, or
// grants something else. It is for connections, which outlive the check at their start.
func (a *Authenticator) WhileValid(ctx context.Context, c *Caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if c.credential.owner {
		return ctx, func() { cancel(nil) }
	}
	go func() {
		changed, stop := a.Watch(c.Name) // an attempt's name is its task's id
		defer stop()
		var expired <-chan time.Time
		if !c.expires.IsZero() {
			expired = time.After(time.Until(c.expires))
		}
		for ctx.Err() == nil {
			settingsChanged := a.Settings.Changed()
			current, err := a.check(ctx, c.credential)
			if fault.Is(err, fault.Unauthenticated) || err == nil && !current.Same(c) {
				cancel(authError("the credential was removed or changed"))
			}
			select {
			case <-settingsChanged:
			case <-changed:
			case <-expired:
				cancel(authError("the credential has expired"))
			case <-ctx.Done():
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
