package cluster_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// recorder is the daemon's host. It keeps the argument of each call.
type recorder struct{ arguments []any }

func (r *recorder) record(argument any) error {
	r.arguments = append(r.arguments, argument)
	return nil
}

func (r *recorder) AppendLog(_ context.Context, piece logs.Piece) error { return r.record(piece) }
func (r *recorder) Finish(_ context.Context, o attempt.Outcome) error   { return r.record(o) }

func (r *recorder) Blocked(_ context.Context, reason string) error {
	return fault.New(fault.Conflict, "too late for %s", reason)
}

func (r *recorder) AddSecrets(_ context.Context, f []secret.Fingerprint) error { return r.record(f) }

func (r *recorder) Offer(_ context.Context, candidates map[string]checkout.MergeCandidate) error {
	return r.record(candidates)
}

func (r *recorder) BeginReview(context.Context) error { return r.record("review") }

func (r *recorder) Progress(_ context.Context, p agents.Progress) (bool, error) {
	return true, r.record(p)
}

func (r *recorder) Activity(_ context.Context, window time.Duration) (attempt.Activity, error) {
	return attempt.Activity{WaitedForPerson: window / 2, HasUnfinishedChildren: true}, nil
}

func (r *recorder) Ask(_ context.Context, q attempt.PermissionRequest) (attempt.PermissionReply, error) {
	return attempt.PermissionReply{Refusal: "no"}, r.record(q)
}

func (r *recorder) Question(_ context.Context, q tasks.Question) error { return r.record(q) }

func (r *recorder) Messages(_ context.Context, q attempt.MessageQuery) (attempt.News, error) {
	return attempt.News{Messages: []tasks.Message{{Text: "stop"}}, GaveUp: "no way"}, r.record(q)
}

func roundTrip[T any](t *testing.T, value any) T {
	t.Helper()
	parcel, err := cluster.Pack(value)
	testkit.OK(t, err)
	unpacked, err := cluster.Unpack[T](parcel)
	testkit.OK(t, err)
	return unpacked
}

func TestEveryHostCallReachesTheDaemonWhole(t *testing.T) {
	var daemon recorder
	var slow []string
	ctx := t.Context()
	var host attempt.Host = cluster.RemoteHost(func(ctx context.Context, call cluster.HostCall) (json.RawMessage, error) {
		if call.WaitsForPerson() {
			slow = append(slow, call.Method)
		}
		result, err := roundTrip[cluster.HostCall](t, call).Serve(ctx, &daemon)
		return roundTrip[json.RawMessage](t, result), err
	})
	progress := agents.Progress{Conversation: "c", Usage: tasks.Usage{USD: 0.5}}
	piece := logs.Piece{Start: 7, Data: []byte("\xff\x00")}
	question := attempt.PermissionRequest{Tool: "Bash", Input: json.RawMessage(`{"command":"ls"}`)}
	outcome := attempt.InterruptedBy("stopped")
	outcome.Runtime, outcome.Changes = attempt.RuntimeFailed, &tasks.Changes{Files: []string{"a"}}

	overBudget, err := host.Progress(ctx, progress)
	testkit.OK(t, err)
	testkit.Equal(t, overBudget, true)
	testkit.OK(t, host.AppendLog(ctx, piece))
	answer, err := host.Ask(ctx, question)
	testkit.OK(t, err)
	testkit.Equal(t, answer, attempt.PermissionReply{Refusal: "no"})
	activity, err := host.Activity(ctx, time.Minute)
	testkit.OK(t, err)
	testkit.Equal(t, activity, attempt.Activity{WaitedForPerson: 30 * time.Second, HasUnfinishedChildren: true})
	testkit.Fails(t, host.Blocked(ctx, "a push"), "too late for a push")
	fingerprints := secret.Fingerprints([]string{"hunter2"})
	testkit.OK(t, host.AddSecrets(ctx, fingerprints))
	testkit.OK(t, host.BeginReview(ctx))
	offers := map[string]checkout.MergeCandidate{"task_1": {Commit: "c"}}
	testkit.OK(t, host.Offer(ctx, offers))
	asked, query := tasks.Question{Text: "Which?", Options: []string{"a"}}, attempt.MessageQuery{After: 2, Wait: true}
	testkit.OK(t, host.Question(ctx, asked))
	news, err := host.Messages(ctx, query)
	testkit.OK(t, err)
	testkit.Equal(t, news.Messages[0].Text+", "+news.GaveUp, "stop, no way")
	testkit.OK(t, host.Finish(ctx, outcome))

	testkit.Equal(t, daemon.arguments, []any{progress, piece, question, fingerprints, "review", offers, asked, query, outcome})
	testkit.Equal(t, slow, []string{"Ask", "Messages"})
}

func TestAMalformedCallIsInvalidAndReachesNothing(t *testing.T) {
	for _, call := range []cluster.HostCall{{}, {Method: "Finish"}, {Method: "Finish", Argument: json.RawMessage(`7`)}} {
		var daemon recorder
		_, err := call.Serve(t.Context(), &daemon)
		testkit.Equal(t, fault.Is(err, fault.Invalid), true)
		testkit.Equal(t, daemon.arguments, nil)
	}
	_, err := cluster.Unpack[cluster.HostCall]("not a parcel")
	testkit.Equal(t, fault.Is(err, fault.Invalid), true)
}
