package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// tool makes one of ours of an upstream's.
func (u *upstream) tool(listed *sdk.Tool) *pipeline.Tool {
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
	return pipeline.Attachment(pipeline.Tool{
		Title: listed.Title, Description: listed.Description, Effect: effect, Relayed: true,
		Origin: &pipeline.Origin{Server: u.ID, Name: listed.Name, Prefix: u.Prefix, Category: u.Category, Listing: jsonrpc.Raw(listed), Down: func() error { return u.gateway.current(u).outage() }},
	}, func(ctx context.Context, arguments json.RawMessage) (any, error) {
		return u.gateway.current(u).relay(ctx, listed.Name, arguments, (hints.ReadOnlyHint || hints.IdempotentHint) && !pipeline.Approved(ctx))
	})
}

var errLost = errors.New("the connection was lost")

// relay makes a call. One that may have run is made again only if it is repeatable.
func (u *upstream) relay(ctx context.Context, name string, arguments json.RawMessage, repeatable bool) (result *sdk.CallToolResult, err error) {
	pipeline.Yield(ctx)
	u.calls.RLock()
	defer u.calls.RUnlock()
	done, allowed := func(error, bool) {}, true
	if u.gateway.Settings.Get().MCP.LoadBalancer.Enabled {
		done, allowed = u.breaker.Allow()
	}
	if !allowed {
		return nil, u.spared()
	}
	began := time.Now()
	defer func() {
		u.count(time.Since(began), err != nil || result.IsError)
		done(err, ctx.Err() != nil || !fault.Is(err, fault.Unavailable))
	}()
	var lost *sdk.ClientSession
	for {
		s, err := u.ready(ctx, lost)
		if err != nil && lost != nil && ctx.Err() == nil {
			return nil, u.lostIn(ctx, lost)
		} else if err != nil {
			return nil, err
		}
		if result, err = u.send(ctx, s, name, arguments); !errors.Is(err, errLost) {
			return result, err
		} else if !repeatable || lost != nil {
			return nil, u.lostIn(ctx, s.session)
		}
		lost = s.session
	}
}

func (u *upstream) seeLog() string { return "`claude-flow logs --service " + u.ID + "` has its log" }

// await returns the upstream's standing once done holds of it, or after a time.
func (u *upstream) await(ctx context.Context, limit time.Duration, done func(standing) bool) standing {
	timeout := time.After(limit)
	for {
		s, changed := u.now()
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

// ready waits a little for a session other than one that was lost.
func (u *upstream) ready(ctx context.Context, lost *sdk.ClientSession) (standing, error) {
	usable := func(s standing) bool { return s.session != nil && s.session != lost }
	s := u.await(ctx, min(u.timeout(), settleTime), func(s standing) bool { return usable(s) || s.state == failed })
	if usable(s) {
		return s, nil
	}
	return s, cmp.Or(ctx.Err(), u.down(s))
}

func (u *upstream) down(s standing) error {
	return fault.New(fault.Unavailable, "the server %s is not connected: %s. %s", u.ID, cmp.Or(s.problem, "it is still starting"), u.seeLog())
}

func (u *upstream) spared() error {
	return fault.New(fault.Unavailable, "the server %s keeps failing, so its circuit breaker is open; it is tried again within %s. %s",
		u.ID, u.gateway.Settings.Get().MCP.LoadBalancer.HealthCheckInterval, u.seeLog())
}

// outage returns why a call would be refused at once, if it would.
func (u *upstream) outage() error {
	if s, _ := u.now(); s.state == failed {
		return u.down(s)
	} else if u.breaker.IsOpen() {
		return u.spared()
	}
	return nil
}

// lostIn returns the error of a call whose session ended, once it is known why that was.
func (u *upstream) lostIn(ctx context.Context, lost *sdk.ClientSession) error {
	cause := cmp.Or(u.await(ctx, 5*time.Second, func(s standing) bool { return s.session != lost }).problem, errLost.Error())
	return fault.New(fault.Unavailable, "the server %s was lost during the call, which may or may not have run: %s. %s", u.ID, cause, u.seeLog())
}

// send passes progress and cancellation on. Progress puts off the time-out.
func (u *upstream) send(caller context.Context, s standing, name string, arguments json.RawMessage) (*sdk.CallToolResult, error) {
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	timeout := time.AfterFunc(u.timeout(), func() {
		cancel(fault.New(fault.Unavailable, "the server %s did not answer within %s (timeout_ms), and the call may or may not have run", u.ID, u.timeout()))
	})
	defer timeout.Stop()
	params, token := &sdk.CallToolParams{Name: name, Arguments: arguments}, fmt.Sprint("p", u.tokens.Add(1))
	params.SetProgressToken(token)
	steps := make(chan *sdk.ProgressNotificationParams, 64)
	u.progress.Store(token, func(p *sdk.ProgressNotificationParams) {
		timeout.Reset(u.timeout())
		select {
		case steps <- p:
		default: // a caller that reads slowly must not hold up the server's other calls
		}
	})
	defer u.progress.Delete(token)

	var result *sdk.CallToolResult
	answered := make(chan error, 1)
	go func() {
		var err error
		result, err = s.session.CallTool(ctx, params)
		answered <- err
	}()
	for {
		select {
		case p := <-steps:
			pipeline.Report(caller, pipeline.Step{Progress: p.Progress, Total: p.Total, Message: p.Message})
		case <-ctx.Done(): // which a write to a server that has stopped reading does not heed
			if len(answered) == 0 { // or it came while a slow caller was told of progress
				return nil, cmp.Or(caller.Err(), context.Cause(ctx))
			}
		case err := <-answered:
			for len(steps) > 0 {
				p := <-steps
				pipeline.Report(caller, pipeline.Step{Progress: p.Progress, Total: p.Total, Message: p.Message})
			}
			if err == nil {
				return result, nil
			} else if _, said := errors.AsType[*sdkrpc.Error](err); !said && ctx.Err() != nil {
				return nil, cmp.Or(caller.Err(), context.Cause(ctx))
			}
			return u.refused(ctx, s, err)
		}
	}
}

// refused tells a server's own error, which the caller may be able to mend, from the loss of the server.
func (u *upstream) refused(ctx context.Context, s standing, err error) (*sdk.CallToolResult, error) {
	e, answered := errors.AsType[*sdkrpc.Error](err)
	alive := !answered && s.session.Ping(ctx, nil) == nil
	if alive && errors.Is(err, sdk.ErrConnectionClosed) { // the SDK takes this code for its own, and drops the words
		e = &sdkrpc.Error{Message: "error -32004"}
	} else if alive {
		return nil, fault.New(fault.Unavailable, "the server %s gave no answer that can be read, and the call may have run: %s", u.ID, text.Head(u.mask(err.Error()), 300))
	} else if !answered || errors.Is(err, sdk.ErrConnectionClosed) || e.Message == "rejected by transport" {
		if u.URL != "" { // a program's end is noticed by itself
			s.hangUp(err)
		}
		return nil, errLost
	}
	message := fmt.Sprintf("the server %s says: %s", u.ID, text.Head(u.mask(e.Message), 2000))
	if e.Code == sdkrpc.CodeInvalidParams {
		return nil, fault.New(fault.Invalid, "%s", message)
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: message}}}, nil
}
