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

// claudeLine is the union of the lines that Claude Code prints, with only the fields used here.
type claudeLine struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Session string `json:"session_id"`
	Error   string `json:"error"`
	Message struct {
		ID      string        `json:"id"`
		Content []claudeBlock `json:"content"`
		Usage   claudeUsage   `json:"usage"`
	} `json:"message"`
	RequestID string `json:"request_id"`
	Request   struct {
		Subtype string          `json:"subtype"`
		Tool    string          `json:"tool_name"`
		Input   json.RawMessage `json:"input"`
	} `json:"request"`
	Event struct {
		Type    string `json:"type"`
		Message struct {
			ID    string      `json:"id"`
			Usage claudeUsage `json:"usage"`
		} `json:"message"`
		Delta struct {
			Stop string `json:"stop_reason"`
		} `json:"delta"`
		Usage claudeUsage `json:"usage"`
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
	Usage   claudeUsage       `json:"usage"`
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

// spent returns the usage that a result line adds. Its other totals will do only where that is missing:
// Cost has earlier attempts in it, and Usage lacks the request that passed a cap.
func (l *claudeLine) spent() (sum tasks.Usage) {
	if l.Models == nil {
		return l.Usage.tokens().Plus(tasks.Usage{USD: l.Cost})
	}
	for _, m := range l.Models {
		sum = sum.Plus(tasks.Usage{InputTokens: m.Input + m.CacheRead + m.CacheWrite, OutputTokens: m.Output, USD: m.Cost})
	}
	return sum
}

type claudeBlock struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content json.RawMessage `json:"content"` // text, or more blocks
	IsError bool            `json:"is_error"`
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) tokens() tasks.Usage {
	return tasks.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output}
}

// claudeStream writes a run's transcript to the log, and gathers what decides its outcome.
type claudeStream struct {
	job agents.Job

	started   bool
	result    *claudeLine
	apiError  string
	resets    time.Time
	toolCalls int
	counted   map[string]claudeUsage // by message, each of which comes in several lines
	streaming string                 // the message that events are about
	settled   tasks.Usage            // by result lines
	seen      tasks.Usage            // since then. It stands in for the totals, which a killed run never prints
}

func (s *claudeStream) take(line *claudeLine) error {
	switch line.Type {
	case "system":
		return s.system(line)
	case "rate_limit_event":
		// A time more than a year off is a mistake, such as milliseconds, which would pause the runtime for good.
		at := driver.UpTo(line.Limit.ResetsAt, time.Now().AddDate(1, 0, 0).Unix())
		if s.resets = (time.Time{}); line.Limit.Status == "rejected" && at > 0 {
			s.resets = time.Unix(at, 0)
		}
	case "stream_event": // only these tell a message's output tokens before the run ends
		switch event := line.Event; event.Type {
		case "message_start":
			s.streaming = event.Message.ID
			s.count(s.streaming, event.Message.Usage)
		case "message_delta":
			if s.count(s.streaming, event.Usage); event.Delta.Stop == "tool_use" { // so another request will follow
				s.job.Report(agents.Progress{Usage: s.usage()})
			}
		}
	case "assistant":
		s.apiError = line.Error
		if s.count(line.Message.ID, line.Message.Usage); line.Message.ID != s.streaming { // a subagent's
			s.job.Report(agents.Progress{Usage: s.usage()})
		}
		fallthrough
	case "user":
		for _, block := range line.Message.Content {
			s.transcribe(block)
		}
	case "result":
		s.result, s.settled, s.seen = line, s.settled.Plus(line.spent()), tasks.Usage{}
	}
	return nil
}

// count takes a message's totals so far.
func (s *claudeStream) count(message string, u claudeUsage) {
	was := s.counted[message]
	u = claudeUsage{max(u.Input, was.Input), max(u.CacheRead, was.CacheRead), max(u.CacheWrite, was.CacheWrite), max(u.Output, was.Output)}
	s.counted[message] = u
	s.seen.InputTokens += u.tokens().InputTokens - was.tokens().InputTokens
	s.seen.OutputTokens += u.Output - was.Output
}

func (s *claudeStream) usage() tasks.Usage { return driver.Credible(s.settled.Plus(s.seen)) }

func (s *claudeStream) system(line *claudeLine) error {
	switch line.Subtype {
	case "init":
		s.started = true
		s.job.Report(agents.Progress{Conversation: line.Session})
	case "api_retry":
		fmt.Fprintf(s.job.Log, "! the model's API failed (%s); Claude Code is trying again\n", line.Error)
	}
	for _, server := range line.Servers {
		// Claude Code itself would carry on without them, and report success.
		if server.Name == driver.ServerName && server.Status == "failed" {
			return errors.New("the agent could not connect to the daemon's tools; if a proxy is set, add 127.0.0.1 to NO_PROXY")
		}
	}
	return nil
}

func (s *claudeStream) transcribe(block claudeBlock) {
	switch block.Type {
	case "text":
		fmt.Fprintln(s.job.Log, block.Text)
	case "tool_use":
		s.toolCalls++
		driver.ShowCall(s.job.Log, block.Name, string(block.Input))
	case "tool_result":
		var said string
		var blocks []claudeBlock
		if json.Unmarshal(block.Content, &said) != nil && json.Unmarshal(block.Content, &blocks) == nil {
			for _, b := range blocks {
				said += b.Text
			}
		}
		driver.ShowReturn(s.job.Log, said, block.IsError)
	}
}

// outcome judges the run. Neither status 0 nor the subtype "success" means that it worked.
func (s *claudeStream) outcome(exit proc.Result, failure error) (agents.Result, error) {
	answer := agents.Result{StatusCode: exit.StatusCode, Usage: s.usage()}
	if s.result == nil {
		return answer, cmp.Or(failure, errors.New("the claude program gave no result, and "+exit.Ending()))
	}
	answer.Text = s.result.Result
	said := text.Line(cmp.Or(s.result.Result, strings.Join(s.result.Errors, "; "), s.result.Subtype), 500)
	switch {
	case failure != nil:
		return answer, failure
	case s.result.Subtype == "error_max_budget_usd":
		return answer, &tasks.Error{Kind: tasks.KindBudget, Message: "Claude Code stopped at what this attempt may spend: " + said}
	case s.result.IsError && (s.apiError == "rate_limit" || s.result.Status == http.StatusTooManyRequests):
		return answer, &agents.LimitError{Message: "Claude Code has reached a limit: " + said, Until: s.resets}
	case s.result.IsError && s.apiError == "authentication_failed":
		return answer, &tasks.Error{Kind: tasks.KindAuth, Message: "Claude Code is not signed in (" + said +
			"); run `claude` to sign in, or start the daemon with ANTHROPIC_API_KEY set, and then retry the task"}
	case s.result.IsError:
		return answer, &tasks.Error{Kind: tasks.KindRuntime, Message: "Claude Code failed: " + said}
	case s.toolCalls > 0 && len(s.result.Denials) >= s.toolCalls:
		return answer, &tasks.Error{Kind: tasks.KindDenied, Message: "every tool call that Claude Code made was refused, so it did no work; tasks/logs shows them"}
	}
	return answer, nil
}
