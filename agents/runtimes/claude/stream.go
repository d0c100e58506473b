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

// outputLine is the union of the lines that Claude Code prints, with only the fields used here.
type outputLine struct {
	Type      string     `json:"type"`
	Subtype   string     `json:"subtype"`
	Session   string     `json:"session_id"`
	Model     string     `json:"model"`
	Error     string     `json:"error"`
	Message   apiMessage `json:"message"`
	RequestID string     `json:"request_id"`
	Request   struct {
		Subtype string          `json:"subtype"`
		Tool    string          `json:"tool_name"`
		Input   json.RawMessage `json:"input"`
	} `json:"request"`
	Event struct {
		Type    string     `json:"type"`
		Message apiMessage `json:"message"`
		Delta   struct {
			Stop string `json:"stop_reason"`
		} `json:"delta"`
		Usage tokenCounts `json:"usage"`
	} `json:"event"`
	Servers []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`
	Limit struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	IsError bool              `json:"is_error"`
	Result  string            `json:"result"`
	Errors  []string          `json:"errors"`
	Cost    float64           `json:"total_cost_usd"`
	Usage   tokenCounts       `json:"usage"`
	Denials []json.RawMessage `json:"permission_denials"`
	Status  int               `json:"api_error_status"`
	Models  map[string]struct {
		Input      int64   `json:"inputTokens"`
		CacheRead  int64   `json:"cacheReadInputTokens"`
		CacheWrite int64   `json:"cacheCreationInputTokens"`
		Output     int64   `json:"outputTokens"`
		Cost       float64 `json:"costUSD"`
	} `json:"model_usage_since_last_result"`
}

// totalUsage returns the usage that a result line adds. Cost and Usage are only a fallback for Models:
// Cost includes earlier attempts, and Usage lacks the request that exceeded a budget.
func (l *outputLine) totalUsage() (sum tasks.Usage) {
	if l.Models == nil {
		return l.Usage.tokens().Plus(tasks.Usage{USD: l.Cost})
	}
	for _, m := range l.Models {
		sum = sum.Plus(tasks.Usage{InputTokens: m.Input + m.CacheRead + m.CacheWrite, OutputTokens: m.Output, USD: m.Cost})
	}
	return sum
}

type apiMessage struct {
	ID      string         `json:"id"`
	Content []contentBlock `json:"content"`
	Usage   tokenCounts    `json:"usage"`
}

type contentBlock struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content json.RawMessage `json:"content"` // text, or more blocks
	IsError bool            `json:"is_error"`
}

type tokenCounts struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u tokenCounts) tokens() tasks.Usage {
	return tasks.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output}
}

// stream writes a run's transcript to the log, and gathers what decides its outcome.
type stream struct {
	job agents.Job

	started        bool
	model          string
	result         *outputLine
	apiError       string
	limitResetsAt  time.Time
	toolCalls      int
	counted        map[string]tokenCounts // by message id, since a message spans several lines
	currentMessage string                 // the id of the message that stream events refer to
	finalUsage     tasks.Usage            // the sum of the result lines
	pendingUsage   tasks.Usage            // counted since the last result line, which a killed run never prints
}

func newStream(job agents.Job) *stream { return &stream{job: job, counted: map[string]tokenCounts{}} }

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
	case "stream_event": // only these give a message's output tokens before the run ends
		switch event := line.Event; event.Type {
		case "message_start":
			s.currentMessage = event.Message.ID
			s.count(s.currentMessage, event.Message.Usage)
		case "message_delta":
			s.count(s.currentMessage, event.Usage)
			if event.Delta.Stop == "tool_use" { // so another request will follow
				s.job.Report(agents.Progress{Usage: s.usage()})
			}
		}
	case "assistant":
		s.apiError = line.Error
		s.count(line.Message.ID, line.Message.Usage)
		if line.Message.ID != s.currentMessage { // a subagent's message, which has no stream events
			s.job.Report(agents.Progress{Usage: s.usage()})
		}
		fallthrough
	case "user":
		for _, block := range line.Message.Content {
			s.logBlock(block)
		}
	case "result":
		s.result = line
		s.finalUsage = s.finalUsage.Plus(line.totalUsage())
		s.pendingUsage = tasks.Usage{}
	}
	return nil
}

// count records a message's running totals, and adds the increase to pendingUsage.
func (s *stream) count(message string, u tokenCounts) {
	previous := s.counted[message]
	u = tokenCounts{max(u.Input, previous.Input), max(u.CacheRead, previous.CacheRead), max(u.CacheWrite, previous.CacheWrite), max(u.Output, previous.Output)}
	s.counted[message] = u
	s.pendingUsage.InputTokens += u.tokens().InputTokens - previous.tokens().InputTokens
	s.pendingUsage.OutputTokens += u.Output - previous.Output
}

func (s *stream) usage() tasks.Usage { return driver.SanitizeUsage(s.finalUsage.Plus(s.pendingUsage)) }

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
			return errors.New("the agent could not connect to the daemon's tools; if a proxy is set, add 127.0.0.1 to NO_PROXY")
		}
	}
	return nil
}

func (s *stream) logBlock(block contentBlock) {
	switch block.Type {
	case "text":
		fmt.Fprintln(s.job.Log, block.Text)
	case "tool_use":
		s.toolCalls++
		driver.LogToolCall(s.job.Log, block.Name, string(block.Input))
	case "tool_result":
		var output string
		var blocks []contentBlock
		if json.Unmarshal(block.Content, &output) != nil && json.Unmarshal(block.Content, &blocks) == nil {
			for _, b := range blocks {
				output += b.Text
			}
		}
		driver.LogToolResult(s.job.Log, output, block.IsError)
	}
}

// outcome classifies the run. Neither exit status 0 nor the subtype "success" proves that it worked.
func (s *stream) outcome(exit proc.Result, runErr error) (agents.Result, error) {
	result := agents.Result{StatusCode: exit.StatusCode, Usage: s.usage(), Model: s.model}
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
	case s.result.IsError && (s.apiError == "rate_limit" || s.result.Status == http.StatusTooManyRequests):
		return result, &agents.LimitError{Message: "Claude Code has reached a limit: " + summary, Until: s.limitResetsAt}
	case s.result.IsError && s.apiError == "authentication_failed":
		return result, &tasks.Error{Kind: tasks.KindAuth, Message: "Claude Code is not signed in (" + summary +
			"); " + signInHint() + ", and then retry the task"}
	case s.result.IsError:
		return result, &tasks.Error{Kind: tasks.KindRuntime, Message: "Claude Code failed: " + summary}
	case s.toolCalls > 0 && len(s.result.Denials) >= s.toolCalls:
		return result, &tasks.Error{Kind: tasks.KindDenied, Message: "every tool call that Claude Code made was refused, so it did no work; tasks/logs shows them"}
	}
	return result, nil
}
