package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp/gateway/confine"
	"github.com/claudeflow/claude-flow/mcp/gateway/oauth"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

const (
	// startTimeout leaves room for a server that downloads itself first.
	startTimeout = 2 * time.Minute
	// The delay before reconnecting doubles from minBackoff to maxBackoff. A connection that outlasts maxBackoff resets it.
	minBackoff, maxBackoff = 250 * time.Millisecond, time.Minute
	// sessionVersion is the revision to ask for, since older servers disconnect at the discovery request of later ones.
	sessionVersion = "2025-11-25"
)

// The states of an upstream.
const (
	connecting = "connecting"
	connected  = "connected"
	retrying   = "retrying"
	failed     = "failed" // only a reload retries it
)

// upstream keeps one instance of a server connected.
type upstream struct {
	serverConfig
	gateway *Gateway
	secrets []string
	log     *secret.Writer
	account *oauth.Account
	breaker *pipeline.Breaker
	stop    context.CancelFunc
	// calls is read-locked for each call in flight.
	calls sync.RWMutex
	// relist asks for the tools to be listed again, and relistContent for the resources and prompts.
	relist, relistContent chan struct{}

	progress sync.Map // a call's progress token → func(pipeline.ProgressUpdate)
	tokens   atomic.Int64
	// sandboxed is set for a server's first instance, and box for its second.
	sandboxed *sandboxed
	box       *confine.Sandbox
	// local is set once the server's URL has led to this machine.
	local atomic.Bool

	mu sync.Mutex // guards the fields below
	connState
	changed chan struct{}
	stats   CallStats
	// limitedUntil is the end of the pause that the server has asked for with a 429.
	limitedUntil time.Time
}

type connState struct {
	state, problem string
	// tried is set once the server has connected or failed.
	tried      bool
	session    *sdk.ClientSession
	disconnect context.CancelCauseFunc
	// tools are kept while the server is down, so that a call to one is told why it fails.
	tools []*pipeline.Tool
	// content is kept too. listedAt is zero until this session has listed it.
	content  content
	listedAt time.Time
	// needsLogin is set if a sign-in would mend the problem.
	needsLogin bool
}

func (u *upstream) mask(s string) string {
	return secret.Mask(s, slices.Concat(u.secrets, u.account.Secrets()))
}

func (u *upstream) snapshot() (connState, <-chan struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.connState, u.changed
}

func (u *upstream) hasFailed() bool {
	s, _ := u.snapshot()
	return s.state == failed
}

// retryNow lifts what holds back a server that is up, and reports whether it is down and so must be restarted.
func (u *upstream) retryNow() (down bool) {
	u.mu.Lock()
	down, u.limitedUntil = u.state == retrying || u.state == failed, time.Time{}
	u.mu.Unlock()
	if !down {
		u.sandboxed.dropIfDown()
	}
	return down
}

func (u *upstream) stopAfterCalls() {
	u.calls.Lock()
	defer u.calls.Unlock()
	u.stop()
}

func (u *upstream) update(change func(*connState)) {
	u.mu.Lock()
	change(&u.connState)
	u.problem = u.mask(u.problem)
	close(u.changed)
	u.changed = make(chan struct{})
	u.mu.Unlock()
	u.gateway.publish()
}

