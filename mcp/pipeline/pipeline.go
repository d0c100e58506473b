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
// Set its exported fields and call Offer before any call.
type Pipeline struct {
	Settings *config.Live
	Audit    *audit.Log
	Metrics  *metrics.Metrics
	Log      *zap.Logger
	// Approve returns nil once a person has allowed a call that a rule asks about.
	Approve func(ctx context.Context, tool *Tool, params json.RawMessage) error
	// Reach is nil without a gateway.
	Reach Reach

	Catalog
	byName   map[string]*Tool
	attached atomic.Pointer[attached]
	limiter  limiter
	queue    queue
	breakers sync.Map // *Tool → *Breaker
}

// Offer sets what the pipeline serves.
func (p *Pipeline) Offer(catalog Catalog) error {
	p.Catalog, p.byName = catalog, map[string]*Tool{}
	p.Attach(nil, nil)
	p.queue.places = make(chan struct{}, maxActive)
	for _, tool := range catalog.Tools {
		if err := tool.check(); err != nil {
			return err
		}
		tool.spellings = nil
		for _, style := range []string{"camel", "snake", "slash"} {
			name := tool.Spelled(style)
			if other := p.byName[name]; other != nil && other != tool {
				return fmt.Errorf("the tools %s and %s are both called %s; rename yours", other.Name, tool.Name, name)
			}
			p.byName[name], tool.spellings = tool, append(tool.spellings, name)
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
		failure := p.Fail(ctx, tool.Name, err)
		outcome, err = string(failure.Kind), failure
	}
	took := time.Since(start)
	if tool.refusal == nil { // whose names are any that a caller sends
		p.Metrics.Call(tool.Name, outcome, took)
	}
	if entry := p.Log.Check(zap.DebugLevel, "call"); entry != nil {
		entry.Write(zap.String("method", tool.Name), zap.String("caller", auth.From(ctx).Name), zap.String("outcome", outcome), zap.Duration("took", took))
	}
	return result, err
}

// Fail readies an error for the caller in ctx: it masks secrets, audits a refusal, and logs a fault of our own.
func (p *Pipeline) Fail(ctx context.Context, action string, err error) *fault.Error {
	failure := classify(ctx, err)
	settings := p.Settings.Get()
	failure.Message = settings.Mask(failure.Message)
	for i, problem := range failure.Problems {
		failure.Problems[i] = settings.Mask(problem)
	}
	switch kind := failure.Kind; {
	case kind == fault.Forbidden, kind == fault.Unauthenticated, kind == fault.RateLimited, kind == fault.Unavailable && ctx.Err() == nil:
		p.Audit.Refused(auth.From(ctx).Name, settings.Mask(action), string(failure.Kind), failure.Message)
	case kind == fault.Internal:
		p.Log.Error("a call failed", zap.String("method", action), zap.String("error", failure.Message))
	}
	return failure
}

// classify keeps a caller's giving up from counting as our fault.
func classify(ctx context.Context, err error) *fault.Error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return &fault.Error{Kind: fault.Unavailable, Message: "the call was cut off: " + context.Cause(ctx).Error()}
	}
	return fault.From(err)
}

// Vet does all that comes before a call is made or asked about. It returns the params as the tool gets them, and the rule that decides.
func (p *Pipeline) Vet(ctx context.Context, tool *Tool, params json.RawMessage) (json.RawMessage, policy.Rule, error) {
	rule, err := p.permit(auth.From(ctx), tool)
	if err = cmp.Or(err, tool.refusal); err != nil {
		return nil, rule, err
	}
	params, err = schema.Clean(cmp.Or(tool.Input, anyObject), params)
	if err == nil && tool.Input == nil { // so that what a person is shown, with a key given twice, is what the server gets
		value, _ := schema.Parse(params)
		delete(value.(map[string]any), "_meta")
		params, err = schema.Encode(value)
	}
	return params, rule, err
}

type approvedKey struct{}

// Approved reports whether a call is made on a person's yes, which covers it only once.
func Approved(ctx context.Context) bool { return ctx.Value(approvedKey{}) != nil }

var anyObject = &schema.Schema{Type: "object"}

func (p *Pipeline) call(ctx context.Context, tool *Tool, params json.RawMessage) (json.RawMessage, error) {
	caller, lap := auth.From(ctx), laps(ctx)
	params, rule, err := p.Vet(ctx, tool, params)
	if lap("checks"); err != nil {
		return nil, err
	}
	if rule.Level == policy.Ask {
		if err := p.ask(ctx, tool, params); err != nil {
			return nil, err
		}
		lap("approval")
		ctx = context.WithValue(ctx, approvedKey{}, true)
		if _, err := p.permit(caller, tool); err != nil { // the policy may have changed meanwhile
			return nil, err
		}
	}
	leave, err := p.enter(ctx, tool)
	if err != nil {
		return nil, err
	}
	defer leave()
	lap("queue")
	outer := ctx
	ctx = WithHooks(ctx, Hooks{Progress: hooksOf(ctx).Progress, Yield: func() { leave(); Yield(outer) }})
	if tool.Effect != Reads {
		ctx = audit.Changes(ctx, caller.Name, tool.Name)
	}
	if tool.Effect != Reads && tool.Origin != nil {
		if err := p.Audit.Note(ctx, tool.Origin.Qualified()); err != nil {
			return nil, err
		}
		lap("audit")
	}
	defer lap("tool")
	result, err := p.guarded(ctx, tool, func() (json.RawMessage, error) { return p.run(ctx, tool, params) })
	if err != nil {
		p.Audit.Failed(ctx, string(classify(ctx, err).Kind))
	}
	return result, err
}

// ask waits for a person's yes.
func (p *Pipeline) ask(ctx context.Context, tool *Tool, params json.RawMessage) error {
	Yield(ctx)
	if tool.Origin != nil && tool.Origin.Down != nil {
		if err := tool.Origin.Down(); err != nil { // so that a yes is not spent on a call that cannot be made
			return err
		}
	}
	return p.Approve(ctx, tool, params)
}

// run calls the handler, and encodes its result.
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
	} else if tool.Foreign {
		return conform(tool, result)
	}
	return stamp(result), nil
}

// stamp adds the timestamp to a JSON object that has none.
func stamp(object []byte) json.RawMessage {
	if object = object[:len(object)-1]; len(object) > 1 {
		object = append(object, ',')
	}
	object = append(object, `"timestamp":"`...)
	return append(time.Now().UTC().AppendFormat(object, "2006-01-02T15:04:05.000Z"), `"}`...)
}

// conform makes an embedder's result fit its schema, which clients check: Go writes an empty list as null.
func conform(tool *Tool, result json.RawMessage) (json.RawMessage, error) {
	result, err := schema.Clean(tool.Output, result)
	if err != nil {
		return nil, fmt.Errorf("%s returned something other than it promises: %s", tool.Name, err.Error())
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(result, &fields) == nil && fields["timestamp"] != nil {
		return result, nil
	}
	return stamp(slices.Clone(result)), nil
}
