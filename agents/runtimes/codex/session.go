package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

var errExited = errors.New("the codex program has exited")

// refusalError is the server's error response to a call.
type refusalError struct{ method, message string }

func (e *refusalError) Error() string {
	return "Codex refused " + e.method + ": " + text.FirstLine(e.message, 500)
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*refusalError](err)
	return ok
}

// session is one run's exchange with the app server. One goroutine makes the calls and handles the server's output in order.
type session struct {
	job    agents.Job
	server *server
	inbox  *inbox
	meter  *meter
	zone   *time.Location // of the times in Codex's messages

	calls   int
	serving sync.WaitGroup // the server's requests that are being answered
	stopped bool

	// The rest is about the main thread. Each subagent has another.
	thread string
	// activeTurn is the id of the turn that is running, and ended the last turn once it has ended.
	activeTurn string
	ended      *turn
	// answered says that the provider has answered a request in this turn.
	answered bool
	answer   string
	// unread are the messages that Codex has taken, and that the model has not yet replied to.
	unread []*steered
	// replies are waiting to be sent to a model that has asked a question without waiting.
	replies []string
	// changes has the files of each edit under way, in any thread, by its item's id.
	changes map[string][]pathChange
}

func newSession(job agents.Job, home fs.FS, inbox *inbox, zone *time.Location) *session {
	return &session{job: job, inbox: inbox, meter: newMeter(home, time.Now()), zone: zone, changes: map[string][]pathChange{}}
}

// run opens the thread, and runs turns until the model has read the prompt and every message.
func (s *session) run(ctx context.Context, setup setup) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // which ends the requests that wait for a person
	input, err := s.open(ctx, setup)
	for err == nil && len(input) > 0 {
		if err = s.runTurn(ctx, input); err == nil {
			input = s.takeUnread()
		}
	}
	return err
}

func (s *session) runTurn(ctx context.Context, input []userInput) error {
	s.ended, s.answered = nil, false
	err := s.call(ctx, "turn/start", turnParams{ThreadID: s.thread, Input: input}, nil)
	for err == nil && s.ended == nil {
		err = s.step(ctx)
	}
	switch {
	case err != nil:
		return err
	case s.ended.Status != "completed":
		return s.ended.failure(time.Now().In(s.zone))
	case !s.answered:
		return runtimeError("its turn ended with no answer from the model")
	}
	return nil
}

// step handles one message of the server's, or passes on one for the model.
func (s *session) step(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var deliveries <-chan delivery
	if s.activeTurn != "" {
		deliveries = s.inbox.deliveries
		if len(s.replies) > 0 {
			_ = s.steer(ctx, "", s.replies[0]) // if it fails the turn has ended, which is all that the reply asks for
			s.replies = s.replies[1:]
			return nil
		}
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case d := <-deliveries:
		d.result <- s.tell(ctx, d.text)
	case message, ok := <-s.server.output:
		if !ok {
			return errExited
		}
		s.handle(ctx, message)
	}
	return nil
}

// call sends a request, and handles the server's other output until the response comes. result may be nil.
func (s *session) call(ctx context.Context, method string, params, result any) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	encoded, err := json.Marshal(params)
	if err != nil {
		return fmt.Errorf("cannot encode %s: %w", method, err)
	}
	s.calls++
	id := strconv.Itoa(s.calls)
	s.server.send(&jsonrpc.Message{ID: json.RawMessage(id), Method: method, Params: encoded})
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case message, ok := <-s.server.output:
			switch {
			case !ok:
				return errExited
			case message.Method != "" || string(message.ID) != id:
				s.handle(ctx, message)
				continue
			case message.Error != nil:
				return &refusalError{method, message.Error.Message}
			case result == nil:
				return nil
			}
			if err := json.Unmarshal(message.Result, result); err != nil {
				return fmt.Errorf("cannot read Codex's response to %s: %w", method, err)
			}
			return nil
		}
	}
}

// stop ends the program, and handles what it says until then.
func (s *session) stop(ctx context.Context) (proc.Result, error) {
	ctx = context.WithoutCancel(ctx)
	s.stopped = true
	s.inbox.close()
	s.server.signalSoon()
	s.saveUnread(ctx)
	s.server.shutDown()
	for message := range s.server.output {
		s.handle(ctx, message)
	}
	s.serving.Wait()
	return s.server.exit, s.server.err
}

func (s *session) handle(ctx context.Context, message *jsonrpc.Message) {
	if message.IsRequest() {
		s.serve(ctx, message)
		return
	}
	var n notification
	// Notifications that are not used here may have fields of other types. The remaining fields are still decoded.
	_ = json.Unmarshal(message.Params, &n)
	isMain := n.ThreadID == s.thread
	switch message.Method {
	case "turn/started":
		s.meter.turnStarted(n.ThreadID)
		if isMain {
			s.activeTurn = n.Turn.ID
		}
	case "turn/completed":
		if isMain {
			s.activeTurn, s.ended = "", &n.Turn
		}
	case "item/started":
		s.itemStarted(&n.Item, isMain)
		s.meter.itemStarted(n.ThreadID, &n.Item, isMain)
		s.reportUsage()
	case "item/completed":
		s.itemCompleted(ctx, &n.Item, isMain)
	case "thread/tokenUsage/updated":
		if s.meter.count(&n) && isMain {
			s.modelAnswered()
		}
		s.reportUsage()
	case "warning":
		driver.LogToolResult(s.job.Log, n.Message, true)
	case "error":
		driver.LogToolResult(s.job.Log, n.Error.String(), true)
	}
}

func (s *session) itemStarted(item *threadItem, isMain bool) {
	logStart(s.job.Log, item)
	if item.Type == fileChange {
		s.changes[item.ID] = item.Changes
	}
	if isMain && item.Type == userMessage {
		s.markRecorded(item.MessageID)
	} else if isMain && item.isFromModel() {
		s.modelAnswered()
	}
}

func (s *session) itemCompleted(ctx context.Context, item *threadItem, isMain bool) {
	logEnd(s.job.Log, item, isMain)
	delete(s.changes, item.ID)
	switch {
	case !isMain || item.Type != agentMessage || s.stopped:
	case len(item.Questions) > 0:
		s.replies = append(s.replies, s.passOnAsync(ctx, item))
	default:
		s.answer = item.Text
	}
}

// reportUsage may end the attempt's context, if that has reached its budget.
func (s *session) reportUsage() {
	if usage, changed := s.meter.progress(); changed && !s.stopped {
		s.job.Report(agents.Progress{Usage: usage})
	}
}
