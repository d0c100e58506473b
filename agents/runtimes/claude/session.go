package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// stopTimeout is how long a stopped run has to say what it cost. Tests raise it.
var stopTimeout = 2 * time.Second

// exitTimeout is how long Claude Code has to exit once its work is done.
const exitTimeout = 30 * time.Second

// backgroundReminder is sent once, since only the model knows whether a command is a server or work that it waits for.
const backgroundReminder = `These commands still run in the background: %s.
You will not be notified of them: when you next end your turn the run ends, and every command is stopped.
If you need the result of one, wait for it now, in the foreground. Then give your whole final answer again.`

// phase is how far a session has come.
type phase int

const (
	working  phase = iota
	exiting        // the work is done, and stdin is closed
	stopping       // the attempt was stopped, and only the cost is awaited
)

// session is one process of Claude Code. It writes that process's input, and decides when it ends.
// Only the goroutine that calls run uses its fields, apart from input and asked.
type session struct {
	job      agents.Job
	stream   *stream
	mailbox  *mailbox
	input    *input
	kill     context.CancelFunc
	deadline <-chan time.Time // for kill
	phase    phase
	err      error

	// idle says that no turn and no subagent runs. A Claude Code that does not reportsState is idle at each result.
	idle, reportsState bool
	// unread has the messages that are in no request to the model yet, by id. Each has the function that ends its sender's wait.
	unread     map[string]func()
	background []backgroundTask
	reminded   bool

	// pollID is the get_usage request that awaits its answer. pollAgain says that more has been used since it was sent.
	pollID    string
	pollAgain bool
	// interrupting says that the result of an interrupted turn is awaited.
	interrupting bool

	deciding  sync.WaitGroup
	withdrawn map[string]context.CancelFunc // ends the wait for a person, by the request's id
	asked     atomic.Bool
}

func newSession(job agents.Job, messages *mailbox) *session {
	return &session{job: job, stream: newStream(job), mailbox: messages, unread: map[string]func(){}, withdrawn: map[string]context.CancelFunc{}}
}

// run runs the command until its work is done or ctx ends.
func (s *session) run(ctx context.Context, command proc.Command) (proc.Result, error) {
	if ctx.Err() != nil {
		return proc.Result{}, ctx.Err()
	}
	s.input, command.Input = newInput()
	// The process outlives ctx for a moment, to say what it cost.
	processCtx, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	s.kill = kill

	var exit proc.Result
	var runErr error
	lines := make(chan *outputLine)
	go func() {
		defer close(lines)
		exit, runErr = driver.RunJSONLines(processCtx, s.job, command, func(line *outputLine) error { lines <- line; return nil })
	}()
	if s.job.Conversation != "" {
		s.pollUsage()
	}
	s.input.sendMessage(s.job.Prompt, mayBeInterpreted(s.job.Prompt))
	s.serve(ctx, lines)

	s.stream.asked = s.asked.Load()
	if s.phase == exiting && processCtx.Err() != nil {
		exit.StatusCode = 0 // the signal was ours, after the work was done
	}
	if result := s.stream.result; s.phase == working && result != nil && !result.IsError {
		s.err = cmp.Or(s.err, errors.New("the claude program ended before its work had, and "+exit.ExitSummary()))
	}
	return exit, cmp.Or(s.err, runErr)
}

// serve handles the process's output and the daemon's messages, until the process has ended.
func (s *session) serve(ctx context.Context, lines <-chan *outputLine) {
	ctx, cancel := context.WithCancel(ctx)
	defer s.deciding.Wait()
	defer cancel()
	for stopped := ctx.Done(); ; {
		var messages chan message
		if s.phase == working && s.stream.started { // before that, the conversation may turn out to be gone
			messages = s.mailbox.messages
		}
		select {
		case line, open := <-lines:
			if !open {
				return
			}
			s.handleLine(ctx, line)
			s.endIfDone()
		case m := <-messages:
			s.sendMessage(m)
		case <-stopped:
			stopped = nil
			s.stop(ctx.Err())
		case <-s.deadline:
			s.kill()
		}
	}
}

func (s *session) handleLine(ctx context.Context, line *outputLine) {
	switch line.Type {
	case "system":
		s.handleSystem(line)
	case "result":
		s.idle, s.interrupting = !s.reportsState, false
	case "command_lifecycle":
		s.handleMessageState(line.CommandUUID, line.State)
	case "user":
		if line.IsReplay {
			s.handleMessageState(line.UUID, "started")
		} else if line.Parent != "" { // a subagent's request is priced only after its message is printed
			s.pollUsage()
		}
	case "assistant":
		if line.Parent != "" {
			s.pollUsage()
		}
	case "stream_event":
		if line.Event.Delta.Stop == "tool_use" {
			s.pollUsage()
		}
	case "control_request":
		s.answer(ctx, line.RequestID, line.Request)
	case "control_cancel_request":
		if withdraw := s.withdrawn[line.RequestID]; withdraw != nil {
			withdraw()
		}
	case "control_response":
		s.handleResponse(line)
	}
	if err := s.stream.handleLine(line); err != nil {
		s.abort(err)
	}
}

