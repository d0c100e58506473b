package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// stream writes a run's transcript to the log, reports its usage, and gathers what decides its outcome.
type stream struct {
	job   agents.Job
	meter *meter

	started       bool
	model         string
	result        *outputLine // the latest, since each turn has one
	apiError      string
	limitResetsAt time.Time
	toolCalls     int
	denied        map[string]bool // by the tool call's id
	// asked says that the agent's question has been recorded.
	asked bool

	// receiving is the id of the main agent's message while that arrives. Subagents' messages have no stream events.
	receiving string
	// requestFollows says that the newest message is not the run's last.
	requestFollows bool
	reported       tasks.Usage
}

func newStream(job agents.Job) *stream {
	return &stream{job: job, meter: newMeter(job.Conversation != ""), denied: map[string]bool{}}
}

func (s *stream) handleLine(line *outputLine) error {
	switch line.Type {
	case "system":
		return s.handleSystem(line)
	case "rate_limit_event":
		// A time more than a year off is a mistake, such as milliseconds, and would pause the runtime indefinitely.
		at := driver.ZeroIfOutOfRange(line.Limit.ResetsAt, time.Now().AddDate(1, 0, 0).Unix())
		s.limitResetsAt = time.Time{}
		if line.Limit.Status == "rejected" && at > 0 {
			s.limitResetsAt = time.Unix(at, 0)
		}
	case "stream_event":
		s.handleEvent(line)
	case "assistant":
		s.handleAssistant(line)
	case "user":
		if !line.IsReplay {
			s.logBlocks(line.Message.Content)
		}
	case "result":
		s.handleResult(line)
	}
	s.reportUsage()
	return nil
}

func (s *stream) handleSystem(line *outputLine) error {
	switch line.Subtype {
	case "init":
		s.started, s.model = true, line.Model
		s.job.Report(agents.Progress{Conversation: line.Session})
	case "api_retry":
		fmt.Fprintf(s.job.Log, "! the model's API failed (%s); Claude Code is trying again\n", line.Error)
	}
	for _, server := range line.Servers {
		// Claude Code itself would carry on without the daemon's tools, and report success.
		if server.Name == driver.ServerName && server.Status == "failed" {
			return errors.New("the agent could not connect to the daemon's tools at " + s.job.URL)
		}
	}
	return nil
}

func (s *stream) handleEvent(line *outputLine) {
	switch event := line.Event; event.Type {
	case "message_start":
		s.receiving, s.requestFollows = event.Message.ID, false
		s.meter.addMessage(s.receiving, event.Message.Usage)
	case "message_delta":
		s.meter.addMessage(s.receiving, event.Usage)
		s.requestFollows = event.Delta.Stop == "tool_use"
	case "message_stop":
		s.receiving = ""
	}
}

func (s *stream) handleAssistant(line *outputLine) {
	if line.Parent == "" {
		s.apiError = line.Error
	} else if s.receiving == "" {
		s.requestFollows = true // the main agent reads what a subagent reports
	}
	if line.Message.Model != syntheticModel {
		s.meter.addMessage(line.Message.ID, line.Message.Usage)
	}
	s.logBlocks(line.Message.Content)
}

func (s *stream) handleResult(line *outputLine) {
	s.result, s.receiving, s.requestFollows = line, "", false
	s.meter.addResult(line)
	for _, denial := range line.Denials {
		if denial.Tool != questionTool {
			s.denied[denial.ID] = true
		}
	}
}

// reportUsage reports new usage, unless that may include the run's last request, which must not stop it.
func (s *stream) reportUsage() {
	usage := s.meter.priced()
	if s.meter.cannotPoll {
		usage = s.meter.total()
	}
	if usage != s.reported && (s.requestFollows || usage.InputTokens < s.meter.streamed.InputTokens) {
		s.reported = usage
		s.job.Report(agents.Progress{Usage: usage})
	}
}

func (s *stream) logBlocks(blocks []contentBlock) {
	for _, block := range blocks {
		switch block.Type {
		case "text":
			fmt.Fprintln(s.job.Log, block.Text)
		case "tool_use":
			if block.Name != questionTool {
				s.toolCalls++
			}
			driver.LogToolCall(s.job.Log, block.Name, string(block.Input))
		case "tool_result":
			output := resultText(block.Content)
			driver.LogToolResult(s.job.Log, output, block.IsError && output != driver.QuestionRecorded)
		}
	}
}

func resultText(content json.RawMessage) (output string) {
	var blocks []contentBlock
	if json.Unmarshal(content, &output) != nil && json.Unmarshal(content, &blocks) == nil {
		for _, block := range blocks {
			output += block.Text
		}
	}
	return output
}

// outcome classifies the run. Neither exit status 0 nor the subtype "success" proves that it worked.
func (s *stream) outcome(exit proc.Result, runErr error) (agents.Result, error) {
	result := agents.Result{StatusCode: exit.StatusCode, Usage: s.meter.total(), Metered: s.meter.complete(), Model: s.model}
	if s.result == nil {
		return result, cmp.Or(runErr, errors.New("the claude program gave no result, and "+exit.ExitSummary()))
	}
	result.Text = s.result.Result
	summary := text.FirstLine(cmp.Or(s.result.Result, strings.Join(s.result.Errors, "; "), s.result.Subtype), 500)
	switch {
	case runErr != nil:
		return result, runErr
	case s.result.Subtype == "error_max_budget_usd":
		return result, &tasks.Error{Kind: tasks.KindBudget, Message: "Claude Code stopped at what this attempt may spend: " + summary}
	case s.result.IsError:
		return result, s.failure(summary)
	case !s.meter.answered():
		return result, &tasks.Error{Kind: tasks.KindRuntime, Message: "Claude Code ended without asking the model: " + summary}
	case s.toolCalls > 0 && len(s.denied) >= s.toolCalls && !s.asked:
		return result, &tasks.Error{Kind: tasks.KindDenied, Message: "every tool call that Claude Code made was refused, so it did no work; tasks/logs shows them"}
	}
	return result, nil
}

// failure classifies a result that is an error.
func (s *stream) failure(summary string) error {
	switch status := s.result.Status; {
	case s.apiError == "billing_error" || status == http.StatusPaymentRequired:
		return &agents.LimitError{Cause: agents.NoCredit, Message: "Claude Code's account has no credit: " + summary}
	case s.apiError == "rate_limit" || status == http.StatusTooManyRequests:
		return &agents.LimitError{Message: "Claude Code has reached a limit: " + summary, Until: s.limitResetsAt}
	case s.apiError == "authentication_failed":
		return &tasks.Error{Kind: tasks.KindAuth, Message: "Claude Code is not signed in (" + summary + "); " + signInHint() + ", and then retry the task"}
	case s.apiError == "server_error" || s.apiError == "overloaded" || status >= http.StatusInternalServerError:
		return &agents.LimitError{Cause: agents.Outage, Message: "Claude Code's provider is failing or out of reach: " + summary}
	case s.result.Reason == "prompt_too_long" || strings.HasPrefix(summary, "Prompt is too long") || status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %s", agents.ErrConversationTooLong, summary)
	}
	return &tasks.Error{Kind: tasks.KindRuntime, Message: "Claude Code failed: " + summary}
}
