package cli

import (
	"context"
	"os"
	"strings"

	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

// askAboutHeld shows held work on the terminal, and does what the person says. It reports whether they left it waiting.
// Ending ctx withdraws the question, but not an answer that is being sent.
func askAboutHeld(ctx context.Context, source caller, held tasks.Held) (left bool, err error) {
	calls := context.WithoutCancel(ctx)
	if err := showHeld(calls, source, os.Stderr, held); err != nil {
		return false, err
	}
	discardTyped() // it was not an answer to this
	note("")
	if held.Question != nil {
		return askForAnswer(ctx, source, held)
	}
	for {
		answer, ok := ask(ctx, "[a]ccept, [r]efuse, send [f]eedback, or [l]eave it waiting? ")
		if !ok {
			return ctx.Err() == nil, nil
		}
		switch strings.ToLower(answer) {
		case "a", "accept":
			return false, source.Call(calls, "approvals/decide", tools.DecideInput{ApprovalID: held.ApprovalID, Allow: true}, nil)
		case "r", "refuse":
			return false, source.Call(calls, "approvals/decide", tools.DecideInput{ApprovalID: held.ApprovalID}, nil)
		case "f", "feedback":
			if feedback, _ := ask(ctx, "What should the agent do differently? "); feedback != "" {
				return false, source.Call(calls, "tasks/retry", tools.TaskRetry{TaskRef: tools.TaskRef{TaskID: held.TaskID}, Feedback: feedback}, nil)
			} else if ctx.Err() != nil {
				return false, nil
			}
		case "l", "leave":
			return true, nil
		default:
			note("Type one of the letters in brackets.")
		}
	}
}

// question is askAboutHeld running beside the job's events, so that an answer from elsewhere can withdraw it.
type question struct {
	held     tasks.Held
	withdraw context.CancelFunc
	// done is closed once left and err are set.
	done chan struct{}
	left bool
	err  error
}

func startQuestion(ctx context.Context, source caller, held tasks.Held) *question {
	q := &question{held: held, done: make(chan struct{})}
	ctx, q.withdraw = context.WithCancel(ctx)
	go func() {
		defer close(q.done)
		q.left, q.err = askAboutHeld(ctx, source, held)
	}()
	return q
}

// close withdraws the question if it is still open, and returns once the terminal is free.
func (q *question) close() {
	q.withdraw()
	<-q.done
}
