package attempt

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

// Host is the daemon as an attempt sees it: a direct call inside the daemon, and a request from a worker.
// Each method returns a Conflict once the attempt has lost its lease. Times are durations, since the two clocks may differ.
type Host interface {
	// Progress stores the agent's conversation and usage so far, and says whether the attempt has spent its reservation.
	Progress(ctx context.Context, progress agents.Progress) (overBudget bool, err error)
	// AppendLog stores part of the attempt's log.
	AppendLog(ctx context.Context, piece logs.Piece) error
	// Blocked shows the user why the attempt cannot publish its work.
	Blocked(ctx context.Context, reason string) error
	// AddSecrets stores the fingerprints of secrets that the daemon may not know.
	AddSecrets(ctx context.Context, fingerprints []secret.Fingerprint) error
	// BeginReview cancels the task's children and lets it have no more, since a child could change the work that is being reviewed.
	BeginReview(ctx context.Context) error
	// Offer stores, by task, the commits of a batch that are about to land or be pushed. It is a Conflict if the batch has been told to stop.
	Offer(ctx context.Context, candidates map[string]checkout.MergeCandidate) error
	// Activity says what the daemon has seen of the task in the last window of time.
	Activity(ctx context.Context, window time.Duration) (Activity, error)
	// Ask asks a person to allow an action. It returns after a while even if nobody has answered.
	Ask(ctx context.Context, request PermissionRequest) (PermissionReply, error)
	// Question stores what the agent asks with its own tool. The task waits for the answer once the attempt has ended.
	Question(ctx context.Context, question tasks.Question) error
	// Messages returns what has been said to the task, and by its agent.
	Messages(ctx context.Context, query MessageQuery) (News, error)
	// Finish records the outcome, and ends the lease.
	Finish(ctx context.Context, outcome Outcome) error
}

// Activity is what an attempt cannot see on its own machine.
type Activity struct {
	// WaitedForPerson is how much of the window the task, or a child of it, spent waiting for an approval.
	WaitedForPerson time.Duration
	// Idle is how long ago the task last called one of the daemon's tools, or a child of it ended.
	Idle                  time.Duration
	HasUnfinishedChildren bool
}

// MessageQuery asks for the messages after the first few. With Wait, the call returns once there is one, the agent is Ending, or a while has passed.
type MessageQuery struct {
	After int
	Wait  bool
}

// News is the reply to a MessageQuery.
type News struct {
	Messages []tasks.Message
	// Fingerprints are those of the task's secrets, which a message may have added to.
	Fingerprints []secret.Fingerprint
	// Asked and GaveUp are what the agent has said in this attempt.
	Asked  *tasks.Question
	GaveUp string
	// Children is as in a Request. It is left out of a reply that has waited.
	Children []string
	// ChildAsks says that a child task waits for the agent's answer.
	ChildAsks bool
}

// Ending reports whether the agent has asked a question or given up.
func (n News) Ending() bool { return n.Asked != nil || n.GaveUp != "" }

// PermissionRequest asks a person to allow an action.
type PermissionRequest struct {
	Tool  string
	Input json.RawMessage `json:",omitempty"`
}

// PermissionReply is the answer to a PermissionRequest. The zero value is a yes.
type PermissionReply struct {
	// Pending says that nobody has answered yet, so the question must be asked again.
	Pending bool
	// Refusal is why the answer was no.
	Refusal string
}

const (
	// callTimeout bounds each call to the Host, except those that wait for a person.
	callTimeout = 30 * time.Second
	retryDelay  = 500 * time.Millisecond
)

// callContext returns the context for one call to the Host. The call goes on even if the attempt is being stopped.
func callContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), callTimeout)
}

// retry repeats a call to the Host until it succeeds, the lease is lost, or ctx ends. It always makes one call.
func retry(ctx context.Context, call func(context.Context) error) error {
	for {
		callCtx, cancel := callContext()
		err := call(callCtx)
		cancel()
		if err == nil || fault.Is(err, fault.Conflict) || !sleep(ctx, retryDelay) {
			return err
		}
	}
}

// activity assumes unfinished children if the daemon does not answer, so that nothing is stopped or deleted in doubt.
func (a *Attempt) activity() Activity {
	ctx, cancel := callContext()
	defer cancel()
	activity, err := a.host.Activity(ctx, 0)
	if err != nil {
		return Activity{HasUnfinishedChildren: true}
	}
	return activity
}

// waitedForPerson gives a daemon that is restarting time to answer. With no answer it returns zero, so time limits still hold.
func (a *Attempt) waitedForPerson(ctx context.Context, window time.Duration) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var activity Activity
	err := retry(ctx, func(ctx context.Context) (err error) {
		activity, err = a.host.Activity(ctx, window)
		return err
	})
	if err != nil {
		return 0
	}
	return activity.WaitedForPerson
}

// askPerson waits for as long as a person takes, and returns an error for a no.
func (a *Attempt) askPerson(ctx context.Context, tool string, input json.RawMessage) error {
	for {
		answer, err := a.host.Ask(ctx, PermissionRequest{Tool: a.secrets.Mask(tool), Input: a.secrets.MaskJSON(input)})
		switch {
		case err != nil:
			if !fault.Is(err, fault.Unavailable) || !sleep(ctx, retryDelay) {
				return err
			}
		case answer.Refusal != "":
			return errors.New(answer.Refusal)
		case !answer.Pending:
			return nil
		}
	}
}
