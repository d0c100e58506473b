package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/metrics"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/schema"
)

// Pipeline takes a call from its caller to its handler. Admit applies the rate limits, and Call does the rest:
// permission, policy, input, approval, queue, audit, breaker, handler, output, metrics.
// Set its exported fields and call SetCatalog before any call.
type Pipeline struct {
	Settings *config.Live
	Audit    *audit.Log
	Metrics  *metrics.Metrics
	Log      *zap.Logger
	// Approve returns nil once a person has allowed a call that a rule asks about.
	Approve func(ctx context.Context, tool *Tool, params json.RawMessage) error
	// MaskParams, if set, returns the params of a call with the secrets masked that the tool must not store.
	MaskParams func(ctx context.Context, tool *Tool, params json.RawMessage) (json.RawMessage, error)
	// Gateway is nil if there is none.
	Gateway Gateway

	Catalog
	byName       map[string]*Tool
	gatewayTools atomic.Pointer[gatewayTools]
	limiter      limiter
	queue        queue
	breakers     sync.Map // *Tool → *Breaker
}

// SetCatalog sets what the pipeline serves.
func (p *Pipeline) SetCatalog(catalog Catalog) error {
	p.Catalog = catalog
	p.byName = map[string]*Tool{}
	p.SetGatewayTools(nil, nil)
	p.queue.slots = make(chan struct{}, maxActive)
	for _, tool := range catalog.Tools {
		if err := tool.check(); err != nil {
			return err
		}
		tool.aliases = nil
		for _, style := range []string{"camel", "snake", "slash"} {
			name := tool.StyledName(style)
			if other := p.byName[name]; other != nil && other != tool {
				return fmt.Errorf("the tools %s and %s are both called %s; rename yours", other.Name, tool.Name, name)
			}
			p.byName[name] = tool
			tool.aliases = append(tool.aliases, name)
		}
	}
	return nil
}

// Call runs a tool for the caller in ctx, who has been admitted. Any error is a *fault.Error with no secret in it.
func (p *Pipeline) Call(ctx context.Context, tool *Tool, params json.RawMessage) (json.RawMessage, error) {
	start := time.Now()
	result, err := p.call(ctx, tool, params)
	outcome := "ok"
	if err != nil {
		failure := p.HandleError(ctx, tool.Name, err)
		outcome, err = string(failure.Kind), failure
	}
	took := time.Since(start)
	if tool.refusal == nil { // a refusing tool's name comes from the caller, so it must not become a metric label
		p.Metrics.ObserveCall(tool.Name, outcome, took)
	}
	if entry := p.Log.Check(zap.DebugLevel, "call"); entry != nil {
		entry.Write(zap.String("method", tool.Name), zap.String("caller", auth.From(ctx).Name), zap.String("outcome", outcome), zap.Duration("took", took))
	}
	return result, err
}

// HandleError prepares an error for the caller in ctx: it masks secrets, audits a refusal, and logs an internal error.
func (p *Pipeline) HandleError(ctx context.Context, action string, err error) *fault.Error {
	failure := classify(ctx, err)
	settings := p.Settings.Get()
	failure.Message = settings.Mask(failure.Message)
	for i, problem := range failure.Problems {
		failure.Problems[i] = settings.Mask(problem)
	}
	switch kind := failure.Kind; {
	case kind == fault.Forbidden, kind == fault.Unauthenticated, kind == fault.RateLimited, kind == fault.Unavailable && ctx.Err() == nil:
		p.Audit.RecordRefusal(auth.From(ctx).Name, settings.Mask(action), string(failure.Kind), failure.Message)
	case kind == fault.Internal:
		p.Log.Error("a call failed", zap.String("method", action), zap.String("error", failure.Message))
	}
	return failure
}

// classify is fault.From, except that a cancelled call does not count as an internal error.
func classify(ctx context.Context, err error) *fault.Error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return &fault.Error{Kind: fault.Unavailable, Message: "the call was cut off: " + context.Cause(ctx).Error()}
	}
	return fault.From(err)
}

// Validate checks permission, policy and input. It returns the params as the tool gets them, and the rule that applies.
func (p *Pipeline) Validate(ctx context.Context, tool *Tool, params json.RawMessage) (json.RawMessage, policy.Rule, error) {
	rule, err := p.authorize(auth.From(ctx), tool)
	if err != nil {
		return nil, rule, err
	}
	if tool.refusal != nil {
		return nil, rule, tool.refusal
	}
	params, err = schema.CheckParams(cmp.Or(tool.Input, anyObject), params)
	if err == nil && tool.Input == nil { // re-encode, so that duplicate keys cannot show an approver one value and the server another
		value, _ := schema.Parse(params)
		delete(value.(map[string]any), "_meta")
		params, err = schema.Encode(value)
	}
	return params, rule, err
}

