package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/gateway/oauth"
)

// account returns a new handle on a server's login. The tokens are outside the state folder,
// which an agent that works in the root can read on a machine without namespaces.
func (g *Gateway) account(s serverConfig) *oauth.Account {
	return &oauth.Account{Dir: g.Project.Outside("tokens"), ID: s.ID, URL: s.URL, Settings: s.OAuth}
}

// loginError says that a server takes no calls until someone signs in.
type loginError struct {
	id    string
	cause error
}

func (e loginError) Error() string {
	return fmt.Sprintf("%v; run `claude-flow tools login %s`", e.cause, e.id)
}

func (e loginError) Unwrap() error { return e.cause }

func (g *Gateway) find(id string) (*upstream, error) {
	all := g.all()
	if i := slices.IndexFunc(all, func(u *upstream) bool { return u.ID == id }); i >= 0 {
		return all[i], nil
	}
	return nil, fault.New(fault.NotFound, "there is no server %q in mcp-servers.yaml", text.FirstLine(id, 80))
}

// BeginLogin starts a sign-in to a server, in place of any that is not finished. port is where the caller can take the redirect.
func (g *Gateway) BeginLogin(id string, port int) (*oauth.Flow, error) {
	<-g.ready
	g.Reload(false) // the server may have been added a moment ago
	u, err := g.find(id)
	switch {
	case err != nil:
		return nil, err
	case u.URL == "":
		return nil, fault.New(fault.Invalid, "the server %s has a command, so there is nothing to sign in to; give it its keys in env", id)
	case u.Unusable != "":
		return nil, fault.New(fault.Invalid, "cannot sign in to %s: %s", id, u.Unusable)
	case !u.signsIn():
		return nil, fault.New(fault.Invalid, "the server %s has credentials in its url or its Authorization header; take those out to sign in instead", id)
	}
	probe, err := u.probe(g.lifetime)
	var flow *oauth.Flow
	if err == nil {
		flow, err = g.account(u.serverConfig).Begin(probe, port)
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot sign in to %s: %s", id, u.mask(err.Error()))
	}
	if earlier, ok := g.flows.Swap(id, flow); ok {
		earlier.(*oauth.Flow).Cancel()
	}
	release, _ := g.Idle.Hold()
	go func() {
		<-flow.Done()
		g.flows.CompareAndDelete(id, flow)
		release()
	}()
	return flow, nil
}

// probe returns a request that starts nothing, and that a server with OAuth answers with a challenge.
func (s serverConfig) probe(ctx context.Context) (*http.Request, error) {
	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"ping"}`
	if s.Type == sseType {
		method, body = http.MethodGet, ""
	}
	r, err := http.NewRequestWithContext(ctx, method, s.URL, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range s.Headers {
		r.Header.Set(name, value)
	}
	return r, nil
}

// FinishLogin takes the address that the browser was sent back to, saves the tokens, and connects with them.
func (g *Gateway) FinishLogin(ctx context.Context, id, address string) (State, error) {
	flow, ok := g.flows.Load(id)
	if !ok {
		return State{}, fault.New(fault.NotFound, "no sign-in to %q is waiting; `claude-flow tools login` starts one", text.FirstLine(id, 80))
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return State{}, fault.New(fault.Invalid, "that is not an address") // err would quote the code in it
	}
	err = flow.(*oauth.Flow).Finish(parsed.Query())
	if errors.Is(err, oauth.ErrWrongState) {
		return State{}, fault.New(fault.Invalid, "%v", err)
	} else if err != nil {
		return State{}, fault.New(fault.Unavailable, "cannot sign in to %s: %v", id, err)
	}
	g.restart(id)
	u, err := g.find(id)
	if err != nil {
		return State{}, err
	}
	u.await(ctx, connectWait, func(s connState) bool { return s.tried })
	return u.status(), nil
}

// Logout deletes a server's tokens, even if it is no longer in the file, and reports whether it had any.
func (g *Gateway) Logout(id string) (found bool, err error) {
	<-g.ready
	if validID.MatchString(id) {
		if flow, ok := g.flows.Load(id); ok {
			flow.(*oauth.Flow).Cancel()
		}
		found, err = g.account(serverConfig{ID: id}).Delete()
	}
	if err != nil {
		return false, fault.Wrap(err, "cannot sign out of %s", id)
	}
	if !found {
		_, err = g.find(id)
		return false, err
	}
	g.restart(id)
	return true, nil
}

// LoginProblem says why a server needs `claude-flow tools login`.
type LoginProblem struct{ ID, Reason string }

// LoginProblems lists the servers that wait for a sign-in. Before Start, those are the ones whose saved login has lapsed.
func (g *Gateway) LoginProblems() (list []LoginProblem) {
	for _, u := range g.all() {
		if s, _ := u.snapshot(); s.needsLogin {
			list = append(list, LoginProblem{u.ID, s.problem})
		}
	}
	if g.ready != nil {
		return list
	}
	for _, s := range g.servers {
		if err := g.checkLogin(s); err != nil {
			list = append(list, LoginProblem{s.ID, err.Error()})
		}
	}
	return list
}

func (g *Gateway) checkLogin(s serverConfig) error {
	if !s.signsIn() {
		return nil
	}
	if err := g.account(s).Check(); err != nil {
		return loginError{s.ID, err}
	}
	return nil
}

// renewalDue returns a channel that fires when the server's token should be renewed, or nil if it has none that ends.
func (u *upstream) renewalDue() <-chan time.Time {
	at := u.account.RenewAt()
	if at.IsZero() {
		return nil
	}
	return time.After(max(time.Until(at), time.Second))
}