func (s *session) handleSystem(line *outputLine) {
	switch line.Subtype {
	case "session_state_changed":
		s.idle, s.reportsState = line.State == "idle", true
	case "background_tasks_changed":
		s.background = line.Tasks
	}
}

func (s *session) sendMessage(m message) {
	s.unread[s.input.sendMessage(m.text, true)] = sync.OnceFunc(func() { close(m.accepted) })
}

func (s *session) handleMessageState(id, state string) {
	accept := s.unread[id]
	switch {
	case accept == nil:
	case state == "queued":
		accept()
	case state == "started":
		accept()
		delete(s.unread, id)
		s.idle = false
	default:
		delete(s.unread, id)
		if result := s.stream.result; result == nil || !result.IsError { // which would say why
			s.abort(fmt.Errorf("a message did not reach the model, since Claude Code marked it %s", state))
		}
	}
}

// answer answers a control request in the background, since a person may take long.
func (s *session) answer(ctx context.Context, id string, request toolRequest) {
	if request.Subtype != "can_use_tool" {
		s.input.sendResponse(controlResponse{Subtype: "error", RequestID: id, Error: "not supported"})
		return
	}
	if s.phase != working {
		return
	}
	ctx, s.withdrawn[id] = context.WithCancel(ctx)
	s.deciding.Go(func() {
		decided := decide(ctx, s.job, request)
		if decided.Message == driver.QuestionRecorded {
			s.asked.Store(true)
		}
		if ctx.Err() == nil { // a refusal would only start another request
			s.input.sendResponse(controlResponse{Subtype: "success", RequestID: id, Decision: decided})
		}
	})
}

// pollUsage asks for the usage so far, with one request at a time.
func (s *session) pollUsage() {
	s.pollAgain = s.pollID != ""
	if s.pollID == "" && !s.stream.meter.cannotPoll {
		s.pollID = s.input.sendRequest(controlRequest{Subtype: "get_usage", SkipBehaviors: true})
	}
}

func (s *session) handleResponse(line *outputLine) {
	if s.pollID == "" || line.Response.RequestID != s.pollID {
		return
	}
	s.pollID = ""
	s.stream.meter.addPoll(line.Response.Body.Session)
	if s.pollAgain {
		s.pollUsage()
	}
}

// endIfDone ends the process once nothing more is awaited from it.
func (s *session) endIfDone() {
	if s.phase == stopping && s.pollID == "" && !s.interrupting {
		s.kill()
	}
	if s.phase != working || !s.idle || s.stream.result == nil || len(s.unread) > 0 {
		return
	}
	if len(s.background) > 0 && !s.reminded && !s.stream.result.IsError && !s.asked.Load() {
		s.remindOfBackground()
		return
	}
	s.input.close()
	s.phase, s.deadline = exiting, time.After(exitTimeout)
	if len(s.background) > 0 { // it would wait for them, and stopping only them would start another turn
		s.kill()
	}
}

func (s *session) remindOfBackground() {
	var commands []string
	for _, task := range s.background {
		commands = append(commands, text.FirstLine(task.Description, 200))
	}
	list := strings.Join(commands, "; ")
	fmt.Fprintln(s.job.Log, "! the agent is told that its background commands end with its next turn: "+list)
	s.reminded = true
	s.sendMessage(message{text: fmt.Sprintf(backgroundReminder, list), accepted: make(chan struct{})})
}

// stop ends the process as soon as it has said what it cost.
func (s *session) stop(cause error) {
	switch {
	case s.phase != working:
		s.kill()
	case !s.stream.meter.answered():
		s.abort(cause)
	default:
		// Only an interrupt gets a price for an answer that is still arriving. During a tool call, it would tell the model that the user refused the call.
		if s.interrupting = s.stream.receiving != ""; s.interrupting {
			s.input.sendRequest(controlRequest{Subtype: "interrupt", CancelQueued: true})
		}
		s.pollUsage()
		s.phase, s.err, s.deadline = stopping, cause, time.After(stopTimeout)
		s.endIfDone()
	}
}

// abort ends the process at once.
func (s *session) abort(err error) {
	s.phase, s.err = stopping, cmp.Or(s.err, err)
	s.kill()
}
