package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

func (u *upstream) newTool(listed *sdk.Tool) *pipeline.Tool {
	if shape, _ := listed.InputSchema.(map[string]any); shape == nil { // one such tool would make a strict client refuse the whole list
		listed.InputSchema = map[string]any{"type": "object"}
	} else {
		shape["type"] = "object"
	}
	hints := cmp.Or(listed.Annotations, &sdk.ToolAnnotations{})
	effect := pipeline.Executes
	if hints.ReadOnlyHint {
		effect = pipeline.Reads
	}
	return pipeline.NewGatewayTool(pipeline.Tool{
		Title: listed.Title, Description: listed.Description, Effect: effect, Relayed: true,
		Origin: &pipeline.Origin{
			Server: u.ID, Name: listed.Name, Prefix: u.Prefix, Category: u.Category, Listing: jsonrpc.Raw(listed),
			CheckAvailable:  func(ctx context.Context) error { return u.gateway.current(u).checkAvailable(ctx) },
			DescribeSandbox: func() string { return u.gateway.current(u).describeSandbox(u.gateway.Settings.Get().Sandbox) },
		},
	}, func(ctx context.Context, arguments json.RawMessage) (any, error) {
		result, err := u.gateway.current(u).relay(ctx, callTool(listed.Name, arguments), (hints.ReadOnlyHint || hints.IdempotentHint) && !pipeline.Approved(ctx))
		if said, ok := errors.AsType[*serverError](err); ok && said.code == sdkrpc.CodeInvalidParams {
			return nil, said.fault()
		} else if ok { // a model sees results, and can then correct its call
			return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: said.message}}}, nil
		}
		return result, err
	})
}

// request asks a session for one thing: a tool's call, a resource or a prompt.
type request func(ctx context.Context, session *sdk.ClientSession, progressToken string) (sdk.Result, error)

func callTool(name string, arguments json.RawMessage) request {
	return func(ctx context.Context, session *sdk.ClientSession, progressToken string) (sdk.Result, error) {
		params := &sdk.CallToolParams{Name: name, Arguments: arguments}
		params.SetProgressToken(progressToken)
		return session.CallTool(ctx, params)
	}
}

// serverError is a server's error response.
type serverError struct {
	code    int64
	message string
}

func (e *serverError) Error() string { return e.message }

// fault returns the error as a caller gets it.
func (e *serverError) fault() error {
	const resourceNotFound = -32002 // until the revision of 2026-07-28
	switch e.code {
	case sdkrpc.CodeInvalidParams:
		return fault.New(fault.Invalid, "%s", e.message)
	case resourceNotFound:
		return fault.New(fault.NotFound, "%s", e.message)
	}
	return fault.New(fault.Unavailable, "%s", e.message)
}

var (
	errLost = errors.New("the connection was lost")
	// errNotSent is the error of a request that never reached a live session, and so may be sent again.
	errNotSent = errors.New("the request was not sent")
)