// stayConnected connects and reconnects until ctx ends or the retries run out.
func (u *upstream) stayConnected(ctx context.Context) {
	for failures := 0; ; failures++ {
		startedAt := time.Now()
		err := u.connect(ctx)
		if ctx.Err() != nil {
			u.update(func(s *connState) { *s = connState{state: failed, problem: "it was stopped", tried: true} })
			return
		}
		last, _ := u.snapshot()
		if last.session != nil && time.Since(startedAt) > maxBackoff {
			failures = 0
		}
		if last.session != nil && (errors.Is(err, errSessionEnded) || errors.Is(err, sdk.ErrSessionMissing)) { // which is no failure
			u.update(func(s *connState) { s.state, s.session = connecting, nil })
			failures = -1
			pause(ctx, minBackoff-time.Since(startedAt))
			continue
		}
		login, needsLogin := errors.AsType[loginError](err)
		if needsLogin { // without the SDK's account of the request
			err = login
		}
		state := retrying
		if u.Unusable != "" || errors.Is(err, oauth.ErrLapsed) || !u.reconnects() || u.MaxRetries != nil && failures >= *u.MaxRetries {
			state = failed
		}
		if u.box != nil && last.session == nil { // the next call tries again
			state, err = failed, fmt.Errorf("%w. %s", err, u.box.Hint())
		}
		fmt.Fprintf(u.log, "! %v\n", err)
		if last.problem != u.mask(err.Error()) || state == failed {
			u.gateway.Log.Warn("an upstream server is down", zap.String("server", u.ID), zap.String("cause", u.mask(err.Error())), zap.String("state", state), zap.Bool("sandboxed", u.box != nil))
		}
		u.update(func(s *connState) {
			s.state, s.problem = state, err.Error()
			s.tried = true
			s.needsLogin = needsLogin
			s.session = nil
		})
		if state == failed {
			return
		}
		pause(ctx, max(min(minBackoff<<min(failures, 10), maxBackoff), time.Until(u.rateLimitEnd())))
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// connect runs one connection. It returns why the connection ended, once the server's processes are gone.
func (u *upstream) connect(lifetime context.Context) (err error) {
	if u.Unusable != "" {
		return errors.New(u.Unusable)
	}
	ctx, disconnect := context.WithCancelCause(lifetime)
	defer disconnect(nil)
	var transport sdk.Transport
	var closeIdle func()
	if u.URL != "" {
		transport, closeIdle = u.dial()
		defer closeIdle()
	} else {
		p := u.start(ctx)
		transport = p.transport
		defer func() {
			select {
			case <-p.exited:
				<-p.ended
				err = p.exitErr
			case <-time.After(200 * time.Millisecond): // the program is still running, so its exit is not the cause
			case <-lifetime.Done():
			}
			disconnect(nil)
			<-p.ended
		}()
	}
	u.update(func(s *connState) { s.state = connecting })
	slowAfter := min(u.timeout(), connectWait)
	slow := time.AfterFunc(slowAfter, func() {
		u.update(func(s *connState) {
			if s.state == connecting {
				s.problem, s.tried = fmt.Sprintf("it has not answered within %s of starting", slowAfter), true
			}
		})
	})
	defer slow.Stop()
	hung := time.AfterFunc(max(startTimeout, u.timeout()), func() { disconnect(errors.New("it never answered after starting")) })
	defer hung.Stop()
	session, err := u.client().Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: sessionVersion})
	if err != nil {
		return cmp.Or(context.Cause(ctx), u.suggestSSE(err))
	}
	if u.URL == "" {
		defer session.Close()
	} else { // Close waits for the calls in flight, which must not hold up the next session
		defer u.gateway.work.Go(func() {
			session.Close()
			closeIdle()
		})
	}
	tools, err := u.listTools(ctx, session)
	if err != nil {
		return err
	}
	hung.Stop()
	u.update(func(s *connState) {
		*s = connState{state: connected, tried: true, session: session, disconnect: disconnect, tools: tools, content: s.content}
	})
	return u.follow(ctx, session)
}

// follow keeps a session's lists and its token current. It returns why the session ended.
func (u *upstream) follow(ctx context.Context, session *sdk.ClientSession) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(cmp.Or(session.Wait(), errors.New("it closed the connection"))) }()
	signal(u.relistContent)
	for {
		select {
		case <-u.relist:
			tools, err := u.listTools(ctx, session)
			if err != nil {
				return err
			}
			u.update(func(s *connState) { s.tools = tools })
		case <-u.relistContent:
			u.listContent(ctx, session)
		case <-u.account.Renewed(): // by a request, so the next renewal is due at another time, or the login has lapsed
			if _, err := u.token(""); err != nil {
				return err
			}
		case <-u.renewalDue():
			if _, err := u.token(""); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (u *upstream) client() *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "claude-flow", Version: version.String()}, &sdk.ClientOptions{
		Capabilities:               &sdk.ClientCapabilities{}, // with no roots, which would replace the folders that a server was given
		ToolListChangedHandler:     func(context.Context, *sdk.ToolListChangedRequest) { signal(u.relist) },
		ResourceListChangedHandler: func(context.Context, *sdk.ResourceListChangedRequest) { signal(u.relistContent) },
		PromptListChangedHandler:   func(context.Context, *sdk.PromptListChangedRequest) { signal(u.relistContent) },
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
			if pass, ok := u.progress.Load(fmt.Sprint(r.Params.ProgressToken)); ok {
				pass.(func(pipeline.ProgressUpdate))(pipeline.ProgressUpdate{Progress: r.Params.Progress, Total: r.Params.Total, Message: r.Params.Message})
			}
		},
	})
}

const maxTools = 5000

func (u *upstream) listTools(ctx context.Context, session *sdk.ClientSession) (tools []*pipeline.Tool, err error) {
	if c := session.InitializeResult().Capabilities; c == nil || c.Tools == nil {
		return nil, nil
	}
	defer func(connection context.Context) {
		if err != nil {
			err = cmp.Or(context.Cause(connection), fmt.Errorf("it could not list its tools: %w", err))
		}
	}(ctx)
	ctx, cancel := context.WithTimeout(ctx, max(startTimeout, u.timeout()))
	defer cancel()
	seen, count := map[string]bool{}, 0
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		count++
		if count > maxTools {
			return nil, fmt.Errorf("it has more than the limit of %d", maxTools)
		}
		if listed != nil && listed.Name != "" && !seen[listed.Name] {
			seen[listed.Name] = true
			tools = append(tools, u.newTool(listed))
		}
	}
	return tools, nil
}
