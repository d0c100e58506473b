package attempt

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/tasks/logs"
)

const (
	// callTime bounds one exchange with the daemon, but for a question.
	callTime = 30 * time.Second
	// retry is the wait before an exchange that failed is tried again.
	retry = 500 * time.Millisecond
)

// Ledger is an attempt's line to the daemon's record of its task: a call in the daemon itself, and a request from a worker.
// The error is a Conflict once the attempt has lost its lease.
type Ledger func(context.Context, Update) (Reply, error)

// Update is one thing that an attempt tells or asks. It speaks of lengths of time, since its clock may be another machine's.
type Update struct {
	Progress *agents.Progress `json:",omitempty"`
	Log      *logs.Piece      `json:",omitempty"`
	Question *Question        `json:",omitempty"`
	Report   *Report          `json:",omitempty"`
	// Blocked says what keeps its work from being published.
	Blocked string `json:",omitempty"`
	// Stretch, with none of those, asks what has happened in so long a time up to now.
	Stretch time.Duration `json:",omitempty"`
}

// Question asks a person to allow an action.
type Question struct {
	Tool  string
	Input json.RawMessage `json:",omitempty"`
}

// Reply is the daemon's answer to an Update.
type Reply struct {
	// Spent says that the attempt has used up its reservation.
	Spent bool
	// Pending says that a question must be put again, and Refusal why its answer was no.
	Pending bool
	Refusal string
	// Waited is how much of the stretch the task, or a child of it, has waited for a person.
	Waited time.Duration
	// Quiet is how long ago it last did something through the daemon's tools. Delegating says that it has unfinished children.
	Quiet      time.Duration
	Delegating bool
}

func (l Ledger) once(u Update) (Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTime)
	defer cancel()
	return l(ctx, u)
}

// Insist makes an exchange, and again while it fails and ctx lasts.
func (l Ledger) Insist(ctx context.Context, u Update) (Reply, error) {
	for {
		if reply, err := l.once(u); err == nil || fault.Is(err, fault.Conflict) || !wait(ctx, retry) {
			return reply, err
		}
	}
}

// Log returns the writer of an order's log in the store. What is written is sent for as long as ctx lasts.
func (l Ledger) Log(ctx context.Context, o Order) *logs.Relay {
	return logs.NewRelay(o.LogStart, func(p logs.Piece) error {
		_, err := l.Insist(ctx, Update{Log: &p})
		return err
	})
}

func (l Ledger) activity() (quiet time.Duration, delegating bool) {
	reply, err := l.once(Update{})
	return reply.Quiet, reply.Delegating || err != nil // in doubt, nothing is stopped or deleted
}

// waited gives a daemon that is restarting time to answer. Without one, a time limit still holds.
func (l Ledger) waited(ctx context.Context, stretch time.Duration) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	reply, _ := l.Insist(ctx, Update{Stretch: stretch})
	return reply.Waited
}

// ask waits for as long as a person takes, and returns an error for a no.
func (l Ledger) ask(ctx context.Context, tool string, input json.RawMessage) error {
	for {
		switch reply, err := l(ctx, Update{Question: &Question{tool, input}}); {
		case err != nil && (!fault.Is(err, fault.Unavailable) || !wait(ctx, retry)):
			return err
		case reply.Refusal != "":
			return errors.New(reply.Refusal)
		case err == nil && !reply.Pending:
			return nil
		}
	}
}
