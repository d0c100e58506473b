package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

const (
	// startTime leaves room for a server that downloads itself first.
	startTime = 2 * time.Minute
	// The pause before connecting again doubles from firstPause to longestPause. A connection that lasted longer than that resets it.
	firstPause, longestPause = 250 * time.Millisecond, time.Minute
	// sessionVersion is asked for, since older servers hang up at the discovery of later revisions.
	sessionVersion = "2025-11-25"
)

// The states of an upstream.
const (
	connecting = "connecting"
	connected  = "connected"
	retrying   = "retrying"
	failed     = "failed" // it is tried again only by a reload
)

// upstream keeps one server connected.
type upstream struct {
	server
	gateway *Gateway
	secrets []string
	log     *secret.Writer
	breaker *pipeline.Breaker
	stop    context.CancelFunc
	// calls is held, shared, for each call in flight.
	calls    sync.RWMutex
	relist   chan struct{}
	progress sync.Map // a call's progress token → func(*sdk.ProgressNotificationParams)
	tokens   atomic.Int64

	mu sync.Mutex // guards the fields below
	standing
	changed chan struct{}
	figures Figures
}

// standing is where an upstream's connection is.
type standing struct {
	state, problem string
	// tried says that it has connected or failed once.
	tried   bool
	session *sdk.ClientSession
	// hangUp ends the session for a reason.
	hangUp context.CancelCauseFunc
	// tools stay while it is down, so that a call is told why.
	tools []*pipeline.Tool
}

func (u *upstream) mask(s string) string { return secret.Mask(s, u.secrets) }

func (u *upstream) now() (standing, <-chan struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.standing, u.changed
}

func (u *upstream) set(change func(*standing)) {
	u.mu.Lock()
	change(&u.standing)
	u.problem = u.mask(u.problem)
	close(u.changed)
	u.changed = make(chan struct{})
	u.mu.Unlock()
	u.gateway.publish()
}

// keep connects, and again whenever the connection is lost, until ctx ends or it gives up.
func (u *upstream) keep(ctx context.Context) {
	for failures := 0; ; failures++ {
		began := time.Now()
		err := u.connect(ctx)
		if ctx.Err() != nil {
			u.set(func(s *standing) { *s = standing{state: failed, problem: "it was stopped", tried: true} })
			return
		}
		if s, _ := u.now(); s.session != nil && time.Since(began) > longestPause {
			failures = 0
		}
		state := retrying
		if u.Unusable != "" || u.Reconnect != nil && !*u.Reconnect || u.MaxRetries != nil && failures >= *u.MaxRetries {
			state = failed
		}
		fmt.Fprintf(u.log, "! %v\n", err)
		if s, _ := u.now(); s.problem != u.mask(err.Error()) || state == failed {
			u.gateway.Log.Warn("an upstream server is down", zap.String("server", u.ID), zap.String("cause", u.mask(err.Error())), zap.String("state", state))
		}
		if u.set(func(s *standing) { s.state, s.problem, s.tried, s.session = state, err.Error(), true, nil }); state == failed {
			return
		}
		select {
		case <-time.After(min(firstPause<<min(failures, 10), longestPause)):
		case <-ctx.Done():
		}
	}
}

// connect holds one connection, and returns why it ended once its processes are gone.
func (u *upstream) connect(life context.Context) (err error) {
	if u.Unusable != "" {
		return errors.New(u.Unusable)
	}
	ctx, hangUp := context.WithCancelCause(life)
	defer hangUp(nil)
	var transport sdk.Transport
	if u.URL != "" {
		var closeIdle func()
		transport, closeIdle = u.dial()
		defer closeIdle()
	} else {
		p := u.start(ctx)
		transport = p.transport
		defer func() {
			select {
			case <-p.ended:
				err = p.why
			case <-time.After(200 * time.Millisecond): // so it is not the program that has ended
			case <-life.Done():
			}
			hangUp(nil)
			<-p.ended
		}()
	}
	u.set(func(s *standing) { s.state = connecting })
	patience := min(u.timeout(), settleTime)
	slow := time.AfterFunc(patience, func() {
		u.set(func(s *standing) {
			if s.state == connecting {
				s.problem, s.tried = fmt.Sprintf("it has not answered within %s of starting", patience), true
			}
		})
	})
	defer slow.Stop()
	hung := time.AfterFunc(max(startTime, u.timeout()), func() { hangUp(errors.New("it never answered after starting")) })
	defer hung.Stop()
	session, err := u.client().Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: sessionVersion})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	closed := make(chan error, 1)
	go func() { closed <- session.Wait() }()
	defer session.Close()
	for {
		tools, err := u.list(ctx, session)
		if err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("it could not list its tools: %w", err))
		}
		hung.Stop()
		u.set(func(s *standing) {
			*s = standing{state: connected, tried: true, session: session, hangUp: hangUp, tools: tools}
		})
		select {
		case <-u.relist:
		case err := <-closed:
			return cmp.Or(err, errors.New("it closed the connection"))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (u *upstream) client() *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "claude-flow", Version: version.String()}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{}, // with no roots, which would replace the folders that a server was given
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {
			select {
			case u.relist <- struct{}{}:
			default:
			}
		},
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
			if pass, ok := u.progress.Load(fmt.Sprint(r.Params.ProgressToken)); ok {
				pass.(func(*sdk.ProgressNotificationParams))(r.Params)
			}
		},
	})
}

const maxTools = 5000

func (u *upstream) list(ctx context.Context, session *sdk.ClientSession) (tools []*pipeline.Tool, err error) {
	if session.InitializeResult().Capabilities == nil || session.InitializeResult().Capabilities.Tools == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(startTime, u.timeout()))
	defer cancel()
	seen, count := map[string]bool{}, 0
	for listed, err := range session.Tools(ctx, nil) {
		if count++; err != nil {
			return nil, err
		} else if count > maxTools {
			return nil, fmt.Errorf("it has more than the limit of %d", maxTools)
		} else if listed != nil && listed.Name != "" && !seen[listed.Name] {
			tools, seen[listed.Name] = append(tools, u.tool(listed)), true
		}
	}
	return tools, nil
}
