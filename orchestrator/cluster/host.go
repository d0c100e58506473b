package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// HostCall is one call of an attempt.Host, as a worker sends it to fleet/report.
type HostCall struct {
	Method   string
	Argument json.RawMessage
}

// WaitsForPerson reports whether the call may take as long as a person does.
func (c HostCall) WaitsForPerson() bool { return c.Method == "Ask" || c.Method == "Messages" }

// Serve is the daemon's end of a RemoteHost. It makes the call, and returns its result.
func (c HostCall) Serve(ctx context.Context, host attempt.Host) (any, error) {
	switch c.Method {
	case "Progress":
		return serve(ctx, c, host.Progress)
	case "AppendLog":
		return serve(ctx, c, noResult(host.AppendLog))
	case "Blocked":
		return serve(ctx, c, noResult(host.Blocked))
	case "AddSecrets":
		return serve(ctx, c, noResult(host.AddSecrets))
	case "BeginReview":
		return nil, host.BeginReview(ctx)
	case "Offer":
		return serve(ctx, c, noResult(host.Offer))
	case "Activity":
		return serve(ctx, c, host.Activity)
	case "Ask":
		return serve(ctx, c, host.Ask)
	case "Question":
		return serve(ctx, c, noResult(host.Question))
	case "Messages":
		return serve(ctx, c, host.Messages)
	case "Finish":
		return serve(ctx, c, noResult(host.Finish))
	}
	return nil, badParcel(fmt.Errorf("it has no method %q", c.Method))
}

func serve[In, Out any](ctx context.Context, c HostCall, method func(context.Context, In) (Out, error)) (any, error) {
	var in In
	if err := json.Unmarshal(c.Argument, &in); err != nil {
		return nil, badParcel(err)
	}
	return method(ctx, in)
}

func noResult[In any](method func(context.Context, In) error) func(context.Context, In) (struct{}, error) {
	return func(ctx context.Context, in In) (struct{}, error) { return struct{}{}, method(ctx, in) }
}

// RemoteHost is a worker's attempt.Host. The function sends a call to the daemon, and returns the JSON of its result.
type RemoteHost func(context.Context, HostCall) (json.RawMessage, error)

func send[Out any](ctx context.Context, h RemoteHost, method string, argument any) (out Out, err error) {
	encoded, err := json.Marshal(argument)
	if err != nil {
		return out, fault.Wrap(err, "cannot encode the argument of %s", method)
	}
	result, err := h(ctx, HostCall{Method: method, Argument: encoded})
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(result, &out)
	return out, fault.Wrap(err, "cannot decode the result of %s", method)
}

// Progress implements attempt.Host.
func (h RemoteHost) Progress(ctx context.Context, progress agents.Progress) (overBudget bool, err error) {
	return send[bool](ctx, h, "Progress", progress)
}

// AppendLog implements attempt.Host.
func (h RemoteHost) AppendLog(ctx context.Context, piece logs.Piece) error {
	_, err := send[struct{}](ctx, h, "AppendLog", piece)
	return err
}

// BeginReview implements attempt.Host.
func (h RemoteHost) BeginReview(ctx context.Context) error {
	_, err := send[struct{}](ctx, h, "BeginReview", nil)
	return err
}

// Blocked implements attempt.Host.
func (h RemoteHost) Blocked(ctx context.Context, reason string) error {
	_, err := send[struct{}](ctx, h, "Blocked", reason)
	return err
}

// AddSecrets implements attempt.Host.
func (h RemoteHost) AddSecrets(ctx context.Context, fingerprints []secret.Fingerprint) error {
	_, err := send[struct{}](ctx, h, "AddSecrets", fingerprints)
	return err
}

// Offer implements attempt.Host.
func (h RemoteHost) Offer(ctx context.Context, candidates map[string]checkout.MergeCandidate) error {
	_, err := send[struct{}](ctx, h, "Offer", candidates)
	return err
}

// Activity implements attempt.Host.
func (h RemoteHost) Activity(ctx context.Context, window time.Duration) (attempt.Activity, error) {
	return send[attempt.Activity](ctx, h, "Activity", window)
}

// Ask implements attempt.Host.
func (h RemoteHost) Ask(ctx context.Context, question attempt.PermissionRequest) (attempt.PermissionReply, error) {
	return send[attempt.PermissionReply](ctx, h, "Ask", question)
}

// Question implements attempt.Host.
func (h RemoteHost) Question(ctx context.Context, question tasks.Question) error {
	_, err := send[struct{}](ctx, h, "Question", question)
	return err
}

// Messages implements attempt.Host.
func (h RemoteHost) Messages(ctx context.Context, query attempt.MessageQuery) (attempt.News, error) {
	return send[attempt.News](ctx, h, "Messages", query)
}

// Finish implements attempt.Host.
func (h RemoteHost) Finish(ctx context.Context, outcome attempt.Outcome) error {
	_, err := send[struct{}](ctx, h, "Finish", outcome)
	return err
}
