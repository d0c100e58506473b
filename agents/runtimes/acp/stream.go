package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/text"
)

// turnStream writes a turn's transcript to the log, and gathers its answer and its cost.
type turnStream struct {
	log    io.Writer
	report func(agents.Progress)
	ready  func() // called once the session is open

	mu                 sync.Mutex
	session            acp.SessionId // empty until the prompt is sent, so that a replayed history is left out
	startCost, cost    float64       // the session's cost at the start of the attempt, and now
	meter              meter         // nil if there is none
	answered, midReply bool          // as in turnOutput
	calls              map[acp.ToolCallId]*toolCall
	messageID          acp.MessageId
	message            *text.Buffer // nil if a tool was called after the last one
	line               []byte       // the message's unfinished last line, which is logged once it is complete
}

// turnOutput is what an agent sent in a turn.
type turnOutput struct {
	// answer is its last message.
	answer string
	cost   float64
	// answered says that something came from the model, and midReply that no usage_update has followed its newest text.
	answered, midReply bool
	// emptyEnd says that the turn ended as if it were done, but with no answer.
	emptyEnd bool
}

type toolCall struct {
	title, input string
	logged       bool
}

func (s *turnStream) begin(session acp.SessionId, cost float64, meter meter) {
	s.ready()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session, s.meter = session, meter
	s.startCost, s.cost = cost, cost
	s.calls = map[acp.ToolCallId]*toolCall{}
	s.report(agents.Progress{Conversation: formatConversation(session, cost)})
}

// activeSession returns the session, or "" if its turn has not begun.
func (s *turnStream) activeSession() acp.SessionId {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session
}

func (s *turnStream) handleUpdate(notification acp.SessionNotification) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var progress agents.Progress
	switch update := notification.Update; {
	case s.session == "" || notification.SessionId != s.session:
	case update.AgentMessageChunk != nil:
		s.answered, s.midReply = true, true
		s.appendText(update.AgentMessageChunk)
	case update.AgentThoughtChunk != nil:
		s.answered = true
	case update.ToolCall != nil:
		s.answered = true
		s.endMessage()
		if s.meter != nil {
			s.meter.update()
		} else { // the cost waits for a tool call, which shows that it is not the last request's
			progress.Usage.USD = s.cost - s.startCost
		}
		call := update.ToolCall
		s.updateToolCall(call.ToolCallId, call.Title, call.RawInput, call.Status, call.Content)
	case update.ToolCallUpdate != nil:
		call := update.ToolCallUpdate
		title, _ := call.Title.Value()
		input, _ := call.RawInput.Value()
		status, _ := call.Status.Value()
		content, _ := call.Content.Value()
		s.updateToolCall(call.ToolCallId, title, input, status, content)
	case update.UsageUpdate != nil:
		s.midReply = false
		if cost := update.UsageUpdate.Cost; cost != nil && cost.Currency == "USD" && driver.ZeroIfOutOfRange(cost.Amount, driver.MaxUSD) > s.cost {
			s.cost = cost.Amount
			progress = agents.Progress{Conversation: formatConversation(s.session, s.cost)}
		}
	}
	s.report(progress)
}

func (s *turnStream) appendText(chunk *acp.SessionUpdateAgentMessageChunk) {
	if chunk.Content.Text == nil {
		return
	}
	if id := chunk.MessageId; id != nil && *id != s.messageID {
		s.endMessage()
		s.messageID = *id
	}
	if s.message == nil {
		s.message = text.NewBuffer(driver.MaxAnswer)
	}
	fmt.Fprint(s.message, chunk.Content.Text.Text)
	s.line = append(s.line, chunk.Content.Text.Text...)
	if whole := bytes.LastIndexByte(s.line, '\n') + 1; whole > 0 {
		_, _ = s.log.Write(s.line[:whole])
		s.line = s.line[whole:]
	}
}

func (s *turnStream) endMessage() {
	if len(s.line) > 0 {
		fmt.Fprintf(s.log, "%s\n", s.line)
	}
	s.message, s.line = nil, nil
}

// updateToolCall logs a call once it has started, when its input is known, and again when it has ended.
func (s *turnStream) updateToolCall(id acp.ToolCallId, title string, input json.RawMessage, status acp.ToolCallStatus, content []acp.ToolCallContent) {
	call := s.calls[id]
	if call == nil {
		call = &toolCall{}
		s.calls[id] = call
	}
	call.title, call.input = cmp.Or(title, call.title), cmp.Or(string(input), call.input)
	if status == "" || status == acp.ToolCallStatusPending {
		return
	}
	if !call.logged {
		s.endMessage()
		call.logged = true
		fmt.Fprintln(s.log, "> "+text.Head(strings.TrimSpace(call.title+" "+call.input), driver.MaxLogged))
	}
	if status == acp.ToolCallStatusInProgress {
		return
	}
	delete(s.calls, id)
	var parts []string
	for _, item := range content {
		if item.Content != nil && item.Content.Content.Text != nil {
			parts = append(parts, item.Content.Content.Text.Text)
		} else if item.Diff != nil {
			parts = append(parts, "changed "+item.Diff.Path)
		}
	}
	driver.LogToolResult(s.log, cmp.Or(strings.TrimSpace(strings.Join(parts, "\n")), string(status)), status == acp.ToolCallStatusFailed)
}

// finish ends the transcript of a turn that stopped for some reason.
func (s *turnStream) finish(stop acp.StopReason) turnOutput {
	s.mu.Lock()
	defer s.mu.Unlock()
	output := turnOutput{cost: s.cost - s.startCost, answered: s.answered, midReply: s.midReply}
	if s.message != nil {
		output.answer = strings.TrimSpace(s.message.String())
	}
	output.emptyEnd = stop == acp.StopReasonEndTurn && output.answer == ""
	s.endMessage()
	return output
}
