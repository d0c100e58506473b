package claude

import (
	"encoding/json"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/tasks"
)

// outputLine is the union of the lines that Claude Code prints, with only the fields used here.
type outputLine struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	// State is the session's, or in a command_lifecycle line that of the message CommandUUID.
	State       string `json:"state"`
	CommandUUID string `json:"command_uuid"`

	// system
	Session string `json:"session_id"`
	Model   string `json:"model"`
	Servers []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`
	Tasks []backgroundTask `json:"tasks"`

	// assistant, user
	Message apiMessage `json:"message"`
	Error   string     `json:"error"`
	// Parent is the tool call that started the subagent whose line this is.
	Parent string `json:"parent_tool_use_id"`
	// IsReplay marks the echo of the message UUID.
	IsReplay bool   `json:"isReplay"`
	UUID     string `json:"uuid"`

	// control_request, control_response
	RequestID string      `json:"request_id"`
	Request   toolRequest `json:"request"`
	Response  struct {
		RequestID string `json:"request_id"`
		Body      struct {
			Session *sessionUsage `json:"session"`
		} `json:"response"`
	} `json:"response"`

	// stream_event
	Event struct {
		Type    string     `json:"type"`
		Message apiMessage `json:"message"`
		Delta   struct {
			Stop string `json:"stop_reason"`
		} `json:"delta"`
		Usage tokenCounts `json:"usage"`
	} `json:"event"`

	// rate_limit_event
	Limit struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	// result
	IsError bool        `json:"is_error"`
	Result  string      `json:"result"`
	Errors  []string    `json:"errors"`
	Reason  string      `json:"terminal_reason"`
	Status  int         `json:"api_error_status"`
	Cost    float64     `json:"total_cost_usd"`
	Usage   tokenCounts `json:"usage"`
	Models  modelUsage  `json:"model_usage_since_last_result"`
	Denials []struct {
		Tool string `json:"tool_name"`
		ID   string `json:"tool_use_id"`
	} `json:"permission_denials"`
}

// toolRequest asks whether a tool may be called.
type toolRequest struct {
	Subtype string          `json:"subtype"`
	Tool    string          `json:"tool_name"`
	Input   json.RawMessage `json:"input"`
	// Reason says in words why Claude Code asks, and ReasonType in one of its own terms.
	Reason     string `json:"decision_reason"`
	ReasonType string `json:"decision_reason_type"`
	// Routine is false for a safety check that Claude Code wants only a person to pass, such as on `rm -rf /`.
	Routine bool `json:"classifier_approvable"`
	// BlockedPath is the file that a command would change, or that a symlink leads to.
	BlockedPath string `json:"blocked_path"`
}

type backgroundTask struct {
	Description string `json:"description"`
}

// syntheticModel is the model of a message that Claude Code wrote itself.
const syntheticModel = "<synthetic>"

type apiMessage struct {
	ID      string         `json:"id"`
	Model   string         `json:"model"`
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

func (u tokenCounts) usage() tasks.Usage {
	return driver.SanitizeUsage(tasks.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, CachedTokens: u.CacheRead, OutputTokens: u.Output})
}

// sessionUsage is all that a conversation has used, with its subagents and its earlier attempts.
type sessionUsage struct {
	Models modelUsage `json:"model_usage"`
}

// modelUsage is keyed by the model's name.
type modelUsage map[string]struct {
	Input      int64   `json:"inputTokens"`
	CacheRead  int64   `json:"cacheReadInputTokens"`
	CacheWrite int64   `json:"cacheCreationInputTokens"`
	Output     int64   `json:"outputTokens"`
	Cost       float64 `json:"costUSD"`
}

func (models modelUsage) total() (sum tasks.Usage) {
	for _, m := range models {
		sum = sum.Plus(tokenCounts{m.Input, m.CacheRead, m.CacheWrite, m.Output}.usage()).Plus(tasks.Usage{USD: m.Cost})
	}
	return driver.SanitizeUsage(sum)
}