type approvedKey struct{}

// Approved reports whether a person approved the call. An approval covers one execution, so the call must not be retried.
func Approved(ctx context.Context) bool { return ctx.Value(approvedKey{}) != nil }

var anyObject = &schema.Schema{Type: "object"}

func (p *Pipeline) call(ctx context.Context, tool *Tool, params json.RawMessage) (json.RawMessage, error) {
	caller, endStage := auth.From(ctx), stageTimer(ctx)
	params, rule, err := p.Validate(ctx, tool, params)
	if err == nil && p.MaskParams != nil {
		params, err = p.MaskParams(ctx, tool, params)
	}
	endStage("checks")
	if err != nil {
		return nil, err
	}
	if tool.Effect != Reads && !tool.Exempt && tool.Origin == nil {
		if err := p.Settings.Get().Held.ErrFor("store."); err != nil { // it would change a store that is not the project's
			return nil, err
		}
	}
	if rule.Level == policy.Ask {
		if err := p.awaitApproval(ctx, tool, params); err != nil {
			return nil, err
		}
		endStage("approval")
		ctx = context.WithValue(ctx, approvedKey{}, true)
		if _, err := p.authorize(caller, tool); err != nil { // the policy may have changed meanwhile
			return nil, err
		}
	}
	release, err := p.acquireSlot(ctx, tool)
	if err != nil {
		return nil, err
	}
	defer release()
	endStage("queue")
	outer := ctx
	ctx = WithHooks(ctx, Hooks{Progress: hooksFrom(ctx).Progress, Yield: func() { release(); Yield(outer) }})
	if tool.Effect != Reads {
		ctx = audit.WithCall(ctx, caller.Name, tool.Name)
	}
	if tool.Effect != Reads && tool.Origin != nil {
		if err := p.Audit.RecordChange(ctx, tool.Origin.Qualified()); err != nil {
			return nil, err
		}
		endStage("audit")
	}
	defer endStage("tool")
	result, err := p.withBreaker(ctx, tool, func() (json.RawMessage, error) { return p.run(ctx, tool, params) })
	if err != nil {
		p.Audit.MarkFailed(ctx, string(classify(ctx, err).Kind))
	}
	return result, err
}

func (p *Pipeline) awaitApproval(ctx context.Context, tool *Tool, params json.RawMessage) error {
	Yield(ctx)
	if tool.Origin != nil && tool.Origin.CheckAvailable != nil {
		if err := tool.Origin.CheckAvailable(ctx); err != nil { // so that an approval is not used up by a call that cannot be made
			return err
		}
	}
	return p.Approve(ctx, tool, params)
}

func (p *Pipeline) run(ctx context.Context, tool *Tool, params json.RawMessage) (result json.RawMessage, err error) {
	defer func() {
		if r := recover(); r != nil {
			p.Log.Error("a handler panicked", zap.String("method", tool.Name), zap.ByteString("stack", debug.Stack()))
			err = fmt.Errorf("%s panicked: %v", tool.Name, r)
		}
	}()
	out, err := tool.handle(ctx, params)
	if err != nil {
		return nil, err
	}
	if result, err = schema.Encode(out); err != nil {
		return nil, err
	}
	if tool.Relayed {
		return result, nil
	}
	if tool.Embedded {
		return conformToSchema(tool, result)
	}
	return addTimestamp(result), nil
}

// addTimestamp adds the timestamp to a JSON object that has none.
func addTimestamp(object []byte) json.RawMessage {
	object = object[:len(object)-1]
	if len(object) > 1 {
		object = append(object, ',')
	}
	object = append(object, `"timestamp":"`...)
	return append(time.Now().UTC().AppendFormat(object, "2006-01-02T15:04:05.000Z"), `"}`...)
}

// conformToSchema makes an embedded tool's result fit its schema, which clients check. Go, for one, encodes an empty list as null.
func conformToSchema(tool *Tool, result json.RawMessage) (json.RawMessage, error) {
	result, err := schema.CheckParams(tool.OutputSchema(), result)
	if err != nil {
		return nil, fmt.Errorf("%s returned something other than it promises: %s", tool.Name, err.Error())
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(result, &fields) == nil && fields["timestamp"] != nil {
		return result, nil
	}
	return addTimestamp(slices.Clone(result)), nil
}
