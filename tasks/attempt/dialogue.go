package attempt

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
)

const (
	// firstFetchDelay spares the store a query for an agent that ends at once. Its request had the messages until then.
	firstFetchDelay = 50 * time.Millisecond
	// timeToEndTurn is how long an agent that has asked or given up may take to end by itself, which gives its true cost.
	// A shorter stall timeout takes its place.
	timeToEndTurn = 20 * time.Second
)

var (
	errNewMessage = &tasks.Error{Kind: tasks.KindInterrupted, Message: "it was stopped, to be given a message"}
	errDidNotEnd  = &tasks.Error{Kind: tasks.KindInterrupted, Message: "it did not end its turn, after it had asked or given up"}
)

// deliverFunc is what a runtime gives to Job.Listen.
type deliverFunc = func(ctx context.Context, text string) error

// relayMessages gives a running agent each new message, or stops it if its runtime does not listen.
// It also stops an agent that has asked or given up, and goes on.
func (a *Attempt) relayMessages(ctx context.Context, listener *atomic.Pointer[deliverFunc], stop context.CancelCauseFunc) {
	for delay, listening := firstFetchDelay, true; sleep(ctx, delay); {
		news, err := a.fetchMessages(ctx, true)
		if fault.Is(err, fault.Conflict) {
			return
		} else if delay = 0; err != nil {
			delay = retryDelay
			continue
		}
		if news.Ending() {
			if sleep(ctx, min(timeToEndTurn, a.Agent.StallTimeout)) {
				stop(errDidNotEnd)
			}
			return
		}
		deliver := listener.Load()
		if deliver == nil && a.hasUnread(false) { // a child's question waits until the agent looks, or ends
			stop(errNewMessage)
			return
		}
		for deliver != nil && listening && a.Heard < len(a.Task.Messages) {
			if listening = (*deliver)(ctx, forAgent(a.Task.Messages[a.Heard])) == nil; listening {
				a.markRead()
			}
		}
	}
}

// fetchMessages adds the new messages to the task's.
func (a *Attempt) fetchMessages(ctx context.Context, wait bool) (News, error) {
	news, err := a.host.Messages(ctx, MessageQuery{After: len(a.Task.Messages), Wait: wait})
	if err == nil && len(news.Messages) > 0 {
		a.Task.Messages, a.messageSecrets = slices.Concat(a.Task.Messages, news.Messages), news.Fingerprints
		a.maskedLog.Use(a.secrets.With(nil, a.messageSecrets...))
	}
	return news, err
}

// finalNews returns what has been said by the time that the agent has ended. The daemon looks again when it settles the attempt,
// so this only saves the gates from judging work that is not finished, and a runtime from being blamed for how it ended.
func (a *Attempt) finalNews(ctx context.Context, agentErr error) (news News) {
	if a.worktree != nil || len(a.Task.Verify)+len(a.Task.Messages) > 0 || agentErr != nil {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		news, _ = a.fetchMessages(ctx, false)
	}
	if news.Children != nil { // for the prompt, if it runs again
		a.Children = news.Children
	}
	a.learnMessageSecrets()
	return news
}

// learnMessageSecrets keeps the secrets of new messages out of the outcome and the branch, as they already are out of the log.
// No agent may be running, since its monitor reads a.secrets.
func (a *Attempt) learnMessageSecrets() {
	if len(a.messageSecrets) == 0 {
		return
	}
	a.secrets = a.secrets.With(nil, a.messageSecrets...)
	if a.Branch != nil {
		a.Branch.Secrets.Known = a.Branch.Secrets.Known.With(nil, a.messageSecrets...)
	}
	a.messageSecrets = nil
}

// hasUnread reports whether the agent has yet to be given a message, or else the question of a child that still waits.
func (a *Attempt) hasUnread(childAsks bool) bool {
	return slices.ContainsFunc(a.Task.Messages[a.Heard:], func(m tasks.Message) bool { return m.Kind != tasks.ChildAsked || childAsks })
}

// markRead writes the next message to the transcript.
func (a *Attempt) markRead() {
	m := a.Task.Messages[a.Heard]
	switch a.Heard++; m.Kind {
	case tasks.Asked:
		logMessage(a.log, "question", m.Text)
	case tasks.ChildAsked:
		logMessage(a.log, "question of a child", m.Text)
	default:
		logMessage(a.log, string(m.Kind)+" from "+m.By, m.Text)
	}
}

func logMessage(log io.Writer, label, text string) {
	fmt.Fprintf(log, "* %s: %s\n", label, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  "))
}

// forAgent words a message for the model.
func forAgent(m tasks.Message) string {
	from := "the user"
	if strings.HasPrefix(m.By, "task_") {
		from = "the task " + m.By
	}
	switch m.Kind {
	case tasks.Asked:
		return "You asked: " + m.Text
	case tasks.Answered:
		return "The answer, from " + from + ": " + m.Text
	case tasks.ChildAsked:
		return "A child task has asked a question. If it still waits, answer it with tasksAnswer; if only the user can say, ask them first. " + m.Text
	}
	return "A message from " + from + ": " + m.Text
}

// askQuestion is Job.Question.
func (a *Attempt) askQuestion(ctx context.Context, q tasks.Question) error {
	q = MaskQuestion(q, a.secrets)
	for {
		err := a.host.Question(ctx, q)
		if !fault.Is(err, fault.Unavailable) || !sleep(ctx, retryDelay) {
			return err
		}
	}
}

// MaskQuestion returns a question without its secrets, and without blank options.
func MaskQuestion(q tasks.Question, secrets *secret.Set) tasks.Question {
	masked := tasks.Question{Text: secrets.Mask(q.Text)}
	for _, option := range q.Options {
		if option = strings.TrimSpace(option); option != "" {
			masked.Options = append(masked.Options, secrets.Mask(option))
		}
	}
	return masked
}

// endForQuestion ends the attempt before its gates. How the agent's program exited is no fault of its runtime's.
func (a *Attempt) endForQuestion(news News) error {
	if news.Asked != nil {
		logMessage(a.log, "question", news.Asked.Text)
	} else if news.GaveUp != "" {
		logMessage(a.log, "gave up", news.GaveUp)
	}
	ended := EndedByQuestion()
	a.outcome.Kind, a.outcome.Runtime = ended.Kind, RuntimeRan
	return ended.Error
}