// relay makes a request, on the instance that is for the caller.
func (u *upstream) relay(ctx context.Context, r request, repeatable bool) (result sdk.Result, err error) {
	pipeline.Yield(ctx)
	u.calls.RLock()
	defer u.calls.RUnlock()
	instance, release, err := u.instanceFor(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	done, allowed := func(error, bool) {}, true
	if u.gateway.Settings.Get().MCP.LoadBalancer.Enabled {
		done, allowed = instance.breaker.Allow()
	}
	if !allowed {
		return nil, u.breakerOpenError()
	}
	startedAt := time.Now()
	defer func() {
		called, _ := result.(*sdk.CallToolResult)
		u.recordCall(time.Since(startedAt), err != nil || called != nil && called.IsError)
		done(err, ctx.Err() != nil || !fault.Is(err, fault.Unavailable))
	}()
	result, err = instance.call(ctx, r, repeatable)
	instance.explainRefusal(result, err)
	return result, err
}

// maxResends is how often a request that did not run is sent to a new session.
const maxResends = 2

// call makes a request. One that may have run when its connection was lost is made once more, but only if it is repeatable.
func (u *upstream) call(ctx context.Context, r request, repeatable bool) (sdk.Result, error) {
	var last, lost *sdk.ClientSession
	for resends := 0; ; {
		s, err := u.awaitSession(ctx, last)
		if err != nil && lost != nil && ctx.Err() == nil {
			return nil, u.lostError(ctx, lost)
		}
		if err != nil {
			return nil, err
		}
		if err := u.checkLocal(ctx); err != nil {
			return nil, err
		}
		result, err := u.send(ctx, s, r)
		last = s.session
		switch {
		case errors.Is(err, errLost) && repeatable && lost == nil:
			lost = s.session
		case errors.Is(err, errNotSent) && resends < maxResends:
			resends++
		case errors.Is(err, errLost), errors.Is(err, errNotSent) && lost != nil:
			return nil, u.lostError(ctx, s.session)
		case errors.Is(err, errNotSent):
			return nil, fault.New(fault.Unavailable, "the call did not run on the server %s, which ends each new session. %s", u.ID, u.logHint())
		default:
			return result, err
		}
	}
}

func (u *upstream) logHint() string { return "`claude-flow logs --service " + u.ID + "` has its log" }

// await returns the connection's state once done is true of it, or when limit has passed.
func (u *upstream) await(ctx context.Context, limit time.Duration, done func(connState) bool) connState {
	timeout := time.After(limit)
	for {
		s, changed := u.snapshot()
		if done(s) {
			return s
		}
		select {
		case <-changed:
		case <-timeout:
			return s
		case <-ctx.Done():
			return s
		}
	}
}

// awaitSession waits briefly for a session other than lost.
func (u *upstream) awaitSession(ctx context.Context, lost *sdk.ClientSession) (connState, error) {
	usable := func(s connState) bool { return s.session != nil && s.session != lost }
	limit := min(u.timeout(), connectWait)
	if u.box != nil { // which starts only now, and may have to download itself
		limit = u.timeout()
	}
	s := u.await(ctx, limit, func(s connState) bool { return usable(s) || s.state == failed || s.needsLogin })
	if usable(s) {
		return s, nil
	}
	return s, cmp.Or(ctx.Err(), u.notConnectedError(s))
}

func (u *upstream) notConnectedError(s connState) error {
	if s.needsLogin {
		return fault.New(fault.Unavailable, "the server %s is not connected: %s", u.ID, s.problem)
	}
	return fault.New(fault.Unavailable, "the server %s is not connected: %s. %s", u.ID, cmp.Or(s.problem, "it is still starting"), u.logHint())
}

func (u *upstream) breakerOpenError() error {
	if s, _ := u.snapshot(); s.needsLogin { // which is the cause, and has a remedy
		return u.notConnectedError(s)
	}
	return fault.New(fault.Unavailable, "the server %s keeps failing, so its circuit breaker is open; it is tried again within %s. %s",
		u.ID, u.gateway.Settings.Get().MCP.LoadBalancer.HealthCheckInterval, u.logHint())
}

// checkAvailable returns the error that a call would be refused with at once, if any.
func (u *upstream) checkAvailable(ctx context.Context) error {
	instance, release, err := u.instanceFor(ctx)
	if err != nil {
		return err
	}
	defer release()
	if instance != u { // it may have only just been started
		if _, err := instance.awaitSession(ctx, nil); err != nil {
			return err
		}
	}
	if s, _ := instance.snapshot(); s.state == failed || s.needsLogin {
		return u.notConnectedError(s)
	}
	if instance.breaker.IsOpen() {
		return u.breakerOpenError()
	}
	return u.checkLocal(ctx)
}

// lostError returns the error for a call whose session ended. It waits briefly to learn the cause.
func (u *upstream) lostError(ctx context.Context, lost *sdk.ClientSession) error {
	cause := cmp.Or(u.await(ctx, 5*time.Second, func(s connState) bool { return s.session != lost }).problem, errLost.Error())
	return fault.New(fault.Unavailable, "the server %s was lost during the call, which may or may not have run: %s. %s", u.ID, cause, u.logHint())
}

// send makes one call, and passes on progress and cancellation. Each progress notification restarts the timeout.
func (u *upstream) send(caller context.Context, s connState, r request) (sdk.Result, error) {
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	timeout := time.AfterFunc(u.timeout(), func() {
		cancel(fault.New(fault.Unavailable, "the server %s did not answer within %s (timeout_ms), and the call may or may not have run", u.ID, u.timeout()))
	})
	defer timeout.Stop()
	token := fmt.Sprint("p", u.tokens.Add(1))
	d := &delivery{sent: u.URL == "", waitUntil: time.Now().Add(u.timeout()), onWait: func(pause time.Duration) { timeout.Reset(pause + u.timeout()) }}
	steps := make(chan pipeline.ProgressUpdate, 64)
	u.progress.Store(token, func(p pipeline.ProgressUpdate) {
		timeout.Reset(u.timeout())
		select {
		case steps <- p:
		default: // a caller that reads slowly must not hold up the server's other calls
		}
	})
	defer u.progress.Delete(token)

	var result sdk.Result
	answered := make(chan error, 1)
	go func() {
		var err error
		result, err = r(context.WithValue(ctx, deliveryKey{}, d), s.session, token)
		answered <- err
	}()
	for {
		select {
		case p := <-steps:
			pipeline.ReportProgress(caller, p)
		case <-ctx.Done(): // CallTool ignores ctx while it writes to a server that has stopped reading
			if len(answered) == 0 { // otherwise the answer came in time, while a slow caller was being sent progress
				return nil, cmp.Or(caller.Err(), context.Cause(ctx))
			}
		case err := <-answered:
			for len(steps) > 0 {
				pipeline.ReportProgress(caller, <-steps)
			}
			if err == nil {
				return result, nil
			}
			if _, fromServer := errors.AsType[*sdkrpc.Error](err); !fromServer && ctx.Err() != nil {
				return nil, cmp.Or(caller.Err(), context.Cause(ctx))
			}
			if sent, refused := d.outcome(); !sent {
				return nil, u.classifyRefusal(s, cmp.Or(refused, err), refused == nil)
			}
			return nil, u.classifyError(ctx, s, err)
		}
	}
}

// classifyRefusal returns the error for a request that did not run, and ends a session that is of no more use.
// closed says that the SDK never sent it, since the session was closing.
func (u *upstream) classifyRefusal(s connState, cause error, closed bool) error {
	_, unreachable := errors.AsType[*net.OpError](cause)
	_, needsLogin := errors.AsType[loginError](cause)
	switch {
	case closed || unreachable || errors.Is(cause, errSessionEnded):
		s.disconnect(cause)
		return errNotSent
	case needsLogin && !errors.Is(cause, errNotSignedIn): // a server that let a stranger connect may have other tools for one
		s.disconnect(cause)
	}
	failure := &fault.Error{Kind: fault.Unavailable, Message: fmt.Sprintf("the call did not run on the server %s: %s", u.ID, u.mask(cause.Error()))}
	if limit, ok := errors.AsType[rateLimitError](cause); ok {
		failure.Kind, failure.RetryAfter = fault.RateLimited, time.Until(limit.until)
	}
	return failure
}

// classifyError tells an error response, which the caller may be able to correct, from the loss of the server.
func (u *upstream) classifyError(ctx context.Context, s connState, err error) error {
	e, answered := errors.AsType[*sdkrpc.Error](err)
	alive := !answered && s.session.Ping(ctx, nil) == nil
	switch {
	case alive && errors.Is(err, sdk.ErrConnectionClosed): // renumberError misses a message that is spread over lines
		e = &sdkrpc.Error{Message: "error -32004"}
	case alive:
		return fault.New(fault.Unavailable, "the server %s gave no answer that can be read, and the call may have run: %s", u.ID, text.Head(u.mask(err.Error()), 300))
	case !answered || errors.Is(err, sdk.ErrConnectionClosed) || e.Message == "rejected by transport":
		if u.URL != "" { // connect notices a program's exit by itself
			s.disconnect(err)
		}
		return errLost
	}
	return &serverError{e.Code, fmt.Sprintf("the server %s says: %s", u.ID, text.Head(u.mask(e.Message), 2000))}
}
